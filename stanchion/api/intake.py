"""What happens to a request before its route sees it: who sent it, and whether it is within the limits."""

import asyncio
import inspect
import json
import math
import re
import time
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any

from fastapi import Request, Response, params
from fastapi.routing import APIRoute
from opentelemetry.trace import SpanKind
from pydantic import TypeAdapter
from starlette.requests import ClientDisconnect

from stanchion import telemetry
from stanchion.activities.guard import log_without_message
from stanchion.api.problems import problem_response
from stanchion.domain.access import Principal
from stanchion.domain.errors import Forbidden, Malformed, TooLarge, Unauthenticated, Unsupported
from stanchion.domain.text import storable_json
from stanchion.runtime import Runtime
from stanchion.settings import Settings
from stanchion.store import sign_in

# Room for a multipart form's own headers and boundaries.
_FORM_OVERHEAD = 64 * 1024
_SIGN_IN_SECONDS = 10
# A stream signs in again for each piece of text, and the app's check may be a call to another service.
_TRUSTED_SECONDS = 2
_PRINCIPAL = TypeAdapter(Principal)
_JSON_TYPE = re.compile(r"application/([\w.-]+\+)?json")


def runtime_of(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def authenticate(request: Request) -> Principal:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    database, is_bearer = runtime_of(request).database, scheme.lower() == "bearer"
    principal = await database.read(sign_in.bearer_of, secret.strip()) if is_bearer else None
    principal = principal or await _signed_in_by_the_app(request)
    if principal is None:
        raise Unauthenticated(
            "unauthenticated",
            "The token is missing, wrong or revoked. Send `Authorization: Bearer TOKEN`, with a token from "
            "`stanchion token create NAME`.",
        )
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
    if time.monotonic() >= getattr(request.state, "trusted_until", 0):
        request.state.app_principal = await _ask_the_app(request)
        request.state.trusted_until = time.monotonic() + _TRUSTED_SECONDS
    principal: Principal | None = request.state.app_principal
    return principal


async def _ask_the_app(request: Request) -> Principal | None:
    if (who := runtime_of(request).registry.authenticate) is None:
        return None
    try:
        async with asyncio.timeout(_SIGN_IN_SECONDS):
            found = await asyncio.to_thread(who, request.headers)
            found = await found if inspect.isawaitable(found) else found
        if found is None:
            return None
        # Through JSON, since a run stores it. This also refuses whatever is not a Principal.
        return _PRINCIPAL.validate_json(_PRINCIPAL.dump_json(found, warnings="error"))
    except Exception as error:
        log_without_message("The app's authenticate failed, so the request was refused", error)
        return None


def upload_too_large(settings: Settings) -> TooLarge:
    limit = f"{settings.max_upload_bytes:,} bytes (STANCHION_MAX_UPLOAD_BYTES)"
    return TooLarge("too_large", f"The file is over the limit of {limit}. Split it, or raise the limit.")


class _BoundedRequest(Request):
    def __init__(self, original: Request, *, is_form: bool) -> None:
        super().__init__(original.scope, original.receive)
        self.is_form = is_form

    def _check_size(self, size: int) -> None:
        settings = runtime_of(self).settings
        if self.is_form and size > settings.max_upload_bytes + _FORM_OVERHEAD:
            raise upload_too_large(settings)
        if not self.is_form and size > settings.max_json_bytes:
            limit = f"{settings.max_json_bytes:,} bytes (STANCHION_MAX_JSON_BYTES)"
            raise TooLarge("too_large", f"The body is over the limit of {limit}. Upload long text as a file.")

    async def stream(self) -> AsyncGenerator[bytes, None]:
        self._check_size(int(self.headers.get("content-length", 0)))
        size = 0
        async for chunk in super().stream():
            size += len(chunk)
            self._check_size(size)
            yield chunk

    async def take_in(self) -> None:
        """Read the body now, since FastAPI would report any refusal as a bare 400."""
        self.state.json = None
        media_type = self.headers.get("content-type", "").partition(";")[0].strip().lower()
        if self.is_form:
            if media_type != "multipart/form-data":
                raise Unsupported(
                    "unsupported_media_type", "Send the file as multipart/form-data, in the field `file`."
                )
            await self.form(max_files=1)
        elif body := await self.body():
            if not _JSON_TYPE.fullmatch(media_type):
                raise Unsupported("unsupported_media_type", "Send JSON, with `Content-Type: application/json`.")
            self.state.json = _parsed(body, runtime_of(self).settings.max_json_depth)

    async def json(self) -> Any:
        return self.state.json


def _finite(text: str) -> float:
    # 1e999 is well formed, but becomes infinity, which cannot be stored as JSON.
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def _parsed(body: bytes, max_depth: int) -> Any:
    try:
        level = [value := json.loads(body, parse_constant=_finite, parse_float=_finite)]
        for _ in range(max_depth):
            level = [
                item
                for each in level
                if isinstance(each, dict | list)
                for item in (each.values() if isinstance(each, dict) else each)
            ]
        if not any(isinstance(each, dict | list) for each in level):
            return storable_json(value)
    except RecursionError:
        pass
    except ValueError as error:
        raise Malformed("malformed", f"The body is not valid JSON: {error}.") from None
    raise TooLarge("too_deep", f"The JSON is nested more than {max_depth} levels deep (STANCHION_MAX_JSON_DEPTH).")


class SignedInRoute(APIRoute):
    """Nothing of a body is read until its sender is known."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        is_form = self.body_field is not None and isinstance(self.body_field.field_info, params.Form)

        async def take_in_and_handle(original: Request) -> Response:
            request = _BoundedRequest(original, is_form=is_form)
            try:
                request.state.principal = await authenticate(request)
                if request.method != "GET":
                    await request.take_in()
                return await handle(request)
            except ClientDisconnect:
                return Response(status_code=400)
            except Exception as error:
                return problem_response(error, self.body_field and self.body_field.field_info.annotation)
            finally:
                await request.close()

        async def traced(request: Request) -> Response:
            route = {"http.request.method": request.method, "http.route": f"/v1{self.path}"}
            with (
                telemetry.continuing(request.headers.get("traceparent")),
                telemetry.span(" ".join(route.values()), route, SpanKind.SERVER) as span,
            ):
                response = await take_in_and_handle(request)
                span.set_attribute("http.response.status_code", response.status_code)
                if response.status_code >= 500:
                    telemetry.mark_failed(span, str(response.status_code))
                return response

        return traced
