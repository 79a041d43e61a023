"""An ended run as it stood just before one of its model requests."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from sqlalchemy import func, select

from stanchion.domain import prompts
from stanchion.domain.access import Principal
from stanchion.domain.context import Context, Entry, EntryKind, Item, Key
from stanchion.domain.errors import Conflict, Invalid
from stanchion.domain.messages import Message
from stanchion.domain.steps import model_operation_id
from stanchion.engine.openings import STALE_MEMORY
from stanchion.store.actions import memory
from stanchion.store.db.transaction import Tx
from stanchion.store.execution import contexts, runs
from stanchion.store.people import access
from stanchion.store.reviews import sources
from stanchion.store.tables import EventRow, ForkRow, MessageRow, OperationRow, RoleRow, RunRow


def ended_run(db: Tx, principal: Principal, run_id: str) -> RunRow:
    run = access.own_run(db, principal, run_id)
    if run.kind == "flow":
        raise Invalid(
            "not_an_agent_run", "A flow has no turns, so it cannot be forked or saved. Choose a run of an agent."
        )
    if not run.forkable:
        noun = "grid" if run.is_grid else "task"
        message = f"A {noun} with files cannot be forked or saved, since its card keeps no earlier states."
        raise Invalid("task_with_files", f"{message} Start a new {noun} on its files.")
    if run.is_open:
        raise Conflict("run_not_ended", f"The run is {run.status}. Wait for it to end, or stop it.")
    if not sources.readable_by(db, principal)(run.basis):
        raise Conflict("hidden", "The run rests on a file that was deleted or is closed to you. Choose another.")
    return run


def first_turn(run: RunRow) -> int:
    return run.forked_from.turn if run.forked_from else 1


@dataclass(frozen=True)
class Result:
    operation_id: str
    key: Key
    memory_read: dict[str, int] | None


class Moment:
    def __init__(self, db: Tx, reader: Principal, run: RunRow, turn: int) -> None:
        self._db, self._reader, self.run, self.turn = db, reader, run, turn
        self.root = runs.root_of(db, run)
        self._request = db.get(OperationRow, model_operation_id(self.root.id, turn))
        if self._request is None and turn != first_turn(run):
            last = db.scalar(select(func.max(OperationRow.turn)).filter_by(run_id=run.id, role_id=self.root.id))
            raise Invalid(
                "no_such_turn", f"The run has no turn {turn}. Choose one from 1 to {last or first_turn(run)}."
            )

    @cached_property
    def seq(self) -> int:
        """The conversation's events, messages and calls with a lower number came before it."""
        if self._request:
            return self._request.seq
        asked = select(func.max(MessageRow.seq)).filter_by(conversation_id=self.run.scope_id, run_id=self.run.id)
        return (self._db.scalar(asked.filter_by(role="user")) or 0) + 1

    @property
    def time(self) -> datetime:
        return (self._request and (self._request.started_at or self._request.finished_at)) or self.run.created_at

    @cached_property
    def runs_so_far(self) -> list[RunRow]:
        so_far = select(RunRow).filter_by(scope_id=self.run.scope_id).where(RunRow.number <= self.run.number)
        return list(self._db.scalars(so_far.order_by(RunRow.number)))

    @cached_property
    def readable_runs(self) -> list[RunRow]:
        can_read = sources.readable_by(self._db, self._reader)
        return [run for run in self.runs_so_far if run.number not in self.root.withheld_runs and can_read(run.basis)]

    @cached_property
    def results(self) -> list[Result]:
        """Those of the thread, with what it took over if it is a fork."""
        calls = (
            select(OperationRow.id, RunRow.number, OperationRow.slot, OperationRow.memory_read)
            .join(RunRow, RunRow.id == OperationRow.run_id)
            .join(RoleRow, RoleRow.id == OperationRow.role_id)
            .where(RunRow.scope_id == self.run.scope_id, RoleRow.thread_id == self.root.thread_id)
            .where(OperationRow.slot.is_not(None))
        )
        carried = self._db.scalar(select(ForkRow.results).filter_by(conversation_id=self.run.scope_id)) or []
        return [
            *(Result(each.operation_id, (1, each.slot), each.memory_read) for each in carried),
            *(Result(each.id, (each.number, each.slot), each.memory_read) for each in self._db.execute(calls)),
        ]

    @cached_property
    def items(self) -> list[Item]:
        """Its context, without the instructions, and without memories that have since changed."""
        withheld = [run.number for run in self.runs_so_far if run not in self.readable_runs]
        entries = self._before_the_request(contexts.entries_seen_by(self._db, self.run, self.root, withheld))
        stale = [
            Entry(each.key, EntryKind.EDIT, {"target": each.key, "content": STALE_MEMORY})
            for each in self.results
            if each.memory_read and memory.still_valid(self._db, each.memory_read) is None
        ]
        items = [item for item in Context().extended([*entries, *stale]).items if item.kind is not EntryKind.SYSTEM]
        return items[:-1] if items and items[-1].message.content == prompts.REPEATING else items

    def _before_the_request(self, entries: list[Entry]) -> list[Entry]:
        """What the request's own hooks did is left out, since hooks run again."""
        number, request = self.run.number, self._request
        if request is None:  # It was stopped in the queue. What was said to it meanwhile stands after its status.
            return [each for each in entries if (each.key[0], each.kind) != (number, EntryKind.STATUS)]
        if through := (request.arguments or {}).get("through"):
            end = number, through[1] + 1
        else:  # The run ended before the request was made.
            end = max(each.key for each in entries if each.kind is EntryKind.STATUS)
        changes = select(EventRow.data).filter_by(
            stream_id=self.run.scope_id, run_id=self.run.id, type="context.changed"
        )
        records = (data["context"] for data in self._db.scalars(changes))
        by_hooks = {(number, each["slot"]) for each in records if each["operation_id"] == request.id}
        return [
            each
            for each in entries
            if each.key < end and (each.key not in by_hooks or each.body.get("content") in self.run.shared_notes)
        ]


def begin_with(db: Tx, run: RunRow, root: RoleRow, opening: Iterable[tuple[EntryKind, Message]]) -> list[int]:
    """Write a context as the run's own entries, so that it is hidden and erased with the run. Return their slots."""
    slots = []
    for kind, message in opening:
        summary = {"content": message.content, "through": (run.number, root.next_slot - 1)}
        slots.append(contexts.append(db, run, root, kind, summary if kind is EntryKind.SUMMARY else message).key[1])
        if kind in (EntryKind.BRIEFING, EntryKind.RESULT, EntryKind.CUT_RESULT):
            sources.note_given(run, message.content)
    return slots
