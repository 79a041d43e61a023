"""What running calls need to know of the world outside them."""

from collections.abc import Collection

from sqlalchemy import bindparam, select

from stanchion.store.db.transaction import Tx, autocommitted
from stanchion.store.tables import OperationRow, RunRow

_STATES = (
    select(OperationRow.id, OperationRow.epoch, RunRow.stop_requested)
    .join(RunRow, RunRow.id == OperationRow.run_id)
    .where(OperationRow.id.in_(bindparam("ids")))
)


@autocommitted
def epochs_and_stops(db: Tx, operation_ids: Collection[str]) -> dict[str, tuple[int, bool]]:
    return {row.id: (row.epoch, row.stop_requested) for row in db.stored(_STATES, ids=list(operation_ids))}
