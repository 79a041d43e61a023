"""An MCP server as the operator configures it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stanchion.domain.access import Principal
from stanchion.domain.declarations import ServerDeclaration, ToolPolicy


@dataclass(frozen=True, kw_only=True)
class McpServer:
    name: str
    command: Sequence[str] | None = field(default=None, repr=False)
    url: str | None = field(default=None, repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    credentials: Callable[[Principal], Any] | None = None
    policy: Mapping[str, Any] = field(default_factory=dict)
    tools: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*", self.name):
            raise ValueError(f"Name the MCP server {self.name!r} with letters, digits, - and single underscores.")
        if (self.command is None) == (self.url is None) or isinstance(self.command, str):
            raise ValueError(f"The MCP server {self.name} needs either command=[program, argument, ...] or url=...")
        _ = self.declaration

    @property
    def declaration(self) -> ServerDeclaration:
        tools = {name: self._policy(own) for name, own in self.tools.items()}
        return ServerDeclaration(name=self.name, policy=self._policy({}), tools=tools)

    def _policy(self, own: Mapping[str, Any]) -> ToolPolicy:
        merged = {**self.policy, **own}
        return ToolPolicy(has_lookup=merged.pop("lookup", None) is not None, **merged)

    def lookup(self, remote_name: str) -> Callable[..., Any] | None:
        lookup: Callable[..., Any] | None = self.tools.get(remote_name, {}).get("lookup")
        return lookup
