"""Who must agree to a call, to exactly what, and until when."""

from collections.abc import Mapping
from typing import Any, Literal

from stanchion.domain.agents import Seconds
from stanchion.domain.errors import Conflict
from stanchion.domain.failure import Failure
from stanchion.domain.record import Record
from stanchion.domain.schemas import digest

ApprovalStatus = Literal["pending", "approved", "rejected", "expired", "invalidated", "cancelled"]
Decision = Literal["approve", "reject"]

# Until it is used, an approval in one of these can still lapse.
OPEN: tuple[ApprovalStatus, ...] = ("pending", "approved")
DECIDED: dict[Decision, ApprovalStatus] = {"approve": "approved", "reject": "rejected"}

MEMORY_CHANGED = Failure(
    code="memory_changed_or_expired",
    message="A memory that this run had read was changed, forgotten or has expired. Start a new run.",
)
EXPIRED_BEFORE_A_RETRY = Failure(
    code="outcome_unknown",
    message="Its worker was lost while it ran. It may have taken effect, and was not sent again: its approval expired.",
)


class Approval(Record):
    """A tool's policy: each call waits for a member of the project who has this role."""

    role: str = "reviewer"
    expires_seconds: Seconds | None = None
    allow_self: bool = False


def binding_hash(
    *, tool: str, arguments: Mapping[str, Any], project: str, requester: str, release_id: str, memory: Mapping[str, int]
) -> str:
    return digest([tool, arguments, project, requester, release_id, memory])


def refusal_of(status: ApprovalStatus) -> Conflict:
    """Why an approval that is no longer pending cannot take this decision."""
    if status == "expired":
        return Conflict("expired", "The approval has expired, and nothing was sent. The agent must ask again.")
    if status == "invalidated":
        return Conflict("invalidated", "What the approval rested on has changed, and nothing was sent.")
    return Conflict("already_decided", f"The approval was already {status}, and that stands.")


def not_sent(status: ApprovalStatus, reason: str | None) -> Failure:
    """What a model or flow is told of a call that was not approved."""
    because = f" Reason: {reason}" if reason else ""
    return Failure(code=f"approval_{status}", message=f"Nothing was sent: the approval was {status}.{because}")
