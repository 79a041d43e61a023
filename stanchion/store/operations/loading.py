"""The rows that a step needs. A worker keeps them, and reads them again only if someone else has had the lock."""

from dataclasses import dataclass
from functools import partial

from sqlalchemy import bindparam, inspect, select
from sqlalchemy.orm import make_transient, make_transient_to_detached
from sqlalchemy.orm.attributes import set_committed_value

from stanchion.domain.errors import NotFound
from stanchion.domain.steps import Step, model_operation_id
from stanchion.store import streams
from stanchion.store.cache import RecentValues
from stanchion.store.tables import OperationRow, RoleRow, Row, RunRow
from stanchion.store.transaction import Tx

_LOAD = (
    select(RunRow, RoleRow, OperationRow)
    .join(RunRow, RunRow.id == RoleRow.run_id)
    .outerjoin(OperationRow, OperationRow.id == bindparam("operation_id"))
    .where(RoleRow.id == bindparam("role_id"))
)


@dataclass(frozen=True)
class _Kept:
    # The count of the scope's lock when these were committed.
    holds: int
    run: RunRow
    role: RoleRow
    turn: int
    open_operations: dict[str, OperationRow]


class KeptRows(RecentValues[_Kept]):
    def __init__(self) -> None:
        super().__init__(1000)


def load(db: Tx, kept_rows: KeptRows, step: Step) -> tuple[RunRow, RoleRow, OperationRow | None]:
    holds = streams.lock(db, step.scope_id).holds
    # Taken out, so that a rollback cannot leave changed rows behind.
    kept = kept_rows.take(step.role_id)
    if kept is not None and kept.holds == holds - 1:
        row = kept.open_operations.get(step.operation_id)
        if row is not None or step.operation_id == model_operation_id(step.role_id, kept.turn + 1):
            db.add_all(filter(None, [kept.run, kept.role, row]))
            return kept.run, kept.role, row
    found = db.execute(_LOAD, {"role_id": step.role_id, "operation_id": step.operation_id}).first()
    if found is None:
        raise NotFound("not_found", "The role has been deleted with its agent.")
    run, role, row = found
    return run, role, row


def keep(db: Tx, kept_rows: KeptRows, run: RunRow, role: RoleRow, row: OperationRow) -> None:
    """For a transaction that found `row` open, which shows that the role's next turn has not begun."""
    if role.is_open:
        operations = [row, *(new for new in db.new if isinstance(new, OperationRow) and new.role_id == role.id)]
        still_open = {each.id: each for each in operations if each.finished_at is None}
        kept = _Kept(db.locked[run.scope_id].holds, run, role, row.turn, still_open)
        db.after_commit.append(partial(_put, kept_rows, kept))


def _put(kept_rows: KeptRows, kept: _Kept) -> None:
    for row in (kept.run, kept.role, *kept.open_operations.values()):
        _mark_as_stored(row)
    kept_rows.put(kept.role.id, kept)


def _mark_as_stored(row: Row) -> None:
    state = inspect(row)
    # A new row's defaults are not among its values, and would otherwise be fetched.
    for name in state.unloaded if state.transient else ():
        set_committed_value(row, name, getattr(row, name))
    make_transient(row)
    make_transient_to_detached(row)
