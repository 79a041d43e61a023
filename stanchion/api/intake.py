"""What happens to a request before its route sees it."""

from collections.abc import Callable, Coroutine
from typing import Any

from anyio import BrokenResourceError
from fastapi import Request, Response, params
from fastapi.routing import APIRoute
from opentelemetry.trace import SpanKind
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from stanchion import telemetry
from stanchion.api.bodies import BoundedRequest
from stanchion.api.problems import problem_response
from stanchion.api.signing_in import authenticate


class SignedInRoute(APIRoute):
    """Nothing of a body is read until its sender is known."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().handle(scope, receive, send)
        except* BrokenResourceError:
            pass  # FastAPI raises it when a reader hangs up on an event stream that has more to send.

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        is_form = self.body_field is not None and isinstance(self.body_field.field_info, params.Form)

        async def take_in_and_handle(original: Request) -> Response:
            request = BoundedRequest(original, is_form=is_form)
            try:
                request.state.principal = await authenticate(request)
                if request.method != "GET":
                    await request.take_in()
                return await handle(request)
            except ClientDisconnect:
                return Response(status_code=400)
            except Exception as error:
                await request.discard_rest()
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
