"""What Temporal must hear, committed with the change that calls for it."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from sqlalchemy import bindparam, delete, select

from stanchion import telemetry
from stanchion.store.ids import new_id
from stanchion.store.tables import OutboxRow
from stanchion.store.transaction import Tx

# Younger letters are still in the hands of the process that wrote them.
_OVERDUE = timedelta(seconds=1)
_REMOVE = delete(OutboxRow).where(OutboxRow.id.in_(bindparam("ids")))


def start_workflow(db: Tx, workflow_type: str, workflow_id: str, argument: Any, summary: str) -> None:
    _post(db, workflow_id, workflow_type, asdict(argument), summary)


def wake(db: Tx, workflow_id: str) -> None:
    if not any(letter.workflow_id == workflow_id for letter in db.letters):
        _post(db, workflow_id, None, None, None)


def _post(db: Tx, workflow_id: str, workflow_type: str | None, argument: Any, summary: str | None) -> None:
    letter = OutboxRow(
        id=new_id("out"),
        workflow_id=workflow_id,
        workflow_type=workflow_type,
        argument=argument,
        summary=summary,
        traceparent=telemetry.current_trace(),
        created_at=db.now,
    )
    db.add(letter)
    db.letters.append(letter)


def overdue_letters(db: Tx, limit: int) -> Sequence[OutboxRow]:
    overdue = select(OutboxRow).where(OutboxRow.created_at < db.now - _OVERDUE)
    return db.scalars(overdue.order_by(OutboxRow.id).limit(limit)).all()


def mark_delivered(db: Tx, letter_ids: Sequence[str]) -> None:
    db.stored(_REMOVE, ids=letter_ids)
