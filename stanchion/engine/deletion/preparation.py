"""What a deletion concerns, and what stands in its way. Every step can be repeated, so it resumes after any failure."""

from collections.abc import Collection, Iterable
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, select

from stanchion.domain import steps
from stanchion.domain.access import Basis, Principal
from stanchion.domain.effects import UNSETTLED
from stanchion.domain.failure import Failure
from stanchion.domain.schemas import digest
from stanchion.domain.steps import DeletionRef
from stanchion.domain.views import OPEN_STATUSES
from stanchion.engine import endings, file_changes
from stanchion.store import definitions
from stanchion.store.actions import memory
from stanchion.store.db.ids import new_id
from stanchion.store.db.transaction import Tx
from stanchion.store.definitions import AGENT, FLOW
from stanchion.store.events import outbox, streams
from stanchion.store.people import access
from stanchion.store.reviews import files, learning, sources
from stanchion.store.tables import (
    ConversationRow,
    DefinitionRow,
    EffectRow,
    FileChangeRow,
    OutboxRow,
    ReleaseRow,
    RoleRow,
    RunRow,
)

CONVERSATION, FILE = "conversation", "file"
# For one workflow, so that its payloads stay small.
_MOST_FILES = 200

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
        *_in_batches(db.scalars(select(FileChangeRow.file_id))),
    ]


def ask_to_delete_conversation(db: Tx, principal: Principal, conversation_id: str) -> list[str]:
    """Return the files that this closes."""
    conversation = access.own_conversation(db, principal, conversation_id)
    streams.lock(db, conversation_id)
    closed = _mark_deleting(db, conversation)
    wind_down(db, conversation_id, None)
    start(db, DeletionRef(CONVERSATION, conversation_id))
    return closed


def _mark_deleting(db: Tx, conversation: ConversationRow) -> list[str]:
    closed = [] if conversation.deleting else files.close_with_conversation(db, conversation)
    conversation.deleting = True
    note_file_changes(db, closed)
    return closed


def delete_file(db: Tx, principal: Principal, file_id: str) -> None:
    files.delete_file(db, principal, file_id)
    memory.forget_what_rests_on(db, file_id)
    learning.forget_what_rests_on(db, file_id)


def note_file_changes(db: Tx, file_ids: Collection[str]) -> None:
    """Each conversation and flow run that rests on one follows in a transaction of its own."""
    changes = file_changes.scopes_resting_on(db, file_ids)
    db.add_all(FileChangeRow(id=new_id("chg"), file_id=file_id, scope_id=scope_id) for file_id, scope_id in changes)
    for reference in _in_batches(file_id for file_id, _ in changes):
        start(db, reference)


def note_read(db: Tx, scope_id: str, run_id: str, basis: Basis) -> None:
    """The run has read what rests on this. If a change has just passed it by, it follows now."""
    streams.lock(db, scope_id)
    run = db.get_one(RunRow, run_id)
    lost = sources.hold(db, run.principal, basis) - run.basis.keys()
    sources.inherit_basis(run, basis)
    if lost and run.is_open:
        endings.request_stop(db, run, file_changes.CLOSED, "deletion")
    note_file_changes(db, lost)


def _in_batches(file_ids: Iterable[str]) -> list[DeletionRef]:
    ids = sorted(set(file_ids))
    return [DeletionRef(FILE, ids[at], ids[at + 1 : at + _MOST_FILES]) for at in range(0, len(ids), _MOST_FILES)]


def ask_to_delete_definition(db: Tx, kind: str, name: str) -> None:
    if not definitions.find(db, kind, name, lock=True).deleting:
        definitions.editable(db, kind, name).deleting = True
    start(db, DeletionRef(kind, name))


def exists(db: Tx, reference: DeletionRef) -> bool:
    if reference.kind != CONVERSATION:
        definition = db.get(DefinitionRow, (reference.kind, reference.name))
        return definition is not None and definition.deleting
    return db.get(ConversationRow, reference.name) is not None


def is_agents_role(agent: str) -> ColumnElement[bool]:
    return RoleRow.release_id.in_(select(ReleaseRow.id).filter_by(kind=AGENT, name=agent))


def scopes_to_clear(db: Tx, reference: DeletionRef) -> list[tuple[str, str | None]]:
    """Each conversation or flow run concerned, with the agent to take out of it, or None if all of it goes."""
    if reference.kind == CONVERSATION:
        return [(reference.name, None)]
    if reference.kind == FLOW:
        return [(run_id, None) for run_id in db.scalars(select(RunRow.id).filter_by(kind=FLOW, agent=reference.name))]
    own = set(db.scalars(select(ConversationRow.id).filter_by(agent=reference.name)))
    visited = select(RunRow.scope_id).join(RoleRow, RoleRow.run_id == RunRow.id).where(is_agents_role(reference.name))
    return [(scope_id, None if scope_id in own else reference.name) for scope_id in {*own, *db.scalars(visited)}]


def roles_concerned(column: Any, scope_id: str, agent: str | None) -> Select[Any]:
    """A query and not a list, since a flow can have more visits than a statement can have parameters."""
    roles = select(column).where(RoleRow.run_id.in_(select(RunRow.id).filter_by(scope_id=scope_id).correlate(None)))
    return (roles if agent is None else roles.where(is_agents_role(agent))).correlate(None)


def wind_down(db: Tx, scope_id: str, agent: str | None) -> Obstacle | None:
    """Stop what runs there, and say what still stands in the way."""
    streams.lock(db, scope_id)
    if agent is None and (conversation := db.get(ConversationRow, scope_id)):
        _mark_deleting(db, conversation)
    concerned = RunRow.scope_id == scope_id, RunRow.id.in_(roles_concerned(RoleRow.run_id, scope_id, agent))
    active = select(RunRow).where(*concerned, RunRow.status.in_(OPEN_STATUSES)).order_by(RunRow.number.desc())
    for run in db.scalars(active).all():
        endings.request_stop(db, run, _DELETED, "deletion")
    if db.scalars(active).first():
        return "running"
    unsettled = select(EffectRow.id).join(RunRow, RunRow.id == EffectRow.run_id).where(EffectRow.status.in_(UNSETTLED))
    return "unresolved_effect" if db.scalars(unsettled.where(*concerned)).first() else None


def runs_concerned(db: Tx, scope_id: str, agent: str) -> set[str]:
    return set(db.scalars(roles_concerned(RoleRow.run_id, scope_id, agent)))
