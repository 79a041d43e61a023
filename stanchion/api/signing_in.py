"""Who sent a request: the bearer of a token, or someone whom the app's own sign-in knows."""

import inspect
import logging
import time

import anyio.to_thread
from fastapi import Request
from pydantic import TypeAdapter

from stanchion import stalls
from stanchion.api.state import gathering_of, runtime_of
from stanchion.domain.access import Principal
from stanchion.domain.errors import Forbidden, Unauthenticated
from stanchion.store.people import sign_in
from stanchion.telemetry import log_without_message

_SIGN_IN_SECONDS = 10
# How long a revoked token keeps a quiet stream open, and how long the app's answer holds for a stream.
_CHECK_SECONDS = 2.0
_SHIFTS = 8
_NO_TOKEN = (
    "The token is missing, wrong or revoked. Send `Authorization: Bearer TOKEN`, with a token from "
    "`stanchion token create NAME`."
)
# The app's own pages may show this to people who have never heard of a token.
_SIGNED_OUT = "You are not signed in, or your session or token has ended. Sign in again."
_PRINCIPAL = TypeAdapter(Principal)

log = logging.getLogger(__name__)


def next_check(request: Request) -> float:
    """Streams are checked in shifts: one query serves a whole shift, and the app is not asked about all at once."""
    now, shift = time.monotonic(), hash(request.client) % _SHIFTS
    return now + _CHECK_SECONDS - (now - _CHECK_SECONDS * shift / _SHIFTS) % _CHECK_SECONDS


async def authenticate(request: Request) -> Principal:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    is_bearer = scheme.lower() == "bearer"
    principal = await gathering_of(request).read(sign_in.bearers_of, secret.strip()) if is_bearer else None
    principal = principal or await _signed_in_by_the_app(request)
    if principal is None:
        has_own_sign_in = runtime_of(request).registry.authenticate is not None
        raise Unauthenticated("unauthenticated", _SIGNED_OUT if has_own_sign_in else _NO_TOKEN)
    if not is_bearer and request.method != "GET":
        _require_trusted_origin(request)
    return principal


def _require_trusted_origin(request: Request) -> None:
    """A browser adds cookies to a form that any page posts, and CORS only keeps the answer from that page."""
    origin = request.headers.get("origin")
    if origin is None or origin in runtime_of(request).settings.allowed_origins:
        return
    # The browser's own verdict holds behind a proxy that changes Host, but it is not sent over plain HTTP.
    site = request.headers.get("sec-fetch-site")
    if site == "same-origin" or (site is None and origin.partition("://")[2] == request.headers.get("host")):
        return
    raise Forbidden(
        "cross_origin",
        "A page of another origin sent this without a bearer token. If it is yours, name it in STANCHION_CORS_ORIGINS.",
    )


async def _signed_in_by_the_app(request: Request) -> Principal | None:
    """A stream signs in again for each piece of text, and the app's check may be a call to another service."""
    if time.monotonic() >= getattr(request.state, "trusted_until", 0):
        request.state.app_principal = await _ask_the_app(request)
        request.state.trusted_until = next_check(request)
    principal: Principal | None = request.state.app_principal
    return principal


async def _ask_the_app(request: Request) -> Principal | None:
    if (who := runtime_of(request).registry.authenticate) is None:
        return None
    try:
        async with stalls.Timeout(_SIGN_IN_SECONDS):
            # In no limited pool, where its time would run in a queue, and checks that hang would hold up other work.
            own = anyio.CapacityLimiter(1)
            found = await anyio.to_thread.run_sync(who, request.headers, abandon_on_cancel=True, limiter=own)
            found = await found if inspect.isawaitable(found) else found
    except Exception as error:
        log_without_message("The app's authenticate failed, so the request was refused", error)
        return None
    try:
        # Through JSON, since a run stores it. This also refuses whatever is not a Principal.
        return None if found is None else _PRINCIPAL.validate_json(_PRINCIPAL.dump_json(found, warnings="error"))
    except ValueError:
        log.error(
            "The app's authenticate failed, so the request was refused: it returned a %s. Return None, or a Principal "
            "whose name, roles and projects are strings and whose claims are JSON.",
            type(found).__name__,
        )
        return None
