"""The two ways to reach a server. Each keeps what it saw, to explain a failure."""

import asyncio
import json
import os
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream, ObjectSendStream, Process
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.os.posix.utilities import terminate_posix_process_tree
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from stanchion import tls
from stanchion.tools.mcp.bounds import bounded_body, bounded_lines

_KEPT_OUTPUT_BYTES = 64 * 1024
_EXIT_SECONDS = 2
# An event's id and type come on top of its data.
_EVENT_FIELDS_BYTES = 1024
_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)
# Many servers drop an idle connection after 5 seconds, and a write that raced that would be left in doubt.
_KEEP_ALIVE_SECONDS = 4

# The shell becomes the server, which leads its own process group. The watcher beside it ends that group once the
# server or the worker is gone, since a dead server's children and a killed worker's servers would live on.
_WATCHED = """
(
    while kill -0 $$ && kill -0 $PPID; do sleep 1; done
    kill -0 $$ && sleep 2
    kill -s KILL -- -$$
) >/dev/null 2>&1 &
exec "$@"
"""


class Stdio:
    """The library's own transport holds a line of any length in memory."""

    remedy = "Check its command and env. The worker's log has what it printed."

    def __init__(self, command: Sequence[str], env: Mapping[str, str], most_bytes: int) -> None:
        self._most_bytes = most_bytes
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
        loop = asyncio.get_running_loop()
        reading, writing = os.pipe()
        loop.add_reader(reading, self._keep_output, reading)
        try:
            with os.fdopen(writing, "w") as errors:
                command = ["/bin/sh", "-c", _WATCHED, "sh", *self._command]
                process = await anyio.open_process(command, env=self._env, stderr=errors, start_new_session=True)
                async with _messages_of(process, self._most_bytes) as streams:
                    yield streams
        finally:
            loop.remove_reader(reading)
            os.close(reading)

    def _keep_output(self, pipe: int) -> None:
        self._output = (self._output + os.read(pipe, _KEPT_OUTPUT_BYTES))[-_KEPT_OUTPUT_BYTES:]


@asynccontextmanager
async def _messages_of(process: Process, most_bytes: int) -> AsyncIterator[Any]:
    heard, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, to_say = anyio.create_memory_object_stream[SessionMessage]()
    with heard, incoming, outgoing, to_say:
        async with anyio.create_task_group() as pipes:
            pipes.start_soon(_read, process, heard, most_bytes)
            pipes.start_soon(_write, process, to_say, heard)
            try:
                yield incoming, outgoing
            finally:
                pipes.cancel_scope.cancel()
                with anyio.CancelScope(shield=True):
                    await _stop(process)


async def _read(process: Process, heard: ObjectSendStream[SessionMessage], most_bytes: int) -> None:
    assert process.stdout is not None
    with suppress(*_CLOSED):
        async with heard:
            async for line in bounded_lines(process.stdout, most_bytes):
                with suppress(ValueError, RecursionError):  # Servers print banners and logs between their messages.
                    message = json.loads(line.decode(errors="replace"))
                    await heard.send(SessionMessage(jsonrpc_message_adapter.validate_python(message, by_name=False)))


async def _write(
    process: Process, to_say: ObjectReceiveStream[SessionMessage], heard: ObjectSendStream[SessionMessage]
) -> None:
    assert process.stdin is not None
    try:
        async for each in to_say:
            await process.stdin.send(f"{each.message.model_dump_json(by_alias=True, exclude_unset=True)}\n".encode())
    except _CLOSED:
        await heard.aclose()  # Or the request would wait for an answer that cannot come.


async def _stop(process: Process) -> None:
    """In the protocol's order: the end of its input, then SIGTERM, then SIGKILL."""
    assert process.stdin is not None
    with anyio.move_on_after(_EXIT_SECONDS), suppress(*_CLOSED):
        await process.stdin.aclose()
        await process.wait()
    if process.returncode is None:
        await terminate_posix_process_tree(process, _EXIT_SECONDS)
    with anyio.move_on_after(_EXIT_SECONDS), suppress(*_CLOSED):
        await process.aclose()


class _BoundedBody(httpx2.AsyncByteStream):
    """It is measured once it is decompressed."""

    def __init__(self, response: httpx2.Response, most_bytes: int) -> None:
        self._sent = httpx2.Response(200, headers=response.headers, stream=response.stream, request=response.request)
        self._most_bytes = most_bytes

    def __aiter__(self) -> AsyncIterator[bytes]:
        has_events = self._sent.headers.get("content-type", "").lower().startswith("text/event-stream")
        return (bounded_lines if has_events else bounded_body)(self._sent.aiter_bytes(), self._most_bytes)

    async def aclose(self) -> None:
        await self._sent.aclose()


class Http:
    remedy = "Check its url, headers and credentials, and that it is running."
    output = ""

    def __init__(self, url: str, headers: Mapping[str, str], most_bytes: int) -> None:
        self._url, self._most_bytes = url, most_bytes
        self._headers = {name.lower(): value for name, value in headers.items()}
        self.problem: str | None = None

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        http = httpx2.AsyncClient(
            headers=self._headers,
            verify=tls.trusting_context(),  # The library follows a redirect from http:// to https://.
            timeout=None,  # Each call has its own limit.
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=_KEEP_ALIVE_SECONDS),
            event_hooks={"response": [self._note_status, self._bound]},
        )
        async with (
            http,
            streamable_http_client(
                self._url,
                http_client=http,
                max_sse_event_size=self._most_bytes + _EVENT_FIELDS_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    async def _bound(self, response: httpx2.Response) -> None:
        response.stream = _BoundedBody(response, self._most_bytes)
        response.headers.pop("content-encoding", None)

    async def _note_status(self, response: httpx2.Response) -> None:
        # The library's errors leave the status out.
        if response.request.method == "POST":
            self.problem = f"it answered HTTP {response.status_code}" if response.is_error else None
