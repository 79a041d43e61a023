"""Questions that a run puts to the owner of its conversation."""

from typing import Literal

from sqlalchemy import select

from stanchion.domain.access import Principal
from stanchion.domain.errors import Conflict, Invalid
from stanchion.domain.views import Page, QuestionStatus, QuestionView
from stanchion.store.actions.places import Place
from stanchion.store.db.ids import new_id
from stanchion.store.db.pages import Paging, page_by
from stanchion.store.db.transaction import Tx
from stanchion.store.events import outbox, streams
from stanchion.store.execution import waits
from stanchion.store.people import access
from stanchion.store.tables import OperationRow, QuestionRow, RunRow


def ask(db: Tx, run: RunRow, operation: OperationRow, question: str, options: list[str]) -> QuestionRow:
    row = QuestionRow(
        id=new_id("ask"),
        scope_id=run.scope_id,
        run_id=run.id,
        operation_id=operation.id,
        owner=run.principal.name,
        question=question,
        options=options,
        created_at=db.now,
    )
    db.add(row)
    _announce(db, row)
    return row


def _view(db: Tx, question: QuestionRow) -> QuestionView:
    run = db.get_one(RunRow, question.run_id)
    answered_by = question.owner if question.status == "answered" else None
    return QuestionView.model_validate(question).model_copy(
        update={"agent": run.agent, "conversation_id": run.conversation_id, "answered_by": answered_by}
    )


def _announce(db: Tx, question: QuestionRow) -> None:
    streams.emit(db, question.scope_id, "question.updated", _view(db, question), question.run_id)
    waits.refresh(db, db.get_one(RunRow, question.run_id))


def close(db: Tx, question: QuestionRow, status: Literal["answered", "cancelled"]) -> None:
    if question.status == "pending":
        question.status = status
        _announce(db, question)
        if waiter := db.get_one(OperationRow, question.operation_id).waiter:
            outbox.wake(db, waiter, question.operation_id)


def cancel_all(db: Tx, run: RunRow) -> None:
    for question in db.scalars(select(QuestionRow).filter_by(run_id=run.id, status="pending")).all():
        close(db, question, "cancelled")


def _own(db: Tx, principal: Principal, question_id: str) -> QuestionRow:
    question = db.get(QuestionRow, question_id)
    if question is None or question.owner != principal.name:
        raise access.missing("question", question_id)
    return question


def answer(db: Tx, principal: Principal, question_id: str, text: str) -> QuestionView:
    question = _own(db, principal, question_id)
    if not text.strip():
        raise Invalid("empty_answer", "The answer is empty. Give one of the options, or answer in other words.")
    streams.lock(db, question.scope_id)
    if question.status == "pending":
        question.answer, question.answered_at = text, db.now
        close(db, question, "answered")
    elif question.answer != text:
        raise Conflict(
            f"already_{question.status}", f"The question was already {question.status}. Send a message instead."
        )
    return _view(db, question)


def get_question(db: Tx, principal: Principal, question_id: str) -> QuestionView:
    return _view(db, _own(db, principal, question_id))


def list_questions(
    db: Tx, principal: Principal, status: QuestionStatus | None, place: Place, paging: Paging
) -> Page[QuestionView]:
    own = select(QuestionRow).filter_by(owner=principal.name).where(*place.conditions(QuestionRow))
    own = own if status is None else own.filter_by(status=status)
    return page_by(db, own, QuestionRow.id, paging, lambda question: _view(db, question))
