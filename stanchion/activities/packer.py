"""Packs the records of runs that ended a while ago."""

import random
from contextlib import suppress
from datetime import timedelta

from stanchion.crash_points import crash_point
from stanchion.domain.errors import NotFound
from stanchion.store import packing
from stanchion.store.database import Database

_RUNS_AT_A_LOOK = 200


def seconds_between_looks(age: timedelta) -> float:
    return min(max(age.total_seconds(), 0.25), 60)


async def pack_ended_runs(database: Database, age: timedelta) -> None:
    while due := await database.read(packing.runs_to_pack, age, _RUNS_AT_A_LOOK):
        # Every worker finds the same runs, and would otherwise wait for the same locks.
        for scope_id, run_id in random.sample(due, len(due)):
            with suppress(NotFound):
                while not await database.write(packing.pack_some, scope_id, run_id):
                    crash_point("in_packing")
