"""Who must agree to a call, to exactly what, and until when."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from stanchion.domain.agents import Seconds
from stanchion.domain.errors import Conflict
from stanchion.domain.evidence import Sighting
from stanchion.domain.failure import Failure
from stanchion.domain.flows.expressions import BadExpression, evaluate, references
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
    """A rule of a tool: each call for which `when` holds waits for `count` members of the project with this role."""

    role: str = "reviewer"
    expires_seconds: Seconds | None = None
    allow_self: bool = False
    count: Annotated[int, Field(ge=1, le=100)] = 1
    when: str | None = None
    editable: list[str] = []


# Only the requester has this user role. It decides on a fork's repeat of a tool that has no rule.
OWNER = "run owner"
OWNERS_CONSENT = Approval(role=OWNER, allow_self=True)


def applying(rules: Sequence[Approval], arguments: Mapping[str, Any], earlier: Sequence[Approval]) -> list[Approval]:
    """Those that applied to an earlier version still do, or an edit could slip under a tier."""
    return [rule for rule in rules if rule in earlier or _may_hold(rule.when, arguments)]


def _may_hold(condition: str | None, arguments: Mapping[str, Any]) -> bool:
    try:
        return condition is None or evaluate(condition, arguments=arguments) is not False
    except BadExpression:
        return True


def condition_fault(condition: str) -> str | None:
    try:
        used = references(condition)
    except BadExpression as error:
        return str(error)
    if unknown := sorted(used.variables - {"arguments"}):
        return f"{condition!r} can read only `arguments`. Write arguments.{unknown[0]}"
    return f"CEL has no function {min(used.unknown_functions)!r}" if used.unknown_functions else None


def binding_hash(
    *,
    tool: str,
    arguments: Mapping[str, Any],
    project: str,
    requester: str,
    release_id: str,
    memory: Mapping[str, int],
    evidence: Sequence[Sighting] = (),
    version: int = 1,
) -> str:
    # Left out when empty, so that an approval which was stored before there was evidence keeps its hash.
    grounds = (
        [[each.model_dump(exclude_defaults=True) for each in evidence], version] if evidence or version > 1 else []
    )
    return digest([tool, arguments, project, requester, release_id, memory, *grounds])


def refusal_of(status: ApprovalStatus) -> Conflict:
    """Why an approval that is no longer pending cannot take this decision."""
    if status == "expired":
        return Conflict("expired", "The approval has expired, and nothing was sent. The agent must ask again.")
    if status == "invalidated":
        return Conflict("invalidated", "The call was edited, or what it rested on has changed. This approval is void.")
    return Conflict("already_decided", f"The approval was already {status}, and that stands.")


def not_sent(status: ApprovalStatus, reason: str | None) -> Failure:
    """What a model or flow is told of a call that was not approved."""
    because = f" Reason: {reason}" if reason else ""
    return Failure(code=f"approval_{status}", message=f"Nothing was sent: the approval was {status}.{because}")
