"""What a fork's relatives have dispatched, which it must not send again unasked."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, false, select

from stanchion.domain.builtin_tools import NAMED_TOOLS
from stanchion.domain.declarations import ToolDeclaration
from stanchion.domain.forks import Sent, reaches_outside
from stanchion.store import definitions
from stanchion.store.db.transaction import Tx
from stanchion.store.execution import toolsets
from stanchion.store.reviews import sources
from stanchion.store.tables import (
    ConversationRow,
    EffectRow,
    FamilyRow,
    ForkRow,
    NoticeRow,
    OperationRow,
    RoleRow,
    RunRow,
)


def already_sent(db: Tx, run: RunRow, tool: ToolDeclaration) -> list[Sent]:
    """The family stays locked until the caller's dispatch commits, so of two forks the second sees the first."""
    family = db.get_one(FamilyRow, run.family, with_for_update=True, populate_existing=True)
    past = set(db.scalars(select(ForkRow.past).filter_by(conversation_id=run.scope_id)).one())
    relatives = {family.id, *db.scalars(select(ForkRow.conversation_id).filter_by(family=family.id))} - {run.scope_id}
    # A tool that is gone may have been renamed, to any that its caller lacked.
    may_be_renamed = tool.origin != "builtin" and tool.effect != "read"
    present = _tool_names(db, run)
    kept = (each for each in family.sent if each.tool == tool.name or (may_be_renamed and each.tool not in present))
    found = {each.operation_id: each for each in kept}
    is_gone = (RunRow.agent == run.agent) & OperationRow.name.not_in(present) if may_be_renamed else false()
    can_read = sources.readable_by(db, run.principal)
    for sent, sender in _dispatched(db, RunRow.scope_id.in_(relatives), (OperationRow.name == tool.name) | is_gone):
        if sent.operation_id in past or (sent.tool != tool.name and tool.name in _tool_names(db, sender)):
            continue
        if is_shown := can_read(sender.basis):
            sources.inherit_basis(run, sender.basis)  # Its arguments go into this run's approval.
        found[sent.operation_id] = sent if is_shown else sent.model_copy(update={"arguments": None})
    return sorted((each for each in found.values() if each.operation_id not in past), key=lambda each: each.at)


def _tool_names(db: Tx, run: RunRow) -> set[str]:
    """Of all its roles."""
    remote = (tool.name for server in run.listed_servers for tool in toolsets.tools_of(db, run, server))
    return {*NAMED_TOOLS, *definitions.load_release(db, run.release_id).tools, *remote}


def _dispatched(db: Tx, *only: ColumnElement[bool]) -> Iterator[tuple[Sent, RunRow]]:
    calls = (
        select(OperationRow, RoleRow, RunRow, EffectRow.status)
        .select_from(OperationRow)
        .join(RunRow, RunRow.id == OperationRow.run_id)
        .join(RoleRow, RoleRow.id == OperationRow.role_id)
        .outerjoin(EffectRow, EffectRow.id == OperationRow.effect_id)
        .where(OperationRow.kind == "tool", OperationRow.position.is_not(None), *only)
    )
    for call, role, run, effect_status in db.execute(calls).all():
        tool = toolsets.role_tools(db, run, role).get(call.name) if call.attempts else None
        if tool and tool.effect != "read" and reaches_outside(tool):
            status, at = effect_status or call.status, call.attempts[0].started_at
            about = {"operation_id": call.id, "run_id": run.id, "tool": call.name, "arguments": call.arguments}
            yield Sent(**about, status=status, at=at), run


def keep_for_relatives(db: Tx, scope_id: str) -> None:
    """Before calls are erased. Forks, even those yet to be made, still need to know of which tools they were."""
    if (conversation := db.get(ConversationRow, scope_id)) is None:
        return
    if own := [each.model_copy(update={"arguments": None}) for each, _ in _dispatched(db, RunRow.scope_id == scope_id)]:
        family = family_of(db, conversation)
        family.sent = list({each.operation_id: each for each in (*family.sent, *own)}.values())


def family_of(db: Tx, conversation: ConversationRow) -> FamilyRow:
    """Under the conversation's lock. Only the first conversation can be without one."""
    family_id = conversation.family or conversation.id
    if (family := db.get(FamilyRow, family_id, with_for_update=True)) is None:
        db.add(family := FamilyRow(id=family_id))
    return family


def leave_family(db: Tx, scope_id: str) -> None:
    """The last to go takes the family's record with it."""
    family_id = db.scalar(select(ConversationRow.family).filter_by(id=scope_id)) or scope_id
    if (family := db.get(FamilyRow, family_id, with_for_update=True)) is not None:
        forks = select(ForkRow.conversation_id).filter_by(family=family_id)
        members = {*db.scalars(forks), *db.scalars(select(ConversationRow.id).filter_by(id=family_id))}
        if members <= {scope_id}:
            db.delete(family)
        else:
            _count_calls_with_news(db, family_id, scope_id)


def _count_calls_with_news(db: Tx, family_id: str, scope_id: str) -> None:
    """The notices go with their conversation, so a fork that took such a call over may never hear how it ended."""
    with_news = select(EffectRow.operation_id).join(NoticeRow, NoticeRow.effect_id == EffectRow.id)
    if calls := set(db.scalars(with_news.where(NoticeRow.scope_id == scope_id))):
        for fork in db.scalars(select(ForkRow).filter_by(family=family_id)).all():
            fork.past = [each for each in fork.past if each not in calls]
