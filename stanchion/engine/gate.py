"""The last checks before a call is sent. They share a transaction with its dispatch."""

from stanchion.domain.approvals import EXPIRED_BEFORE_A_RETRY, MEMORY_CHANGED, OWNERS_CONSENT, not_sent
from stanchion.domain.arguments import parse_arguments
from stanchion.domain.declarations import ToolDeclaration
from stanchion.domain.evidence import CREDIT_NOTES, FILES
from stanchion.domain.failure import Failure
from stanchion.domain.forks import Sent, reaches_outside
from stanchion.domain.steps import Verdict
from stanchion.engine import operations
from stanchion.engine.calls.kind import Kind
from stanchion.engine.operations import Stage
from stanchion.engine.work import Examine
from stanchion.store.actions import approvals, memory, repeats
from stanchion.store.reviews import sources
from stanchion.store.tables import ApprovalRow


def pass_gate(call: Kind, tool: ToolDeclaration) -> Examine | Verdict | None:
    """Return a job or a verdict to wait on, or None having failed the call, cleared it or sent it back to its hooks."""
    may_repeat = call.run.family is not None and reaches_outside(tool) and not call.row.attempts
    if not tool.is_examined and not call.run.memory_read and not may_repeat:
        return None
    db, run, row = call.db.session, call.run, call.row
    approval = approvals.refresh(db, row.approval_id) if row.approval_id else None
    acts_outside = tool.origin != "builtin" and (tool.effect != "read" or bool(tool.rules))
    if acts_outside and memory.still_valid(db, run.memory_read) is None:
        operations.halt(db, run, run, MEMORY_CHANGED)
        call.cancel(MEMORY_CHANGED)
        return None
    sent = repeats.already_sent(db, run, tool) if may_repeat else []
    if approval is not None and approval.status == "approved" and not approvals.shows_all(approval, sent):
        approvals.close(db, approval, "invalidated")  # Whoever signed did not know of them, so they are asked again.
        approval = row.approval_id = None
    if approval is not None:
        return _follow(call, tool, approval)
    return _examine(call, tool, sent) if (tool.is_examined or sent) and not row.attempts else None


def _examine(call: Kind, tool: ToolDeclaration, sent: list[Sent]) -> Examine | Verdict | None:
    db, run, row, examined = call.db.session, call.run, call.row, call.examined
    material, arguments = sources.labelled(db, run, call.role), row.arguments or {}
    if fault := sources.label_fault(material, tool, arguments):
        call.fail("invalid", Failure(code="invalid_arguments", message=fault))
        return None
    needs_files = tool.file_parameters or any({FILES, CREDIT_NOTES} & set(each) for each in tool.sourced.values())
    if needs_files and any(source.reading.status == "reading" for source in material.values()):
        return call.wait()
    at_least = (tool.rules or [OWNERS_CONSENT])[:1] if sent else []
    is_overtaken = examined is not None and sent and not (examined.rules or examined.refusal)
    if examined is None or is_overtaken or not sources.still_stand(db, run, examined.files):
        return Examine(tool, arguments, row.id, row.role_id, at_least)
    if examined.refusal:
        call.fail("denied", examined.refusal)
    elif examined.rules:
        approval = approvals.request(db, run, call.role, row, examined.rules, examined.evidence, examined.files, sent)
        row.approval_id = approval.id
        return _follow(call, tool, approval)
    return None


def _follow(call: Kind, tool: ToolDeclaration, approval: ApprovalRow) -> Verdict | None:
    db, step = call.db.session, call.step
    # The step that follows an edit comes from the workflow of the approval before this one.
    has_no_workflow = step.child_closed and (approval.version == 1 or step.approval_id == approval.id)
    if has_no_workflow and approval.status == "pending":
        approvals.close(db, approval, "cancelled")  # Its workflow was terminated, so it would never expire.
    if approval.status == "pending":
        return Verdict("needs_approval", child_id=approval.id)
    if approval.edit:
        _start_over(call, tool)
    elif approval.status != "approved":
        call.fail("denied", not_sent(approval.status, approval.reason))
    elif approval.used_at is None:
        approval.used_at = db.now
    elif db.now >= approval.expires_at:
        call.fail("failed", EXPIRED_BEFORE_A_RETRY)  # The lost attempt may never have left, so this could be the first.
    return None


def _start_over(call: Kind, tool: ToolDeclaration) -> None:
    """The hooks get the edited call without their own patches, or one that adds a fee would add it twice."""
    row = call.row
    patches = (hook.patch.get("arguments", {}) for hook in row.hooks if hook.outcome == "patched" and hook.patch)
    patched = {name for patch in patches for name in patch}
    asked, _ = parse_arguments(row.raw_arguments or "", tool.arguments_schema)
    arguments = (asked or {}) | {name: value for name, value in (row.arguments or {}).items() if name not in patched}
    for version in approvals.versions_of(call.db.session, row.id):
        arguments |= version.edit.arguments if version.edit else {}
    row.arguments = call.host.with_defaults(tool, arguments)
    row.hooks = [hook.model_copy(update={"before_edit": True}) for hook in row.hooks]
    row.approval_id, row.stage = None, Stage.BEFORE_HOOKS
