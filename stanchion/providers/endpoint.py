"""A model server's streaming route: the connection and its events."""

import asyncio
import base64
import json
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

import httpx2
from pydantic import SecretStr

from stanchion import tls
from stanchion.domain.messages import ModelFailure
from stanchion.providers.draft import Draft
from stanchion.providers.failures import Failures, require_plausible_key
from stanchion.providers.port import OnOutput

_REQUEST_LOG = logging.getLogger("httpx2")

_CONNECT_SECONDS = 10
_DRAIN_SECONDS = 0.25
# Many servers drop an idle connection after 5 seconds. Letting go first keeps a request from racing that.
_KEEP_ALIVE_SECONDS = 4
_ERROR_BODY_BYTES = 64 * 1024
_EVENT_FRAMING_BYTES = 64 * 1024


@dataclass(frozen=True)
class Access:
    """Where a server is and its key, with the names of the variables that set them."""

    base_url: str = field(repr=False)
    url_variable: str
    key: str = field(repr=False)
    key_variable: str

    @classmethod
    def of(cls, vendor: str, default_url: str, base_url: str | None, secret: SecretStr | None) -> Self:
        """Read a vendor's usual pair of settings. Only its own server is sure to want a key."""
        url_variable, key_variable = f"{vendor.upper()}_BASE_URL", f"{vendor.upper()}_API_KEY"
        key = secret.get_secret_value().strip() if secret else ""
        if not key and not base_url:
            raise ModelFailure(
                f"{key_variable} is not set. Set it to use {vendor}, or set {url_variable} to use another server."
            )
        return cls(base_url or default_url, url_variable, key, key_variable)


class Endpoint:
    def __init__(self, access: Access, path: str, headers: Mapping[str, str], max_reply_bytes: int) -> None:
        base = _parse_base_url(access)
        require_plausible_key(access.key, access.key_variable)
        self._max_reply_bytes = max_reply_bytes
        # httpx2 logs the URL of each request, so a password travels apart from it, and a query is filtered out.
        self._url = base.copy_with(userinfo=b"", path=base.path.rstrip("/") + path)
        if base.query:
            _REQUEST_LOG.addFilter(self._hide_query)
        self.failures = Failures(
            f"The model server at {base.scheme}://{base.netloc.decode()}",
            url_variable=access.url_variable,
            key_variable=access.key_variable,
            has_key=bool(access.key),
            secrets=[access.key, *_secrets_in(base)],
        )
        self._client = httpx2.AsyncClient(
            auth=(base.username, base.password) if base.userinfo else None,
            headers={"Accept": "text/event-stream", "Content-Type": "application/json", **headers},
            verify=tls.context_for(base),
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_keepalive_connections=64, keepalive_expiry=_KEEP_ALIVE_SECONDS),
            # A proxy from the environment cannot reach a model on this machine.
            mounts={"all://localhost": None, "all://127.0.0.1": None, "all://[::1]": None},
        )

    @property
    def host(self) -> str:
        return self._url.host

    def draft(self, on_output: OnOutput) -> Draft:
        return Draft(self.failures, self._max_reply_bytes, on_output)

    async def stream(
        self, body: Mapping[str, Any], on_data: Callable[[str], bool], headers: Mapping[str, str] | None = None
    ) -> None:
        """Post once, and pass on each event's data until `on_data` returns True or the stream ends."""
        request = self._client.build_request("POST", self._url, content=json.dumps(body), headers=headers)
        response = await self._send(request)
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
            raise self.failures.too_large(self._max_reply_bytes) from None
        except httpx2.DecodingError:
            raise self.failures.nonsense("a body that cannot be decompressed") from None
        except httpx2.TransportError:
            raise self.failures.cut() from None
        finally:
            await response.aclose()

    async def aclose(self) -> None:
        await self._client.aclose()
        _REQUEST_LOG.removeFilter(self._hide_query)

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        try:
            return await self._client.send(request, stream=True)
        except httpx2.RequestError as error:
            never_connected = isinstance(error, httpx2.ConnectTimeout | httpx2.ConnectError)
            raise self.failures.unreachable(error, never_connected=never_connected) from None

    async def _require_event_stream(self, response: httpx2.Response) -> None:
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        if response.is_success and media_type == "text/event-stream":
            return
        body = await _read_start(response)
        if response.is_success:
            raise self.failures.nonsense(
                f"{self.failures.quote(media_type) or 'untyped content'} in place of an event stream", body
            )
        raise self.failures.reported(body, response.status_code, response.headers)

    def _hide_query(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = record.getMessage().replace(self._url.query.decode(), "[hidden]"), None
        return True


def _parse_base_url(access: Access) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, UnicodeError):
        url = httpx2.URL(access.base_url.strip())
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16:
            return url
    raise ModelFailure(f"{access.url_variable} is not an HTTP address. Set it to one like http://localhost:8000/v1.")


def _secrets_in(url: httpx2.URL) -> list[str]:
    secrets = [url.username, url.password, url.query.decode(), *url.params.values()]
    if url.userinfo:
        secrets.append(base64.b64encode(f"{url.username}:{url.password}".encode()).decode())
    return secrets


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
