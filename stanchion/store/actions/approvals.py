"""Approvals. Every change to one happens under its run's lock, so of a decision, an expiry and a stop, one wins."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, case, exists, select

from stanchion.domain.access import Principal
from stanchion.domain.approvals import OPEN, Approval, ApprovalStatus, binding_hash
from stanchion.domain.evidence import Sighting
from stanchion.domain.forks import Sent
from stanchion.domain.signatures import Signature, SignerMatching
from stanchion.domain.steps import ApprovalRef, Ending, Verdict
from stanchion.domain.views import ApprovalView, Page
from stanchion.store.actions import memory
from stanchion.store.actions.places import Place
from stanchion.store.db.ids import new_id
from stanchion.store.db.pages import Paging, page_by
from stanchion.store.db.transaction import Tx
from stanchion.store.events import outbox, streams
from stanchion.store.execution import runs, waits
from stanchion.store.people import access
from stanchion.store.reviews import sources
from stanchion.store.tables import ApprovalRow, ApprovalUserRoleRow, OperationRow, RoleRow, RunRow


def _hash_of(run: RunRow, role: RoleRow, operation: OperationRow, approval: ApprovalRow) -> str:
    return binding_hash(
        tool=operation.name,
        arguments=operation.arguments or {},
        project=run.project,
        requester=run.principal.name,
        release_id=role.release_id,
        memory=approval.memory,
        evidence=approval.evidence,
        version=approval.version,
    )


def versions_of(db: Tx, operation_id: str) -> Sequence[ApprovalRow]:
    return db.scalars(select(ApprovalRow).filter_by(operation_id=operation_id).order_by(ApprovalRow.version)).all()


def request(
    db: Tx,
    run: RunRow,
    role: RoleRow,
    operation: OperationRow,
    rules: list[Approval],
    evidence: list[Sighting],
    files: dict[str, int],
    already_sent: list[Sent],
) -> ApprovalRow:
    own_limits = (db.now + timedelta(seconds=rule.expires_seconds) for rule in rules if rule.expires_seconds)
    memories = (entry.expires_at for entry in memory.still_valid(db, run.memory_read) or ())
    expires_at = runs.earliest(*own_limits, run.deadline, role.deadline, *memories)
    assert expires_at is not None
    earlier = versions_of(db, operation.id)
    approval = ApprovalRow(
        id=new_id("apr"),
        scope_id=run.scope_id,
        run_id=run.id,
        operation_id=operation.id,
        version=len(earlier) + 1,
        project=run.project,
        rules=rules,
        role=rules[0].role,
        allow_self=any(rule.allow_self for rule in rules),
        requester=run.principal.name,
        action={"tool": operation.name, "arguments": operation.arguments},
        memory=run.memory_read,
        evidence=evidence,
        files=files,
        already_sent=already_sent or None,
        binding_hash="",
        expires_at=expires_at,
        created_at=db.now,
    )
    approval.binding_hash = _hash_of(run, role, operation, approval)
    if earlier:
        _take_the_place_of(db, run, earlier[-1], approval)
    db.add(approval)
    db.add_all(ApprovalUserRoleRow(approval_id=approval.id, role=name) for name in {rule.role for rule in rules})
    announce(db, approval)
    return approval


def _take_the_place_of(db: Tx, run: RunRow, edited: ApprovalRow, approval: ApprovalRow) -> None:
    """The editor has signed only what they saw and typed, and only while that approval would have held."""
    edited.replaced_by = approval.id
    if edited.edit is None or not shows_all(edited, approval.already_sent or []):
        return
    is_as_typed = approval.action["arguments"] == edited.action["arguments"] | edited.edit.arguments
    if is_as_typed and db.now < edited.expires_at and sources.still_stand(db, run, edited.files):
        matching = SignerMatching(approval.rules, [edited.edit.signature], approval.requester)
        approval.decisions = matching.signatures
        if matching.is_complete:
            approval.status = "approved"
            note_decider(approval, edited.edit.signature)


def shows_all(approval: ApprovalRow, sent: Sequence[Sent]) -> bool:
    return {each.operation_id for each in sent} <= {each.operation_id for each in approval.already_sent or ()}


def note_decider(approval: ApprovalRow, last: Signature) -> None:
    approval.decided_by, approval.decided_at, approval.reason = last.by, last.at, last.reason


def view_of(approval: ApprovalRow) -> ApprovalView:
    tallies = SignerMatching(approval.rules, approval.decisions, approval.requester).tallies
    return ApprovalView.model_validate(approval).model_copy(update={"tallies": tallies})


def announce(db: Tx, approval: ApprovalRow) -> None:
    # Events reach observers and webhooks, and outlast the files that were quoted.
    streams.emit(db, approval.scope_id, "approval.updated", view_of(approval).without_quotes(), approval.run_id)
    waits.refresh(db, db.get_one(RunRow, approval.run_id))


def _is_open(approval: ApprovalRow) -> bool:
    return approval.status in OPEN and approval.used_at is None


def _lapse(db: Tx, approval: ApprovalRow) -> ApprovalStatus | None:
    """Why an open approval can no longer be granted or used, if it cannot."""
    run, operation = db.get_one(RunRow, approval.run_id), db.get_one(OperationRow, approval.operation_id)
    role = db.get_one(RoleRow, operation.role_id)
    if db.now >= approval.expires_at:
        return "expired"
    if not sources.still_stand(db, run, approval.files):
        return "invalidated"
    if runs.halt_of(db, run, role):
        return "cancelled"
    is_as_shown = _hash_of(run, role, operation, approval) == approval.binding_hash
    return None if is_as_shown and memory.still_valid(db, run.memory_read) is not None else "invalidated"


def close(db: Tx, approval: ApprovalRow, status: ApprovalStatus) -> None:
    if _is_open(approval):
        approval.status = status
        outbox.wake(db, approval.id)
        announce(db, approval)


def refresh(db: Tx, approval_id: str) -> ApprovalRow:
    """Bring its status up to date with the clock, the memory, the files and the run."""
    approval = db.get(ApprovalRow, approval_id)
    if approval is None:
        raise access.missing("approval", approval_id)
    streams.lock(db, approval.scope_id)
    if _is_open(approval) and (status := _lapse(db, approval)):
        close(db, approval, status)
    return approval


def refresh_all(db: Tx, run: RunRow) -> None:
    for approval_id in db.scalars(select(ApprovalRow.id).filter_by(run_id=run.id, used_at=None)).all():
        refresh(db, approval_id)


def refresh_resting_on(db: Tx, scope_id: str, file_id: str) -> None:
    unused = select(ApprovalRow.id).filter_by(scope_id=scope_id, used_at=None).where(ApprovalRow.status.in_(OPEN))
    for approval_id in db.scalars(unused.where(sources.rests_on(ApprovalRow.files, file_id))).all():
        refresh(db, approval_id)


def await_decision(db: Tx, reference: ApprovalRef) -> Verdict:
    approval = refresh(db, reference.approval_id)
    if approval.status != "pending":
        return Verdict("done", ending=Ending(approval.status))
    return Verdict("wait", seconds=(approval.expires_at - db.now).total_seconds())


def _visible_to(principal: Principal) -> ColumnElement[bool]:
    has_user_role = exists().where(
        ApprovalUserRoleRow.approval_id == ApprovalRow.id, ApprovalUserRoleRow.role.in_(principal.roles)
    )
    may_decide = ApprovalRow.project.in_(principal.projects) & has_user_role
    return may_decide | (ApprovalRow.requester == principal.name)


def visible(db: Tx, principal: Principal, approval_id: str) -> ApprovalRow:
    approval = db.scalar(select(ApprovalRow).where(ApprovalRow.id == approval_id, _visible_to(principal)))
    if approval is None:
        raise access.missing("approval", approval_id)
    return approval


def _present(db: Tx, approval: ApprovalRow) -> ApprovalView:
    """Expired on time, even if no worker is there to say so."""
    view = view_of(approval)
    is_overdue = _is_open(approval) and db.now >= approval.expires_at
    return view.model_copy(update={"status": "expired"}) if is_overdue else view


def get_approval(db: Tx, principal: Principal, approval_id: str) -> ApprovalView:
    return _present(db, visible(db, principal, approval_id))


def list_approvals(
    db: Tx, principal: Principal, status: ApprovalStatus | None, place: Place, paging: Paging
) -> Page[ApprovalView]:
    query = select(ApprovalRow).where(_visible_to(principal), *place.conditions(ApprovalRow))
    if status is not None:
        is_overdue = ApprovalRow.status.in_(OPEN) & ApprovalRow.used_at.is_(None) & (ApprovalRow.expires_at <= db.now)
        # The first condition is the one that an index can serve.
        stored_as = (status, *OPEN) if status == "expired" else (status,)
        query = query.where(
            ApprovalRow.status.in_(stored_as), case((is_overdue, "expired"), else_=ApprovalRow.status) == status
        )
    return page_by(db, query, ApprovalRow.id, paging, lambda approval: _present(db, approval))
