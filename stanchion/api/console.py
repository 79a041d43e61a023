"""Serves the console's static files."""

import asyncio
import hashlib
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.routing import Mount
from starlette.types import Scope

_FOLDER = Path(__file__).parents[1] / "console"
_POLICY = [
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "font", "img", "connect")),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # Only the sanitiser may turn a string into markup.
    "require-trusted-types-for 'script'",
    "trusted-types dompurify",
]
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _ConsoleFiles(StaticFiles):
    """The page names its files under their version, so a browser keeps them and never mixes those of two releases."""

    _version = ""

    async def page(self) -> Response:
        self._version, text = await asyncio.to_thread(
            lambda: (_present_version(), (_FOLDER / "index.html").read_text())
        )
        return HTMLResponse(text.replace('"console/', f'"console@{self._version}/'), headers=_HEADERS)

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        if scope["path_params"].get("version") == self._version:
            response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response


def _present_version() -> str:
    stamps = [(facts.st_mtime_ns, facts.st_size) for facts in map(Path.lstat, sorted(_FOLDER.rglob("*")))]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:12]


def serve_console(api: FastAPI) -> None:
    files = _ConsoleFiles(directory=_FOLDER)
    api.add_api_route("/", files.page, include_in_schema=False)
    # First, since a page asks for dozens of files, and each would be tried against every route of the API.
    api.router.routes[:0] = [Mount("/console@{version}", files), Mount("/console", files)]
