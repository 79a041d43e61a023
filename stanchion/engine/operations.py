"""Small writes to an operation's row that both the path and a run's ending need."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any

from sqlalchemy import select

from stanchion.domain.budget import Reservation, Spend
from stanchion.domain.context import Entry, EntryKind
from stanchion.domain.effects import News
from stanchion.domain.failure import Failure
from stanchion.domain.messages import Message
from stanchion.domain.saved import Json
from stanchion.domain.schemas import as_text
from stanchion.domain.views import OperationSummary
from stanchion.store.actions import approvals, effects, questions
from stanchion.store.db.transaction import Changes, Tx
from stanchion.store.events import outbox, streams
from stanchion.store.execution import contexts, runs, waits
from stanchion.store.tables import EffectRow, OperationRow, QuestionRow, RoleRow, RunRow


class Stage(StrEnum):
    # Only the first turn of a task with files has these two.
    SURVEY = "survey"
    NARROW = "narrow"
    # Only a row of a grid with a checklist has this.
    LEARN = "learn"
    DISCOVER = "discover"
    ADMIT = "admit"
    PREPARE = "prepare"
    BEFORE_HOOKS = "before_hooks"
    FREEZE = "freeze"
    ATTEMPT = "attempt"
    IN_FLIGHT = "in_flight"
    AFTER_HOOKS = "after_hooks"
    COMMIT = "commit"
    DONE = "done"


def create(db: Changes, run: RunRow, role: RoleRow, operation_id: str, turn: int, **columns: Any) -> OperationRow:
    columns = {"seq": streams.next_seq(db, run.scope_id)} | columns
    return db.make(OperationRow, id=operation_id, run_id=run.id, role_id=role.id, turn=turn, **columns)


def accounts_of(db: Changes, run: RunRow, role: RoleRow) -> list[RoleRow | RunRow]:
    """In a flow, an agent node's limits also cover its executors."""
    node = [db.session.get_one(RoleRow, role.parent_id)] if runs.is_beneath_a_node(run, role) else []
    return [role, *node, run]


def charge(db: Changes, run: RunRow, role: RoleRow, spend: Spend) -> None:
    for account in accounts_of(db, run, role):
        account.usage = account.usage.plus(spend)


def reserve(db: Changes, run: RunRow, role: RoleRow, operation: OperationRow, reservation: Reservation) -> None:
    if reservation.tokens:
        operation.reserved = reservation
        for account in accounts_of(db, run, role):
            account.reserved = account.reserved.plus(reservation)


def release(db: Changes, run: RunRow, role: RoleRow, operation: OperationRow) -> None:
    if operation.reserved is None:
        return
    for account in accounts_of(db, run, role):
        account.reserved = account.reserved.plus(operation.reserved, -1)
    operation.reserved = None
    if role.parent_id is not None:
        wake_waiters(db.session, run, OperationRow.position.is_(None), OperationRow.not_before.is_(None))


def wake_waiters(db: Tx, run: RunRow, *only: Any) -> None:
    waiting = select(OperationRow.waiter).where(OperationRow.run_id == run.id, OperationRow.waiter.is_not(None), *only)
    for workflow_id in filter(None, db.scalars(waiting.distinct()).all()):
        outbox.wake(db, workflow_id)


def halt(db: Tx, run: RunRow, account: RunRow | RoleRow, cause: Failure) -> None:
    """Have a run or role wind down: nothing new starts in it, and whatever waits is told."""
    account.halt = account.halt or cause
    approvals.refresh_all(db, run)
    if account is run:
        questions.cancel_all(db, run)
        effects.note_cancel_request(db, run)
        waits.refresh(db, run)
    wake_waiters(db, run)


def settle_attempt(operation: OperationRow, status: str, **details: Any) -> None:
    if operation.attempts and operation.attempts[-1].status == "running":
        *earlier, last = operation.attempts
        operation.attempts = [*earlier, last.model_copy(update={"status": status, **details})]


def settle_hook(operation: OperationRow, outcome: str, **details: Any) -> None:
    if operation.hooks and operation.hooks[-1].outcome == "running":
        *earlier, last = operation.hooks
        operation.hooks = [*earlier, last.model_copy(update={"outcome": outcome, **details})]


def announce(db: Changes, run: RunRow, operation: OperationRow, event_type: str) -> None:
    streams.emit(db, run.scope_id, event_type, OperationSummary.model_validate(operation), run.id)


def start(db: Changes, run: RunRow, operation: OperationRow) -> None:
    operation.status, operation.started_at = "running", db.now
    announce(db, run, operation, "operation.started")


def finish(db: Changes, run: RunRow, role: RoleRow, operation: OperationRow) -> None:
    release(db, run, role, operation)
    if operation.approval_id or operation.question_id or operation.effect_id:
        _close_what_it_waited_for(db.session, operation)
    operation.stage, operation.finished_at, operation.waiter, operation.holder = Stage.DONE, db.now, None, None
    announce(db, run, operation, "operation.finished")


def _close_what_it_waited_for(db: Tx, operation: OperationRow) -> None:
    if operation.approval_id:
        approvals.close(db, approvals.refresh(db, operation.approval_id), "cancelled")
    if operation.question_id:
        questions.close(db, db.get_one(QuestionRow, operation.question_id), "cancelled")
    if operation.effect_id:
        effects.learn(db, db.get_one(EffectRow, operation.effect_id), News.LOST)


def store_text_once(entry: Entry, operation: OperationRow, without_text: Callable[[Any, Json], Json | None]) -> None:
    """Take out of the operation's saved result the text that the context entry holds too."""
    if operation.saved is not None and (rest := without_text(operation.raw, entry.body)) is not None:
        operation.saved, operation.entry_slot = rest, entry.key[1]


def answer_call(
    db: Changes, run: RunRow, role: RoleRow, operation: OperationRow, text: str, *, cut: bool = False
) -> Entry:
    message = Message(role="tool", content=text, tool_call_id=operation.call_id)
    return contexts.append(db, run, role, EntryKind.CUT_RESULT if cut else EntryKind.RESULT, message, operation.slot)


def cancellation(operation: OperationRow, cause: Failure) -> Failure:
    """What the model is told of a call that was given up. It never claims that nothing happened unless that is so."""
    if operation.position is None:
        return cause
    if operation.saved is not None:
        fate = "The call had run, but its result is withheld."
    else:
        fate = "The call had begun, and may have taken effect." if operation.attempts else "The call was not made."
    return Failure(code=cause.code, message=f"{cause.message} {fate}")


def open_operations(db: Tx, role: RoleRow) -> Sequence[OperationRow]:
    wanted = OperationRow.role_id == role.id, OperationRow.finished_at.is_(None)
    return db.scalars(select(OperationRow).where(*wanted).order_by(OperationRow.seq, OperationRow.position)).all()


def abandon(db: Tx, run: RunRow, role: RoleRow, operation: OperationRow, cause: Failure) -> None:
    """Close an operation from outside the path. Whoever still holds it can write no more."""
    operation.epoch, operation.revision = operation.epoch + 1, operation.revision + 1
    operation.status, operation.error, operation.patched = "cancelled", cancellation(operation, cause), None
    settle_attempt(operation, "unknown")
    settle_hook(operation, "indeterminate")
    finish(db, run, role, operation)
    if operation.slot is not None:
        answer_call(db, run, role, operation, as_text(operation.effective))
