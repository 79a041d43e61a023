from typing import Any

from stanchion import publishing
from stanchion.api.caller import ADMIN_ONLY, Caller, Command, PageWanted, signed_in_router
from stanchion.domain.access import ADMIN
from stanchion.domain.agents import Agent
from stanchion.domain.errors import Invalid
from stanchion.domain.requests import AgentEdit, NewRelease
from stanchion.domain.views import AgentSummary, AgentView, Page, ReleaseView
from stanchion.store import definitions

router = signed_in_router("Agents")


@router.get("/agents")
async def list_agents(caller: Caller, paging: PageWanted) -> Page[AgentSummary]:
    """The agents that can be talked to. An admin also sees drafts."""
    return await caller.runtime.database.read(definitions.list_agents, paging, drafts=ADMIN in caller.principal.roles)


@router.post("/agents", status_code=201, response_model=AgentView, dependencies=ADMIN_ONLY)
async def create_agent(agent: Agent, command: Command) -> Any:
    """Make a draft. It cannot run until it has a release."""
    return await command.run(lambda db, _: definitions.create_agent(db, agent))


@router.get("/agents/{name}", dependencies=ADMIN_ONLY)
async def get_agent(name: str, caller: Caller) -> AgentView:
    """The draft, and the number of the release that runs."""
    return await caller.runtime.database.read(definitions.get_agent, name)


@router.put("/agents/{name}", dependencies=ADMIN_ONLY)
async def replace_agent(name: str, edit: AgentEdit, caller: Caller) -> AgentView:
    """Replace the draft. Releases, and the mode, never change."""
    if edit.name not in ("", name):
        raise Invalid("name_mismatch", "An agent cannot be renamed. Use the name in the path, or create a new agent.")
    return await caller.runtime.write(definitions.update_agent, name, edit)


@router.post("/agents/{name}/releases", status_code=201, response_model=ReleaseView, dependencies=ADMIN_ONLY)
async def release_agent(name: str, command: Command, wish: NewRelease | None = None) -> Any:
    """Publish the draft. Active runs are stopped and waited for, unless `active_runs` is `finish`."""
    if earlier := await command.earlier_answer():
        return earlier
    release = await command.runtime.write(publishing.compile_draft, command.runtime, name)
    if (wish or NewRelease()).active_runs == "stop":
        await publishing.stop_active_runs(command.runtime, name, command.principal.name)
    return await command.run(lambda db, _: publishing.switch_to(db, release))


@router.get("/agents/{name}/releases", dependencies=ADMIN_ONLY)
async def list_agent_releases(name: str, caller: Caller, paging: PageWanted) -> Page[ReleaseView]:
    """Every release so far."""
    return await caller.runtime.database.read(definitions.list_releases, definitions.AGENT, name, paging)
