"""`stanchion fork`: runs an ended run again from one of its turns, and waits for the answer."""

from stanchion.cli.app_code import require_code
from stanchion.cli.configuration import load_app, load_settings
from stanchion.cli.connection import connected
from stanchion.cli.display.exact_text import visible
from stanchion.cli.display.output import note
from stanchion.cli.display.progress import card_display
from stanchion.cli.following import follow_run, show_run, stopped_if_interrupted


async def fork(
    run_id: str, *, turn: int, release: str, text: str | None, app_reference: str | None, as_json: bool
) -> int:
    settings = load_settings()
    app = load_app(app_reference) if app_reference else None
    with card_display(on_stderr=as_json) as display:
        async with connected(settings, app) as client:
            original = await client.get_run(run_id)
            if original["kind"] != "flow":
                require_code("agent", original["agent"], app, settings)
            forked = await client.fork_run(original["id"], turn, release=release, text=text)
            if missing := forked["missing_files"]:
                note(f"The fork's workspace lacks files that have changed since: {visible(', '.join(missing))}")
            async with stopped_if_interrupted(client, "fork", forked["conversation_id"]):
                final = await follow_run(client, forked["run_id"], display)
    return show_run(final, as_json=as_json)
