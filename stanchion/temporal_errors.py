"""Why Temporal refused a request, and what to do about it."""

from collections.abc import Iterator
from contextlib import contextmanager

from temporalio.api.errordetails.v1 import NamespaceNotFoundFailure
from temporalio.service import RPCError, RPCStatusCode

from stanchion.domain.errors import Unavailable
from stanchion.domain.text import shorten

_UNREACHABLE = "cannot be reached", "Start it, or correct TEMPORAL_ADDRESS and the TEMPORAL_TLS settings"
_LATE = "did not answer in time", "Check that it is running and is not overloaded"
_NO_NAMESPACE = "has no such namespace", "Create it, or correct TEMPORAL_NAMESPACE"
_OTHER = "failed the request", "Run `stanchion doctor`, and read Temporal's log"
_CAUSES = {
    RPCStatusCode.UNAVAILABLE: _UNREACHABLE,
    RPCStatusCode.DEADLINE_EXCEEDED: _LATE,
    # The client's own timeout.
    RPCStatusCode.CANCELLED: _LATE,
    RPCStatusCode.UNAUTHENTICATED: (
        "did not accept the credentials",
        "Correct or renew TEMPORAL_API_KEY, or the client certificate",
    ),
    RPCStatusCode.PERMISSION_DENIED: (
        "refused permission",
        "Check that TEMPORAL_API_KEY, or the client certificate, is valid and may write to TEMPORAL_NAMESPACE",
    ),
    RPCStatusCode.RESOURCE_EXHAUSTED: (
        "is over a rate or size limit",
        "Raise the namespace's limits, or lower STANCHION_MAX_RUNNING_RUNS",
    ),
}


def explain(error: RPCError, subject: str = "Temporal") -> str:
    cause, remedy = _NO_NAMESPACE if _lacks_namespace(error) else _CAUSES.get(error.status, _OTHER)
    return f"{subject} {cause} ({shorten(error.message, 200).rstrip('.') or error.status.name}). {remedy}."


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        raise Unavailable("temporal_unavailable", explain(error)) from None


@contextmanager
def unless_absent() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        if not is_absent(error):
            raise


def is_absent(error: RPCError) -> bool:
    """Whether the workflow or schedule does not exist. A missing namespace has the same status, and proves nothing."""
    return error.status == RPCStatusCode.NOT_FOUND and not _lacks_namespace(error)


def _lacks_namespace(error: RPCError) -> bool:
    return any(detail.Is(NamespaceNotFoundFailure.DESCRIPTOR) for detail in error.grpc_status.details)
