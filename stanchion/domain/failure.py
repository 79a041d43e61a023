from stanchion.domain.errors import StanchionError
from stanchion.domain.record import Record
from stanchion.domain.text import reportable, storable


class Failure(Record):
    """Why a call, role or run did not succeed. It is a value: it is committed, not raised."""

    code: str
    message: str


def failure_of(refusal: StanchionError) -> Failure:
    return Failure(code=refusal.code, message=storable(refusal.message))


def reported(code: str, message: str) -> Failure:
    """For a message that holds the words of an app or a server."""
    return Failure(code=code, message=reportable(message))


STOPPED = Failure(code="stopped", message="It was stopped before it finished.")
DEADLINE_EXCEEDED = Failure(
    code="deadline_exceeded",
    message="The time limit passed before the work finished. Raise limits.seconds, or --seconds for a review.",
)
INTERNAL_ERROR = Failure(code="internal_error", message="Stanchion met an unexpected error. See the worker's log.")
