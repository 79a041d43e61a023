from typing import Any

from stanchion.api.caller import Caller, Command, signed_in_router
from stanchion.domain.requests import CardChange
from stanchion.domain.views import Card, Cards
from stanchion.store import cards, conversations

router = signed_in_router("Cards")


@router.get("/conversations/{conversation_id}/cards")
async def list_cards(conversation_id: str, caller: Caller) -> Cards:
    """One snapshot. Applying the events after `replay_seq` gives the present state."""
    return await caller.read(cards.conversation_cards, conversation_id)


@router.get("/cards/{card_id}")
async def get_card(card_id: str, caller: Caller) -> Card:
    """One card."""
    return await caller.read(cards.get_card, card_id)


@router.patch("/cards/{card_id}")
async def update_card(card_id: str, change: CardChange, caller: Caller) -> Card:
    """Pin or dismiss it. Dismissing stops nothing."""
    return await caller.write(cards.mark_card, card_id, change.pinned, change.dismissed)


@router.post("/cards/{card_id}/stop", status_code=202, response_model=Card)
async def stop_card(card_id: str, command: Command) -> Any:
    """Stop its task. The findings stay."""
    return await command.run(lambda db, principal: conversations.stop_card(db, principal, card_id))
