"""Stored context entries, and the cache that keeps a late turn as cheap as an early one."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Executable, bindparam, select, tuple_

from stanchion.domain.context import (
    LASTING,
    OWN_RUN_ONLY,
    QUESTION_SLOT,
    SYSTEM_SLOT,
    USERS_WORDS,
    Context,
    Entry,
    EntryKind,
    Key,
)
from stanchion.domain.messages import Message
from stanchion.store.db.cache import RecentValues
from stanchion.store.db.transaction import Changes, Tx
from stanchion.store.tables import EntryRow, ForkRow, OperationRow, RoleRow, RunRow

_CACHED_TOKENS = 16_000_000
_LEAST_WEIGHT = 4000
_LATER = select(EntryRow.run_number, EntryRow.slot, EntryRow.kind, EntryRow.body).where(
    EntryRow.thread_id == bindparam("thread"),
    tuple_(EntryRow.run_number, EntryRow.slot) > tuple_(bindparam("last_run"), bindparam("last_slot")),
)
_WITH_HISTORY = _LATER.where(
    (EntryRow.run_number >= bindparam("first_full_run")) | EntryRow.kind.in_(LASTING),
    (EntryRow.run_number == bindparam("own_run")) | EntryRow.kind.not_in(OWN_RUN_ONLY),
    EntryRow.run_number.not_in(bindparam("withheld_runs")) | EntryRow.kind.in_(USERS_WORDS),
)
_OLD_RUNS = _WITH_HISTORY.where(EntryRow.run_number < bindparam("first_full_run"))
# What is left of a thread's old runs. Those have ended, so each run need add only the one that has since grown old.
_old_histories = RecentValues[Context](_CACHED_TOKENS // 4, lambda context: context.tokens + _LEAST_WEIGHT)


class ContextCache(RecentValues[Context]):
    def __init__(self) -> None:
        super().__init__(_CACHED_TOKENS, lambda context: context.tokens + _LEAST_WEIGHT)

    def extend(self, role_id: str, committed: Entry) -> None:
        """Spares the next turn a query, if the entry is the very next one."""
        context, (run_number, slot) = self.get(role_id), committed.key
        if context is not None and context.last == (run_number, slot - 1):
            self.put(role_id, context.extended([committed]))


def take_slots(role: RoleRow, count: int = 1) -> int:
    role.next_slot += count
    return role.next_slot - count


def append(
    db: Changes, run: RunRow, role: RoleRow, kind: EntryKind, body: Message | dict[str, Any], slot: int | None = None
) -> Entry:
    slot = take_slots(role) if slot is None else slot
    body = body.model_dump(mode="json", exclude_defaults=True) if isinstance(body, Message) else body
    db.make(EntryRow, thread_id=role.thread_id, run_number=run.number, slot=slot, role_id=role.id, kind=kind, body=body)
    entry = Entry((run.number, slot), kind, body)
    db.entries[role.id, slot] = entry
    return entry


def tell(db: Changes, run: RunRow, role: RoleRow, kind: EntryKind, text: str, slot: int | None = None) -> Entry:
    return append(db, run, role, kind, Message(role="user", content=text), slot)


def note_question(db: Changes, run: RunRow, root: RoleRow) -> None:
    """The entry that its run was started with, which then need not be read."""
    body = {"role": "user", "content": root.task}
    db.entries[root.id, QUESTION_SLOT] = Entry((run.number, QUESTION_SLOT), EntryKind.QUESTION, body)


def deliver_supplements(db: Changes, run: RunRow, root: RoleRow) -> None:
    if run.inbox:
        for text in run.inbox:
            tell(db, run, root, EntryKind.SUPPLEMENT, text)
        run.inbox = []


def brought_up_to_date(db: Changes, run: RunRow, role: RoleRow, context: Context) -> Context:
    """Only for a role with no call open: a result that filled its slot later would be missed."""
    if context.last == (run.number, role.next_slot - 1):
        return context
    if not context.items and role.first_full_run > 1:
        context = _old_history(db.session, run, role)
    fresh = {
        each.key: each for (role_id, _), each in db.entries.items() if role_id == role.id and each.key > context.last
    }
    if context.last != (run.number, role.next_slot - 1 - len(fresh)) and not _are_whole(fresh, run, role):
        later = _LATER if context.last[0] == run.number else _WITH_HISTORY
        fresh = {each.key: each for each in _stored_after(db.session, later, run, role, context)} | fresh
    return context.extended(fresh[key] for key in sorted(fresh))


def _are_whole(entries: Collection[Key], run: RunRow, role: RoleRow) -> bool:
    """Whether these are all that the role's thread holds. A briefing comes with the system message or not at all."""
    slots = SYSTEM_SLOT, *range(QUESTION_SLOT, role.next_slot)
    return run.number == 1 and not run.forked_from and all((1, slot) in entries for slot in slots)


def _old_history(db: Tx, run: RunRow, role: RoleRow) -> Context:
    key = f"{role.thread_id} without {[number for number in role.withheld_runs if number < role.first_full_run]}"
    known = _old_histories.get(key)
    # A new release may take more runs in full than the last did.
    if known is None or known.last[0] >= role.first_full_run:
        known = Context()
    history = known.extended(_stored_after(db, _OLD_RUNS, run, role, known))
    _old_histories.put(key, history)
    return history


def _stored_after(db: Tx, entries: Executable, run: RunRow, role: RoleRow, context: Context) -> list[Entry]:
    rows = db.stored(
        entries,
        thread=role.thread_id,
        last_run=context.last[0],
        last_slot=context.last[1],
        first_full_run=role.first_full_run,
        own_run=run.number,
        withheld_runs=role.withheld_runs,
    )
    return [Entry((row.run_number, row.slot), EntryKind(row.kind), row.body) for row in rows]


def entries_seen_by(db: Tx, run: RunRow, root: RoleRow, withheld_runs: list[int]) -> list[Entry]:
    """The run's history and its own entries, with those of later runs left out."""
    bounds = {"last_run": -1, "last_slot": -1, "first_full_run": root.first_full_run, "own_run": run.number}
    rows = db.execute(
        _WITH_HISTORY.where(EntryRow.run_number <= run.number).order_by(EntryRow.run_number, EntryRow.slot),
        {"thread": root.thread_id, "withheld_runs": withheld_runs, **bounds},
    )
    return [Entry((row.run_number, row.slot), EntryKind(row.kind), row.body) for row in rows]


def answered_call(db: Tx, role_id: str, operation_id: str) -> OperationRow | None:
    """The operation, if its result is in the role's own context or history."""
    role = db.get_one(RoleRow, role_id)
    call = db.get(OperationRow, operation_id)
    if call is None or call.slot is None or call.finished_at is None:
        return None
    run = db.get_one(RunRow, role.run_id)
    carried = db.scalar(select(ForkRow.results).filter_by(conversation_id=run.scope_id)) or []
    if any(each.operation_id == call.id for each in carried):
        in_its_thread = db.get(EntryRow, (role.thread_id, 1, SYSTEM_SLOT)) is not None
        return call if in_its_thread and 1 not in role.withheld_runs else None
    is_withheld = db.get_one(RunRow, call.run_id).number in role.withheld_runs
    return call if db.get_one(RoleRow, call.role_id).thread_id == role.thread_id and not is_withheld else None
