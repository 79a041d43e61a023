"""`stanchion api` and `stanchion worker`. Neither migrates or publishes, so an old process cannot undo a deployment."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from stanchion.cli.api_server import running_api, running_health_checks
from stanchion.cli.configuration import load_app, load_settings
from stanchion.cli.database import open_database
from stanchion.cli.output import show
from stanchion.cli.ports import listen, url_of
from stanchion.cli.signals import forever
from stanchion.cli.temporal_client import connect_to
from stanchion.cli.temporal_config import running_temporal_address
from stanchion.domain.errors import Invalid
from stanchion.providers.catalog import Models
from stanchion.runtime import Runtime
from stanchion.worker import running_worker


async def api(app_reference: str | None, host: str, port: int) -> int:
    with listen(port, host) as listener:
        async with _runtime(app_reference) as runtime, running_api(runtime, listener):
            show(f"The API is ready at {url_of(listener)}")
            await forever()


async def worker(app_reference: str | None, health_host: str, health_port: int | None) -> int:
    async with AsyncExitStack() as parts:
        listener = None if health_port is None else parts.enter_context(listen(health_port, health_host))
        runtime = await parts.enter_async_context(_runtime(app_reference))
        if listener:
            # Started first and so stopped last: a worker that fails its health check while it drains gets killed.
            await parts.enter_async_context(running_health_checks(runtime, listener))
            show(f"Health checks are at {url_of(listener)}/healthz")
        await parts.enter_async_context(running_worker(runtime))
        show(f"The worker is ready on the task queue {runtime.settings.task_queue}")
        await forever()


@asynccontextmanager
async def _runtime(app_reference: str | None) -> AsyncIterator[Runtime]:
    settings = load_settings()
    Models(settings).check(settings.model)
    app = load_app(app_reference)
    with open_database(settings) as database:
        if not (address := running_temporal_address(settings)):
            raise Invalid(
                "temporal_not_set",
                "This command needs a running Temporal. Set TEMPORAL_ADDRESS, or start `stanchion dev` first.",
            )
        yield Runtime(app, settings, database, await connect_to(address))
