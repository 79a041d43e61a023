"""What a team writes: its tools, hooks and agents."""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack, overload

from stanchion.domain.access import Principal
from stanchion.domain.agents import Agent
from stanchion.domain.approvals import Approval
from stanchion.domain.declarations import EffectKind, HookPoint
from stanchion.domain.flows.definition import Flow
from stanchion.tools.context import ToolContext
from stanchion.tools.mcp.server import McpServer
from stanchion.tools.observers import Observer, check_event_types, webhook
from stanchion.tools.registry import Registry
from stanchion.tools.skill_loading import load_skills

Function = TypeVar("Function", bound=Callable[..., Any])


class _ToolOptions(TypedDict, total=False):
    effect: EffectKind | None
    approval: Approval | Sequence[Approval] | None
    sourced: Mapping[str, str | Sequence[str]]
    lookup: Callable[[ToolContext], Any] | None
    timeout: float | None
    name: str


class App:
    """`lifespan` makes a context manager, sync or async. A worker enters it once, and tools get it as `ctx.state`."""

    def __init__(self, *, lifespan: Callable[..., Any] | None = None) -> None:
        if inspect.isasyncgenfunction(lifespan):
            lifespan = asynccontextmanager(lifespan)
        elif inspect.isgeneratorfunction(lifespan):
            lifespan = contextmanager(lifespan)
        self._registry = Registry(lifespan)

    @overload
    def tool(self, function: Function, /) -> Function: ...

    @overload
    def tool(self, /, **options: Unpack[_ToolOptions]) -> Callable[[Function], Function]: ...

    def tool(
        self, function: Function | None = None, /, **options: Unpack[_ToolOptions]
    ) -> Function | Callable[[Function], Function]:
        """Offer a function to models. Its annotations give the schema, and its docstring the description.

        `effect` says what may be done after a crash: a `read` or `idempotent` tool runs again, and a `write` never
        does. `lookup` finds a write's receipt under `ctx.idempotency_key`. `approval` makes calls wait for people.
        `sourced` says where an argument's value must have been seen: `files`, `credit notes`, `user`, or a tool.
        """

        def register(function: Function) -> Function:
            declared: dict[str, Any] = {
                "name": _name_of(function),
                "effect": None,
                "lookup": None,
                **options,
            }
            self._registry.add_tool(function, **declared)
            return function

        return register if function is None else register(function)

    def hook(
        self,
        point: HookPoint,
        *,
        required: bool = True,
        timeout: float | None = None,
        name: str | None = None,
        version: str | None = None,
    ) -> Callable[[Function], Function]:
        """Let a function patch or deny calls. It may run again after a crash, and if it fails, the call is denied.

        With `required=False` it is skipped in both cases.
        """
        if callable(point):
            warnings.warn('This hook is not registered. Give its point, as in @app.hook("before_tool").', stacklevel=2)

        def register(function: Function) -> Function:
            self._registry.add_hook(
                function, version, name=name or _name_of(function), point=point, required=required, timeout=timeout
            )
            return function

        return register

    def on(self, *event_types: str) -> Callable[[Function], Function]:
        """Have a worker call a function with each such `Event`, at least once, after its commit. `*` is a wildcard."""
        check_event_types(event_types)

        def register(function: Function) -> Function:
            self._registry.add_observer(Observer(_name_of(function), event_types, lambda event, _: function(event)))
            return function

        return register

    def webhook(self, url: str, *, secret: str, events: Sequence[str]) -> None:
        """Post each such event to this address, at least once, signed by the Standard Webhooks scheme."""
        event_types = [events] if isinstance(events, str) else events
        check_event_types(event_types)
        self._registry.add_observer(webhook(url, secret, event_types))

    def authenticate(self, function: Function) -> Function:
        """Sign in requests that carry no Stanchion token: a function from their headers to a `Principal` or None."""
        self._registry.authenticate = function
        return function

    def mcp(
        self,
        name: str,
        *,
        command: Sequence[str] | None = None,
        url: str | None = None,
        env: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        credentials: Callable[[Principal], Any] | None = None,
        effect: EffectKind | None = None,
        approval: Approval | Sequence[Approval] | None = None,
        timeout: float | None = None,
        tools: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        """Offer an MCP server's tools, as `NAME__TOOL`, to the agents that list it in `mcp_servers`.

        `effect`, `approval` and `timeout` hold for all its tools. `tools` sets them, `sourced` or `lookup` for one.
        `credentials` gives a user's own headers, or for a command, environment variables.
        """
        server = McpServer(
            name=name,
            command=command,
            url=url,
            env=env or {},
            headers=headers or {},
            credentials=credentials,
            policy={"effect": effect, "approval": approval, "timeout": timeout},
            tools=tools or {},
        )
        self._registry.add_server(server)

    def skills(self, folder: str | PathLike[str]) -> None:
        """Offer the skill in this folder, or those in its subfolders, to the agents that list them in `skills`."""
        for skill in load_skills(Path(folder)):
            self._registry.add_skill(skill)

    def add(self, definition: Agent | Flow) -> None:
        if not isinstance(definition, Agent | Flow):
            raise TypeError(f"app.add takes an Agent or a Flow, not a {type(definition).__name__}.")
        self._registry.add_definition(definition)


def _name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", type(function).__name__)


def registry_of(app: App) -> Registry:
    return app._registry
