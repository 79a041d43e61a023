"""`stanchion review`: uploads files, starts the reviewer on them, and follows its card to the end."""

from collections.abc import Sequence
from pathlib import Path

from stanchion.cli.configuration import load_settings
from stanchion.cli.connection import connected
from stanchion.cli.display.output import show_json
from stanchion.cli.display.progress import card_display, show_card
from stanchion.cli.files import check_paths
from stanchion.cli.following import follow_card, stopped_if_interrupted, typed_card
from stanchion.cli.uploads import none_usable, upload
from stanchion.domain.agents import REVIEWER
from stanchion.domain.text import counted


async def review(paths: Sequence[Path], *, ask: str | None, seconds: int | None, as_json: bool) -> int:
    settings = load_settings()
    paths = list(dict.fromkeys(paths))
    check_paths(paths, settings)
    with card_display(on_stderr=as_json) as display:
        async with connected(settings) as client:
            display.status(f"Reading {counted(len(paths), 'file')}")
            files, unreadable = await upload(client, paths, settings)
            if not files:
                raise none_usable(unreadable)
            conversation = await client.create_conversation(REVIEWER)
            async with stopped_if_interrupted(client, "review", conversation["id"]):
                card = await client.start_task(
                    conversation["id"], ask, files=files, seconds=seconds, unreadable=unreadable
                )
                card = await follow_card(client, card, display)
    if as_json:
        show_json(card)
    else:
        show_card(typed_card(card))
    return 0 if card["task"]["execution_state"] == "completed" else 1
