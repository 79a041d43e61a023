"""`stanchion flow`: starts a flow, and waits for its output."""

from pathlib import Path
from typing import Any

from stanchion.cli.app_code import require_code
from stanchion.cli.configuration import load_app, load_settings
from stanchion.cli.connection import connected
from stanchion.cli.display.progress import card_display
from stanchion.cli.following import follow_run, show_run, stopped_if_interrupted
from stanchion.cli.uploads import upload
from stanchion.domain.errors import Invalid
from stanchion.domain.numbers import parse_exact_json
from stanchion.domain.requests import UnreadableFile


async def flow(
    name: str, input_json: str, *, paths: list[Path], app_reference: str | None, project: str | None, as_json: bool
) -> int:
    flow_input, settings = _parsed(input_json), load_settings()
    app = load_app(app_reference) if app_reference else None
    with card_display(on_stderr=as_json) as display:
        async with connected(settings, app) as client:
            require_code("flow", name, app, settings)
            files, unreadable = await upload(client, paths, settings)
            if unreadable:
                raise Invalid("unreadable_file", " ".join(UnreadableFile(**each).gap for each in unreadable))
            started = await client.start_flow(name, flow_input, files=files, project=project)
            async with stopped_if_interrupted(client, "flow", started["run_id"]):
                final = await follow_run(client, started["run_id"], display)
    return show_run(final, as_json=as_json)


def _parsed(input_json: str) -> Any:
    try:
        return parse_exact_json(input_json)
    except ValueError as error:
        raise Invalid(
            "invalid_input", f"""INPUT_JSON is not JSON ({error}). Write it like '{{"area": "steel"}}' or '"text"'."""
        ) from None
