"""What the API's answers mean. There is no I/O here, so both clients share it."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import httpx2

Json = dict[str, Any]

_FIRST_DELAY_SECONDS = 0.1
_LONGEST_DELAY_SECONDS = 2.0
# The server sends a keep-alive comment much more often, so this much silence is a dead connection.
_SILENCE_SECONDS = 60


class ApiError(Exception):
    """A failed call. `code` is stable. `status` is the HTTP status, or None if no answer came.

    `retry_after` is how many seconds the server asked the caller to wait, if it did.
    """

    def __init__(self, code: str, message: str, status: int | None = None, retry_after: int | None = None) -> None:
        super().__init__(code, message, status, retry_after)
        self.code = code
        self.message = message
        self.status = status
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.message


def _origin(request: httpx2.Request) -> str:
    return f"{request.url.scheme}://{request.url.netloc.decode()}"


def _unexpected(response: httpx2.Response) -> ApiError:
    return ApiError(
        "unexpected_answer",
        f"{_origin(response.request)} answered {response.status_code}, but not as Stanchion does. Check the URL.",
        response.status_code,
    )


def refusal(response: httpx2.Response) -> ApiError:
    try:
        problem, wait = response.json(), response.headers.get("retry-after", "")
        return ApiError(
            problem["code"], problem["detail"], response.status_code, int(wait) if wait.isdecimal() else None
        )
    except (ValueError, KeyError, TypeError):
        return _unexpected(response)


def answer(response: httpx2.Response, *, raw: bool) -> Any:
    if not response.is_success:
        raise refusal(response)
    if raw:
        return response.content
    try:
        return response.json() if response.content else None
    except ValueError:
        raise _unexpected(response) from None


@contextmanager
def reaching_the_server() -> Iterator[None]:
    try:
        yield
    except httpx2.RequestError as error:
        raise ApiError(
            "unreachable",
            f"Cannot reach Stanchion at {_origin(error.request)}: {str(error) or type(error).__name__}. "
            "Check that it is running, and the URL or STANCHION_URL.",
        ) from error


class StreamPosition:
    """How far a stream was read, and whether to connect to it again."""

    def __init__(self, path: str, after: int, deltas: bool, reconnect_seconds: float) -> None:
        self._path = path
        self._last_id = str(after)
        self._params = {"deltas": "true"} if deltas else {}
        self._reconnect_seconds = reconnect_seconds
        self._failing_since: float | None = None
        self.delay = _FIRST_DELAY_SECONDS

    def request(self) -> Json:
        return {
            "url": self._path,
            "params": self._params,
            "headers": {"Last-Event-ID": self._last_id},
            "timeout": _SILENCE_SECONDS,
            # The server bounds an event. One that we refused would be sent again at every reconnection.
            "max_event_size": None,
        }

    def read(self, frame: httpx2.ServerSentEvent) -> Json:
        self._last_id = frame.id or self._last_id
        return {"type": frame.event, **json.loads(frame.data)}

    def connected(self, response: httpx2.Response) -> bool:
        """Return False if the stream has ended for good."""
        if response.status_code == HTTPStatus.NO_CONTENT:
            return False
        if not response.headers.get("content-type", "").startswith("text/event-stream"):
            raise _unexpected(response)
        self._failing_since = None
        self.delay = _FIRST_DELAY_SECONDS
        return True

    @contextmanager
    def surviving_outages(self) -> Iterator[None]:
        """Swallow a lost connection or a server's failure, until they have lasted too long."""
        try:
            with reaching_the_server():
                yield
        except ApiError as error:
            self._failing_since = self._failing_since or time.monotonic()
            is_outage = error.status is None or error.status >= 500
            if not is_outage or time.monotonic() - self._failing_since >= self._reconnect_seconds:
                raise
            self.delay = min(self.delay * 2, _LONGEST_DELAY_SECONDS)
