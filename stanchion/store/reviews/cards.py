"""Every write to a card, each with its event."""

from datetime import timedelta
from typing import Any

from sqlalchemy import bindparam, select

from stanchion.domain.access import Principal
from stanchion.domain.cards import Phase, card_body, check_transition
from stanchion.domain.steps import RoleRef, Verdict
from stanchion.domain.views import Card, Cards
from stanchion.review.coverage import describe_coverage
from stanchion.store.db.transaction import Tx
from stanchion.store.events import messages, streams
from stanchion.store.people import access
from stanchion.store.tables import CardRow, ConversationRow, RoleRow, RunRow, SourceRow

_ACTIVITY_INTERVAL = timedelta(seconds=1)
_OF_RUN = select(CardRow).where(CardRow.run_id == bindparam("run"))


def card_view(card: CardRow) -> Card:
    return Card(
        id=card.id,
        version=card.version,
        pinned=card.pinned,
        dismissed=card.dismissed,
        body=card_body(card.task),
        task=card.task,
    )


def card_of(db: Tx, run: RunRow) -> CardRow:
    return db.scalars(_OF_RUN, {"run": run.id}).one()


def announce(db: Tx, card: CardRow) -> None:
    card.version += 1
    record = card_view(card).model_dump(mode="json")
    streams.emit(db, card.conversation_id, "card.updated", record, card.task.run_id)
    _tell_project(db, card, streams.lock(db, card.conversation_id).seq)


def withdraw_from_project(db: Tx, card: CardRow) -> None:
    _tell_project(db, card, 0)


def _tell_project(db: Tx, card: CardRow, seq: int) -> None:
    conversation = db.get_one(ConversationRow, card.conversation_id)
    if conversation.shared:
        reference = {"id": card.id, "conversation_id": conversation.id, "seq": seq}
        streams.emit_to_project(db, conversation.project, "card.updated", reference, None)


def conversations_citing(db: Tx, file_id: str) -> list[str]:
    return list(db.scalars(select(SourceRow.conversation_id).filter_by(file_id=file_id).distinct()))


def reissue_cards_on(db: Tx, conversation_id: str, file_id: str) -> None:
    """A file has changed, or who may read it. What a reader sees is worked out when they read the new revision."""
    streams.lock(db, conversation_id)
    with_runs = select(CardRow, RunRow.basis).join(RunRow, RunRow.id == CardRow.run_id)
    for card, basis in db.execute(with_runs.where(CardRow.conversation_id == conversation_id)).all():
        if file_id in basis:
            write_task(db, card)
    streams.emit(db, conversation_id, "source.changed", {"file_id": file_id}, None)


def write_task(db: Tx, card: CardRow, **changes: Any) -> None:
    stamps = {"revision": card.task.revision + 1, "source_seq": streams.next_seq(db, card.conversation_id)}
    card.task = card.task.model_copy(update={**changes, **stamps})
    announce(db, card)


def revise(db: Tx, run: RunRow, card: CardRow, **changes: Any) -> None:
    """Change a task that has not ended."""
    check_transition(card.task, changes.get("execution_state", card.task.execution_state))
    present: dict[str, Any] = {"last_activity_at": db.now, "last_meaningful_update_at": db.now}
    if run.sources:
        present["coverage"] = describe_coverage(run.given, card.passages, len(run.sources)) + _approach(run, card)
    write_task(db, card, **{**present, **changes})


def _approach(run: RunRow, card: CardRow) -> str:
    ledger, limits = card.ledger, run.limits
    if ledger.approach == "narrow":
        return " Rules read the files, and picked those passages for it."
    if ledger.approach != "parts":
        return ""
    tokens = f", {run.usage.tokens:,} of {limits.tokens:,} tokens" if limits.tokens else ""
    return (
        f" It has reached part {ledger.part} of about {max(ledger.part, ledger.parts)}."
        f" Budget: {run.usage.loops} of {limits.loops} turns{tokens}, and {limits.seconds:,.0f} seconds in all."
    )


def show_activity(db: Tx, run: RunRow, phase_id: str, label: str) -> None:
    card = card_of(db, run)
    if db.now - card.task.last_activity_at >= _ACTIVITY_INTERVAL:
        phase = Phase(id=phase_id, label=label, observed_at=db.now)
        revise(db, run, card, phase=phase, last_meaningful_update_at=card.task.last_meaningful_update_at)


def note_gap(db: Tx, run: RunRow, gap: str) -> None:
    """Keep a gap for the result. The card does not change until then."""
    card = card_of(db, run)
    card.ledger = card.ledger.with_gap(gap)


def report(db: Tx, root: RoleRef) -> Verdict:
    """Tell the conversation how a task ended, once."""
    streams.lock(db, root.scope_id)
    if (role := db.get(RoleRow, root.role_id)) is None:
        return Verdict("done")  # Its agent has been deleted.
    card = card_of(db, db.get_one(RunRow, role.run_id))
    if card.task.delivery == "available":
        messages.post(db, root.scope_id, "report", card_body(card.task), card.task.run_id, card_id=card.id)
        write_task(db, card, delivery="reported")
    return Verdict("done")


def mark_card(db: Tx, principal: Principal, card_id: str, pinned: bool | None, dismissed: bool | None) -> Card:
    card = access.own_card(db, principal, card_id)
    streams.lock(db, card.conversation_id)
    marks = (card.pinned if pinned is None else pinned), (card.dismissed if dismissed is None else dismissed)
    if marks != (card.pinned, card.dismissed):
        card.pinned, card.dismissed = marks
        announce(db, card)
    return card_view(card)


def get_card(db: Tx, principal: Principal, card_id: str) -> Card:
    return card_view(access.visible_card(db, principal, card_id))


def conversation_cards(db: Tx, principal: Principal, conversation_id: str) -> Cards:
    access.own_conversation(db, principal, conversation_id)
    cards = db.scalars(select(CardRow).filter_by(conversation_id=conversation_id).order_by(CardRow.id))
    return Cards(cards=[card_view(card) for card in cards], replay_seq=streams.last_seq(db, conversation_id))
