"""What running calls need to know of the world outside them."""

from collections.abc import Collection

from sqlalchemy import bindparam, select

from stanchion.store.db.transaction import Tx, autocommitted
from stanchion.store.execution import runs
from stanchion.store.tables import OperationRow, RoleRow, RunRow

_STATES = (
    select(OperationRow.id, OperationRow.epoch, RunRow.stop_requested)
    .join(RunRow, RunRow.id == OperationRow.run_id)
    .where(OperationRow.id.in_(bindparam("ids")))
)


@autocommitted
def epochs_and_stops(db: Tx, operation_ids: Collection[str]) -> dict[str, tuple[int, bool]]:
    return {row.id: (row.epoch, row.stop_requested) for row in db.stored(_STATES, ids=list(operation_ids))}


def out_of_time(db: Tx, operation_ids: Collection[str]) -> set[str]:
    """A deadline can have moved since the claim: by a stall of any worker, or by a wait for a thread."""
    found = (
        select(OperationRow.id, RunRow, RoleRow)
        .join(RunRow, RunRow.id == OperationRow.run_id)
        .join(RoleRow, RoleRow.id == OperationRow.role_id)
        .where(OperationRow.id.in_(operation_ids))
    )
    return {operation_id for operation_id, run, role in db.execute(found).all() if runs.reason_to_halt(db, run, role)}
