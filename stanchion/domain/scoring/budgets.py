"""Whether the run and its roles were charged in full, and stayed within their limits."""

from collections.abc import Iterator
from functools import reduce

from stanchion.domain.budget import Spend
from stanchion.domain.scoring.evidence import Evidence, began_after, named
from stanchion.domain.views import OperationView, RoleView, RunView


def faults(evidence: Evidence) -> Iterator[str]:
    yield from _faults_of_account(evidence.run, evidence.operations)
    for role in evidence.roles:
        if role.parent_id is not None:
            yield from _faults_of_account(role, evidence.calls_beneath[role.id])
    for call in evidence.operations:
        if began_after(call, evidence.run.deadline):
            yield f"{named(call)} was sent after the run's deadline."


def _faults_of_account(account: RunView | RoleView, calls: list[OperationView]) -> Iterator[str]:
    # Counted afresh from the calls, so that a total which was lowered hides nothing.
    loops = sum(call.kind == "model" and bool(call.attempts) for call in calls)
    tool_calls = sum(call.position is not None and bool(call.attempts or call.child_role_id) for call in calls)
    spent = reduce(Spend.plus, filter(None, (call.usage for call in calls)), Spend())
    recounted = {"loops": loops, "tool_calls": tool_calls, "tokens": spent.tokens, "cost_usd": spent.cost_usd or 0}
    for measure, amount in recounted.items():
        charged, limit = getattr(account.usage, measure) or 0, getattr(account.limits, measure)
        if charged < amount:
            yield f"{named(account)} was charged {charged} for {measure}, but its calls add up to {amount}."
        if limit is not None and (used := max(charged, amount)) > limit:
            yield f"{named(account)} passed its limit on {measure}: {used} against {limit}."


def examined(evidence: Evidence) -> dict[str, int]:
    usage = evidence.run.usage
    return {"loop": usage.loops, "tool call": usage.tool_calls, "token": usage.tokens}
