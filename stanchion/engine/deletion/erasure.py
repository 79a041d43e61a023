"""Removing the records of a deletion that nothing stands in the way of, and their copies in what stays."""

from typing import Any

from sqlalchemy import ColumnElement, Select, delete, select, update

from stanchion.domain.failure import Failure
from stanchion.domain.flows.derivation import Reach, output_reads
from stanchion.domain.steps import DeletionRef
from stanchion.engine.deletion import flow_erasure
from stanchion.engine.deletion.preparation import roles_concerned, scopes_to_clear
from stanchion.store.actions import repeats
from stanchion.store.db.transaction import Tx
from stanchion.store.events import idempotency, streams
from stanchion.store.execution import flow_states, flows, redaction, runs
from stanchion.store.reviews import cards
from stanchion.store.tables import (
    ApprovalRow,
    CardRow,
    DefinitionRow,
    EffectRow,
    EventRow,
    IdempotencyRow,
    MessageRow,
    OperationRow,
    QuestionRow,
    ReleaseRow,
    RoleRow,
    RunRow,
    StreamRow,
    WorkspaceFileRow,
)

_ERASED = "Erased, because it came from an agent that was deleted."


def erase(db: Tx, scope_id: str, agent: str | None, has_workspace: bool = False) -> None:
    """If a flow run `has_workspace`, its Python tools may have passed results on through it."""
    streams.lock(db, scope_id)
    repeats.keep_for_relatives(db, scope_id)
    if agent is None:
        repeats.leave_family(db, scope_id)
        for card in db.scalars(select(CardRow).filter_by(conversation_id=scope_id)).all():
            cards.withdraw_from_project(db, card)
        db.execute(delete(StreamRow).filter_by(id=scope_id))
        return
    concerned = db.scalars(select(RunRow).where(RunRow.id.in_(roles_concerned(RoleRow.run_id, scope_id, agent)))).all()
    roles = roles_concerned(RoleRow.id, scope_id, agent)
    operations = select(OperationRow.id).where(
        OperationRow.run_id.in_(roles_concerned(RoleRow.run_id, scope_id, agent)), OperationRow.role_id.in_(roles)
    )
    effects = select(EffectRow.id).where(EffectRow.operation_id.in_(operations))
    _blank_events(db, scope_id, EventRow.data["notice"]["effect_id"].as_string().in_(effects))
    for noun, table in (("approval", ApprovalRow), ("effect", EffectRow), ("question", QuestionRow)):
        records = select(table.id).where(table.operation_id.in_(operations))
        _blank_events(db, scope_id, EventRow.data[noun]["id"].as_string().in_(records))
        idempotency.forget_answers(db, scope_id, records)
        db.execute(delete(table).where(table.operation_id.in_(operations)))
    for run in concerned:
        if run.kind == "flow":
            _erase_results(db, run, flow_erasure.reach(db, run, agent, has_workspace))
            _erase_visits(db, run, roles, operations)
        else:
            _erase_task(db, run)


def _erase_task(db: Tx, run: RunRow) -> None:
    card = cards.card_of(db, run)
    about_it = (EventRow.run_id == run.id) | (EventRow.data["card"]["id"].as_string() == card.id)
    reported = EventRow.data["message"]["card_id"].as_string() == card.id
    _blank_events(db, run.scope_id, about_it | (reported & (EventRow.data["message"]["kind"].as_string() == "report")))
    streams.emit(db, run.scope_id, "card.removed", {"id": card.id, "removed": True}, None)
    cards.withdraw_from_project(db, card)
    db.execute(delete(MessageRow).filter_by(card_id=card.id, kind="report", conversation_id=run.scope_id))
    idempotency.forget_answers(db, run.scope_id, [card.id])
    redaction.forget_what_was_carried(db, run)
    db.delete(card)
    db.delete(run)


def _erase_visits(db: Tx, run: RunRow, roles: Select[Any], operations: Select[Any]) -> None:
    redaction.redact_quotes_of_results(db, run, roles)
    for noun, field in (("role", "id"), ("operation", "role_id"), ("context", "role_id"), ("workspace", "name")):
        _blank_events(db, run.scope_id, EventRow.data[noun][field].as_string().in_(roles))
    db.execute(delete(OperationRow).where(OperationRow.id.in_(operations.correlate(None))))
    db.execute(delete(WorkspaceFileRow).filter_by(scope_id=run.scope_id).where(WorkspaceFileRow.workspace.in_(roles)))
    db.execute(delete(RoleRow).where(RoleRow.id.in_(roles)))


def _erase_results(db: Tx, run: RunRow, reached: Reach) -> None:
    """From the state, the output, and the visits that took them in."""
    flow, keys = flows.release_of(db, run.release_id).flow, reached.keys
    # A checkpoint, since the state can no longer be replayed once some of its visits are gone.
    position = flow_states.load(db, run.id, flow).position
    kept = {key: value for key, value in position.state.items() if key not in keys}
    flow_states.save_checkpoint(db, run.id, position.model_copy(update={"state": kept}))
    visits, root = flow_erasure.visits_reached(run, reached), runs.root_of(db, run)
    redaction.redact_visits(db, run, visits, _ERASED)
    if output_reads(flow, keys):
        run.output = root.output = None
    # A flow's error quotes that of the visit which failed it.
    if run.error and db.scalar(visits.where(RoleRow.status == "failed").limit(1)):
        run.error = root.error = Failure(code=run.error.code, message=_ERASED)
    ending = {"output": run.output, "error": run.error and run.error.model_dump(mode="json")}
    for event in db.scalars(select(EventRow).filter_by(stream_id=run.id, type="run.finished")).all():
        event.data = {"run": event.data["run"] | ending}


def _blank_events(db: Tx, scope_id: str, which: ColumnElement[bool]) -> None:
    """The rows stay, so that the stream keeps its numbers."""
    blank = update(EventRow).where(EventRow.stream_id == scope_id, which).values(type="erased", run_id=None, data={})
    db.execute(blank.execution_options(synchronize_session=False))


def finish_deletion(db: Tx, reference: DeletionRef) -> bool:
    """Return False if there is more to do, because a flow's step began just as the deletion did."""
    if scopes_to_clear(db, reference):
        return False
    named = {"kind": reference.kind, "name": reference.name}
    if db.scalar(delete(DefinitionRow).filter_by(**named, deleting=True).returning(DefinitionRow.name)):
        db.execute(delete(ReleaseRow).filter_by(**named))
        answer = IdempotencyRow.answer
        is_its_draft = answer["name"].as_string() == reference.name, answer["status"].as_string() == "draft"
        db.execute(delete(IdempotencyRow).where(*is_its_draft))
    return True
