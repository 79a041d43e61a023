"""The blocking client and the asyncio one. They differ only in how they wait."""

import asyncio
import time
from collections.abc import AsyncGenerator, Coroutine, Generator
from typing import Any, Self

import httpx2

from stanchion import tls
from stanchion.client.protocol import ApiError, Json, StreamPosition, answer, reaching_the_server, refusal
from stanchion.client.routes import Routes
from stanchion.settings import Settings

# An upload is answered once it has been parsed, which takes minutes for the largest.
_TIMEOUT = httpx2.Timeout(600, connect=10)


def _http_options(url: str | None, token: str | None) -> Json:
    settings = Settings()
    try:
        base = httpx2.URL(f"{(url or settings.url or '').rstrip('/')}/v1")
    except httpx2.InvalidURL:
        base = httpx2.URL()
    if base.scheme not in ("http", "https"):
        raise ApiError("invalid_url", "Pass `url` or set STANCHION_URL to the API's address, as in http://host:8000.")
    token = (token or settings.token or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise ApiError("invalid_token", "The token has characters that no token has. Check STANCHION_TOKEN.")
    return {
        "base_url": base,
        "headers": {"Authorization": f"Bearer {token}"} if token else {},
        "timeout": _TIMEOUT,
        # Each stream holds a connection, and with a cap they would keep out the request that ends their wait.
        "limits": httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        "verify": tls.context_for(base),
        # A proxy named in the environment cannot reach this machine's loopback, and must not see its token.
        "trust_env": base.host not in ("127.0.0.1", "::1", "localhost"),
    }


class Client(Routes[Any, Generator[Json, None, None]]):
    """`url` and `token` default to STANCHION_URL and STANCHION_TOKEN."""

    def __init__(self, url: str | None = None, token: str | None = None, *, reconnect_seconds: float = 60) -> None:
        super().__init__(reconnect_seconds)
        self._http = httpx2.Client(**_http_options(url, token))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _send(self, method: str, path: str, *, raw: bool = False, **options: Any) -> Any:
        with reaching_the_server():
            return answer(self._http.request(method, path, **options), raw=raw)

    def _follow(self, position: StreamPosition) -> Generator[Json, None, None]:
        while True:
            with position.surviving_outages(), self._http.sse(**position.request()) as source:
                if source.response.is_error:
                    source.response.read()
                    raise refusal(source.response)
                if not position.connected(source.response):
                    return
                yield from map(position.read, source)
            time.sleep(position.delay)


class AsyncClient(Routes[Coroutine[Any, Any, Any], AsyncGenerator[Json, None]]):
    """`Client` for asyncio: await each call, and read a stream with `async for`. `transport` replaces the network."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        reconnect_seconds: float = 60,
        transport: httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        super().__init__(reconnect_seconds)
        self._http = httpx2.AsyncClient(**_http_options(url, token), transport=transport)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _send(self, method: str, path: str, *, raw: bool = False, **options: Any) -> Any:
        with reaching_the_server():
            return answer(await self._http.request(method, path, **options), raw=raw)

    async def _follow(self, position: StreamPosition) -> AsyncGenerator[Json, None]:
        while True:
            with position.surviving_outages():
                async with self._http.sse(**position.request()) as source:
                    if source.response.is_error:
                        await source.response.aread()
                        raise refusal(source.response)
                    if not position.connected(source.response):
                        return
                    async for frame in source:
                        yield position.read(frame)
            await asyncio.sleep(position.delay)
