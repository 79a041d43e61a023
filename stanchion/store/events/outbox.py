"""What Temporal must hear, committed with the change that calls for it."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from sqlalchemy import Select, bindparam, delete, select, update

from stanchion import telemetry
from stanchion.store.db.ids import new_id
from stanchion.store.db.transaction import Tx, autocommitted
from stanchion.store.tables import OutboxRow

# Younger messages are still in the hands of the process that wrote them.
_OVERDUE = timedelta(seconds=1)
_TAKEN_FOR = timedelta(seconds=2)
_OLDER = (
    select(OutboxRow)
    .filter_by(is_queued=False)
    .where(OutboxRow.created_at < bindparam("before"))
    .order_by(OutboxRow.id)
    .limit(bindparam("most"))
)
_UNTAKEN = (
    select(OutboxRow.id)
    .filter_by(is_queued=True)
    .where(OutboxRow.taken_at.is_(None) | (OutboxRow.taken_at < bindparam("before")))
    .where(OutboxRow.id.not_in(bindparam("besides")))
    .order_by(OutboxRow.id)
    .limit(bindparam("most"))
)
_REMOVE = delete(OutboxRow).where(OutboxRow.id.in_(bindparam("ids")))


def start_workflow(db: Tx, workflow_type: str, workflow_id: str, argument: Any, summary: str) -> None:
    _post(db, workflow_id, workflow_type, asdict(argument), summary)


def queue_run(db: Tx, workflow_type: str, workflow_id: str, argument: Any, summary: str) -> None:
    _post(db, workflow_id, workflow_type, asdict(argument), summary).is_queued = True


def withdraw_run(db: Tx, workflow_id: str) -> None:
    """One that a worker is just taking is left. Its workflow then finds that the run has ended."""
    start = select(OutboxRow.id).filter_by(workflow_id=workflow_id, is_queued=True).with_for_update(skip_locked=True)
    db.stored(_REMOVE, ids=db.scalars(start).all())


def wake(db: Tx, workflow_id: str, operation_id: str | None = None) -> None:
    """With an operation, only the wait for that one ends."""
    argument = None if operation_id is None else {"operation_id": operation_id}
    covering = (each for each in db.outbox if each.workflow_type or each.argument in (None, argument))
    if not any(message.workflow_id == workflow_id for message in covering):
        _post(db, workflow_id, None, argument, None)


def _post(db: Tx, workflow_id: str, workflow_type: str | None, argument: Any, summary: str | None) -> OutboxRow:
    message = OutboxRow(
        id=new_id("out"),
        workflow_id=workflow_id,
        workflow_type=workflow_type,
        argument=argument,
        summary=summary,
        traceparent=telemetry.current_trace(),
        created_at=db.now,
    )
    db.add(message)
    db.outbox.append(message)
    return message


@autocommitted
def overdue_messages(db: Tx, limit: int) -> Sequence[OutboxRow]:
    return db.scalars(_OLDER, {"before": db.now - _OVERDUE, "most": limit}).all()


def _untaken(db: Tx, query: Select[str], limit: int, besides: Sequence[str]) -> Sequence[str]:
    return db.stored(query, before=db.now - _TAKEN_FOR, besides=besides, most=limit).scalars().all()


@autocommitted
def has_queued_runs(db: Tx, besides: Sequence[str]) -> bool:
    return bool(_untaken(db, _UNTAKEN, 1, besides))


def take_queued_runs(db: Tx, limit: int, besides: Sequence[str]) -> list[OutboxRow]:
    """The oldest. They are free again soon, in case their taker dies."""
    ids = _untaken(db, _UNTAKEN.with_for_update(skip_locked=True), limit, besides)
    taking = update(OutboxRow).where(OutboxRow.id.in_(ids)).values(taken_at=db.now).returning(OutboxRow)
    return sorted(db.scalars(taking), key=lambda start: start.id)


@autocommitted
def mark_delivered(db: Tx, message_ids: Sequence[str]) -> None:
    db.stored(_REMOVE, ids=message_ids)
