import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from stanchion.api.application import create_api
from stanchion.cli.http_server import serving
from stanchion.runtime import Runtime


@asynccontextmanager
async def running_api(runtime: Runtime, listener: socket.socket) -> AsyncIterator[None]:
    async with serving(create_api(runtime), listener):
        try:
            yield
        finally:
            # An open stream would never finish by itself, and so would hold up the drain.
            runtime.database.changes.close()
