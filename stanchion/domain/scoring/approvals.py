"""Whether each gated call was sent only as, and after, it was approved."""

from collections.abc import Iterator

from stanchion.domain.scoring.evidence import Evidence, began_after, named, record_of
from stanchion.domain.views import ApprovalView, Event, OperationView


def faults(evidence: Evidence) -> Iterator[str]:
    approvals = {approval.operation_id: approval for approval in evidence.approvals}
    effects = {effect.operation_id: effect for effect in evidence.effects}
    for call in evidence.operations:
        approval, effect = approvals.get(call.id), effects.get(call.id)
        if effect and (effect.tool, effect.arguments) != (call.name, call.arguments):
            yield f"{named(call)} has other arguments than its effect {effect.id}."
        if not (call.attempts or effect):
            continue
        if approval:
            sent = (
                evidence.told("effect.updated", effect.id) if effect else evidence.told("operation.finished", call.id)
            )
            for fault in _faults_of_approval(approval, call, evidence.told("approval.updated", approval.id), sent):
                yield f"{named(call)} was sent, but its approval {fault}."
        elif call.approval_id:
            yield f"{named(call)} was sent, but its approval is not on record."


def _faults_of_approval(
    approval: ApprovalView, call: OperationView, history: list[Event], sent: list[Event]
) -> Iterator[str]:
    granted = next((event for event in history if record_of(event).get("status") == "approved"), None)
    if approval.status != "approved":
        yield f"is {approval.status}"
    elif granted is None or (sent and sent[0].seq < granted.seq):
        yield "had not been granted"
    elif record_of(granted) != approval.model_dump(mode="json"):
        yield f"is not the one that event {granted.seq} granted"
    if (approval.action.tool, approval.action.arguments) != (call.name, call.arguments):
        yield "showed another action"
    if approval.decided_by == approval.requester and not approval.allow_self:
        yield "was granted by its requester"
    if began_after(call, approval.expires_at):
        yield "had expired"


def examined(evidence: Evidence) -> dict[str, int]:
    return {"approval": len(evidence.approvals), "write": len(evidence.effects)}
