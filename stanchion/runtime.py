"""What the API and the worker of one process share."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from temporalio.client import Client

from stanchion import telemetry
from stanchion.app import App, registry_of
from stanchion.domain.declarations import HookDeclaration, ToolDeclaration
from stanchion.domain.defaults import with_defaults
from stanchion.domain.messages import Usage
from stanchion.domain.rehearsals import Rehearsal
from stanchion.domain.steps import Step
from stanchion.engine.state import RoleState, RoleStates
from stanchion.load import Load
from stanchion.providers.catalog import Models
from stanchion.relay import OutboxRelay
from stanchion.settings import Settings
from stanchion.store.db.database import Database
from stanchion.store.db.transaction import Changes, Tx
from stanchion.store.execution.contexts import ContextCache
from stanchion.store.execution.workers import ThisWorker
from stanchion.store.tables import RunRow
from stanchion.tools.workspace.folders import Workspaces

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _traced(temporal: Client) -> Client:
    if not telemetry.is_wanted():
        return temporal
    from temporalio.contrib.opentelemetry import TracingInterceptor

    telemetry.export()
    config = temporal.config()
    config["interceptors"] = [*config["interceptors"], TracingInterceptor()]
    return Client(**config)


class Runtime:
    """It is also the `Host` that transactions ask."""

    def __init__(self, app: App, settings: Settings, database: Database, temporal: Client) -> None:
        self.app, self.settings, self.database, self.temporal = app, settings, database, _traced(temporal)
        self.registry = registry_of(app)
        self.models = Models(settings)
        self.contexts = ContextCache()
        self.worker, self.load = ThisWorker(), Load(settings.max_running_runs)
        self.role_states = RoleStates(database)
        self.workspaces = Workspaces(settings)
        # Set only on a stack that rehearses, one run at a time.
        self.rehearsal: Rehearsal | None = None
        self.relay = OutboxRelay(database, self.temporal, settings.task_queue)

    def replace_app(self, app: App) -> None:
        """Only between one worker's end and the next one's start."""
        self.app, self.registry, self.worker = app, registry_of(app), ThisWorker()

    async def write(
        self, work: Callable[Concatenate[Tx, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Commit, then tell Temporal whatever the transaction put in the outbox."""
        result, messages = await self.database.write(lambda db: (work(db, *args, **kwargs), db.outbox))
        self.relay.send_soon(messages)
        return result

    async def commit_step(self, step: Step, work: Callable[[Changes, RoleState], Result]) -> Result:
        result, messages = await self.role_states.commit(step, work)
        self.relay.send_soon(messages)
        return result

    def expect_only_run(self, committed: Tx, run: RunRow) -> None:
        if self.relay.is_admitting:
            self.role_states.keep_only_run(committed, run)

    def window(self, model: str) -> int:
        return self.models.window(model)

    def cost(self, model: str, usage: Usage) -> float | None:
        return self.models.cost(model, usage)

    def holds_tool(self, tool: ToolDeclaration) -> bool:
        if tool.server is not None:
            return self.holds_server(tool.server)
        held = self.registry.tools.get(tool.name)
        return held is not None and held.takes(tool.parameters)

    def with_defaults(self, tool: ToolDeclaration, arguments: dict[str, Any]) -> dict[str, Any]:
        if tool.origin == "app" and self.holds_tool(tool):
            return self.registry.tools[tool.name].with_defaults(arguments)
        return arguments if tool.origin == "builtin" else with_defaults(tool.arguments_schema, arguments)

    def holds_server(self, name: str) -> bool:
        return name in self.registry.servers

    def hook_version(self, hook: HookDeclaration) -> str | None:
        held = self.registry.hooks.get(hook.name)
        return held.version if held and held.declaration.point == hook.point else None
