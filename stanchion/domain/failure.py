from stanchion.domain.record import Record


class Failure(Record):
    """Why a call, role or run did not succeed. It is a value: it is committed, not raised."""

    code: str
    message: str


STOPPED = Failure(code="stopped", message="It was stopped before it finished.")
DEADLINE_EXCEEDED = Failure(
    code="deadline_exceeded",
    message="The time limit passed before the work finished. Raise limits.seconds, or --seconds for a review.",
)
INTERNAL_ERROR = Failure(code="internal_error", message="Stanchion met an unexpected error. See the worker's log.")
