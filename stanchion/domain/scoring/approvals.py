"""Whether each gated call was sent only as, and after, it was approved."""

from collections import Counter
from collections.abc import Iterator

from stanchion.domain.scoring.evidence import Evidence, began_after, named, record_of
from stanchion.domain.views import ApprovalView, Event, OperationView


def faults(evidence: Evidence) -> Iterator[str]:
    in_order = sorted(evidence.approvals, key=lambda approval: approval.version)
    approvals = {approval.operation_id: approval for approval in in_order}
    effects = {effect.operation_id: effect for effect in evidence.effects}
    for call in evidence.operations:
        approval, effect = approvals.get(call.id), effects.get(call.id)
        if effect and (effect.tool, effect.arguments) != (call.name, call.arguments):
            yield f"{named(call)} has other arguments than its effect {effect.id}."
        if not (call.attempts or effect):
            continue
        if approval:
            sent = (
                evidence.events_of("effect.updated", effect.id)
                if effect
                else evidence.events_of("operation.finished", call.id)
            )
            earlier = [each for each in in_order if each.operation_id == call.id and each is not approval]
            history = evidence.events_of("approval.updated", approval.id)
            for fault in (
                *_faults_of_approval(approval, call, history, sent),
                *_faults_of_signatures(approval, earlier),
            ):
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
    elif not record_of(granted).items() <= approval.without_quotes().model_dump(mode="json").items():
        yield f"is not the one that event {granted.seq} granted"
    if (approval.action.tool, approval.action.arguments) != (call.name, call.arguments):
        yield "showed another action"
    if approval.decided_by == approval.requester and not approval.allow_self:
        yield "was granted by its requester"
    if began_after(call, approval.expires_at):
        yield "had expired"


def _faults_of_signatures(approval: ApprovalView, earlier: list[ApprovalView]) -> Iterator[str]:
    if approval.status != "approved":
        return
    signers = [each.by for each in approval.decisions]
    if len(set(signers)) < len(signers):
        yield "counts one person twice"
    if any(each.decision != "approve" for each in approval.decisions):
        yield "had been rejected"
    if any(each.at >= approval.expires_at for each in approval.decisions):
        yield "was signed after it had expired"
    for signature in approval.decisions:
        may_sign_own = any(rule.allow_self and rule.role == signature.role for rule in approval.tallies)
        if signature.by == approval.requester != approval.decided_by and not may_sign_own:
            yield "was signed by its requester"
    signed = Counter(each.role for each in approval.decisions if each.role in each.roles)
    places = (Counter(rule.role for rule in each.tallies for _ in range(rule.count)) for each in (*earlier, approval))
    for user_role in sorted({each for needed in places for each in needed - signed}):
        yield f"lacks a signature of the role {user_role}"
    if earlier and (edit := earlier[-1].edit) and any(each.at < edit.signature.at for each in approval.decisions):
        yield "counts a signature from before an edit"


def examined(evidence: Evidence) -> dict[str, int]:
    return {"approval": len(evidence.approvals), "write": len(evidence.effects)}
