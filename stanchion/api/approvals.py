"""What waits for a person: approvals, questions, writes of unknown outcome, and notices."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import Depends

from stanchion.api.caller import Caller, Command, PageWanted, signed_in_router
from stanchion.domain.approvals import ApprovalStatus
from stanchion.domain.effects import EffectStatus
from stanchion.domain.requests import Answer, ApprovalDecision, EffectResolution, NoticeChange
from stanchion.domain.views import ApprovalView, EffectView, NoticeView, Page, QuestionStatus, QuestionView
from stanchion.store.actions import approvals, decisions, effects, notices, questions
from stanchion.store.actions.places import Place

router = signed_in_router("Inbox")

_LOOKUP_PATIENCE_SECONDS = 15
_EDIT_PATIENCE_SECONDS = 5


async def _place(conversation_id: str | None = None, run_id: str | None = None) -> Place:
    return Place(conversation_id, run_id)


PlaceWanted = Annotated[Place, Depends(_place)]


@router.get("/approvals")
async def list_approvals(
    caller: Caller, place: PlaceWanted, paging: PageWanted, status: ApprovalStatus | None = None
) -> Page[ApprovalView]:
    """Those that the caller may decide, or asked for."""
    return await caller.read(approvals.list_approvals, status, place, paging)


@router.get("/approvals/{approval_id}")
async def get_approval(approval_id: str, caller: Caller) -> ApprovalView:
    """The exact action, and the hash that binds it."""
    return await caller.read(approvals.get_approval, approval_id)


@router.post("/approvals/{approval_id}/decision", response_model=ApprovalView)
async def decide_approval(approval_id: str, decision: ApprovalDecision, caller: Caller, command: Command) -> Any:
    """Sign, edit or reject the action whose hash was shown. A repeat grants nothing more."""
    # Committed first, since a refused decision would roll back the finding that the approval has lapsed.
    await command.runtime.write(
        lambda db: approvals.refresh(db, approvals.visible(db, command.principal, approval_id).id)
    )
    await command.run(lambda db, principal: decisions.decide(db, principal, approval_id, decision))
    is_with_hooks = bool(decision.arguments)
    with suppress(TimeoutError):
        async with asyncio.timeout(_EDIT_PATIENCE_SECONDS):
            while is_with_hooks:
                await asyncio.sleep(0.05)
                is_with_hooks = await caller.runtime.database.read(decisions.awaits_successor, approval_id)
    return await caller.read(approvals.get_approval, approval_id)


@router.get("/questions")
async def list_questions(
    caller: Caller, place: PlaceWanted, paging: PageWanted, status: Literal[QuestionStatus, "any"] = "pending"
) -> Page[QuestionView]:
    """What agents have asked the caller."""
    return await caller.read(questions.list_questions, None if status == "any" else status, place, paging)


@router.get("/questions/{question_id}")
async def get_question(question_id: str, caller: Caller) -> QuestionView:
    """One question, with its answer if it has one."""
    return await caller.read(questions.get_question, question_id)


@router.post("/questions/{question_id}/answer", response_model=QuestionView)
async def answer_question(question_id: str, body: Answer, command: Command) -> Any:
    """Answer with one of its options, or in other words."""
    return await command.run(lambda db, principal: questions.answer(db, principal, question_id, body.answer))


@router.get("/effects")
async def list_effects(
    caller: Caller,
    place: PlaceWanted,
    paging: PageWanted,
    status: EffectStatus | None = None,
    was_in_doubt: bool | None = None,
) -> Page[EffectView]:
    """Writes that the caller asked for, or may resolve."""
    return await caller.read(effects.list_effects, place, paging, status, was_in_doubt)


@router.get("/runs/{run_id}/effects")
async def list_run_effects(run_id: str, caller: Caller, paging: PageWanted) -> Page[EffectView]:
    """Every write that the run dispatched."""
    return await caller.read(effects.list_run_effects, run_id, paging)


@router.get("/effects/{effect_id}")
async def get_effect(effect_id: str, caller: Caller) -> EffectView:
    """One write, and what is known of it."""
    return await caller.read(effects.get_effect, effect_id)


@router.post("/effects/{effect_id}/reconcile", response_model=EffectView)
async def reconcile_effect(effect_id: str, caller: Caller, command: Command) -> Any:
    """Have a worker look the receipt up now. This answers once it has, or after 15 seconds. Nothing is sent again."""
    asked = EffectView.model_validate(await command.run(lambda db, who: effects.ask_for_lookup(db, who, effect_id)))
    effect = asked
    with suppress(TimeoutError):
        async with asyncio.timeout(_LOOKUP_PATIENCE_SECONDS):
            while effect.awaits_receipt and effect.lookups == asked.lookups:
                await asyncio.sleep(0.05)
                effect = await caller.read(effects.get_effect, effect_id)
    return effect


@router.post("/effects/{effect_id}/resolution", response_model=EffectView)
async def resolve_effect(effect_id: str, resolution: EffectResolution, command: Command) -> Any:
    """Say, on the record, whether it happened. A receipt that turns up later overrides this."""
    return await command.run(lambda db, principal: effects.resolve(db, principal, effect_id, resolution))


@router.get("/notices")
async def list_notices(
    caller: Caller, place: PlaceWanted, paging: PageWanted, read: bool | None = None
) -> Page[NoticeView]:
    """What the caller must know, such as that a ruling was overruled."""
    return await caller.read(notices.list_notices, read, place, paging)


@router.patch("/notices/{notice_id}")
async def update_notice(notice_id: str, change: NoticeChange, caller: Caller) -> NoticeView:
    """Mark the caller's own copy as read, or as unread."""
    return await caller.write(notices.mark_notice, notice_id, change.read)
