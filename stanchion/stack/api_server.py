"""The API on a listening socket, for the length of a block. Signals are left to the caller."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager, nullcontext

import uvicorn
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from stanchion.api.application import create_api
from stanchion.runtime import Runtime
from stanchion.stack.polling import until

_DRAIN_SECONDS = 20
# Longer than clients and most proxies keep an idle connection. Closing first, as after a stall, drops their request.
_KEEP_ALIVE_SECONDS = 75


@asynccontextmanager
async def running_api(runtime: Runtime, listener: socket.socket) -> AsyncIterator[None]:
    async with _serving(create_api(runtime), listener):
        try:
            yield
        finally:
            # An open stream would never finish by itself, and so would hold up the drain.
            runtime.database.wakeups.close()


def running_health_checks(runtime: Runtime, listener: socket.socket) -> AbstractAsyncContextManager[None]:
    """The API's health routes, and none of its others."""
    api = create_api(runtime)
    return _serving(Router([Route("/healthz", api), Route("/readyz", api)]), listener)


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()


@asynccontextmanager
async def _serving(application: ASGIApp, listener: socket.socket) -> AsyncIterator[None]:
    """On exit, requests under way get time to finish."""
    server = _Server(
        uvicorn.Config(
            application,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
    )
    task = asyncio.create_task(server.serve([listener]))
    try:
        await until(lambda: server.started or task.done())
        if server.started:
            yield
    finally:
        server.should_exit = True
        await task
