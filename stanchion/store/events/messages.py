"""What people read in a conversation. What a model reads is in `contexts`."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import bindparam, select

from stanchion.domain.access import Principal
from stanchion.domain.views import MessageView, Page
from stanchion.store.db.ids import new_id
from stanchion.store.db.pages import Paging, page_by
from stanchion.store.db.transaction import Changes, Tx
from stanchion.store.events import streams
from stanchion.store.people import access
from stanchion.store.tables import MessageRow, NoticeRow, RunRow

MessageKind = Literal["question", "supplement", "answer", "report"]

_UNSEEN = select(MessageRow.id).filter_by(conversation_id=bindparam("conversation"), seen=False)


def post(
    db: Changes,
    conversation_id: str,
    kind: MessageKind,
    text: str,
    run_id: str | None,
    *,
    card_id: str | None = None,
    files: Sequence[str] = (),
    message_id: str | None = None,
) -> None:
    message = db.make(
        MessageRow,
        id=message_id or new_id("msg"),
        conversation_id=conversation_id,
        seq=streams.next_seq(db, conversation_id),
        role="user" if kind in ("question", "supplement") else "assistant",
        kind=kind,
        text=text,
        files=list(files),
        run_id=run_id,
        card_id=card_id,
        seen=kind != "supplement",
        created_at=db.now,
    )
    streams.emit(db, conversation_id, "message.created", MessageView.model_validate(message), run_id)


def unseen_supplements(db: Tx, conversation_id: str) -> list[str]:
    return list(db.stored(_UNSEEN, conversation=conversation_id).scalars())


def mark_seen(db: Tx, message_ids: Sequence[str], run_id: str) -> None:
    for message in db.scalars(select(MessageRow).where(MessageRow.id.in_(message_ids), ~MessageRow.seen)).all():
        message.seen = True
        streams.emit(db, message.conversation_id, "message.updated", MessageView.model_validate(message), run_id)


def list_messages(db: Tx, principal: Principal, conversation_id: str, paging: Paging) -> Page[MessageView]:
    access.own_conversation(db, principal, conversation_id)
    messages = select(MessageRow).filter_by(conversation_id=conversation_id)
    return page_by(db, messages, MessageRow.seq, paging, MessageView.model_validate)


def notice(
    db: Tx, stream_id: str, run_id: str, code: str, message: str, *, also_to: str | None = None, **about: str
) -> None:
    """Post it in the stream, and in the inbox of the run's owner. The event has the id of the owner's copy."""
    owner = db.get_one(RunRow, run_id).owner
    copies = {
        recipient: NoticeRow(
            id=new_id("ntc"),
            recipient=recipient,
            scope_id=stream_id,
            run_id=run_id,
            seq=streams.next_seq(db, stream_id),
            code=code,
            message=message,
            effect_id=about.get("effect_id"),
            card_id=about.get("card_id"),
            created_at=db.now,
        )
        for recipient in (owner, also_to or owner)
    }
    db.add_all(copies.values())
    streams.emit(db, stream_id, "notice", {"id": copies[owner].id, "code": code, "message": message, **about}, run_id)
