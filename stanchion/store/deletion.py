"""Deleting conversations, agents and flows. Every step can be repeated, so a deletion resumes after any failure."""

from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, delete, select, update

from stanchion.domain import steps
from stanchion.domain.access import Principal
from stanchion.domain.effects import UNSETTLED
from stanchion.domain.failure import Failure
from stanchion.domain.flows.derivation import keys_derived_from, output_reads
from stanchion.domain.schemas import digest
from stanchion.domain.steps import DeletionRef
from stanchion.domain.views import OPEN_STATUSES
from stanchion.store import access, cards, definitions, endings, flows, idempotency, outbox, runs, streams
from stanchion.store.definitions import AGENT, FLOW
from stanchion.store.ids import new_id
from stanchion.store.tables import (
    ApprovalRow,
    CardRow,
    ConversationRow,
    DefinitionRow,
    EffectRow,
    EventRow,
    FlowStateRow,
    IdempotencyRow,
    MessageRow,
    OperationRow,
    OutboxRow,
    QuestionRow,
    ReleaseRow,
    RoleRow,
    RunRow,
    StreamRow,
    WorkspaceFileRow,
)
from stanchion.store.transaction import Tx

CONVERSATION = "conversation"

Obstacle = Literal["running", "unresolved_effect"]

_DELETED = Failure(code="stopped", message="It was stopped because its agent or conversation is being deleted.")


def workflow_prefix(reference: DeletionRef) -> str:
    """What the ids of a deletion's workflows start with. It has several if one was lost, or it was asked for again."""
    return f"del_{digest([reference.kind, reference.name])[-16:]}"


def start(db: Tx, reference: DeletionRef) -> None:
    summary = f"delete {reference.kind} {reference.name}"
    outbox.start_workflow(db, steps.DELETION, new_id(workflow_prefix(reference)), reference, summary)


def unfinished(db: Tx) -> list[DeletionRef]:
    """Those that should have a workflow by now. An agent's deletion covers its conversations'."""
    if db.scalar(select(OutboxRow.id).filter_by(workflow_type=steps.DELETION).limit(1)):
        return []
    named = select(DefinitionRow.kind, DefinitionRow.name).filter_by(deleting=True)
    agents = select(DefinitionRow.name).filter_by(kind=AGENT, deleting=True)
    conversations = select(ConversationRow.id).filter_by(deleting=True).where(ConversationRow.agent.not_in(agents))
    return [
        *(DeletionRef(kind, name) for kind, name in db.execute(named)),
        *(DeletionRef(CONVERSATION, conversation_id) for conversation_id in db.scalars(conversations)),
    ]


def ask_to_delete_conversation(db: Tx, principal: Principal, conversation_id: str) -> None:
    access.own_conversation(db, principal, conversation_id)
    wind_down(db, conversation_id, None)
    start(db, DeletionRef(CONVERSATION, conversation_id))


def ask_to_delete_definition(db: Tx, kind: str, name: str) -> None:
    if not definitions.find(db, kind, name, lock=True).deleting:
        definitions.editable(db, kind, name).deleting = True
    start(db, DeletionRef(kind, name))


def exists(db: Tx, reference: DeletionRef) -> bool:
    if reference.kind != CONVERSATION:
        definition = db.get(DefinitionRow, (reference.kind, reference.name))
        return definition is not None and definition.deleting
    return db.get(ConversationRow, reference.name) is not None


def _is_agents_role(agent: str) -> ColumnElement[bool]:
    return RoleRow.release_id.in_(select(ReleaseRow.id).filter_by(kind=AGENT, name=agent))


def scopes_to_clear(db: Tx, reference: DeletionRef) -> list[tuple[str, str | None]]:
    """Each conversation or flow run concerned, with the agent to take out of it, or None if all of it goes."""
    if reference.kind == CONVERSATION:
        return [(reference.name, None)]
    if reference.kind == FLOW:
        return [(run_id, None) for run_id in db.scalars(select(RunRow.id).filter_by(kind=FLOW, agent=reference.name))]
    own = set(db.scalars(select(ConversationRow.id).filter_by(agent=reference.name)))
    visited = select(RunRow.scope_id).join(RoleRow, RoleRow.run_id == RunRow.id).where(_is_agents_role(reference.name))
    return [(scope_id, None if scope_id in own else reference.name) for scope_id in {*own, *db.scalars(visited)}]


def _roles(column: Any, scope_id: str, agent: str | None) -> Select[Any]:
    """A query and not a list, since a flow can have more visits than a statement can have parameters."""
    roles = select(column).where(RoleRow.run_id.in_(select(RunRow.id).filter_by(scope_id=scope_id).correlate(None)))
    return (roles if agent is None else roles.where(_is_agents_role(agent))).correlate(None)


def wind_down(db: Tx, scope_id: str, agent: str | None) -> Obstacle | None:
    """Stop what runs there, and say what still stands in the way."""
    streams.lock(db, scope_id)
    if agent is None and (conversation := db.get(ConversationRow, scope_id)):
        conversation.deleting = True
    concerned = RunRow.scope_id == scope_id, RunRow.id.in_(_roles(RoleRow.run_id, scope_id, agent))
    active = select(RunRow).where(*concerned, RunRow.status.in_(OPEN_STATUSES)).order_by(RunRow.number.desc())
    for run in db.scalars(active).all():
        endings.request_stop(db, run, _DELETED, "deletion")
    if db.scalars(active).first():
        return "running"
    unsettled = select(EffectRow.id).join(RunRow, RunRow.id == EffectRow.run_id).where(EffectRow.status.in_(UNSETTLED))
    return "unresolved_effect" if db.scalars(unsettled.where(*concerned)).first() else None


def own_workspaces(db: Tx, scope_id: str, agent: str) -> set[str]:
    """Those of the agent's visits to a flow. A conversation's is shared, and stays."""
    return set(db.scalars(_roles(RoleRow.id, scope_id, agent).where(RoleRow.workspace == RoleRow.id)))


def erase(db: Tx, scope_id: str, agent: str | None) -> None:
    streams.lock(db, scope_id)
    if agent is None:
        for card in db.scalars(select(CardRow).filter_by(conversation_id=scope_id)).all():
            cards.withdraw_from_project(db, card)
        db.execute(delete(StreamRow).filter_by(id=scope_id))
        return
    roles = _roles(RoleRow.id, scope_id, agent)
    operations = select(OperationRow.id).where(
        OperationRow.run_id.in_(_roles(RoleRow.run_id, scope_id, agent)), OperationRow.role_id.in_(roles)
    )
    for noun, table in (("approval", ApprovalRow), ("effect", EffectRow), ("question", QuestionRow)):
        records = select(table.id).where(table.operation_id.in_(operations))
        _blank_events(db, scope_id, EventRow.data[noun]["id"].as_string().in_(records))
        idempotency.forget_answers(db, scope_id, records)
        db.execute(delete(table).where(table.operation_id.in_(operations)))
    for run in db.scalars(select(RunRow).where(RunRow.id.in_(_roles(RoleRow.run_id, scope_id, agent)))).all():
        if run.kind == "flow":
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
    db.delete(card)
    db.delete(run)


def _erase_visits(db: Tx, run: RunRow, roles: Select[Any], operations: Select[Any]) -> None:
    _erase_results(db, run, roles)
    for noun, field in (("role", "id"), ("operation", "role_id"), ("context", "role_id"), ("workspace", "name")):
        _blank_events(db, run.scope_id, EventRow.data[noun][field].as_string().in_(roles))
    db.execute(delete(OperationRow).where(OperationRow.id.in_(operations.correlate(None))))
    db.execute(delete(WorkspaceFileRow).filter_by(scope_id=run.scope_id).where(WorkspaceFileRow.workspace.in_(roles)))
    db.execute(delete(RoleRow).where(RoleRow.id.in_(roles)))


def _erase_results(db: Tx, run: RunRow, roles: Select[Any]) -> None:
    """From the state and the output. The visits that took them in stay, as the record of what those nodes did."""
    flow = flows.release_of(db, run.release_id).flow
    succeeded = select(RoleRow.name).filter_by(run_id=run.id, status="succeeded").where(RoleRow.step.is_not(None))
    origins = set(db.scalars(succeeded.where(RoleRow.id.in_(roles))))
    keys = keys_derived_from(flow, origins, set(db.scalars(succeeded)))
    stored = db.get_one(FlowStateRow, run.id)
    kept = {key: value for key, value in stored.position.state.items() if key not in keys}
    stored.position = stored.position.model_copy(update={"state": kept})
    if output_reads(flow, keys):
        run.output = runs.root_of(db, run).output = None
        for event in db.scalars(select(EventRow).filter_by(stream_id=run.id, type="run.finished")).all():
            event.data = {"run": {**event.data["run"], "output": None}}


def _blank_events(db: Tx, scope_id: str, which: ColumnElement[bool]) -> None:
    """The rows stay, so that the stream keeps its numbers."""
    blank = update(EventRow).where(EventRow.stream_id == scope_id, which).values(type="erased", run_id=None, data={})
    db.execute(blank.execution_options(synchronize_session=False))


def erase_definition(db: Tx, reference: DeletionRef) -> bool:
    """Return False if it has a record again: a flow's step may have begun just as the deletion did."""
    if scopes_to_clear(db, reference):
        return False
    named = {"kind": reference.kind, "name": reference.name}
    if db.scalar(delete(DefinitionRow).filter_by(**named, deleting=True).returning(DefinitionRow.name)):
        db.execute(delete(ReleaseRow).filter_by(**named))
        answer = IdempotencyRow.answer
        is_its_draft = answer["name"].as_string() == reference.name, answer["status"].as_string() == "draft"
        db.execute(delete(IdempotencyRow).where(*is_its_draft))
    return True
