"""A person's decision on an approval: a signature, a rejection, or an edit."""

from collections.abc import Sequence
from typing import Any

from stanchion.domain.access import Principal
from stanchion.domain.approvals import DECIDED, OWNER, Approval, refusal_of
from stanchion.domain.errors import Conflict, Forbidden, Invalid
from stanchion.domain.requests import ApprovalDecision
from stanchion.domain.signatures import Edit, Signature, SignerMatching, open_to
from stanchion.domain.text import shorten
from stanchion.domain.views import ApprovalView
from stanchion.store.actions import approvals
from stanchion.store.db.transaction import Tx
from stanchion.store.execution import toolsets
from stanchion.store.reviews import sources
from stanchion.store.tables import ApprovalRow, OperationRow, RoleRow, RunRow


def decide(db: Tx, principal: Principal, approval_id: str, decision: ApprovalDecision) -> ApprovalView:
    """The answer has no quotes, since it may be kept for a repeat of the request."""
    approval = approvals.visible(db, principal, approval_id)
    rules = _rules_met_by(principal, approval)
    if decision.binding_hash != approval.binding_hash:
        raise Conflict("hash_mismatch", "That hash is not this action's. Read the approval again, and send its hash.")
    approvals.refresh(db, approval.id)
    user_roles = list(dict.fromkeys(rule.role for rule in rules))
    signature = Signature(
        by=principal.name,
        role=user_roles[0],
        roles=user_roles,
        decision=decision.decision,
        reason=decision.reason,
        at=db.now,
    )
    shown, given = approval.action["arguments"], decision.arguments or {}
    changes = {name: new for name, new in given.items() if name not in shown or shown[name] != new}
    if approval.status != "pending":
        if not _repeats_what_stands(approval, signature, changes):
            raise refusal_of(approval.status)
    elif changes:
        _check_edit(db, approval, rules, changes)
        approval.edit = Edit(arguments=changes, signature=signature)
        approvals.close(db, approval, "invalidated")
    elif signature.decision == "reject":
        approval.decisions = [*approval.decisions, signature]
        approvals.note_decider(approval, signature)
        approvals.close(db, approval, "rejected")
    else:
        _sign(db, approval, signature)
    return approvals.view_of(approval).without_quotes()


def _rules_met_by(principal: Principal, approval: ApprovalRow) -> list[Approval]:
    rules = open_to(approval.rules, principal.name, principal.roles, approval.requester)
    if rules and approval.project in principal.projects:
        return rules
    user_roles = " or ".join(dict.fromkeys(rule.role for rule in approval.rules))
    if user_roles == OWNER:
        raise Forbidden("forbidden", f"Only {approval.requester}, whose fork this is, decides.")
    if approval.requester == principal.name and not approval.allow_self:
        raise Forbidden("own_request", f"You asked for this action. Another person with the role {user_roles} decides.")
    raise Forbidden("forbidden", f"Deciding this needs the role {user_roles} in the project {approval.project}.")


def _repeats_what_stands(approval: ApprovalRow, signature: Signature, changes: dict[str, Any]) -> bool:
    if edit := approval.edit:
        return (edit.signature.by, edit.arguments) == (signature.by, changes)
    return not changes and approval.status == DECIDED[signature.decision]


def _sign(db: Tx, approval: ApprovalRow, signature: Signature) -> None:
    """A second signature of one person, or one for which no place is left, changes nothing."""
    if any(each.by == signature.by for each in approval.decisions):
        return
    matching = SignerMatching(approval.rules, [*approval.decisions, signature], approval.requester)
    if len(matching.signatures) == len(approval.decisions):
        return
    approval.decisions = matching.signatures
    if matching.is_complete:
        approvals.note_decider(approval, signature)
        approvals.close(db, approval, "approved")
    else:
        approvals.announce(db, approval)


def _check_edit(db: Tx, approval: ApprovalRow, own_rules: Sequence[Approval], changes: dict[str, Any]) -> None:
    for name in changes:
        if not (user_roles := [rule.role for rule in approval.rules if name in rule.editable]):
            raise Invalid("not_editable", f"{shorten(name, 60)!r} cannot be edited. Reject the call, and say why.")
        if not any(name in rule.editable for rule in own_rules):
            raise Forbidden("forbidden", f"Editing {name} needs the role {' or '.join(user_roles)}.")
    run, call = db.get_one(RunRow, approval.run_id), db.get_one(OperationRow, approval.operation_id)
    role, arguments = db.get_one(RoleRow, call.role_id), approval.action["arguments"] | changes
    tool = toolsets.role_tools(db, run, role)[call.name]
    if fault := tool.arguments_schema.faults(arguments):
        raise Invalid("invalid_arguments", f"The edit breaks the tool's schema: {fault}. Nothing was changed.")
    if sources.label_fault(sources.labelled(db, run, role), tool, arguments):
        # The fault itself names the run's files, which may be closed to the editor.
        raise Invalid("invalid_arguments", "The edit names no file of this run. Nothing was changed.")


def awaits_successor(db: Tx, approval_id: str) -> bool:
    """It was edited, and the edited call is still with its hooks."""
    approval = db.get(ApprovalRow, approval_id)
    if approval is None or approval.edit is None or approval.replaced_by:
        return False
    return db.get_one(OperationRow, approval.operation_id).finished_at is None
