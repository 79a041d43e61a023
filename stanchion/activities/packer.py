"""Packs the records of runs that ended a while ago."""

import asyncio
import time
from datetime import timedelta

from stanchion.crash_points import crash_point
from stanchion.domain.errors import NotFound, Unavailable
from stanchion.store import packing
from stanchion.store.database import Database
from stanchion.telemetry import log_without_message

_RUNS_AT_A_LOOK = 200


def seconds_between_looks(age: timedelta) -> float:
    return min(max(age.total_seconds(), 0.25), 60)


async def pack_ended_runs(database: Database, age: timedelta) -> None:
    failed: set[tuple[str, str]] = set()
    # As a set, so in an order of this process's own. Every worker would otherwise wait for the same locks.
    while due := set(await database.read(packing.runs_to_pack, age, _RUNS_AT_A_LOOK + len(failed))) - failed:
        for scope_id, run_id in due:
            try:
                await _pack(database, scope_id, run_id)
            except NotFound:
                pass
            except Unavailable:
                raise
            except Exception as error:
                log_without_message(f"The records of {run_id} could not be packed, and stay as they are", error)
                failed.add((scope_id, run_id))


async def _pack(database: Database, scope_id: str, run_id: str) -> None:
    while True:
        began = time.monotonic()
        is_done = await database.write(packing.pack_some, scope_id, run_id)
        # Half of the time is left to others, who on SQLite wait for the same lock.
        await asyncio.sleep(time.monotonic() - began)
        if is_done:
            return
        crash_point("in_packing")
