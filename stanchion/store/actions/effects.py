"""The record of each write, from just before it is sent until its outcome is known."""

from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, select

from stanchion.domain import steps
from stanchion.domain.access import ADMIN, Principal
from stanchion.domain.approvals import OWNER
from stanchion.domain.declarations import ToolDeclaration
from stanchion.domain.effects import DID_NOT_HAPPEN, UNSETTLED, EffectStatus, News, pause_after, status_after
from stanchion.domain.errors import Conflict, Forbidden
from stanchion.domain.failure import Failure
from stanchion.domain.requests import EffectResolution
from stanchion.domain.steps import EffectRef, Verdict
from stanchion.domain.views import EffectView, Page, Resolution
from stanchion.store.actions.places import Place
from stanchion.store.db.ids import new_id
from stanchion.store.db.pages import Paging, page_by
from stanchion.store.db.transaction import Tx
from stanchion.store.events import messages, outbox, streams
from stanchion.store.execution import waits
from stanchion.store.people import access
from stanchion.store.tables import ApprovalRow, EffectRow, OperationRow, RunRow

# How long look-ups go on after a person has said that a write did not happen.
_KEEP_LOOKING_FOR = timedelta(days=1)


def dispatch(db: Tx, run: RunRow, operation: OperationRow, tool: ToolDeclaration) -> EffectRow:
    rules = db.get_one(ApprovalRow, operation.approval_id).rules if operation.approval_id else tool.rules
    effect = EffectRow(
        id=new_id("eff"),
        scope_id=run.scope_id,
        run_id=run.id,
        operation_id=operation.id,
        project=run.project,
        role=next((rule.role for rule in rules if rule.role != OWNER), ADMIN),
        requester=run.principal.name,
        tool=tool.name,
        arguments=operation.arguments or {},
        has_lookup=tool.has_lookup,
        created_at=db.now,
    )
    db.add(effect)
    _announce(db, effect)
    return effect


def _announce(db: Tx, effect: EffectRow) -> None:
    streams.emit(db, effect.scope_id, "effect.updated", EffectView.model_validate(effect), effect.run_id)


def learn(db: Tx, effect: EffectRow, news: News, *, receipt: Any = None, error: Failure | None = None) -> None:
    """Any epoch may bring news, at any time: it is a fact about the past, and grants nothing."""
    streams.lock(db, effect.scope_id)
    before = effect.status
    status = status_after(before, news, on_a_persons_word=is_confirmed_by_a_person(effect))
    if status is None:
        if before == "confirmed" and effect.receipt is None and receipt is not None:
            effect.receipt = receipt
            _announce(db, effect)
        return
    effect.status, effect.receipt, effect.error = status, receipt, error
    effect.fresh_write, effect.was_in_doubt = status == "succeeded", effect.was_in_doubt or status == "reconciling"
    _announce(db, effect)
    if status == "reconciling" and effect.has_lookup:
        _start_lookups(db, effect)
    if before == "failed":
        message = f"A receipt shows that {effect.tool} did take effect, though it had been recorded as not having."
        _overrule(db, effect, "late_receipt", message)
    if before == "confirmed":
        message = f"The call to {effect.tool} did not take effect after all, though it had been recorded as having."
        _overrule(db, effect, "late_refusal", message)
    if "reconciling" in (before, status):
        waits.refresh(db, db.get_one(RunRow, effect.run_id))
    if before != "dispatching":
        outbox.wake(db, effect.id)
        if waiter := db.get_one(OperationRow, effect.operation_id).waiter:
            outbox.wake(db, waiter, effect.operation_id)


def _overrule(db: Tx, effect: EffectRow, code: str, message: str) -> None:
    ruled_by = effect.resolution.by if effect.resolution else None
    messages.notice(db, effect.scope_id, effect.run_id, code, message, also_to=ruled_by, effect_id=effect.id)


def is_confirmed_by_a_person(effect: EffectRow) -> bool:
    said = effect.resolution and effect.resolution.outcome
    return effect.status == "confirmed" and effect.receipt is None and said == "happened"


def _start_lookups(db: Tx, effect: EffectRow, *, once: bool = False) -> None:
    workflow_id, summary = new_id(effect.id) if once else effect.id, f"did {effect.tool} take effect?"
    outbox.start_workflow(db, steps.EFFECT_RECONCILIATION, workflow_id, EffectRef(effect.id, once), summary)


def note_cancel_request(db: Tx, run: RunRow, *only: ColumnElement[bool]) -> None:
    wanted = EffectRow.run_id == run.id, EffectRow.status.in_(UNSETTLED), ~EffectRow.cancel_requested_after_dispatch
    for effect in db.scalars(select(EffectRow).where(*wanted, *only)).all():
        effect.cancel_requested_after_dispatch = True
        _announce(db, effect)


def is_in_doubt(db: Tx, effect: EffectRow) -> bool:
    if effect.status == "failed" and effect.resolution:
        return db.now < effect.resolution.at + _KEEP_LOOKING_FOR
    return effect.status == "reconciling"


def record_lookup(db: Tx, effect_id: str, receipt: dict[str, Any] | None, problem: str | None) -> Verdict:
    effect = find(db, effect_id)
    streams.lock(db, effect.scope_id)
    effect.lookups += 1
    if effect.awaits_receipt:  # Another look-up may have ended first.
        effect.lookup_problem = problem
    if receipt is not None:
        learn(db, effect, News.RECEIPT_FROM_A_LOOKUP, receipt=receipt)
    return Verdict("wait", seconds=pause_after(effect.lookups)) if is_in_doubt(db, effect) else Verdict("done")


def find(db: Tx, effect_id: str, *only: ColumnElement[bool]) -> EffectRow:
    effect = db.scalar(select(EffectRow).where(EffectRow.id == effect_id, *only))
    if effect is None:
        raise access.missing("effect", effect_id)
    return effect


def find_for(db: Tx, operation_id: str) -> EffectRow:
    effect = db.scalar(select(EffectRow).filter_by(operation_id=operation_id))
    if effect is None:
        raise access.missing("effect of the operation", operation_id)
    return effect


def _visible_to(principal: Principal) -> ColumnElement[bool]:
    may_resolve = EffectRow.project.in_(principal.projects) & EffectRow.role.in_(principal.roles)
    # Others see a write's content only once there has been something for them to resolve.
    return (may_resolve & EffectRow.was_in_doubt) | (EffectRow.requester == principal.name)


def get_effect(db: Tx, principal: Principal, effect_id: str) -> EffectView:
    return EffectView.model_validate(find(db, effect_id, _visible_to(principal)))


def list_effects(
    db: Tx,
    principal: Principal,
    place: Place,
    paging: Paging,
    status: EffectStatus | None = None,
    was_in_doubt: bool | None = None,
) -> Page[EffectView]:
    query = select(EffectRow).where(_visible_to(principal), *place.conditions(EffectRow))
    query = query if status is None else query.filter_by(status=status)
    query = query if was_in_doubt is None else query.filter_by(was_in_doubt=was_in_doubt)
    return page_by(db, query, EffectRow.id, paging, EffectView.model_validate)


def list_run_effects(db: Tx, principal: Principal, run_id: str, paging: Paging) -> Page[EffectView]:
    return list_effects(db, principal, Place(run_id=access.own_run(db, principal, run_id).id), paging)


def ask_for_lookup(db: Tx, principal: Principal, effect_id: str) -> EffectView:
    effect = find(db, effect_id, _visible_to(principal))
    streams.lock(db, effect.scope_id)
    if effect.awaits_receipt:
        if not effect.has_lookup:
            raise Conflict("no_lookup", f"The tool {effect.tool} has no lookup. Check by hand, and say what happened.")
        _start_lookups(db, effect, once=True)
    return EffectView.model_validate(effect)


def resolve(db: Tx, principal: Principal, effect_id: str, resolution: EffectResolution) -> EffectView:
    effect = find(db, effect_id, _visible_to(principal))
    if effect.requester == principal.name:
        raise Forbidden(
            "own_request", f"You asked for this action. Another person with the role {effect.role} resolves it."
        )
    streams.lock(db, effect.scope_id)
    if effect.status == "reconciling":
        effect.resolution = Resolution(by=principal.name, at=db.now, **resolution.model_dump())
        if resolution.outcome == "happened":
            learn(db, effect, News.SAID_TO_HAVE_HAPPENED)
        else:
            message = f"A person checked, and found that it did not take effect. {resolution.note}"
            learn(db, effect, News.SAID_NOT_TO_HAVE_HAPPENED, error=Failure(code=DID_NOT_HAPPEN, message=message))
    elif effect.resolution is None or effect.resolution.outcome != resolution.outcome:
        raise Conflict("not_reconciling", f"The effect is {effect.status}, so there is nothing to resolve.")
    return EffectView.model_validate(effect)
