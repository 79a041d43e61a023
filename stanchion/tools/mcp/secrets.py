"""Keeps what a server was trusted with out of records and logs, even when the server repeats it."""

import base64
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from stanchion.tools.mcp.server import McpServer

# Hiding every setting, such as a folder or `info`, would garble results.
_SECRET_NAME = re.compile("auth|cookie|credential|key|pass|secret|token", re.IGNORECASE)
_URL_LOGIN = re.compile(r"://([^:/@]*):([^/@]+)@")
_SHORTEST_SECRET = 4

_in_library: ContextVar[bool] = ContextVar("in_library", default=False)


class Secrets:
    def __init__(self, server: McpServer, credentials: Mapping[str, str]) -> None:
        settings = [*server.env.items(), *server.headers.items(), *parse_qsl(urlsplit(server.url or "").query)]
        values = [*credentials.values(), *(value for name, value in settings if _SECRET_NAME.search(name))]
        values += _passwords([server.url or "", *server.arguments, *server.env.values(), *credentials.values()])
        # A token is repeated without its `Bearer`, or inside JSON.
        forms = {form for value in values for form in (value, value.split(" ", 1)[-1], json.dumps(value)[1:-1])}
        self._forms = sorted((form for form in forms if len(form) >= _SHORTEST_SECRET), key=len, reverse=True)

    def hide(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, "[hidden]")
        return text

    def hide_in_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.hide(key): self.hide_in_json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide_in_json(item) for item in value]
        return self.hide(value) if isinstance(value, str) else value


def _passwords(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        for user, password in _URL_LOGIN.findall(text):
            yield from (password, unquote(password), base64.b64encode(unquote(f"{user}:{password}").encode()).decode())


@contextmanager
def library_logs_muted() -> Iterator[None]:
    """They quote URLs and whatever a server wrote. An app's own use of the same libraries is still logged."""
    token = _in_library.set(True)
    try:
        yield
    finally:
        _in_library.reset(token)


def _is_outside_library(record: logging.LogRecord) -> bool:
    return not _in_library.get()


for _name in ("client", "httpx2", "mcp.client.stdio", "mcp.client.streamable_http", "mcp.shared.jsonrpc_dispatcher"):
    logging.getLogger(_name).addFilter(_is_outside_library)
