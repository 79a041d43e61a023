"""Closing the records of runs whose workflow is gone."""

from collections.abc import Sequence

from sqlalchemy import exists, select

from stanchion.domain.failure import Failure
from stanchion.domain.views import OPEN_STATUSES
from stanchion.engine import endings
from stanchion.store.db.transaction import Tx
from stanchion.store.events import streams
from stanchion.store.tables import OutboxRow, RunRow


def started_open_runs(db: Tx, after: str, limit: int) -> Sequence[RunRow]:
    """Of a run whose start is still in the outbox, "not found" would only mean "not yet"."""
    undelivered = exists().where(OutboxRow.workflow_id == RunRow.workflow_id, OutboxRow.workflow_type.is_not(None))
    wanted = RunRow.status.in_(OPEN_STATUSES), RunRow.id > after, ~undelivered
    return db.scalars(select(RunRow).where(*wanted).order_by(RunRow.id).limit(limit)).all()


def interrupt(db: Tx, scope_id: str, run_id: str) -> bool:
    """Return False if the run had ended by itself in the meantime."""
    streams.lock(db, scope_id)
    run = db.get(RunRow, run_id)
    if run is None or not run.is_open:
        return False
    fate = "It never started." if run.status == "queued" else "It had started, and what it finished is kept."
    message = f"Its workflow was terminated, or Temporal's data was lost. {fate} Start it again if you still need it."
    endings.end_without_workflow(db, run, Failure(code="interrupted", message=message))
    return True
