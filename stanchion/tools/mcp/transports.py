"""The two ways to reach a server. Each keeps what it saw, to explain a failure."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.stdio import StdioServerParameters, get_default_environment, stdio_client
from mcp.client.streamable_http import streamable_http_client

_KEPT_OUTPUT_BYTES = 64 * 1024
_LARGEST_EVENT_BYTES = 64 * 1024 * 1024
# Many servers drop an idle connection after 5 seconds, and a write that raced that would be left in doubt.
_KEEP_ALIVE_SECONDS = 4

# The shell becomes the server, which leads its own process group. The watcher beside it ends that group once the
# server or the worker is gone: the library stops neither a dead server's children nor a killed worker's servers.
_WATCHED = """
(
    while kill -0 $$ && kill -0 $PPID; do sleep 1; done
    kill -0 $$ && sleep 2
    kill -s KILL -- -$$
) >/dev/null 2>&1 &
exec "$@"
"""


class Stdio:
    remedy = "Check its command and env. The worker's log has what it printed."

    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self._command, self._env = command, get_default_environment() | dict(env)
        self._output = b""
        self.problem: str | None = None

    @property
    def output(self) -> str:
        return self._output.decode(errors="replace")

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        program = self._command[0]
        if shutil.which(program, path=self._env.get("PATH")) is None:
            self.problem = f"there is no program {program!r} on the worker"
            raise FileNotFoundError(program)
        parameters = StdioServerParameters(
            command="/bin/sh", args=["-c", _WATCHED, "sh", *self._command], env=self._env
        )
        loop = asyncio.get_running_loop()
        reading, writing = os.pipe()
        loop.add_reader(reading, self._keep_output, reading)
        try:
            with os.fdopen(writing, "w") as errors:
                async with stdio_client(parameters, errors) as streams:
                    yield streams
        finally:
            loop.remove_reader(reading)
            os.close(reading)

    def _keep_output(self, pipe: int) -> None:
        self._output = (self._output + os.read(pipe, _KEPT_OUTPUT_BYTES))[-_KEPT_OUTPUT_BYTES:]


class Http:
    remedy = "Check its url, headers and credentials, and that it is running."
    output = ""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url = url
        self._headers = {name.lower(): value for name, value in headers.items()}
        self.problem: str | None = None

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        http = httpx2.AsyncClient(
            headers=self._headers,
            timeout=None,  # Each call has its own limit.
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=_KEEP_ALIVE_SECONDS),
            event_hooks={"response": [self._note_status]},
        )
        async with (
            http,
            streamable_http_client(
                self._url, http_client=http, max_sse_event_size=_LARGEST_EVENT_BYTES, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    async def _note_status(self, response: httpx2.Response) -> None:
        # The library's errors leave the status out.
        if response.request.method == "POST":
            self.problem = f"it answered HTTP {response.status_code}" if response.is_error else None
