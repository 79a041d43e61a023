"""`stanchion stop`: asks a run to stop, and waits briefly for it to end."""

import asyncio
import time

from stanchion.cli.configuration import load_settings
from stanchion.cli.connection import connected_to_runs
from stanchion.cli.display.output import show_result
from stanchion.domain.views import OPEN_STATUSES, Stop

_WAIT_SECONDS = 3


async def stop(run_id: str, *, as_json: bool) -> int:
    async with connected_to_runs(load_settings()) as client:
        give_up = time.monotonic() + _WAIT_SECONDS
        # Asking again changes nothing, and is the only look that an admin has at another person's run.
        while True:
            state = Stop.model_validate(await client.stop_run(run_id))
            if state.status not in OPEN_STATUSES or time.monotonic() >= give_up:
                break
            await asyncio.sleep(0.2)
    show_result(state.model_dump(), _described(state), as_json=as_json)
    return 0


def _described(state: Stop) -> str:
    if state.status in OPEN_STATUSES:
        return f"{state.id} will start nothing new. It ends once a worker has wound it up."
    return f"{state.id} is stopped." if state.status == "stopped" else f"{state.id} had already ended: {state.status}."
