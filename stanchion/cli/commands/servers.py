"""`stanchion api` and `stanchion worker`. Neither migrates or publishes, so an old process cannot undo a deployment."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from stanchion.cli.configuration import load_app, load_settings
from stanchion.cli.display.server_log import start_log
from stanchion.cli.signals import forever
from stanchion.providers.catalog import Models
from stanchion.runtime import Runtime
from stanchion.settings import Settings
from stanchion.stack.api_server import running_api, running_health_checks
from stanchion.stack.database import open_database
from stanchion.stack.ports import listen, url_of
from stanchion.stack.temporal_client import connect_to_running_server
from stanchion.worker import running_worker


async def api(app_reference: str | None, host: str, port: int) -> int:
    settings = load_settings()
    announce = start_log(settings)
    with listen(port, host) as listener:
        async with _runtime(app_reference, settings) as runtime, running_api(runtime, listener):
            announce(f"The API is ready at {url_of(listener)}")
            await forever()


async def worker(app_reference: str | None, health_host: str, health_port: int | None) -> int:
    settings = load_settings()
    announce = start_log(settings)
    async with AsyncExitStack() as parts:
        listener = None if health_port is None else parts.enter_context(listen(health_port, health_host))
        runtime = await parts.enter_async_context(_runtime(app_reference, settings))
        if listener:
            # Started first and so stopped last: a worker that fails its health check while it drains gets killed.
            await parts.enter_async_context(running_health_checks(runtime, listener))
            announce(f"Health checks are at {url_of(listener)}/healthz")
        await parts.enter_async_context(running_worker(runtime))
        announce(f"The worker is ready on the task queue {settings.task_queue}, as {runtime.worker.id}")
        await forever()


@asynccontextmanager
async def _runtime(app_reference: str | None, settings: Settings) -> AsyncIterator[Runtime]:
    Models(settings).check(settings.model)
    app = load_app(app_reference)
    with open_database(settings) as database:
        yield Runtime(app, settings, database, await connect_to_running_server(settings))
