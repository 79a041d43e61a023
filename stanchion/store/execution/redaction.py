"""Taking the text out of stored records, which keep their ids, states and counts.

Approvals and effects stay, with their calls: they are the record of what was done in the world. Only quotes go.
"""

from typing import Any

from sqlalchemy import Select, delete, or_, select
from sqlalchemy.orm import undefer

from stanchion.domain import prompts, views
from stanchion.domain.context import EntryKind
from stanchion.domain.hiding import HIDDEN, hidden_error, hidden_task, without_text
from stanchion.review.checkpoints import Ledger
from stanchion.store.db.transaction import Tx
from stanchion.store.execution import flow_states
from stanchion.store.people.visibility import Visibility
from stanchion.store.reviews import sources
from stanchion.store.tables import (
    ApprovalRow,
    CardRow,
    EntryRow,
    EventRow,
    FlowStateRow,
    ForkRow,
    IdempotencyRow,
    MessageRow,
    NoticeRow,
    OperationRow,
    QuestionRow,
    RoleRow,
    RunRow,
)

_AUDIT_EVENTS = ("approval.updated", "effect.updated")
_PERSONS_WORDS = (EntryKind.QUESTION, EntryKind.SUPPLEMENT)


def redact_run(db: Tx, run: RunRow) -> None:
    """For a run that has ended, and is hidden from everyone for good."""
    card = db.scalar(select(CardRow).filter_by(run_id=run.id))
    _redact_copies(db, run, card.id if card else "")
    _redact_roles(db, run, select(RoleRow.id).filter_by(run_id=run.id), HIDDEN)
    _take(run, views.RunView, "output", "citations", "error")
    run.halt, run.shared_notes = hidden_error(run.halt), []
    if card:
        card.task, card.ledger = hidden_task(card.task, for_owner=True), Ledger()
    forget_what_was_carried(db, run)
    if flow := db.get(FlowStateRow, run.id):
        # At its last step, or its emptied visits would be replayed onto this.
        step = max(flow.position.step, flow_states.present_step(db, run.id))
        flow.position = flow.position.model_copy(update={"step": step, "state": {}})
        flow.files = None
    for approval in db.scalars(select(ApprovalRow).filter_by(run_id=run.id)).all():
        approval.evidence = [each.without_quote() for each in approval.evidence]
    for question in db.scalars(select(QuestionRow).filter_by(run_id=run.id)).all():
        question.question, question.options, question.answer = HIDDEN, [], None
    for notice in db.scalars(select(NoticeRow).filter_by(run_id=run.id)).all():
        _take(notice, views.NoticeView, "message")
    said = MessageRow.card_id == card.id if card else MessageRow.run_id == run.id
    for message in db.scalars(select(MessageRow).filter_by(conversation_id=run.scope_id, role="assistant").where(said)):
        message.text = HIDDEN


def forget_what_was_carried(db: Tx, run: RunRow) -> None:
    if run.forked_from:
        fork = db.get_one(ForkRow, run.scope_id)
        fork.results, fork.calls, fork.words = [], [], []


def redact_visits(db: Tx, run: RunRow, visits: Select[Any], note: str) -> None:
    """With their executors."""
    roles = select(RoleRow.id).filter_by(run_id=run.id).where(RoleRow.id.in_(visits) | RoleRow.parent_id.in_(visits))
    redact_quotes_of_results(db, run, roles)
    _redact_roles(db, run, roles, note)
    blanks: dict[str, Any] = {"task": note, "plan": [], "output": None, "error": None}
    about_them = EventRow.data["role"]["id"].as_string().in_(roles)
    for event in db.scalars(select(EventRow).filter_by(stream_id=run.scope_id).where(about_them)).all():
        event.data = {"role": {name: blanks.get(name, value) for name, value in event.data["role"].items()}}


def redact_quotes_of_results(db: Tx, run: RunRow, roles: Select[Any]) -> None:
    """Evidence names the tool and not the call, so every quote of a tool that these roles called goes."""
    tools = set(db.scalars(select(OperationRow.name).filter_by(run_id=run.id).where(OperationRow.role_id.in_(roles))))
    for approval in db.scalars(select(ApprovalRow).filter_by(run_id=run.id)).all():
        approval.evidence = [each.without_quote() if each.origin in tools else each for each in approval.evidence]


def _take(row: object, view: type[views.View], *fields: str) -> None:
    hidden = without_text(view.model_validate(row))
    for name in fields:
        setattr(row, name, getattr(hidden, name))


def _redact_copies(db: Tx, run: RunRow, card_id: str) -> None:
    """Events and the answers kept for repeated requests become what the run's owner is shown of them."""
    owner = Visibility(db, run.principal)
    of_card = (
        EventRow.data[noun][field].as_string() == card_id for noun, field in (("card", "id"), ("message", "card_id"))
    )
    about_it = or_(EventRow.run_id == run.id, *(of_card if card_id else ()))
    events = select(EventRow).filter_by(stream_id=run.scope_id).where(about_it, EventRow.type.not_in(_AUDIT_EVENTS))
    for event in db.scalars(events).all():
        event.data = owner.shown(views.Event.model_validate(event)).data
    answer_id = IdempotencyRow.answer["id"].as_string()
    questions = select(QuestionRow.id).filter_by(run_id=run.id)
    for view, holds_it in (views.Card, answer_id == card_id), (views.QuestionView, answer_id.in_(questions)):
        for kept in db.scalars(select(IdempotencyRow).filter_by(scope_id=run.scope_id).where(holds_it)).all():
            kept.answer = owner.shown(view.model_validate(kept.answer)).model_dump(mode="json")


def redact_grid_calls(db: Tx, conversation_id: str, file_id: str) -> bool:
    """Those that rest on a deleted file. Return False, with nothing done, while some are still open."""
    grids = select(RunRow.id).filter_by(scope_id=conversation_id, is_grid=True)
    resting = select(OperationRow).where(OperationRow.run_id.in_(grids), sources.rests_on(OperationRow.basis, file_id))
    if db.scalar(resting.where(OperationRow.finished_at.is_(None)).limit(1)):
        return False
    for call in db.scalars(resting).all():
        _redact_call(call)
    return True


def _redact_call(call: OperationRow) -> None:
    _take(call, views.OperationView, "name", "call_id", "raw_arguments", "arguments", "hooks", "attempts", "error")
    call.saved = call.patched = None


def _redact_roles(db: Tx, run: RunRow, role_ids: Select[Any], note: str) -> None:
    calls = select(OperationRow).filter_by(run_id=run.id).where(OperationRow.role_id.in_(role_ids))
    for call in db.scalars(calls.options(undefer(OperationRow.entry))).all():
        if call.approval_id or call.effect_id:
            call.saved = call.saved and {"value": call.raw}
        else:
            _redact_call(call)
            call.planned = None
        call.entry_slot = None
    for role in db.scalars(select(RoleRow).where(RoleRow.id.in_(role_ids))).all():
        role.task, role.plan, role.output = note, [], None
        role.error, role.halt = (each and each.model_copy(update={"message": note}) for each in (role.error, role.halt))
        if run.kind == "foreground" and role.parent_id is None:
            _keep_history(db, role)
        else:
            db.execute(delete(EntryRow).filter_by(role_id=role.id))


def _keep_history(db: Tx, root: RoleRow) -> None:
    """Later runs are still given the person's words, how the run ended, and its edits of what stays."""
    lasting = (*_PERSONS_WORDS, EntryKind.STATUS, EntryKind.EDIT)
    db.execute(delete(EntryRow).filter_by(role_id=root.id).where(EntryRow.kind.not_in(lasting)))
    for entry in db.scalars(select(EntryRow).filter_by(role_id=root.id)).all():
        if entry.kind == EntryKind.STATUS and root.error:
            entry.body = entry.body | {"content": prompts.run_status(root.status, root.error)}
        elif entry.kind == EntryKind.EDIT and db.get(EntryRow, (entry.thread_id, *entry.body["target"])) is None:
            db.delete(entry)
