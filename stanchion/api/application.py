"""Assembles the API."""

import logging
import re
from datetime import timedelta
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer
from temporalio.service import RPCError

from stanchion.api import (
    ag_ui,
    approvals,
    cards,
    conversations,
    definitions,
    deletion,
    events,
    files,
    forks,
    grids,
    memory,
    people,
    runs,
    schedules,
    skills,
    usage,
    workspaces,
)
from stanchion.api.console import serve_console
from stanchion.api.problems import Problem, answer_errors_as_problems, described
from stanchion.api.state import runtime_of, share
from stanchion.domain.errors import Unavailable
from stanchion.runtime import Runtime
from stanchion.store.events import streams

# A request is tried against each route in turn, so the most used come first.
_ROUTERS = [
    conversations.router,
    runs.router,
    definitions.router,
    files.router,
    cards.router,
    grids.router,
    usage.router,
    forks.router,
    events.router,
    approvals.router,
    memory.router,
    skills.router,
    deletion.router,
    people.router,
    schedules.router,
    ag_ui.router,
    workspaces.router,
]
_PROBLEMS = {
    400: "The request is malformed",
    401: "Not signed in",
    403: "The caller lacks the role",
    404: "It does not exist, or the caller may not see it",
    409: "It is in the wrong state",
    413: "Past a limit",
    415: "An unknown format",
    422: "Invalid, or a locked or damaged file",
    429: "Too many runs are queued",
    503: "A part of Stanchion is unavailable",
}
_EXPOSED_HEADERS = ["Retry-After", "Content-Disposition", "Page-Count"]
_ORIGIN = re.compile(r"\*|null|[a-z][a-z0-9+.-]*://[^/*A-Z]+")

log = logging.getLogger(__name__)

_health = APIRouter(tags=["Health"])


@_health.get("/healthz")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@_health.get("/readyz", responses=described({503: "The database or Temporal cannot be reached"}))
async def readiness(request: Request) -> dict[str, str]:
    """The database and Temporal answer."""
    runtime = runtime_of(request)
    try:
        await runtime.database.read(streams.last_seq, "")
        await runtime.temporal.service_client.check_health(timeout=timedelta(seconds=2))
    except RPCError as error:
        raise Unavailable("temporal_unavailable", f"Temporal failed a health check: {error.message}") from None
    return {"status": "ok"}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return describe_api()


def _with_routes() -> FastAPI:
    api = _Api(
        title="Stanchion",
        version=version("stanchion"),
        summary="A self-hosted runtime for AI agents on Temporal.",
        # FastAPI's own documentation pages load scripts from another host.
        docs_url=None,
        redoc_url=None,
    )
    api.router.routes += _every_route().routes
    return api


@cache
def _every_route() -> APIRouter:
    """FastAPI takes a third of a second to prepare them, so the apps of one process share the work."""
    routes = APIRouter(generate_unique_id_function=lambda route: route.name)
    routes.include_router(_health)
    routes.include_router(people.open_router, prefix="/v1")
    # The dependency only describes the scheme. Each route's class does the checking.
    bearer = Depends(HTTPBearer(auto_error=False))
    for router in _ROUTERS:
        routes.include_router(router, prefix="/v1", dependencies=[bearer], responses=described(_PROBLEMS))
    return routes


@cache
def describe_api() -> dict[str, Any]:
    description = FastAPI.openapi(_with_routes())
    problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
    description["components"]["schemas"] |= {**problem.pop("$defs"), "Problem": problem}
    return description


def create_api(runtime: Runtime) -> FastAPI:
    api = _with_routes()
    share(api, runtime)
    answer_errors_as_problems(api)
    if origins := runtime.settings.allowed_origins:
        if not all(map(_ORIGIN.fullmatch, origins)):
            log.warning(
                "STANCHION_CORS_ORIGINS has an entry that no page will match. Write each origin as a browser sends it, "
                "such as http://localhost:3000: in lower case, with its scheme, and with no path or wildcard."
            )
        # Cookies go only to origins that the operator named.
        rules: dict[str, Any] = {
            "allow_methods": ["*"],
            "allow_headers": ["*"],
            "allow_credentials": "*" not in origins,
        }
        api.add_middleware(CORSMiddleware, allow_origins=origins, expose_headers=_EXPOSED_HEADERS, **rules)
    serve_console(api)
    return api
