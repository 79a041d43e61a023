"""Ending roles and runs, and asking them to stop."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import select

from stanchion.domain import prompts
from stanchion.domain.access import Principal
from stanchion.domain.cards import ExecutionState, Result
from stanchion.domain.context import EntryKind
from stanchion.domain.failure import STOPPED, Failure
from stanchion.domain.messages import Message
from stanchion.domain.schemas import as_text
from stanchion.domain.steps import RoleRef, Step
from stanchion.domain.text import counted
from stanchion.domain.views import OPEN_STATUSES, Stop
from stanchion.engine import operations
from stanchion.engine.reviews import task_slots
from stanchion.review.coverage import count_given
from stanchion.review.results import task_result
from stanchion.store.db.transaction import Changes, Tx
from stanchion.store.events import messages, outbox, streams
from stanchion.store.execution import contexts, runs, workspaces
from stanchion.store.people import access
from stanchion.store.reviews import cards, grids, sources
from stanchion.store.tables import CardRow, RoleRow, RunRow

_CALL_LOST = Failure(code="interrupted", message="The workflow that was making this call was terminated.")
_STATUS_BY_CODE = {"stopped": "stopped", "interrupted": "interrupted"}
_CARD_STATE: dict[str, ExecutionState] = {
    "succeeded": "completed",
    "failed": "failed",
    "stopped": "interrupted",
    "interrupted": "interrupted",
}


def end_role(db: Changes, run: RunRow, role: RoleRow, *, output: Any = None, error: Failure | None = None) -> None:
    """End a role and all beneath it. The root's ending is the run's."""
    if error is not None:
        _abandon_calls(db.session, run, role, error)
    _close(db, role, output, error)
    if role.parent_id is not None:
        runs.announce_role(db, run, role, "role.finished")
        return
    if error is not None:
        status = Message(role="assistant", content=prompts.run_status(role.status, error))
        contexts.append(db, run, role, EntryKind.STATUS, status)
    # No model saw these. As history they reach the next question.
    contexts.deliver_supplements(db, run, role)
    _end_run(db, run, output, error)


def end_if_halted(
    db: Changes, step: Step, run: RunRow, role: RoleRow, other_reason: Callable[[], Failure | None]
) -> bool:
    """What comes before a turn. Return True if the role may not have it, and has been ended."""
    if step.child_closed:
        _abandon_calls(db.session, run, role, runs.reason_to_halt(db, run, role) or _CALL_LOST)
    if error := runs.reason_to_halt(db, run, role) or other_reason():
        end_role(db, run, role, error=error)
    return error is not None


def _abandon_calls(db: Tx, run: RunRow, role: RoleRow, cause: Failure) -> None:
    """Give every open call of the role its result, so that its context stays whole."""
    children = select(RoleRow).filter_by(run_id=run.id, parent_id=role.id).where(RoleRow.status.in_(OPEN_STATUSES))
    for child in db.scalars(children).all():
        end_role(db, run, child, error=cause)
    for operation in operations.open_operations(db, role):
        operations.abandon(db, run, role, operation, cause)


def _close(db: Changes, account: RunRow | RoleRow, output: Any, error: Failure | None) -> None:
    account.status = "succeeded" if error is None else _STATUS_BY_CODE.get(error.code, "failed")
    account.output, account.error, account.finished_at = output, error, db.now


def _end_run(db: Changes, run: RunRow, output: Any, error: Failure | None) -> None:
    is_known = run.kind != "task" or run.status != "queued"
    _close(db, run, output, error)
    if run.kind == "task":
        _finish_card(db.session, run)
        task_slots.wake_next(db.session, run.scope_id)
    elif error is None and run.kind == "foreground":
        messages.post(db, run.scope_id, "answer", as_text(output), run.id)
    if is_known:
        runs.announce_run(db, run, "run.finished")


def _finish_card(db: Tx, run: RunRow) -> None:
    card = cards.card_of(db, run)
    outcome = grids.ending(db, card, run.error) if run.is_grid else _outcome(db, run, card)
    cards.revise(
        db,
        run,
        card,
        execution_state=_CARD_STATE[run.status],
        delivery="available",
        error=run.error,
        phase=None,
        remaining="",
        next_step="",
        approval_ids=[],
        **outcome,
    )


def _outcome(db: Tx, run: RunRow, card: CardRow) -> dict[str, Any]:
    gaps = card.ledger.final_gaps(card.task)
    result: Result | None
    unseen = 0 if card.ledger.approach == "narrow" else card.passages - count_given(run.given)
    if run.error is None and unseen > 0:
        gaps.append(f"The model was never given {counted(unseen, 'passage')} of the material.")
    if run.error is None:
        names = [each.file.name for _, each in sources.readings_of(db, run)]
        result = task_result(card.task, as_text(run.output), run.citations, gaps, names)
        completeness = "partial" if gaps else "complete"
    else:
        result = Result(conclusion="", gaps=gaps) if gaps else None
        completeness = "partial" if card.task.current_findings else "none"
    if files := workspaces.saved_by(db, run):
        result = (result or Result(conclusion="")).model_copy(update={"files": files})
    return {"completeness": completeness, "result": result}


def end_without_workflow(db: Tx, run: RunRow, error: Failure) -> None:
    """A task also reports now, which its workflow would otherwise do."""
    root = runs.root_of(db, run)
    end_role(db, run, root, error=error)
    if run.kind == "task":
        cards.report(db, RoleRef(run.scope_id, root.id))


def request_stop(db: Tx, run: RunRow, reason: Failure, by: str) -> None:
    streams.lock(db, run.scope_id)
    if not run.is_open or run.stop_requested:
        return
    run.stop_requested = True
    if run.kind != "task" or run.status != "queued":
        streams.emit(db, run.scope_id, "stop.requested", {"by": by, "reason": reason.message}, run.id)
    if run.status == "queued":
        end_without_workflow(db, run, reason)
        outbox.withdraw_run(db, run.workflow_id)
        outbox.wake(db, run.workflow_id)  # A task that waits for a slot or a scan already has its workflow.
    else:
        operations.halt(db, run, run, reason)
        runs.announce_run(db, run)


def stop_run(db: Tx, run_id: str, reason: Failure, by: str) -> None:
    if run := db.get(RunRow, run_id):
        request_stop(db, run, reason, by)


def stop_own_run(db: Tx, principal: Principal, run_id: str) -> Stop:
    run = access.own_run(db, principal, run_id, or_admin=True)
    request_stop(db, run, STOPPED, principal.name)
    return Stop.model_validate(run)


def open_run_ids(db: Tx, name: str, *, of_flow: bool) -> list[str]:
    kind = RunRow.kind == "flow" if of_flow else RunRow.kind != "flow"
    wanted = RunRow.agent == name, kind, RunRow.status.in_(OPEN_STATUSES)
    return list(db.scalars(select(RunRow.id).where(*wanted).order_by(RunRow.id.desc())))
