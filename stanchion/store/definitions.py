"""Drafts and their immutable releases."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import select

from stanchion.domain.agents import REVIEWER, Agent
from stanchion.domain.errors import Conflict, Invalid, NotFound
from stanchion.domain.faults import unknown_name
from stanchion.domain.flows.definition import Flow, FlowRelease, release_from
from stanchion.domain.releases import Release
from stanchion.domain.requests import AgentEdit, FlowEdit
from stanchion.domain.views import AgentView, DefinitionSummary, FlowView, Page, ReleaseView, WholeRelease
from stanchion.store.db.cache import RecentValues
from stanchion.store.db.ids import new_id
from stanchion.store.db.pages import Paging, page_by
from stanchion.store.db.transaction import Changes, Tx
from stanchion.store.tables import DefinitionRow, ReleaseRow

AGENT, FLOW = "agent", "flow"

# Releases never change and their ids are never reused, so one cache serves every database.
_releases = RecentValues[Release](256)


def load_release(db: Changes, release_id: str) -> Release:
    if (release := _releases.get(release_id)) is None:
        release = release_from(db.session.get_one(ReleaseRow, release_id).body)
        _releases.put(release_id, release)
    return release


def release_ids(db: Tx, kind: str) -> dict[str, str]:
    """The present release of each that can run."""
    rows = db.execute(select(DefinitionRow.name, DefinitionRow.release_id).filter_by(kind=kind, deleting=False))
    return {name: release_id for name, release_id in rows if release_id}


def published_names(db: Tx, kind: str) -> frozenset[str]:
    return frozenset(release_ids(db, kind))


def find(db: Tx, kind: str, name: str, lock: bool | dict[str, bool] = False) -> DefinitionRow:
    definition = db.get(DefinitionRow, (kind, name), with_for_update=lock or None, populate_existing=bool(lock))
    if definition is None:
        message = unknown_name(kind, name, published_names(db, kind))
        raise NotFound(f"unknown_{kind}", message[0].upper() + message[1:])
    return definition


def published(db: Tx, kind: str, name: str, *, lock: bool = True) -> DefinitionRow:
    # The shared lock makes a publisher wait for this run to commit, and so see it.
    definition = _not_deleting(find(db, kind, name, lock=lock and {"read": True}))
    if definition.release_id is None:
        raise Conflict("draft", f"The {kind} {name} is only a draft. Publish a release of it first.")
    return definition


def published_agent(db: Tx, name: str) -> Agent:
    release_id = published(db, AGENT, name, lock=False).release_id
    assert release_id is not None
    return load_release(db, release_id).agent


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


def editable(db: Tx, kind: str, name: str, draft_version: int | None = None) -> DefinitionRow:
    if (kind, name) == (AGENT, REVIEWER):
        raise Conflict("built_in", f"{REVIEWER} is built in. Give your own agent another name.")
    definition = _not_deleting(find(db, kind, name, lock=True))
    _require_version(definition, draft_version)
    return definition


def _require_version(definition: DefinitionRow, draft_version: int | None) -> None:
    if draft_version not in (None, definition.draft_version):
        raise Conflict(
            "draft_changed",
            f"Someone has changed the draft of {definition.name} since you opened it, so nothing was done. "
            "Look at their version, and make your changes on it.",
        )


def _view(definition: DefinitionRow) -> AgentView | FlowView:
    status = "deleting" if definition.deleting else "draft" if definition.version is None else "published"
    view = AgentView if definition.kind == AGENT else FlowView
    standing = {"release": definition.version, "status": status, "draft_version": definition.draft_version}
    return view.model_validate(definition.draft | standing)


def get_draft(db: Tx, kind: str, name: str) -> AgentView | FlowView:
    return _view(find(db, kind, name))


def list_definitions(db: Tx, kind: str, paging: Paging, *, drafts: bool) -> Page[DefinitionSummary]:
    query = select(DefinitionRow).filter_by(kind=kind)
    query = query if drafts else query.where(DefinitionRow.version.is_not(None), ~DefinitionRow.deleting)
    return page_by(db, query, DefinitionRow.name, paging, lambda row: DefinitionSummary.model_validate(_view(row)))


def _kind_of(draft: Agent | Flow) -> str:
    return AGENT if isinstance(draft, Agent) else FLOW


def _create_if_absent(db: Tx, draft: Agent | Flow) -> bool:
    body = draft.model_dump(mode="json")
    return db.insert_if_absent(DefinitionRow, kind=_kind_of(draft), name=draft.name, draft=body, deleting=False)


def create_draft(db: Tx, draft: Agent | Flow) -> AgentView | FlowView:
    kind = _kind_of(draft)
    if not _create_if_absent(db, draft):
        raise Conflict("already_exists", f"The {kind} {draft.name} already exists. Edit that one, or use another name.")
    return get_draft(db, kind, draft.name)


def update_draft(db: Tx, kind: str, name: str, edit: AgentEdit | FlowEdit) -> AgentView | FlowView:
    if edit.name not in ("", name):
        raise Invalid("name_mismatch", f"The {kind} cannot be renamed. Use the name in the path, or create a new one.")
    draft = {**edit.model_dump(mode="json", exclude={"release", "status", "draft_version"}), "name": name}
    definition = editable(db, kind, name)
    # Saving what is already there is no conflict, so a save whose reply was lost can be repeated.
    if draft != definition.draft:
        _require_version(definition, edit.draft_version)
        _redraft(definition, draft)
    return _view(definition)


def _redraft(definition: DefinitionRow, draft: dict[str, Any]) -> None:
    if definition.draft.get("mode") != draft.get("mode"):
        raise Conflict(
            "mode_is_fixed",
            f"The agent {definition.name} was made in {definition.draft['mode']} mode, and a mode never changes. "
            "Give the new one another name.",
        )
    definition.draft, definition.draft_version = draft, definition.draft_version + 1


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


def _source_of(release: Release) -> Agent | Flow:
    return release.flow if isinstance(release, FlowRelease) else release.agent


@dataclass(frozen=True)
class AppRelease:
    """What came of an app's definition. `met_edit` is true if the release that ran had been made through the API."""

    version: int
    changed: bool
    met_edit: bool = False


def release_from_app(db: Tx, release: Release, *, over_edits: bool) -> AppRelease:
    """Make it the release, unless it is that already, or the app is unchanged and was edited through the API since."""
    source = _source_of(release)
    _create_if_absent(db, source)
    definition = find(db, _kind_of(source), source.name, lock=True)
    version = definition.version or 0
    if definition.deleting:
        return AppRelease(version, changed=False)  # Refusing would keep `dev` from starting, and so from finishing it.
    live = load_release(db, definition.release_id) if definition.release_id else None
    if live and live.model_dump() == release.model_dump():
        definition.app_release_id = definition.release_id
        return AppRelease(version, changed=False)
    met_edit = definition.app_release_id not in (None, definition.release_id)
    if met_edit and not over_edits and _is_as_last_published(db, definition, release):
        return AppRelease(version, changed=False, met_edit=True)
    draft = definition.draft
    is_being_edited = live and _source_of(live) != type(source).model_validate(draft)
    _redraft(definition, source.model_dump(mode="json"))
    if is_being_edited:
        definition.draft = draft  # No release holds these edits, so they would be lost.
    version = add_release(db, definition, release).version
    definition.app_release_id = definition.release_id
    return AppRelease(version, changed=True, met_edit=met_edit)


def _is_as_last_published(db: Tx, definition: DefinitionRow, release: Release) -> bool:
    assert definition.app_release_id is not None
    # These pins move with what is published through the API, while the app's file stays the same.
    pins = {"agents", "skills"}
    return load_release(db, definition.app_release_id).model_dump(exclude=pins) == release.model_dump(exclude=pins)


def get_release(db: Tx, kind: str, name: str, version: int) -> WholeRelease:
    row = db.scalar(select(ReleaseRow).filter_by(kind=kind, name=name, version=version))
    if row is None:
        raise NotFound("not_found", f"The {kind} {find(db, kind, name).name} has no release {version}.")
    release = load_release(db, row.id)
    return WholeRelease(
        version=version, created_at=row.created_at, warnings=release.warnings, definition=_source_of(release)
    )


def list_releases(db: Tx, kind: str, name: str, paging: Paging) -> Page[ReleaseView]:
    find(db, kind, name)
    releases = select(ReleaseRow).where(ReleaseRow.kind == kind, ReleaseRow.name == name)
    return page_by(db, releases, ReleaseRow.version, paging, ReleaseView.model_validate)
