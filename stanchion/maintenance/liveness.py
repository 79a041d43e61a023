"""Shows that this worker lives, and hands on the activities of one that does not.

A heartbeat cannot tell a death from a stall, so its timeout is long. A death is told by the worker's lock going.
"""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

from stanchion import stalls
from stanchion.domain.errors import Unavailable
from stanchion.maintenance.lost_activities import LostActivities
from stanchion.runtime import Runtime
from stanchion.store.db.presence import presence_of
from stanchion.store.db.transaction import Tx
from stanchion.store.execution import workers
from stanchion.store.tables import WorkerRow

LOOK_SECONDS = 0.5
# A live worker whose connection was cut has this long to take its lock again.
_RECONNECT_SECONDS = 1.5
_BEATS_IN_A_TIMEOUT = 10

log = logging.getLogger(__name__)


@dataclass
class _LastSeen:
    beats: int
    beat_at: float
    # When it was first seen without its lock. Up to then, it may have had it.
    unlocked_at: float | None


class Liveness:
    def __init__(self, runtime: Runtime, lost_activities: LostActivities) -> None:
        self._runtime, self._lost_activities, self._id = runtime, lost_activities, runtime.worker.id
        self._presence = presence_of(runtime.database.engine, self._id)
        # Its own, since long jobs can take every thread of the shared pool.
        self._thread = ThreadPoolExecutor(1, "stanchion-presence")
        self._server_start, self._beat_at, self._looked_at = "", 0.0, 0.0
        self._last_seen: dict[str, _LastSeen] = {}

    async def beat(self) -> None:
        database = self._runtime.database
        with database.outages_explained():
            server_start = await asyncio.get_running_loop().run_in_executor(self._thread, self._presence.hold)
        is_due = time.time() - self._beat_at >= self._runtime.settings.heartbeat_seconds / _BEATS_IN_A_TIMEOUT
        if is_due or server_start != self._server_start:
            await database.write(workers.beat, self._id, server_start)
            self._server_start, self._beat_at = server_start, time.time()

    async def leave(self) -> None:
        self._thread.shutdown(wait=False)
        self._presence.release()
        with suppress(Unavailable):  # Then the others notice that its lock has gone.
            await self._runtime.database.write(workers.remove, self._id)

    async def look(self) -> None:
        try:
            await self.beat()
            seen = await self._runtime.database.read(self._others)
        except BaseException:
            self._last_seen.clear()  # What kept this worker from the database may have silenced the others too.
            raise
        self._looked_at = time.time()
        self._last_seen = {worker.id: self._seen_now(worker, is_locked) for worker, is_locked in seen}

    def _others(self, db: Tx) -> list[tuple[WorkerRow, bool]]:
        return [(worker, self._presence.is_held_by(db, worker.id)) for worker in workers.others(db, self._id)]

    def _seen_now(self, worker: WorkerRow, is_locked: bool) -> _LastSeen:
        now, last = self._looked_at, self._last_seen.get(worker.id)
        if last is None or last.beats != worker.beats:
            last = _LastSeen(worker.beats, now, None)
        # A restart of the database takes every lock, so then only silence counts.
        is_present = is_locked or worker.server_start != self._server_start
        return replace(last, unlocked_at=None if is_present else last.unlocked_at or now)

    async def take_over(self) -> None:
        """Apart from `look`, so that waiting for Temporal never keeps this worker from showing that it lives."""
        for worker_id in list(self._last_seen):
            # Looked up now, since the last one's takeover may have outlasted several looks.
            if (seen := self._last_seen.get(worker_id)) is None or not self._is_lost(seen):
                continue
            if await self._runtime.write(workers.remove_if_still_silent, worker_id, seen.beats):
                log.warning("The worker %s is lost. Its calls are taken over.", worker_id)
                self._presence.forget(worker_id)
                await self._lost_activities.take_from(worker_id)

    def _is_lost(self, seen: _LastSeen) -> bool:
        def seconds_since(moment: float | None) -> float:
            return 0 if moment is None else self._looked_at - moment - stalls.seconds_since(moment)

        is_silent = seconds_since(seen.beat_at) >= self._runtime.settings.heartbeat_seconds
        return is_silent or seconds_since(seen.unlocked_at) >= _RECONNECT_SECONDS
