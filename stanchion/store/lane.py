"""The slots in which a conversation's background tasks run, in the order they came."""

from stanchion.domain.steps import RoleRef, Verdict
from stanchion.store import cards, outbox, runs, streams
from stanchion.store.tables import RoleRow, RunRow
from stanchion.store.transaction import Tx

SLOTS = 3
_LOOK_AGAIN_SECONDS = 3600


def take_slot(db: Tx, role: RoleRef) -> Verdict:
    streams.lock(db, role.scope_id)
    root = db.get(RoleRow, role.role_id)
    # The role is gone if its agent was deleted while the task waited.
    if root is None or not (run := db.get_one(RunRow, root.run_id)).is_open:
        return Verdict("ended")
    if run.status == "queued":
        if run not in runs.open_runs(db, run.scope_id, "task", SLOTS):
            return Verdict("wait", seconds=_LOOK_AGAIN_SECONDS)
        run.status, run.deadline = "running", runs.deadline_after(db, run.limits)
        runs.announce_run(db, run)
        cards.revise(db, run, cards.card_of(db, run), execution_state="running", run_id=run.id)
    return Verdict("done")


def wake_next(db: Tx, conversation_id: str) -> None:
    for run in runs.open_runs(db, conversation_id, "task", SLOTS):
        if run.status == "queued":
            outbox.wake(db, run.workflow_id)
