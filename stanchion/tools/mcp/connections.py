"""Open connections, each shared by the runs of one user."""

import asyncio
import logging
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import anyio
import httpx2
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError, SessionNotFoundError
from mcp.types import METHOD_NOT_FOUND, Implementation
from pydantic import ValidationError

from stanchion.domain.text import shorten
from stanchion.tools.mcp.secrets import Secrets, library_logs_muted
from stanchion.tools.mcp.server import McpServer
from stanchion.tools.mcp.transports import Http, Stdio

_START_SECONDS = 90
IDLE_SECONDS = 300
MOST_IDLE = 32
_LOGGED_OUTPUT = 2000

log = logging.getLogger(__name__)


class ServerFault(Exception):
    """The message names the cause and the remedy, and holds no secret."""


class Connection:
    """The library must be entered and left in one task, so each connection has its own."""

    def __init__(self, server: McpServer, credentials: Mapping[str, str], most_bytes: int) -> None:
        self.secrets = Secrets(server, credentials)
        self.users = 0
        self.retired = False
        self._name = server.name
        self._transport = (
            Http(server.url, {**server.headers, **credentials}, most_bytes)
            if server.url
            else Stdio(server.arguments, {**server.env, **credentials}, most_bytes)
        )
        self._client: Client | None = None
        self._cause = "it did not finish starting"
        self._settled = asyncio.Event()
        self._scope = anyio.move_on_after(_START_SECONDS)
        self.task = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        identity = Implementation(name="stanchion", version="1")
        try:
            with self._scope, library_logs_muted():
                # A result that breaks the tool's output schema is still the only news of what the call did.
                client = Client(self._transport.open(), client_info=identity, cache=None, validate_tool_results=False)
                async with client as self._client:
                    self._scope.deadline = math.inf
                    self._settled.set()
                    await anyio.sleep_forever()
        except Exception as error:
            self._cause = self.explain(error)
        finally:
            self._client, self.retired = None, True
            self._settled.set()

    @property
    def is_open(self) -> bool:
        return self._client is not None

    async def client(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            self.log_output()
            raise ServerFault(f"{self._cause}. {self._transport.remedy}")
        return self._client

    async def still_answers(self) -> bool:
        """Ask something harmless. Servers differ in how they say that they have forgotten a session."""
        if self._client is None:
            return False
        session, version = self._client.session, self._client.protocol_version
        try:
            await (session.send_discover(version) if session.discover_result else session.send_ping())
        except RequestTimeoutError:
            # The library's timeout counts a stall. The caller's does not, and bounds this.
            return await self.still_answers()
        except MCPError as error:
            return error.code == METHOD_NOT_FOUND and not isinstance(error, SessionNotFoundError)
        except ValidationError:
            return False
        return True

    def explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error.__cause__, httpx2.RequestError):
            return f"the request failed with {type(error.__cause__).__name__}"
        if isinstance(error, ConnectionClosedError):
            return "it closed the connection"
        if isinstance(error, ValidationError):
            return f"its answer breaks the protocol, at {self._quoted('.'.join(map(str, error.errors()[0]['loc'])))}"
        if isinstance(error, MCPError):
            return ": ".join(filter(None, [self._transport.problem, self._quoted(error.message)]))
        return self._transport.problem or f"the exchange failed with {type(error).__name__}"

    def _quoted(self, text: str) -> str:
        return shorten(self.secrets.hide(text), 1000).rstrip(".")

    def log_output(self) -> None:
        if output := self.secrets.hide(self._transport.output).strip():
            log.warning("The MCP server %s failed. It last printed:\n%s", self._name, output[-_LOGGED_OUTPUT:])

    def close(self) -> None:
        self.retired = True
        # Not `task.cancel()`, which would also interrupt the library while it stops the process.
        self._scope.cancel()


class Pool:
    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._current: dict[object, Connection] = {}
        self._idle: dict[Connection, asyncio.TimerHandle] = {}
        self._unclosed: set[Connection] = set()

    @contextmanager
    def borrow(self, server: McpServer, user: str, credentials: Mapping[str, str]) -> Iterator[Connection]:
        """A connection that is retired meanwhile stays open for the other calls under way on it."""
        # A server may keep state for a connection, such as a browser's open page, which is not for the next user.
        key = server.name, user, frozenset(credentials.items())
        connection = self._current.get(key)
        if connection is None or connection.retired:
            connection = self._add(key, Connection(server, credentials, self._most_bytes))
        self._cancel_expiry(connection)
        connection.users += 1
        try:
            yield connection
        finally:
            connection.users -= 1
            if connection.users == 0:
                self._set_aside(connection)

    def _add(self, key: object, connection: Connection) -> Connection:
        def forget(_: object) -> None:
            self._unclosed.discard(connection)
            self._cancel_expiry(connection)
            if self._current.get(key) is connection:
                del self._current[key]

        self._current[key] = connection
        self._unclosed.add(connection)
        connection.task.add_done_callback(forget)
        return connection

    def _set_aside(self, connection: Connection) -> None:
        if connection.retired:
            return connection.close()
        self._idle[connection] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._close, connection)
        if len(self._idle) > MOST_IDLE:
            self._close(next(iter(self._idle)))
        return None

    def _cancel_expiry(self, connection: Connection) -> None:
        if timer := self._idle.pop(connection, None):
            timer.cancel()

    def _close(self, connection: Connection) -> None:
        self._cancel_expiry(connection)
        connection.close()

    async def aclose(self) -> None:
        for connection in self._unclosed:
            self._close(connection)
        if self._unclosed:
            await asyncio.wait([connection.task for connection in self._unclosed])
