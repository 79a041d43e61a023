"""A release: an agent with the declarations that it was published against."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf

from stanchion.domain import builtin_tools as builtin
from stanchion.domain.agents import Agent, RoleDefinition
from stanchion.domain.approvals import condition_fault
from stanchion.domain.declarations import HookDeclaration, HookPoint, ServerDeclaration, ToolDeclaration, ToolPolicy
from stanchion.domain.errors import StanchionError
from stanchion.domain.evidence import CREDIT_NOTES, FILES, USER
from stanchion.domain.faults import Fault, Faulty, unknown_name
from stanchion.domain.record import Record
from stanchion.domain.schemas import Schema, schema_fault
from stanchion.domain.skills import SkillPin

_LOOKUP_WARNINGS: dict[tuple[str | None, bool], str] = {
    ("write", False): "writes, but has no lookup. If a worker dies or it times out while sending, its run waits until "
    "a person finds out what happened and resolves the effect.",
    ("idempotent", True): "is idempotent, so its lookup is never called: after a crash the tool runs again with the "
    'same key. Remove the lookup, or declare effect="write".',
}


class Release(Record):
    agent: Agent
    tools: dict[str, ToolDeclaration] = {}
    hooks: dict[str, HookDeclaration] = {}
    servers: dict[str, ServerDeclaration] = {}
    skills: dict[str, SkillPin] = {}

    def role(self, executor: str | None) -> RoleDefinition:
        return next((each for each in self.agent.executors if each.name == executor), self.agent)

    def hooks_at(self, executor: str | None, point: HookPoint) -> list[HookDeclaration]:
        return [self.hooks[name] for name in self.role(executor).hooks if self.hooks[name].point == point]

    def skills_of(self, executor: str | None) -> list[SkillPin]:
        return [self.skills[name] for name in self.role(executor).skills]

    def picks_of(self, executor: str | None) -> dict[str, str]:
        """The MCP tools that the role lists by name, each with its server."""
        return _picks(self.role(executor), self.tools, self.servers)

    def tools_for(self, executor: str | None, *, material: bool, task: bool) -> dict[str, ToolDeclaration]:
        """What the role may call, beside MCP tools. The app's own tool wins over a built-in one of its name."""
        named = (self.tools.get(name) or builtin.NAMED_TOOLS.get(name) for name in self.role(executor).tools)
        own = [tool for tool in named if tool]
        if task:
            own = [tool for tool in own if tool is not builtin.START_BACKGROUND_TASK]
        implied = [builtin.CHECKPOINT] if material and task and executor is None else []
        if material:
            implied += [builtin.SEARCH_MATERIAL, builtin.READ_MATERIAL]
        if self.role(executor).skills:
            implied.append(builtin.READ_SKILL)
        if executor is None:
            implied += self._planner_tools
        return {tool.name: tool for tool in [*implied, builtin.READ_RESULT, *own]}

    @property
    def policies(self) -> dict[str, ToolPolicy]:
        """Of the app's tools and the servers' tools."""
        remote = {name: policy for server in self.servers.values() for name, policy in server.policies.items()}
        return {**remote, **self.tools}

    @property
    def warnings(self) -> list[str]:
        return [
            f"The tool {name} {warning}"
            for name, tool in self.policies.items()
            if (warning := _LOOKUP_WARNINGS.get((tool.effect, tool.has_lookup)))
        ]

    @cached_property
    def _planner_tools(self) -> list[ToolDeclaration]:
        tools = [builtin.UPDATE_PLAN] if self.agent.mode == "plan" else []
        return [*tools, builtin.delegate_tool(self.agent.executors)] if self.agent.executors else tools

    @cached_property
    def output_schema(self) -> Schema | None:
        return None if self.agent.output_schema is None else Schema(self.agent.output_schema, checks_formats=True)


@dataclass(frozen=True)
class Offer:
    """What a definition may refer to."""

    tools: Mapping[str, ToolDeclaration]
    hooks: Mapping[str, HookDeclaration]
    servers: Mapping[str, ServerDeclaration]
    skills: Mapping[str, SkillPin]
    agents: frozenset[str]
    check_model: Callable[[str], None]
    max_run_seconds: int


def compile_agent(agent: Agent, offer: Offer) -> Release:
    """Pin what the agent refers to, or raise with all of its faults."""
    if faults := list(_agent_faults(agent, offer)):
        raise Faulty(f"The agent {agent.name}", faults)
    roles = [agent, *agent.executors]
    return Release(
        agent=agent,
        tools={name: offer.tools[name] for role in roles for name in role.tools if name in offer.tools},
        hooks={name: offer.hooks[name] for role in roles for name in role.hooks},
        servers={
            name: offer.servers[name]
            for role in roles
            for name in (*role.mcp_servers, *_picks(role, offer.tools, offer.servers).values())
        },
        skills={name: offer.skills[name] for role in roles for name in role.skills},
    )


def _picks(role: RoleDefinition, tools: Container[str], servers: Container[str]) -> dict[str, str]:
    parts = {name: name.partition("__") for name in role.tools if name not in tools}
    return {name: server for name, (server, _, tool) in parts.items() if tool and server in servers}


def _agent_faults(agent: Agent, offer: Offer) -> Iterator[Fault]:
    yield from _role_faults("", agent, offer, agent.limits.seconds)
    for position, executor in enumerate(agent.executors):
        place = f"executors[{position}]."
        yield from _role_faults(place, executor, offer, min(agent.limits.seconds, executor.limits.seconds or inf))
        if executor.name in (earlier.name for earlier in agent.executors[:position]):
            yield Fault(place=f"{place}name", message=f"two executors are named {executor.name!r}. Rename one")
    if agent.executors and agent.mode != "plan":
        yield Fault(place="executors", message='only a planner delegates. Set mode to "plan"')
    if agent.output_schema is not None and (fault := schema_fault(agent.output_schema)):
        yield Fault(place="output_schema", message=fault)
    if agent.material_agent not in offer.agents | {agent.name}:
        yield Fault(place="material_agent", message=unknown_name("published agent", agent.material_agent, offer.agents))
    if agent.limits.seconds > offer.max_run_seconds:
        message = f"a run may last {offer.max_run_seconds} seconds at most (STANCHION_MAX_RUN_SECONDS)"
        yield Fault(place="limits.seconds", message=message)


def _role_faults(place: str, role: RoleDefinition, offer: Offer, seconds: float) -> Iterator[Fault]:
    picks = _picks(role, offer.tools, offer.servers)
    policies = {**offer.tools, **{name: offer.servers[server].policy_of(name) for name, server in picks.items()}}
    for position, name in enumerate(role.tools):
        for fault in policy_faults(name, policies[name], offer, seconds) if name in policies else ():
            yield Fault(place=f"{place}tools[{position}]", message=fault)
        if picks.get(name) in role.mcp_servers:
            message = f"mcp_servers gives it every tool of {picks[name]}. Remove the server there to pick only some"
            yield Fault(place=f"{place}tools[{position}]", message=message)
    for position, server in enumerate(role.mcp_servers):
        for name, policy in offer.servers[server].policies.items() if server in offer.servers else ():
            for fault in policy_faults(name, policy, offer, seconds):
                yield Fault(place=f"{place}mcp_servers[{position}]", message=fault)
        for name in role.tools:
            if name in offer.tools and name.startswith(f"{server}__"):
                message = f"its tools' names would collide with the tool {name!r}. Rename one"
                yield Fault(place=f"{place}mcp_servers[{position}]", message=message)
    yield from _name_faults(f"{place}tools", "tool", role.tools, [*policies, *builtin.NAMED_TOOLS])
    yield from _name_faults(f"{place}hooks", "hook", role.hooks, offer.hooks)
    yield from _name_faults(f"{place}skills", "skill", role.skills, offer.skills)
    yield from _name_faults(f"{place}mcp_servers", "MCP server", role.mcp_servers, offer.servers)
    if role.model is not None:
        try:
            offer.check_model(role.model)
        except StanchionError as error:
            yield Fault(place=f"{place}model", message=error.message)


def _name_faults(place: str, noun: str, names: list[str], known: Iterable[str]) -> Iterator[Fault]:
    known, seen = set(known), set()
    for position, name in enumerate(names):
        if name not in known:
            yield Fault(place=f"{place}[{position}]", message=unknown_name(noun, name, known))
        elif name in seen:
            yield Fault(place=f"{place}[{position}]", message=f"the {noun} {name!r} is listed twice. Remove one")
        seen.add(name)


def policy_faults(name: str, tool: ToolPolicy, offer: Offer, seconds: float) -> Iterator[str]:
    for rule in tool.rules:
        if (rule.expires_seconds or 0) > seconds:
            yield (
                f"the approval of {name} lasts {rule.expires_seconds:g} seconds, past the deadline of "
                f"{seconds:g}. Shorten expires_seconds, or raise limits.seconds"
            )
        if rule.when is not None and (fault := condition_fault(rule.when)):
            yield f"in an approval of {name}, {fault}"
    known = [FILES, CREDIT_NOTES, USER, *offer.tools]
    for argument, origins in tool.sourced.items():
        for origin in origins:
            server, _, remote = origin.partition("__")
            if origin not in known and not (remote and server in offer.servers):
                yield f"for the argument {argument} of {name}, {unknown_name('origin', origin, known)}"
