from typing import TYPE_CHECKING, Any, Protocol

from stanchion.domain.declarations import HookDeclaration, ToolDeclaration
from stanchion.domain.messages import Usage
from stanchion.domain.rehearsals import Rehearsal
from stanchion.settings import Settings

if TYPE_CHECKING:
    from stanchion.store.db.transaction import Tx
    from stanchion.store.execution.contexts import ContextCache
    from stanchion.store.execution.workers import ThisWorker
    from stanchion.store.tables import RunRow


class Host(Protocol):
    """What a transaction may ask of the process that runs it. Every answer is quick."""

    @property
    def settings(self) -> Settings: ...

    @property
    def contexts(self) -> "ContextCache": ...

    @property
    def worker(self) -> "ThisWorker": ...

    @property
    def rehearsal(self) -> Rehearsal | None: ...

    def expect_only_run(self, committed: "Tx", run: "RunRow") -> None:
        """A conversation's first run has been started, and this process may be the one to take it."""

    def window(self, model: str) -> int: ...

    def cost(self, model: str, usage: Usage) -> float | None: ...

    def holds_tool(self, tool: ToolDeclaration) -> bool: ...

    def with_defaults(self, tool: ToolDeclaration, arguments: dict[str, Any]) -> dict[str, Any]: ...

    def holds_server(self, name: str) -> bool: ...

    def hook_version(self, hook: HookDeclaration) -> str | None:
        """None if this process lacks the hook."""
