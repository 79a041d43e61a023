"""Follows the work that a command started to its end, or stops it if the command is interrupted."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from datetime import datetime

from stanchion.cli.connection import every_item
from stanchion.cli.display.output import note, printable, show, show_json
from stanchion.cli.display.progress import CardDisplay, show_card
from stanchion.cli.display.run_drawing import outcome_text, run_line
from stanchion.client import ApiError, AsyncClient
from stanchion.client.protocol import Json
from stanchion.domain.cards import ALIVE
from stanchion.domain.text import shorten
from stanchion.domain.views import Card, RunView

_QUIET_STOP_SECONDS, _STOP_SECONDS = 1, 20
# Every run is queued for a moment.
_QUIET_QUEUE_SECONDS = 5


async def follow_card(client: AsyncClient, card: Json, display: CardDisplay) -> Json:
    display.card(typed_card(card))
    async with aclosing(client.stream_events(card["task"]["conversation_id"])) as events:
        while card["task"]["execution_state"] in ALIVE:
            event = await anext(events)
            update = event["data"]["card"] if event["type"] == "card.updated" else card
            if update["id"] == card["id"] and update["version"] > card["version"]:
                card = update
                display.card(typed_card(card))
    return card


async def follow_run(client: AsyncClient, run_id: str, display: CardDisplay) -> Json:
    display.status(f"Started {run_id}")
    is_queued, mention = True, asyncio.create_task(_mention_the_queue(display))
    try:
        async with aclosing(client.stream_run_events(run_id)) as events:
            while (event := await anext(events))["type"] != "run.finished":
                if is_queued and event["type"] == "run.updated" and event["data"]["run"]["status"] != "queued":
                    is_queued = False
                    if mention.done():
                        display.status("The run has begun")
                    mention.cancel()
                if progress := await _progress(client, event):
                    display.status(progress)
    finally:
        mention.cancel()
    final: Json = await client.get_run(run_id)
    return final


async def _mention_the_queue(display: CardDisplay) -> None:
    await asyncio.sleep(_QUIET_QUEUE_SECONDS)
    display.status("The run is queued until a worker has room and any scans are read")


async def _progress(client: AsyncClient, event: Json) -> str | None:
    match event["type"], event["data"]:
        case "step.started", {"step": {"number": number, "nodes": nodes}}:
            return f"Step {number}: {shorten(', '.join(nodes), 64)}"
        case "operation.started", {"operation": {"kind": "compaction"}}:
            return "Summarising earlier work"
        case "operation.started", {"operation": {"kind": "tool" | "delegation", "name": name}}:
            return f"Calling {shorten(name, 64)}"
        case "operation.updated", {"operation": {"retry_at": str(retry_at), "id": operation_id}}:
            when = datetime.fromisoformat(retry_at).astimezone()
            return f"Trying again at {when:%X}. {await _cause(client, event['run_id'], operation_id)}"
        case "operation.updated", {"operation": {"retry_at": None}}:
            return "Trying the model again"
        case "approval.updated", {"approval": {"status": "pending", "id": approval_id}}:
            return f"Waiting for a decision on {approval_id}"
        case "run.updated", {"run": {"status": "awaiting_user" | "reconciling" as status}}:
            return f"The run is {status}"
    return None


async def _cause(client: AsyncClient, run_id: str, operation_id: str) -> str:
    """Events carry no error's text."""
    calls = await every_item(client.list_operations, run_id)
    errors = [
        each["error"] for call in calls if call["id"] == operation_id for each in call["attempts"] if each["error"]
    ]
    return printable(errors[-1]["message"]) if errors else ""


@asynccontextmanager
async def stopped_if_interrupted(client: AsyncClient, noun: str, scope_id: str) -> AsyncIterator[None]:
    """Work is durable: left alone it would go on, or resume at the next start, with nobody waiting for it.

    `scope_id` is a flow's run, or the conversation of any other work.
    """
    try:
        yield
    except (asyncio.CancelledError, BrokenPipeError):
        stop, place = (_stop_run, "as") if noun == "flow" else (_stop_conversation, "in conversation")
        waiting = f"Stopping the {noun}. Ctrl-C again may leave it running."
        mention = asyncio.get_running_loop().call_later(_QUIET_STOP_SECONDS, note, waiting)
        try:
            async with asyncio.timeout(_STOP_SECONDS):
                if await stop(client, scope_id):
                    note(f"Stopped the {noun}.")
        except (ApiError, TimeoutError):
            note(f"The {noun} could not be stopped, and may go on {place} {scope_id}.")
        finally:
            mention.cancel()
        raise


async def _stop_run(client: AsyncClient, run_id: str) -> bool:
    return bool((await client.stop_run(run_id))["stop_requested"])


async def _stop_conversation(client: AsyncClient, conversation_id: str) -> bool:
    messages = (await client.list_messages(conversation_id))["items"]
    asked = [each["run_id"] for each in messages if each["kind"] == "question" and each["run_id"]]
    runs = [await _stop_run(client, run_id) for run_id in asked]
    cards = (await client.list_cards(conversation_id))["cards"]
    tasks = [await client.stop_card(card["id"]) for card in cards if card["task"]["execution_state"] in ALIVE]
    return bool(tasks) or any(runs)


def typed_card(card: Json) -> Card:
    # A remote server may be newer than this command, and send fields that it does not know.
    return Card.model_validate(card, extra="ignore")


def show_run(ended: Json, card: Json | None = None, *, as_json: bool) -> int:
    """Return the exit status."""
    if as_json:
        show_json({**ended, "card": card} if card else ended)
    else:
        final = RunView.model_validate(ended, extra="ignore")
        show(f"{outcome_text(final)}\n")
        if card:
            show_card(typed_card(card))
            show("")
        show(run_line(final))
    return 0 if ended["status"] == "succeeded" and (not card or card["task"]["execution_state"] == "completed") else 1
