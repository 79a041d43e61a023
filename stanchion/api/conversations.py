from typing import Annotated, Any

from fastapi import Query

from stanchion.activities.cleanup import follow_files
from stanchion.api.caller import Caller, Command, PageWanted, signed_in_router
from stanchion.domain.access import Principal
from stanchion.domain.requests import ConversationChange, NewConversation, NewMessage, NewTask
from stanchion.domain.views import Card, ConversationView, MessageView, Page, Posted, RunView, Sharing
from stanchion.engine.commands import conversations
from stanchion.engine.deletion import preparation
from stanchion.store.db.transaction import Tx
from stanchion.store.events import messages
from stanchion.store.execution import audit
from stanchion.store.people import sharing
from stanchion.store.reviews import files

router = signed_in_router("Conversations")


@router.post("/conversations", status_code=201, response_model=ConversationView)
async def create_conversation(request: NewConversation, command: Command) -> Any:
    """Start a conversation with a published agent."""
    return await command.run(lambda db, principal: conversations.create_conversation(db, principal, request))


@router.get("/conversations")
async def list_conversations(caller: Caller, paging: PageWanted) -> Page[ConversationView]:
    """The caller's own conversations."""
    return await caller.read(conversations.list_conversations, paging)


@router.get("/conversations/{conversation_id}")
async def get_conversation(conversation_id: str, caller: Caller) -> ConversationView:
    """One conversation."""
    return await caller.read(conversations.get_conversation, conversation_id)


@router.patch("/conversations/{conversation_id}")
async def update_conversation(conversation_id: str, change: ConversationChange, caller: Caller) -> ConversationView:
    """Rename it, share its cards with its project, or open files to that project. All of it is done, or none."""

    def apply(db: Tx, principal: Principal) -> ConversationView:
        conversation = conversations.change_conversation(db, principal, conversation_id, change)
        for file_id, version in sorted(change.open_files.items()):
            files.open_to_project(db, principal, file_id, conversation.project, version)
        preparation.note_file_changes(db, change.open_files)
        return conversation

    changed = await caller.write(apply)
    await follow_files(caller.runtime, change.open_files)
    return changed


@router.get("/conversations/{conversation_id}/sharing")
async def preview_sharing(
    conversation_id: str, caller: Caller, open_files: Annotated[list[str] | None, Query()] = None
) -> Sharing:
    """Its cards as the project would see them once `open_files` were opened, and the files that they rest on."""
    return await caller.read(sharing.preview, conversation_id, open_files or ())


@router.post("/conversations/{conversation_id}/messages", status_code=202, response_model=Posted)
async def send_message(conversation_id: str, message: NewMessage, command: Command) -> Any:
    """Start a run, or supplement the one under way. Files also start a background task."""
    return await command.run(
        lambda db, principal: conversations.post_message(db, command.runtime, principal, conversation_id, message)
    )


@router.get("/conversations/{conversation_id}/messages")
async def list_messages(conversation_id: str, caller: Caller, paging: PageWanted) -> Page[MessageView]:
    """Questions, supplements, answers and the reports of tasks."""
    return await caller.read(messages.list_messages, conversation_id, paging)


@router.post("/conversations/{conversation_id}/tasks", status_code=202, response_model=Card)
async def start_task(conversation_id: str, task: NewTask, command: Command) -> Any:
    """Start a background task, or get the card that equal input already has."""
    return await command.run(
        lambda db, principal: conversations.post_task(db, command.runtime, principal, conversation_id, task)
    )


@router.get("/conversations/{conversation_id}/runs")
async def list_runs(conversation_id: str, caller: Caller, paging: PageWanted) -> Page[RunView]:
    """Foreground runs, and those of tasks that have had a slot."""
    return await caller.read(audit.list_runs, conversation_id, paging)
