"""Conversations, and what their owners ask of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlalchemy import select

from stanchion.domain import prompts
from stanchion.domain.access import Principal
from stanchion.domain.errors import Conflict, Invalid, TooLarge
from stanchion.domain.failure import STOPPED
from stanchion.domain.requests import ConversationChange, NewConversation, NewMessage, NewTask
from stanchion.domain.text import counted, estimate_tokens, shorten
from stanchion.domain.views import Card, ConversationView, Page, Posted
from stanchion.engine import endings
from stanchion.engine.commands.tasks import Assignment, standing_card, start_task
from stanchion.engine.host import Host
from stanchion.engine.reviews import task_slots
from stanchion.store import definitions
from stanchion.store.db.ids import new_id
from stanchion.store.db.pages import Paging, page_by
from stanchion.store.db.transaction import Tx
from stanchion.store.events import messages, streams
from stanchion.store.execution import runs
from stanchion.store.people import access
from stanchion.store.reviews import cards, files, sources
from stanchion.store.tables import CardRow, ConversationRow, FileVersionRow, RunRow

# In characters. It spares most messages the look at the model.
_SURELY_SHORT = 1000


def create_conversation(db: Tx, principal: Principal, request: NewConversation) -> ConversationView:
    project = access.project_for(principal, request.project)
    definitions.published(db, definitions.AGENT, request.agent)
    conversation = ConversationRow(
        id=new_id("conv"),
        owner=principal.name,
        agent=request.agent,
        project=project,
        shared=request.shared,
        title=request.title,
        created_at=db.now,
    )
    streams.open_stream(db, conversation.id)
    db.add(conversation)
    return ConversationView.model_validate(conversation)


def locked(db: Tx, principal: Principal, conversation_id: str) -> ConversationRow:
    conversation = access.own_conversation(db, principal, conversation_id)
    streams.lock(db, conversation.id)
    if conversation.deleting:
        raise Conflict("deleting", "The conversation is being deleted. Start a new one.")
    access.require_member(principal, conversation.project)
    return conversation


def change_conversation(
    db: Tx, principal: Principal, conversation_id: str, change: ConversationChange
) -> ConversationView:
    conversation = locked(db, principal, conversation_id)
    conversation.title = conversation.title if change.title is None else change.title
    if change.shared not in (None, conversation.shared):
        # Told while it is shared, either way: the project's readers must hear of a card's coming and of its going.
        conversation.shared = True
        for card in db.scalars(select(CardRow).filter_by(conversation_id=conversation.id).order_by(CardRow.id)).all():
            (cards.announce if change.shared else cards.withdraw_from_project)(db, card)
        conversation.shared = bool(change.shared)
    return ConversationView.model_validate(conversation)


def get_conversation(db: Tx, principal: Principal, conversation_id: str) -> ConversationView:
    return ConversationView.model_validate(access.own_conversation(db, principal, conversation_id))


def list_conversations(db: Tx, principal: Principal, paging: Paging) -> Page[ConversationView]:
    own = select(ConversationRow).filter_by(owner=principal.name)
    return page_by(db, own, ConversationRow.id, paging, ConversationView.model_validate)


def post_message(db: Tx, host: Host, principal: Principal, conversation_id: str, request: NewMessage) -> Posted:
    conversation = locked(db, principal, conversation_id)
    attached = _attachments(db, host, principal, request.files)
    if not request.text.strip() and not attached:
        raise Invalid("empty_message", "The message is empty. Give it text, files or both.")
    require_it_to_fit(db, host, conversation.agent, request.text)
    review, standing = None, None
    if attached:
        review = Assignment(
            agent=definitions.published_agent(db, conversation.agent).material_agent, goal=request.text, files=attached
        )
        standing = standing_card(db, host, conversation, review)
    is_reviewed = standing is not None and standing.task.execution_state == "completed"
    question = prompts.with_attachments(request.text, [file.name for file in attached], is_reviewed=is_reviewed)
    active = next(iter(runs.open_runs(db, conversation.id, "foreground")), None) if conversation.run_count else None
    if not active:
        runs.require_room(db, host.settings, principal)
    run = active or runs.start_run(db, conversation, principal, "foreground", conversation.agent, question)
    if active:
        run.inbox = [*run.inbox, question]
    _give_title(conversation, request.text, len(attached))

    message_id, card_id = new_id("msg"), None
    if review:
        assignment = replace(review, message_id=message_id, parent_run_id=run.id)
        card = start_task(db, host, conversation, principal, assignment)
        card_id, task = card.id, db.get_one(RunRow, card.run_id)
        run.sources = sorted({*run.sources, *task.sources})
        sources.add_to_basis(run, task.basis)
    file_ids = [file.file_id for file in attached]
    kind: messages.MessageKind = "supplement" if active else "question"
    messages.post(
        db, conversation.id, kind, request.text, run.id, card_id=card_id, files=file_ids, message_id=message_id
    )
    if not active:
        runs.announce_run(db, run)
    if not active and conversation.run_count == 1:
        db.after_commit.append(partial(host.expect_only_run, db, run))
    return Posted(
        message_id=message_id, run_id=run.id, disposition="supplement" if active else "started", card_id=card_id
    )


def post_task(db: Tx, host: Host, principal: Principal, conversation_id: str, request: NewTask) -> Card:
    conversation = locked(db, principal, conversation_id)
    attached = _attachments(db, host, principal, request.files)
    if not request.goal.strip() and not attached:
        raise Invalid("empty_task", "The task is empty. Give it a goal, files or both.")
    if request.seconds and request.seconds > host.settings.max_run_seconds:
        most = host.settings.max_run_seconds
        raise Invalid("deadline_too_long", f"A run may last {most} seconds at most (STANCHION_MAX_RUN_SECONDS).")
    assignment = Assignment(
        agent=request.agent
        or (definitions.published_agent(db, conversation.agent).material_agent if attached else conversation.agent),
        goal=request.goal,
        files=attached,
        gaps=[each.gap for each in request.unreadable],
        seconds=request.seconds,
    )
    require_it_to_fit(db, host, assignment.agent, request.goal)
    card = start_task(db, host, conversation, principal, assignment)
    _give_title(conversation, request.goal, len(attached))
    return cards.card_view(card)


def require_it_to_fit(
    db: Tx, host: Host, agent: str, text: str, *, remedy: str = "Shorten it, or attach the text as a file."
) -> None:
    if len(text) < _SURELY_SHORT:
        return
    release_id = definitions.published(db, definitions.AGENT, agent).release_id
    assert release_id is not None
    if (tokens := estimate_tokens(text)) >= (window := task_slots.window_of(db, host, release_id)):
        raise TooLarge(
            "message_too_long",
            f"The message has about {tokens:,} tokens, and the model can read {window:,}. {remedy}",
        )


def stop_card(db: Tx, principal: Principal, card_id: str) -> Card:
    card = access.own_card(db, principal, card_id)
    endings.stop_run(db, card.run_id, STOPPED, principal.name)
    return cards.card_view(card)


def _give_title(conversation: ConversationRow, text: str, files: int) -> None:
    # Not a file's name, which could not be hidden if the file were deleted.
    conversation.title = conversation.title or shorten(text, 60) or f"Review of {counted(files, 'file')}"


def _attachments(db: Tx, host: Host, principal: Principal, file_ids: Sequence[str]) -> list[FileVersionRow]:
    return files.attachments(db, principal, file_ids, host.settings.max_files_per_message)
