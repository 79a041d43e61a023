"""What a run was given that no model wrote: results of the app's and servers' tools, and people's words."""

import threading
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, select
from sqlalchemy.orm import undefer

from stanchion.domain.evidence import APPROVER, FILES, USER, Sighting
from stanchion.domain.forks import CarriedCall
from stanchion.review.sightings import History, Returned, Sought, Words
from stanchion.store.db.cache import RecentValues
from stanchion.store.db.transaction import Tx
from stanchion.store.execution import toolsets
from stanchion.store.reviews import cards
from stanchion.store.tables import (
    EventRow,
    FlowStateRow,
    ForkRow,
    MessageRow,
    OperationRow,
    QuestionRow,
    RoleRow,
    RunRow,
)

_STARTED, _FINISHED = "operation.started", "operation.finished"
_CALL_ID = EventRow.data["operation"]["id"].as_string()


class Origins:
    """It reads each of a run's calls once, however often it is asked."""

    def __init__(self, db: Tx, run: RunRow) -> None:
        self._lock, self._calls, self._history = threading.Lock(), _Calls(run.scope_id), History()
        self._input = Words(db.scalars(select(FlowStateRow.input).filter_by(run_id=run.id)))
        carried = _carried(db, run)
        for seq, each in enumerate(carried, -len(carried)):
            if each.tool is None:
                self._history.add_use(seq, each.value)
            else:
                self._history.add_result(seq, Returned(each.tool, each.counts), each.value)

    @property
    def size(self) -> int:
        return self._history.size + self._input.fields.size

    def in_results(self, db: Tx, role: RoleRow, sought: Sought) -> Sighting | None:
        own = _visit_of(db, role)

        def counts(result: Returned) -> bool:
            # The visits of one step see nothing of each other.
            return result.counts and (result.step is None or result.step != own.step or result.visit_id == own.id)

        with self._lock:
            found = self._history.sightings(sought, counts)
            return next((seen for result, seen in found if not _is_erased(db, result)), None)

    def catch_up(self, db: Tx, run: RunRow) -> None:
        with self._lock:
            for seq, has_returned, call, visit, its_run in self._calls.read_new(db):
                if has_returned:
                    result = Returned(call.name, its_run is run, call.id, visit.step, visit.id)
                    self._history.add_result(seq, result, call.effective)
                else:
                    self._history.add_use(seq, call.arguments)

    def in_words(self, db: Tx, run: RunRow, sought: Sequence[Sought]) -> Iterator[tuple[Sought, Sighting]]:
        said = Words(_peoples_words(db, run))
        return ((each, seen) for each in sought if (seen := self._input.sighting(each) or said.sighting(each)))


# By run, with its size. Otherwise each visit of a `for_each` would read all that the others did.
_of_flows = RecentValues[tuple[Origins, int]](20_000_000, lambda kept: kept[1] + 10_000)


def of(db: Tx, run: RunRow) -> Origins:
    given, _ = _of_flows.get(run.id) or (Origins(db, run), 0)
    given.catch_up(db, run)
    if run.kind == "flow":
        _of_flows.put(run.id, (given, given.size))
    return given


def forget_ended_flows(db: Tx) -> None:
    for run_id in _of_flows.keys():  # noqa: SIM118 - it is no dict
        if (run := db.get(RunRow, run_id)) is None or not run.is_open:
            _of_flows.drop(run_id)


def _is_erased(db: Tx, result: Returned) -> bool:
    """It may have been, since it was read."""
    kept = select(OperationRow.id).filter_by(id=result.operation_id).where(OperationRow.saved.is_not(None))
    return result.operation_id is not None and db.scalar(kept) is None


def _peoples_words(db: Tx, run: RunRow) -> Iterator[Any]:
    # A task with a parent run has its goal from a message, or else from a model.
    if run.kind == "task" and (task := cards.card_of(db, run).task).parent_run_id is None:
        yield task.goal
    messages = select(MessageRow.text).filter_by(conversation_id=run.scope_id, role="user")
    yield from db.scalars(messages.order_by(MessageRow.seq.desc())).all()
    yield from _answers(db, RunRow.scope_id == run.scope_id)
    if run.family:
        yield from db.scalars(select(ForkRow.words).filter_by(conversation_id=run.scope_id)).one()


def _answers(db: Tx, *only: ColumnElement[bool]) -> list[str]:
    asked = (
        select(QuestionRow)
        .join(RunRow, RunRow.id == QuestionRow.run_id)
        .join(OperationRow, OperationRow.id == QuestionRow.operation_id)
    )
    # An option is the model's wording.
    return [each.answer for each in db.scalars(asked.where(*only)) if each.answer and each.answer not in each.options]


def answers_to_carry(db: Tx, run: RunRow, readable: Sequence[RunRow], before: int) -> list[str]:
    words = select(ForkRow.words).filter_by(conversation_id=run.scope_id)
    carried = db.scalars(words).one() if any(each.forked_from for each in readable) else []
    return [*carried, *_answers(db, RunRow.id.in_([each.id for each in readable]), OperationRow.seq < before)]


def calls_to_carry(db: Tx, run: RunRow, readable: Sequence[RunRow], before: int) -> list[CarriedCall]:
    """Later calls source nothing. They come too, since a tool may give back what one of them stored."""
    carried = _carried(db, run) if any(each.forked_from for each in readable) else []
    return carried + [
        CarriedCall(tool=call.name, value=call.effective, counts=its_run is run and call.seq < before)
        if has_returned
        else CarriedCall(value=call.arguments)
        for _, has_returned, call, _, its_run in _Calls(run.scope_id).read_new(db)
        if its_run in readable
    ]


def _carried(db: Tx, run: RunRow) -> list[CarriedCall]:
    """To a fork's later runs they are history, which sources nothing."""
    calls = db.scalars(select(ForkRow.calls).filter_by(conversation_id=run.scope_id)).one() if run.family else []
    return calls if run.forked_from else [each.model_copy(update={"counts": False}) for each in calls]


class _Calls:
    """The starts and returns of a whole conversation, in the order of its events, which no clock can upset."""

    def __init__(self, scope_id: str) -> None:
        self._scope_id, self._through = scope_id, 0
        # When each call started that is not yet known to be sent or ended.
        self._waiting: dict[str, int] = {}

    def read_new(self, db: Tx) -> list[tuple[int, bool, OperationRow, RoleRow, RunRow]]:
        """Each as its event's number, whether it is a return, its call, visit and run. Unsent calls are left out."""
        new = EventRow.stream_id == self._scope_id, EventRow.seq > self._through
        of_calls = select(EventRow.seq, EventRow.type, _CALL_ID).where(*new, EventRow.type.in_((_STARTED, _FINISHED)))
        events = db.execute(of_calls.order_by(EventRow.seq)).all()
        started = {call_id: seq for seq, kind, call_id in reversed(events) if kind == _STARTED} | self._waiting
        ended = {call_id: seq for seq, kind, call_id in events if kind == _FINISHED}
        waiting = {call_id: seq for call_id, seq in started.items() if call_id not in ended}
        sent = (
            select(OperationRow, RoleRow, RunRow)
            .select_from(OperationRow)
            .join(RunRow, RunRow.id == OperationRow.run_id)
            .join(RoleRow, RoleRow.id == OperationRow.role_id)
            .where(OperationRow.position.is_not(None), cast(OperationRow.attempts, Text) != "[]")
            .options(undefer(OperationRow.entry))
        )
        found = []
        for ids in select(_CALL_ID).where(*new, EventRow.type == _FINISHED), list(waiting):
            for call, role, run in db.execute(sent.where(OperationRow.id.in_(ids))).all():
                waiting.pop(call.id, None)
                visit = _visit_of(db, role)
                if call.id in started:
                    found.append((started[call.id], False, call, visit, run))
                if call.id in ended and call.status == "succeeded" and _is_origin(db, run, role, call.name):
                    found.append((ended[call.id], True, call, visit, run))
        # After the last query, so that an outage leaves these events to be read again.
        self._waiting, self._through = waiting, events[-1].seq if events else self._through
        return sorted(found, key=itemgetter(0))


def _visit_of(db: Tx, role: RoleRow) -> RoleRow:
    return db.get_one(RoleRow, role.parent_id) if role.executor else role


def _is_origin(db: Tx, run: RunRow, role: RoleRow, name: str) -> bool:
    """A built-in tool gives back what a model wrote: a memory, a workspace file, an executor's answer."""
    tool = toolsets.role_tools(db, run, role).get(name)
    return tool is not None and tool.origin != "builtin" and name not in (FILES, USER, APPROVER)
