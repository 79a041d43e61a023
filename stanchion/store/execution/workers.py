"""Which workers live, and what this one has in hand."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from sqlalchemy import bindparam, delete, select, update

from stanchion.domain.steps import batch_workflow_id
from stanchion.store.db.ids import new_id
from stanchion.store.db.transaction import Tx
from stanchion.store.tables import OperationRow, RoleRow, WorkerRow

_numbers = count(1)
_OTHERS = select(WorkerRow).where(WorkerRow.id != bindparam("own"))


@dataclass(frozen=True)
class ThisWorker:
    id: str = field(default_factory=lambda: new_id("worker"))
    # The attempts that are running here.
    holders: set[str] = field(default_factory=set)
    # The writes that it has sent, by operation, until their outcome is committed.
    sent: set[str] = field(default_factory=set)

    def new_holder(self) -> str:
        return f"{self.id}/{next(_numbers)}"

    def is_mine(self, holder: str | None) -> bool:
        return holder is not None and _worker_of(holder) == self.id

    def is_alive(self, db: Tx, holder: str) -> bool:
        return holder in self.holders if self.is_mine(holder) else db.get(WorkerRow, _worker_of(holder)) is not None


def _worker_of(holder: str) -> str:
    return holder.partition("/")[0]


def beat(db: Tx, worker_id: str, server_start: str) -> None:
    """A worker that was taken for lost comes back by this. What was taken from it meanwhile stays taken."""
    db.insert_if_absent(WorkerRow, id=worker_id, beats=0, server_start=server_start)
    db.execute(update(WorkerRow).filter_by(id=worker_id).values(beats=WorkerRow.beats + 1, server_start=server_start))


def others(db: Tx, worker_id: str) -> Sequence[WorkerRow]:
    return db.scalars(_OTHERS, {"own": worker_id}).all()


def remove(db: Tx, worker_id: str) -> None:
    db.execute(delete(WorkerRow).filter_by(id=worker_id))


def remove_if_still_silent(db: Tx, worker_id: str, beats: int) -> bool:
    """Return True if this call declared the worker lost."""
    return db.scalar(delete(WorkerRow).filter_by(id=worker_id, beats=beats).returning(WorkerRow.id)) is not None


def workflows_held_by(db: Tx, worker_id: str) -> list[str]:
    """Those that may be waiting for a job of this worker's: the role's own, its flow's, and that of its calls."""
    held = (
        select(RoleRow.workflow_id, RoleRow.run_id, RoleRow.id, OperationRow.turn)
        .join(OperationRow, OperationRow.role_id == RoleRow.id)
        .where(OperationRow.finished_at.is_(None), OperationRow.holder.startswith(f"{worker_id}/", autoescape=True))
    )
    found = ((own, run, batch_workflow_id(role, turn)) for own, run, role, turn in db.execute(held))
    return list(dict.fromkeys(workflow_id for three in found for workflow_id in three))
