"""The code that an app holds, by name."""

import hashlib
import inspect
import marshal
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from stanchion.domain.agents import REVIEWER, Agent
from stanchion.domain.declarations import HookDeclaration, ToolDeclaration
from stanchion.domain.flows.definition import Flow
from stanchion.domain.skills import Skill
from stanchion.tools.functions import FunctionTool
from stanchion.tools.mcp.server import McpServer
from stanchion.tools.observers import Observer


@dataclass(frozen=True)
class Hook:
    declaration: HookDeclaration
    function: Callable[..., Any]
    version: str


class Registry:
    def __init__(self, lifespan: Callable[..., Any] | None) -> None:
        self.lifespan = lifespan
        self.tools: dict[str, FunctionTool] = {}
        self._lookups: dict[str, Callable[..., Any]] = {}
        self.hooks: dict[str, Hook] = {}
        self.servers: dict[str, McpServer] = {}
        self.skills: dict[str, Skill] = {}
        self.agents: dict[str, Agent] = {}
        self.flows: dict[str, Flow] = {}
        self.observers: dict[str, Observer] = {}
        self.authenticate: Callable[..., Any] | None = None

    @property
    def subscriptions(self) -> dict[str, list[str]]:
        return {name: list(observer.patterns) for name, observer in self.observers.items()}

    def add_observer(self, observer: Observer) -> None:
        if observer.name in self.observers:
            raise ValueError(
                f"There is already an observer named {observer.name!r}. Give each function a name of its own, and list "
                "all the event types of a function or a webhook's address in one call."
            )
        self.observers[observer.name] = observer

    def add_definition(self, definition: Agent | Flow) -> None:
        if isinstance(definition, Flow):
            _require_unused("a flow", definition.name, self.flows)
            self.flows[definition.name] = definition
        elif definition.name == REVIEWER or definition.name in self.agents:
            raise ValueError(f"There is already an agent named {definition.name!r}. Give this one another name.")
        else:
            self.agents[definition.name] = definition

    def add_tool(self, function: Callable[..., Any], lookup: Callable[..., Any] | None, **declared: Any) -> None:
        name = declared["name"]
        _require_unused("a tool", name, self.tools)
        if lookup is not None and (declared["effect"] not in ("write", "idempotent") or not callable(lookup)):
            raise ValueError(
                f'The lookup of {name} must be a function of a ToolContext, on a tool with effect="write".'
            )
        self.tools[name] = FunctionTool(function, has_lookup=lookup is not None, **declared)
        if lookup is not None:
            self._lookups[name] = lookup

    def lookup_of(self, tool: ToolDeclaration) -> Callable[..., Any] | None:
        if tool.server in self.servers and tool.server and tool.remote_name:
            return self.servers[tool.server].lookup(tool.remote_name)
        return self._lookups.get(tool.name)

    def add_server(self, server: McpServer) -> None:
        _require_unused("an MCP server", server.name, self.servers)
        self.servers[server.name] = server

    def add_skill(self, skill: Skill) -> None:
        _require_unused("a skill", skill.name, self.skills)
        self.skills[skill.name] = skill

    def add_hook(self, function: Callable[..., Any], version: str | None, **declared: Any) -> None:
        _require_unused("a hook", declared["name"], self.hooks)
        self.hooks[declared["name"]] = Hook(HookDeclaration(**declared), function, version or _fingerprint(function))


def _require_unused(noun: str, name: str, taken: dict[str, Any]) -> None:
    if name in taken:
        raise ValueError(f"There is already {noun} named {name!r}. Rename one.")


def _fingerprint(function: Callable[..., Any]) -> str:
    try:
        code = inspect.getsource(function).encode()
    except (OSError, TypeError):
        code = marshal.dumps(getattr(function, "__code__", None))
    return hashlib.sha256(code).hexdigest()[:12]
