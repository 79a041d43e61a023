"""How a conversation or flow run follows a file that was replaced, opened, closed or deleted."""

from collections.abc import Collection

from sqlalchemy import delete, func, select

from stanchion.domain.failure import Failure
from stanchion.engine import endings
from stanchion.engine.reviews import task_slots
from stanchion.store.actions import approvals, memory, repeats
from stanchion.store.db.transaction import Tx
from stanchion.store.events import streams
from stanchion.store.execution import redaction
from stanchion.store.reviews import cards, grids, sources
from stanchion.store.tables import FileChangeRow, FileRow, RunRow, StreamRow

CLOSED = Failure(code="stopped", message="It was stopped because a file that it rests on was deleted or closed.")


def pending(db: Tx, file_id: str) -> list[FileChangeRow]:
    # In no fixed order, so that the API and a worker seldom take the same one at once.
    return list(db.scalars(select(FileChangeRow).filter_by(file_id=file_id).order_by(func.random())))


def scopes_resting_on(db: Tx, file_ids: Collection[str]) -> list[tuple[str, str]]:
    """Pairs of a file and a scope. No index serves this, so all the files share one pass over the runs."""
    if not (wanted := set(file_ids)):
        return []
    only = min(wanted) if len(wanted) == 1 else None
    bases = db.execute(select(RunRow.scope_id, RunRow.basis).where(sources.rests_on(RunRow.basis, only)))
    of_runs = {(file_id, scope_id) for scope_id, basis in bases for file_id in wanted.intersection(basis)}
    return sorted(of_runs | grids.conversations_resting_on(db, wanted))


def finish(db: Tx, change_id: str) -> None:
    """Only once the workspace has followed too, since a lost workflow is started again only while the row stands."""
    db.execute(delete(FileChangeRow).filter_by(id=change_id))


def follow(db: Tx, scope_id: str, change_id: str) -> bool:
    """Redraw its cards, stop the runs that may no longer read the file and, if it was deleted, erase their text.

    Return False while that waits for a run to end.
    """
    if db.get(StreamRow, scope_id) is None:
        return True
    streams.lock(db, scope_id)
    change = db.get(FileChangeRow, change_id, with_for_update=True)
    return change is None or _has_followed(db, change)


def _has_followed(db: Tx, change: FileChangeRow) -> bool:
    is_deleted = db.get(FileRow, change.file_id) is None
    if not change.announced:
        change.announced = True
        cards.reissue_cards_on(db, change.scope_id, change.file_id)
        approvals.refresh_resting_on(db, change.scope_id, change.file_id)
        grids.reissue_rows_on(db, change.scope_id, change.file_id, is_deleted=is_deleted)
    resting = select(RunRow).filter_by(scope_id=change.scope_id).where(sources.rests_on(RunRow.basis, change.file_id))
    runs = db.scalars(resting.order_by(RunRow.number.desc())).all()
    for run in runs:
        if run.is_open and not sources.readable_by(db, run.principal)(run.basis):
            endings.request_stop(db, run, CLOSED, "deletion")
    task_slots.follow_reading(db, change.scope_id, change.file_id)
    if not is_deleted:
        return True
    if not redaction.redact_grid_calls(db, change.scope_id, change.file_id) or any(run.is_open for run in runs):
        return False
    repeats.keep_for_relatives(db, change.scope_id)
    memory.forget_what_rests_on(db, change.file_id)  # Again, for what these runs remembered before they stopped.
    # The oldest first, since a run keeps its edits of an earlier one's entries only while those stand.
    for run in reversed(runs):
        redaction.redact_run(db, run)
    return True
