"""Every error as RFC 9457 problem JSON with a stable `code`."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from stanchion.domain.errors import Overloaded, StanchionError, Unavailable
from stanchion.domain.faults import Fault, Faulty, validation_faults
from stanchion.telemetry import log_without_message

MEDIA_TYPE = "application/problem+json"
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": str(Overloaded.retry_seconds)},
    503: {"Retry-After": "2"},
}
_MOST_FAULTS = 100

log = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    errors: list[Fault] | None = None


def problem_response(error: Exception, body_type: Any = None) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        errors = [{**each, "loc": each["loc"][1:] or each["loc"]} for each in error.errors()[:_MOST_FAULTS]]
        error = Faulty("The request", validation_faults(errors, body_type), "invalid_request")
    if isinstance(error, Unavailable):
        log.warning("%s", error.message)
        return _response(error.status, error.code, error.public_message, _HEADERS[error.status])
    if isinstance(error, StanchionError):
        faults = list(error.faults) if isinstance(error, Faulty) else None
        return _response(error.status, error.code, error.message, _HEADERS.get(error.status), faults)
    if isinstance(error, HTTPException):
        code = "malformed" if error.status_code == 400 else HTTPStatus(error.status_code).name.lower()
        return _response(error.status_code, code, f"{error.detail.rstrip('.')}. See /openapi.json.", error.headers)
    log_without_message("A request failed", error)
    return _response(500, "internal_error", "Stanchion met an unexpected error. See the API's log.", None)


def _response(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None, faults: list[Fault] | None = None
) -> JSONResponse:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail, errors=faults)
    return JSONResponse(problem.model_dump(exclude_none=True), status, headers, MEDIA_TYPE)


def answer_errors_as_problems(api: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> JSONResponse:
        return problem_response(error)

    for kind in (StanchionError, RequestValidationError, HTTPException):
        api.add_exception_handler(kind, handle)


def described(meanings: Mapping[int, str]) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": meaning, "content": content} for status, meaning in meanings.items()}
