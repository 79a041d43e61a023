"""A model server's streaming route: the connection, its events, and each way it fails, in words for the operator."""

import asyncio
import base64
import json
import logging
import math
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from stanchion.domain.messages import ModelFailure
from stanchion.domain.text import shorten

_REQUEST_LOG = logging.getLogger("httpx2")

_CONNECT_SECONDS = 10
_DRAIN_SECONDS = 0.25
# Many servers drop an idle connection after 5 seconds. Letting go first keeps a request from racing that.
_KEEP_ALIVE_SECONDS = 4
_ERROR_BODY_BYTES = 64 * 1024
_EVENT_FRAMING_BYTES = 64 * 1024
# Anything shorter is a placeholder, and hiding it would garble ordinary words.
_SHORTEST_SECRET = 4

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|(prompt|input) is too long|maximum (prompt|model) length"
    r"|exceeds the maximum number of tokens|reduce the length of the messages",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Access:
    """Where a server is and its key, with the names of the variables that set them."""

    base_url: str = field(repr=False)
    url_variable: str
    key: str = field(repr=False)
    key_variable: str


class Endpoint:
    def __init__(self, access: Access, path: str, headers: Mapping[str, str], max_reply_bytes: int) -> None:
        base = _parse_base_url(access)
        if not (access.key.isascii() and access.key.isprintable()):
            raise ModelFailure(f"{access.key_variable} holds characters that no key has. Copy the key again.")
        self._access = access
        self._max_reply_bytes = max_reply_bytes
        # httpx2 logs the URL of each request, so a password travels apart from it, and a query is filtered out.
        self._url = base.copy_with(userinfo=b"", path=base.path.rstrip("/") + path)
        if base.query:
            _REQUEST_LOG.addFilter(self._hide_query)
        self._server = f"The model server at {base.scheme}://{base.netloc.decode()}"
        self._secrets = _secrets(access.key, base)
        self._client = httpx2.AsyncClient(
            auth=(base.username, base.password) if base.userinfo else None,
            headers={"Accept": "text/event-stream", "Content-Type": "application/json", **headers},
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_keepalive_connections=64, keepalive_expiry=_KEEP_ALIVE_SECONDS),
            # A proxy from the environment cannot reach a model on this machine.
            mounts={"all://localhost": None, "all://127.0.0.1": None, "all://[::1]": None},
        )

    @property
    def host(self) -> str:
        return self._url.host

    async def stream(self, body: Mapping[str, Any], on_data: Callable[[str], bool]) -> None:
        """Post once, and pass on each event's data until `on_data` returns True or the stream ends."""
        request = self._client.build_request("POST", self._url, content=json.dumps(body))
        try:
            response = await self._client.send(request, stream=True)
        except httpx2.RequestError as error:
            raise ModelFailure(
                f"{self._server} gave no answer ({self._quote(str(error) or type(error).__name__)}). "
                f"Check that it is running and that {self._access.url_variable} is right.",
                retryable=True,
            ) from None
        try:
            await self._require_event_stream(response)
            events = aiter(httpx2.EventSource(response, self._max_reply_bytes + _EVENT_FRAMING_BYTES))
            async for event in events:
                if event.data and on_data(event.data):
                    # llama.cpp announces keep-alive and then hangs up, which would fail a call that follows at once.
                    if response.headers.get("server") != "llama.cpp":
                        await _drain(events)
                    return
        except httpx2.SSEError:
            raise self.too_large() from None
        except httpx2.DecodingError:
            raise self.nonsense("a body that cannot be decompressed") from None
        except httpx2.TransportError:
            raise self.cut() from None
        finally:
            await response.aclose()

    async def aclose(self) -> None:
        await self._client.aclose()
        _REQUEST_LOG.removeFilter(self._hide_query)

    def cut(self) -> ModelFailure:
        return ModelFailure(
            f"{self._server} broke off before its reply was complete. "
            "Try again, and if it repeats, check the server's log and the time limits of any proxy before it.",
            retryable=True,
        )

    def too_large(self) -> ModelFailure:
        return ModelFailure(
            f"{self._server} sent a reply of more than {self._max_reply_bytes} bytes. "
            "Ask for less, or raise STANCHION_MAX_REPLY_BYTES."
        )

    def nonsense(self, what: str, sample: str = "") -> ModelFailure:
        shown = f" ({self._quote(sample)})" if sample.strip() else ""
        return ModelFailure(
            f"{self._server} sent {what}{shown}. "
            f"Check that {self._access.url_variable} is the base URL of a streaming model API; most end in /v1."
        )

    def reported(self, body: str, status: int | None = None, retry_after: float | None = None) -> ModelFailure:
        """The failure for an error that the server stated, with an HTTP status or else inside its stream."""
        detail, stated_status = _read_error(body)
        what = f"answered HTTP {status}" if status else "reported an error in its reply"
        status = status or stated_status
        # Servers quote parts of a key that they reject, and a part cannot be recognised and hidden.
        shown = f" ({self._quote(detail)})" if detail.strip() and status != 401 else ""
        cause = f"{self._server} {what}{shown}."
        if status not in (401, 403, 429) and _OVERFLOW.search(body):
            return ModelFailure(
                f"{cause} The request does not fit the model's window. Set STANCHION_MODEL_WINDOW to its real size.",
                code="context_overflow",
            )
        retryable = status == 429 or status >= 500
        return ModelFailure(
            f"{cause} {self._remedy(status)}", retryable=retryable, retry_after=retry_after if retryable else None
        )

    def _remedy(self, status: int) -> str:
        url, key = self._access.url_variable, self._access.key_variable
        if 300 <= status < 400:
            return f"Redirects are not followed. Set {url} to the final address."
        if status in (401, 403):
            if not self._access.key:
                return f"It wants a key. Set {key}."
            return f"It refused the key. Set {key} to one that is valid for this server and model."
        if status in (404, 405):
            return f"Check the model's name, and that {url} is the API's base URL; most end in /v1."
        if status == 429:
            return "Wait and try again, or check the account's rate limit and quota."
        if 400 <= status < 500:
            return "Check the model's name, and that it supports what the agent uses, such as tools."
        return "Try again, and if it repeats, check the server's log or status page."

    async def _require_event_stream(self, response: httpx2.Response) -> None:
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        if response.is_success and media_type == "text/event-stream":
            return
        body = await _read_start(response)
        if response.is_success:
            raise self.nonsense(f"{self._quote(media_type) or 'untyped content'} in place of an event stream", body)
        raise self.reported(body, response.status_code, _retry_after(response.headers.get("retry-after", "")))

    def _hide_query(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = record.getMessage().replace(self._url.query.decode(), "[hidden]"), None
        return True

    def _quote(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return "".join(filter(str.isprintable, shorten(text, 300)))


def _parse_base_url(access: Access) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, UnicodeError):
        url = httpx2.URL(access.base_url.strip())
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16:
            return url
    raise ModelFailure(f"{access.url_variable} is not an HTTP address. Set it to one like http://localhost:8000/v1.")


def _secrets(key: str, url: httpx2.URL) -> list[str]:
    secrets = [key, url.username, url.password, url.query.decode(), *url.params.values()]
    if url.userinfo:
        secrets.append(base64.b64encode(f"{url.username}:{url.password}".encode()).decode())
    return sorted((secret for secret in secrets if len(secret) >= _SHORTEST_SECRET), key=len, reverse=True)


async def _drain(events: AsyncIterator[httpx2.ServerSentEvent]) -> None:
    """Only a response that was read to its end leaves a connection that can be used again."""
    with suppress(TimeoutError, httpx2.RequestError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            async for _ in events:
                pass


async def _read_start(response: httpx2.Response) -> str:
    body = bytearray()
    # The status decides what kind of failure this is, even if the explanation breaks off.
    with suppress(httpx2.RequestError):
        async for part in response.aiter_bytes():
            body += part
            if len(body) >= _ERROR_BODY_BYTES:
                break
    return body[:_ERROR_BODY_BYTES].decode(errors="replace")


def _read_error(body: str) -> tuple[str, int]:
    """The message of an error body, and the HTTP status that it names, or 0."""
    try:
        error = json.loads(body)
    except (ValueError, RecursionError):
        return body, 0
    if isinstance(error, dict):
        error = error.get("error") or error
    if not isinstance(error, dict):
        return str(error), 0
    code = error.get("code")
    status = code if isinstance(code, int) and 400 <= code < 600 else 0
    return str(error.get("message") or error.get("detail") or error), status


def _retry_after(header: str) -> float | None:
    with suppress(ValueError):
        seconds = float(header)
        return max(seconds, 0) if math.isfinite(seconds) else None
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(header)
        return max((moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)
    return None
