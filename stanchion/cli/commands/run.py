"""`stanchion run`: asks an agent one question in a new conversation, and waits for the answer."""

from collections.abc import Sequence
from pathlib import Path

from stanchion.cli.app_code import require_code
from stanchion.cli.configuration import load_app, load_settings
from stanchion.cli.connection import connected
from stanchion.cli.display.output import note
from stanchion.cli.display.progress import card_display
from stanchion.cli.files import check_paths
from stanchion.cli.following import follow_card, follow_run, show_run, stopped_if_interrupted
from stanchion.cli.uploads import upload
from stanchion.client import AsyncClient
from stanchion.domain.cards import ALIVE
from stanchion.domain.errors import Invalid
from stanchion.settings import Settings


async def run(agent: str, text: str, *, app_reference: str | None, paths: Sequence[Path], as_json: bool) -> int:
    settings = load_settings()
    paths = list(dict.fromkeys(paths))
    check_paths(paths, settings)
    app = load_app(app_reference) if app_reference else None
    with card_display(on_stderr=as_json) as display:
        async with connected(settings, app) as client:
            conversation_id = (await client.create_conversation(agent))["id"]
            require_code("agent", agent, app, settings)
            files = await _attach(client, paths, settings)
            async with stopped_if_interrupted(client, "run", conversation_id):
                sent = await client.send_message(conversation_id, text, files=files)
                final = await follow_run(client, sent["run_id"], display)
                card = sent["card_id"] and await follow_card(client, await client.get_card(sent["card_id"]), display)
            await _mention_background_tasks(client, conversation_id)
    return show_run(final, card, as_json=as_json)


async def _attach(client: AsyncClient, paths: Sequence[Path], settings: Settings) -> list[str]:
    files, unreadable = await upload(client, paths, settings)
    if unreadable:
        reasons = [file["reason"] for file in unreadable]
        raise Invalid("unreadable", "\n  ".join(["Nothing ran, since not every file could be read.", *reasons]))
    return files


async def _mention_background_tasks(client: AsyncClient, conversation_id: str) -> None:
    for card in (await client.list_cards(conversation_id))["cards"]:
        if card["task"]["execution_state"] in ALIVE:
            note(f"The run started a background task, on the card {card['id']}. It goes on whenever a worker runs.")
