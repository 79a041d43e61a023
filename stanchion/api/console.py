"""Serves the console's static files."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.routing import Mount
from starlette.types import Scope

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
    # The files' names hold no version, so a browser must ask again, or it could mix the modules of two releases.
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _ConsoleFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def serve_console(api: FastAPI) -> None:
    files = _ConsoleFiles(directory=Path(__file__).parents[1] / "console")

    @api.get("/", include_in_schema=False)
    async def index(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    # First, since a page asks for dozens of files, and each would be tried against every route of the API.
    api.router.routes.insert(0, Mount("/console", files))
