"""`stanchion inspect`: draws a run as a tree of roles and calls."""

import sys

from rich.console import Console

from stanchion.cli.configuration import load_settings
from stanchion.cli.connection import connected_to_runs
from stanchion.cli.display.output import show_json
from stanchion.cli.display.run_drawing import draw_run
from stanchion.cli.run_record import fetch_record

# So that in a file or a pipe each call is one line.
_UNWRAPPED = 1000


async def inspect(run_id: str, *, as_json: bool) -> int:
    async with connected_to_runs(load_settings(), as_owner_of=run_id) as client:
        record = await fetch_record(client, run_id)
    if as_json:
        show_json(record.model_dump(mode="json"))
    else:
        Console(width=None if sys.stdout.isatty() else _UNWRAPPED).print(draw_run(record))
    return 0
