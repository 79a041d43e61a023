"""Turning definitions into releases."""

import asyncio
from dataclasses import dataclass

from stanchion.app import App, registry_of
from stanchion.domain.agents import Agent
from stanchion.domain.errors import Conflict
from stanchion.domain.failure import Failure
from stanchion.domain.faults import Fault, Faulty
from stanchion.domain.releases import Offer, Release, compile_agent
from stanchion.domain.reviewer import REVIEWER_AGENT
from stanchion.domain.views import ReleaseView
from stanchion.providers.catalog import Models
from stanchion.runtime import Runtime
from stanchion.settings import Settings
from stanchion.store import definitions, endings, skills
from stanchion.store.database import Database
from stanchion.store.definitions import AGENT
from stanchion.store.transaction import Tx

_SUPERSEDED = Failure(code="stopped", message="It was stopped so that a new release of its agent could be published.")
_LEASE_SECONDS = 10
_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Published:
    kind: str
    name: str
    version: int
    changed: bool
    warnings: list[str]


async def publish_app(app: App, settings: Settings, database: Database) -> list[Published]:
    """Release whatever has changed, all or nothing. Runs under way finish on their own release."""
    agents = [REVIEWER_AGENT, *registry_of(app).agents.values()]

    def publish(db: Tx) -> list[Published]:
        for skill in registry_of(app).skills.values():
            skills.save_skill(db, skill)
        offer = _offer(db, app, settings, also=[agent.name for agent in agents])
        releases = sorted(_compile_all(agents, offer), key=lambda release: release.agent.name)
        return [
            Published(AGENT, each.agent.name, *definitions.release_if_changed(db, each), each.warnings)
            for each in releases
        ]

    return await database.write(publish)


def _offer(db: Tx, app: App, settings: Settings, also: list[str]) -> Offer:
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


def _compile_all(agents: list[Agent], offer: Offer) -> list[Release]:
    releases, faults = [], []
    for agent in agents:
        try:
            releases.append(compile_agent(agent, offer))
        except Faulty as faulty:
            faults += [Fault(place=f"{agent.name}.{fault.place}", message=fault.message) for fault in faulty.faults]
    if faults:
        raise Faulty("The app", faults)
    return releases


def compile_draft(db: Tx, runtime: Runtime, name: str) -> Release:
    draft = Agent.model_validate(definitions.editable(db, AGENT, name).draft)
    return compile_agent(draft, _offer(db, runtime.app, runtime.settings, also=[]))


def switch_to(db: Tx, release: Release) -> ReleaseView:
    return definitions.add_release(db, definitions.editable(db, AGENT, release.agent.name), release)


async def stop_active_runs(runtime: Runtime, name: str, by: str) -> None:
    """Return once the agent has no run. No new one starts until the caller has switched, or its lease has lapsed."""
    stopped: set[str] = set()
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while True:
                await runtime.write(definitions.hold_new_runs, AGENT, name, _LEASE_SECONDS)
                active = await runtime.database.read(endings.open_run_ids, name)
                if not active:
                    return
                for run_id in [each for each in active if each not in stopped][:100]:
                    await runtime.write(endings.stop_run, run_id, _SUPERSEDED, by)
                    stopped.add(run_id)
                await asyncio.sleep(0.1)
    except TimeoutError:
        await runtime.write(definitions.hold_new_runs, AGENT, name, 0)
        raise Conflict(
            "runs_still_active",
            f"Runs of {name} had not stopped after {_PATIENCE_SECONDS} seconds, so nothing was published. "
            'Check that a worker is running, or publish with active_runs "finish".',
        ) from None
