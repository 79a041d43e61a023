"""Drafts and their immutable releases."""

from datetime import timedelta

from sqlalchemy import select

from stanchion.domain.agents import REVIEWER, Agent
from stanchion.domain.errors import Conflict, NotFound
from stanchion.domain.faults import unknown_name
from stanchion.domain.releases import Release
from stanchion.domain.requests import AgentEdit
from stanchion.domain.views import AgentSummary, AgentView, Page, ReleaseView
from stanchion.store.cache import RecentValues
from stanchion.store.ids import new_id
from stanchion.store.pages import Paging, page_by
from stanchion.store.tables import DefinitionRow, ReleaseRow
from stanchion.store.transaction import Tx

AGENT = "agent"

# Releases never change and their ids are never reused, so one cache serves every database.
_releases = RecentValues[Release](256)


def load_release(db: Tx, release_id: str) -> Release:
    if (release := _releases.get(release_id)) is None:
        release = Release.model_validate(db.get_one(ReleaseRow, release_id).body)
        _releases.put(release_id, release)
    return release


def published_names(db: Tx, kind: str) -> frozenset[str]:
    published = DefinitionRow.kind == kind, DefinitionRow.version.is_not(None), ~DefinitionRow.deleting
    return frozenset(db.scalars(select(DefinitionRow.name).where(*published)))


def find(db: Tx, kind: str, name: str, lock: bool | dict[str, bool] = False) -> DefinitionRow:
    definition = db.get(DefinitionRow, (kind, name), with_for_update=lock or None, populate_existing=bool(lock))
    if definition is None:
        message = unknown_name(kind, name, published_names(db, kind))
        raise NotFound(f"unknown_{kind}", message[0].upper() + message[1:])
    return definition


def published(db: Tx, kind: str, name: str) -> DefinitionRow:
    # The shared lock makes a publisher wait for this run to commit, and so see it.
    definition = _not_deleting(find(db, kind, name, lock={"read": True}))
    if definition.release_id is None:
        raise Conflict("draft", f"The {kind} {name} is only a draft. Publish a release of it first.")
    return definition


def release_to_run(db: Tx, kind: str, name: str) -> tuple[int, str]:
    """The version and id of the release that a new run takes."""
    definition = published(db, kind, name)
    if definition.switching_until and definition.switching_until > db.now:
        raise Conflict("publishing", f"A new release of {name} is being published. Try again in a moment.")
    assert definition.version is not None and definition.release_id is not None
    return definition.version, definition.release_id


def _not_deleting(definition: DefinitionRow) -> DefinitionRow:
    if definition.deleting:
        raise Conflict("deleting", f"The {definition.kind} {definition.name} is being deleted.")
    return definition


def editable(db: Tx, kind: str, name: str) -> DefinitionRow:
    if (kind, name) == (AGENT, REVIEWER):
        raise Conflict("built_in", f"{REVIEWER} is built in. Give your own agent another name.")
    return _not_deleting(find(db, kind, name, lock=True))


def agent_view(definition: DefinitionRow) -> AgentView:
    status = "deleting" if definition.deleting else "draft" if definition.version is None else "published"
    return AgentView.model_validate({**definition.draft, "release": definition.version, "status": status})


def get_agent(db: Tx, name: str) -> AgentView:
    return agent_view(find(db, AGENT, name))


def list_agents(db: Tx, paging: Paging, *, drafts: bool) -> Page[AgentSummary]:
    agents = select(DefinitionRow).where(DefinitionRow.kind == AGENT)
    agents = agents if drafts else agents.where(DefinitionRow.version.is_not(None), ~DefinitionRow.deleting)
    return page_by(db, agents, DefinitionRow.name, paging, lambda row: AgentSummary.model_validate(agent_view(row)))


def _create_if_absent(db: Tx, agent: Agent) -> bool:
    draft = agent.model_dump(mode="json")
    return db.insert_if_absent(DefinitionRow, kind=AGENT, name=agent.name, draft=draft, deleting=False)


def create_agent(db: Tx, agent: Agent) -> AgentView:
    if not _create_if_absent(db, agent):
        raise Conflict(
            "already_exists", f"An agent named {agent.name} exists. Change it with PUT, or use another name."
        )
    return agent_view(find(db, AGENT, agent.name))


def update_agent(db: Tx, name: str, edit: AgentEdit) -> AgentView:
    definition = editable(db, AGENT, name)
    agent = Agent.model_validate({**edit.model_dump(include=set(Agent.model_fields)), "name": name})
    return agent_view(_redraft(definition, agent))


def _redraft(definition: DefinitionRow, agent: Agent) -> DefinitionRow:
    if definition.draft["mode"] != agent.mode:
        raise Conflict(
            "mode_is_fixed",
            f"The agent {agent.name} was made in {definition.draft['mode']} mode, and a mode never changes. "
            "Give the new one another name.",
        )
    definition.draft = agent.model_dump(mode="json")
    return definition


def hold_new_runs(db: Tx, kind: str, name: str, seconds: float) -> None:
    editable(db, kind, name).switching_until = db.now + timedelta(seconds=seconds)


def add_release(db: Tx, definition: DefinitionRow, release: Release) -> ReleaseView:
    row = ReleaseRow(
        id=new_id("rel"),
        kind=definition.kind,
        name=definition.name,
        version=(definition.version or 0) + 1,
        body=release.model_dump(mode="json"),
        created_at=db.now,
    )
    db.add(row)
    definition.version, definition.release_id, definition.switching_until = row.version, row.id, None
    return ReleaseView(version=row.version, created_at=row.created_at, warnings=release.warnings)


def release_if_changed(db: Tx, release: Release) -> tuple[int, bool]:
    """Make this the agent's draft and release. Return its version, and whether that is new."""
    _create_if_absent(db, release.agent)
    definition = find(db, AGENT, release.agent.name, lock=True)
    if definition.deleting:
        return definition.version or 0, False  # Refusing would keep `dev` from starting, and so from finishing it.
    if definition.version and definition.release_id and load_release(db, definition.release_id) == release:
        return definition.version, False
    return add_release(db, _redraft(definition, release.agent), release).version, True


def list_releases(db: Tx, kind: str, name: str, paging: Paging) -> Page[ReleaseView]:
    find(db, kind, name)
    releases = select(ReleaseRow).where(ReleaseRow.kind == kind, ReleaseRow.name == name)
    return page_by(db, releases, ReleaseRow.version, paging, ReleaseView.model_validate)
