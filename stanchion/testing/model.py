"""A model that answers from a script, over real HTTP."""

import json
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

from stanchion.domain.text import shorten
from stanchion.testing.replies import RawReply, ScriptedReply, http_error, say


@dataclass(frozen=True)
class RecordedRequest:
    """A Chat Completions request as it arrived. Numbers start at 1, and header names are in lower case."""

    number: int
    json: dict[str, Any]
    headers: dict[str, str] = field(repr=False)

    @property
    def messages(self) -> list[dict[str, Any]]:
        return list(self.json["messages"])

    @property
    def system(self) -> str:
        return "\n\n".join(self._texts("system"))

    @property
    def user_texts(self) -> list[str]:
        return self._texts("user")

    @property
    def tool_results(self) -> list[str]:
        return self._texts("tool")

    @property
    def tool_names(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.json.get("tools", [])]

    def _texts(self, role: str) -> list[str]:
        return [message["content"] for message in self.messages if message["role"] == role]


Answer = str | ScriptedReply | RawReply
Script = Iterable[Answer] | Callable[[RecordedRequest], Answer]


class ScriptedModel:
    """A Chat Completions server on loopback, for the length of a `with` block.

    The script is a list of replies, or a function of the request. Each request has its own thread, so the function
    may block. If the script runs out or raises, the request gets an HTTP 400 and leaving the block raises.
    """

    def __init__(self, script: Script = ()) -> None:
        if isinstance(script, Answer):
            raise TypeError("A script is a list of replies or a function. Put a single reply in a list.")
        self._script = script if callable(script) else _in_order(list(script))
        self._changed = threading.Condition()
        self._requests: list[RecordedRequest] = []
        self._errors: list[BaseException] = []
        self._holds: set[threading.Event] = set()

    def __enter__(self) -> Self:
        self._server = _Server(self)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), name="scripted-model", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.close()
        with self._changed:
            for release in self._holds:
                release.set()
            self._raise_script_error()

    @property
    def url(self) -> str:
        """The value for OPENAI_BASE_URL."""
        return f"http://127.0.0.1:{self._server.server_address[1]}/v1"

    @property
    def requests(self) -> list[RecordedRequest]:
        with self._changed:
            return list(self._requests)

    def wait_for_requests(self, count: int, timeout: float = 30) -> list[RecordedRequest]:
        """Return the requests so far, once at least `count` have arrived."""
        with self._changed:
            self._changed.wait_for(lambda: len(self._requests) >= count or self._errors, timeout)
            self._raise_script_error()
            if len(self._requests) < count:
                raise TimeoutError(f"The model got {len(self._requests)} of {count} requests in {timeout} seconds.")
            return list(self._requests)

    def _answer(self, body: dict[str, Any], headers: dict[str, str]) -> tuple[int, ScriptedReply | RawReply]:
        with self._changed:
            request = RecordedRequest(len(self._requests) + 1, body, headers)
            self._requests.append(request)
            self._changed.notify_all()
        try:
            answer = self._script(request)
            if not isinstance(answer, Answer):
                raise TypeError(f"A script must give text or a reply, but gave {answer!r}.")
        except BaseException as error:  # pytest.fail raises no Exception
            with self._changed:
                self._errors.append(error)
                self._changed.notify_all()
            answer = http_error(400, f"The model's script failed: {error!r}")
        return request.number, say(answer) if isinstance(answer, str) else answer

    def _hold(self, release: threading.Event) -> None:
        with self._changed:
            self._holds.add(release)
        release.wait()

    def _raise_script_error(self) -> None:
        if self._errors:
            raise AssertionError(f"The model's script failed: {self._errors[0]!r}") from self._errors[0]


def _in_order(answers: list[Answer]) -> Callable[[RecordedRequest], Answer]:
    def answer(request: RecordedRequest) -> Answer:
        if request.number > len(answers):
            last = shorten(str(request.messages[-1:]), 300)
            raise IndexError(f"No reply for request {request.number}: the script has {len(answers)}. It ends {last}")
        return answers[request.number - 1]

    return answer


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model
        self.connections: set[socket.socket] = set()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            # A run that is stopped, or a worker that is killed, hangs up in the middle of a reply.
            with suppress(ConnectionError):
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionAbortedError
        if self.path.partition("?")[0] != "/v1/chat/completions":
            self._send_raw(http_error(404, f"No route {self.path}"))
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        number, reply = self.server.model._answer(json.loads(body), headers)
        if isinstance(reply, RawReply):
            self._send_raw(reply)
        else:
            self._send_stream(reply, number)

    def _send_raw(self, reply: RawReply) -> None:
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self._start(reply.status, {"Content-Type": reply.content_type, "Content-Length": len(body), **reply.headers})
        self.wfile.write(body)

    def _send_stream(self, reply: ScriptedReply, number: int) -> None:
        self._start(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        events = reply._events(number)
        if reply._release:
            self.wfile.write(_http_chunk(events[:1]))
            self.server.model._hold(reply._release)
            events = events[1:]
        is_cut = reply._cut_after is not None
        self.wfile.write(_http_chunk(events) + (b"" if is_cut else b"0\r\n\r\n"))
        self.close_connection |= is_cut

    def _start(self, status: int, headers: dict[str, Any]) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


def _http_chunk(events: list[str]) -> bytes:
    data = "".join(f"data: {event}\n\n" for event in events).encode()
    return b"%x\r\n%s\r\n" % (len(data), data) if data else b""
