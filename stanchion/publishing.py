"""Turning definitions into releases."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from stanchion.app import App, registry_of
from stanchion.domain.agents import Agent
from stanchion.domain.builtin_tools import NAMED_TOOLS
from stanchion.domain.errors import Conflict
from stanchion.domain.failure import Failure
from stanchion.domain.faults import Fault, Faulty
from stanchion.domain.flows.compiler import compile_flow
from stanchion.domain.flows.definition import Flow
from stanchion.domain.releases import Offer, Release, compile_agent
from stanchion.domain.views import Catalog
from stanchion.engine import endings
from stanchion.providers.catalog import Models
from stanchion.review.reviewer import REVIEWER_AGENT
from stanchion.runtime import Runtime
from stanchion.settings import Settings
from stanchion.store import definitions, skills
from stanchion.store.db.database import Database
from stanchion.store.db.transaction import Tx
from stanchion.store.definitions import AGENT, FLOW
from stanchion.store.events import subscriptions

_SUPERSEDED = Failure(code="stopped", message="It was stopped so that a new release could be published.")
_LEASE_SECONDS = 10
_STOP_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Published:
    kind: str
    name: str
    version: int
    changed: bool
    warnings: list[str]


async def publish_app(app: App, settings: Settings, database: Database, *, over_edits: bool = False) -> list[Published]:
    """Release whatever has changed, all or nothing. Runs under way finish on their own release.

    A release made through the API stays until the app's own definition changes, unless `over_edits`.
    """
    return await database.write(_publish_app, app, settings, over_edits)


def _publish_app(db: Tx, app: App, settings: Settings, over_edits: bool) -> list[Published]:
    registry = registry_of(app)
    agents = {REVIEWER_AGENT.name: REVIEWER_AGENT, **registry.agents}
    for skill in registry.skills.values():
        skills.save_skill(db, skill)
    # `migrate` and `review` publish an empty app, which must not silence a deployed one.
    if registry.agents or registry.flows or registry.observers:
        subscriptions.replace_subscriptions(db, registry.subscriptions)
    offer, faults = _offer(db, app, settings, also=agents), list[Fault]()

    def release(kind: str, name: str, compile_it: Callable[[], Release]) -> Iterable[Published]:
        try:
            compiled = compile_it()
        except Faulty as faulty:
            faults.extend(Fault(place=f"{name}.{fault.place}", message=fault.message) for fault in faulty.faults)
            return []
        made = definitions.release_from_app(db, compiled, over_edits=over_edits)
        return [Published(kind, name, made.version, made.changed, [*compiled.warnings, *_edit_warnings(name, made)])]

    published: list[Published] = []
    for name, agent in sorted(agents.items()):
        published += release(AGENT, name, partial(compile_agent, agent, offer))
    # A faulty agent has no release, but is no second fault in the flows that name it.
    pinned = (dict.fromkeys(agents, "") if faults else {}) | definitions.release_ids(db, AGENT)
    for name, flow in sorted(registry.flows.items()):
        published += release(FLOW, name, partial(compile_flow, flow, offer, pinned))
    if faults:
        raise Faulty("The app", faults)
    return published


def _edit_warnings(name: str, made: definitions.AppRelease) -> Iterable[str]:
    edited = "which was made in the console or through the API"
    if made.met_edit and made.changed:
        yield f"The app's {name} replaces release {made.version - 1}, {edited}. It stays among the releases."
    elif made.met_edit:
        yield f"{name} stays on release {made.version}, {edited}. `stanchion publish` replaces it with the app's."


def catalog(db: Tx, app: App, settings: Settings) -> Catalog:
    offer = _offer(db, app, settings)
    return Catalog(
        tools=sorted({*offer.tools, *NAMED_TOOLS}),
        hooks=sorted(offer.hooks),
        skills=sorted(offer.skills),
        mcp_servers=sorted(offer.servers),
    )


def _offer(db: Tx, app: App, settings: Settings, also: Iterable[str] = ()) -> Offer:
    registry = registry_of(app)
    return Offer(
        tools={name: tool.declaration for name, tool in registry.tools.items()},
        hooks={name: hook.declaration for name, hook in registry.hooks.items()},
        servers={name: server.declaration for name, server in registry.servers.items()},
        skills=skills.skill_pins(db),
        agents=definitions.published_names(db, AGENT).union(also),
        check_model=Models(settings).check,
        max_run_seconds=settings.max_run_seconds,
    )


async def compile_draft(runtime: Runtime, kind: str, name: str, draft_version: int | None) -> Release:
    def gather(db: Tx) -> Callable[[], Release]:
        draft = definitions.editable(db, kind, name, draft_version).draft
        offer = _offer(db, runtime.app, runtime.settings)
        if kind == AGENT:
            return partial(compile_agent, Agent.model_validate(draft), offer)
        return partial(compile_flow, Flow.model_validate(draft), offer, definitions.release_ids(db, AGENT))

    return await asyncio.to_thread(await runtime.write(gather))


async def stop_active_runs(runtime: Runtime, kind: str, name: str, by: str) -> None:
    """Return once it has no run. No new one starts until the caller has switched, or its lease has lapsed."""
    stopped: set[str] = set()
    try:
        async with asyncio.timeout(_STOP_TIMEOUT_SECONDS):
            while True:
                await runtime.write(definitions.hold_new_runs, kind, name, _LEASE_SECONDS)
                active = await runtime.database.read(endings.open_run_ids, name, of_flow=kind == FLOW)
                if not active:
                    return
                for run_id in [each for each in active if each not in stopped][:100]:
                    await runtime.write(endings.stop_run, run_id, _SUPERSEDED, by)
                    stopped.add(run_id)
                await asyncio.sleep(0.1)
    except TimeoutError:
        await runtime.write(definitions.hold_new_runs, kind, name, 0)
        raise Conflict(
            "runs_still_active",
            f"Runs of {name} had not stopped after {_STOP_TIMEOUT_SECONDS} seconds, so nothing was published. "
            "Check that a worker is running, or let runs under way finish.",
        ) from None


def warn_of(releases: list[Published]) -> None:
    for warning in dict.fromkeys(warning for each in releases for warning in each.warnings):
        logging.getLogger(__name__).warning("warning: %s", warning)
