"""`stanchion review`: uploads files, starts the reviewer on them, and follows its card to the end."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path

from stanchion.cli.card_display import CardDisplay, card_display, show_card
from stanchion.cli.configuration import load_settings
from stanchion.cli.connection import connected
from stanchion.cli.output import note, show_json
from stanchion.cli.read import load_file
from stanchion.client import ApiError, AsyncClient
from stanchion.client.protocol import Json
from stanchion.domain.cards import ALIVE
from stanchion.domain.errors import Invalid, NotFound, StanchionError, TooLarge
from stanchion.domain.text import counted, storable
from stanchion.domain.views import Card
from stanchion.settings import Settings

_UPLOADS_AT_ONCE = 4
_REFUSED_FILE_STATUSES = (413, 415, 422)
_STOP_SECONDS = 5


async def review(paths: Sequence[Path], *, ask: str | None, seconds: int | None, as_json: bool) -> int:
    settings = load_settings()
    paths = list(dict.fromkeys(paths))
    _check_paths(paths, settings)
    with card_display(on_stderr=as_json) as display:
        async with connected(settings) as client:
            display.status(f"Reading {counted(len(paths), 'file')}")
            files, unreadable = await _upload(client, paths, settings)
            conversation = await client.create_conversation("reviewer")
            try:
                card = await client.start_task(
                    conversation["id"], ask, files=files, seconds=seconds, unreadable=unreadable
                )
                card = await _follow(client, card, display)
            except (asyncio.CancelledError, BrokenPipeError):
                await _stop_tasks(client, conversation["id"])
                raise
    if as_json:
        show_json(card)
    else:
        show_card(_typed(card))
    return 0 if card["task"]["execution_state"] == "completed" else 1


def _check_paths(paths: Sequence[Path], settings: Settings) -> None:
    if len(paths) > settings.max_files_per_message:
        raise TooLarge(
            "too_many_files",
            f"{len(paths)} files are more than the limit of {settings.max_files_per_message}. "
            "Review fewer at once, or raise STANCHION_MAX_FILES_PER_MESSAGE.",
        )
    # A name that matches nothing is a slip of the hand. A review without that file is not what was asked for.
    if missing := [str(path) for path in paths if not os.path.exists(path)]:  # noqa: PTH110 - Path.exists can raise
        raise NotFound("not_found", f"Cannot find {', '.join(missing)}. Check the name and the folder.")


async def _upload(client: AsyncClient, paths: Sequence[Path], settings: Settings) -> tuple[list[str], list[Json]]:
    """Return the ids of the files that were read, and the name of each other one with the reason."""
    slots = asyncio.Semaphore(_UPLOADS_AT_ONCE)

    async def upload(path: Path) -> Json:
        name = storable(path.name or str(path))
        try:
            async with slots:
                file: Json = await client.upload_file((name, await asyncio.to_thread(load_file, path, settings)))
                return file
        except (StanchionError, ApiError) as error:
            if error.status not in _REFUSED_FILE_STATUSES:
                raise
            return {"name": name, "reason": storable(error.message)}

    outcomes = await asyncio.gather(*map(upload, paths))
    files = [outcome["id"] for outcome in outcomes if "id" in outcome]
    unreadable = [outcome for outcome in outcomes if "id" not in outcome]
    if not files:
        raise Invalid("no_usable_file", "\n  ".join(["No file could be read.", *(f["reason"] for f in unreadable)]))
    return files, unreadable


async def _follow(client: AsyncClient, card: Json, display: CardDisplay) -> Json:
    display.card(_typed(card))
    async with aclosing(client.stream_events(card["task"]["conversation_id"])) as events:
        while card["task"]["execution_state"] in ALIVE:
            event = await anext(events)
            if event["type"] == "card.updated" and event["data"]["card"]["version"] > card["version"]:
                card = event["data"]["card"]
                display.card(_typed(card))
    return card


async def _stop_tasks(client: AsyncClient, conversation_id: str) -> None:
    """A task is durable: left alone it would go on, or resume at the next start, with nobody waiting for it."""
    try:
        async with asyncio.timeout(_STOP_SECONDS):
            for card in (await client.list_cards(conversation_id))["cards"]:
                if card["task"]["execution_state"] in ALIVE:
                    await client.stop_card(card["id"])
                    note("Stopped the review.")
    except (ApiError, TimeoutError):
        note(f"The review could not be stopped, and may go on in conversation {conversation_id}.")


def _typed(card: Json) -> Card:
    # A remote server may be newer than this command, and send fields that it does not know.
    return Card.model_validate(card, extra="ignore")
