"""Shows that this worker lives, and hands on the activities of one that does not.

A heartbeat cannot tell a death from a stall, so its timeout is long. A death is told by the worker's lock going.
"""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError

from stanchion import stalls, temporal_errors
from stanchion.domain.errors import Unavailable
from stanchion.maintenance.reconciler import RPC_TIMEOUT, open_workflows_query
from stanchion.runtime import Runtime
from stanchion.store.db.presence import presence_of
from stanchion.store.db.transaction import Tx
from stanchion.store.execution import workers
from stanchion.store.tables import WorkerRow

LOOK_SECONDS = 0.5
# A live worker whose connection was cut has this long to take its lock again.
_RECONNECT_SECONDS = 1.5
_BEATS_IN_A_TIMEOUT = 10
_NEWEST_WORKFLOWS = 1000
_ASKED_AT_ONCE = 16
_LOST = ApplicationError("worker_lost", type="worker_lost", category=ApplicationErrorCategory.BENIGN)

log = logging.getLogger(__name__)


@dataclass
class _LastSeen:
    beats: int
    beat_at: float
    locked_at: float


class Liveness:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._id = runtime, runtime.worker.id
        self._presence = presence_of(runtime.database.engine, self._id)
        self._server_start, self._beat_at, self._looked_at = "", 0.0, 0.0
        self._last_seen: dict[str, _LastSeen] = {}

    async def show(self) -> None:
        database = self._runtime.database
        with database.outages_explained():
            server_start = await asyncio.to_thread(self._presence.hold)
        is_due = time.time() - self._beat_at >= self._runtime.settings.heartbeat_seconds / _BEATS_IN_A_TIMEOUT
        if is_due or server_start != self._server_start:
            await database.write(workers.beat, self._id, server_start)
            self._server_start, self._beat_at = server_start, time.time()

    async def leave(self) -> None:
        self._presence.release()
        with suppress(Unavailable):  # Then the others notice that its lock has gone.
            await self._runtime.database.write(workers.remove, self._id)

    async def look(self) -> None:
        try:
            await self.show()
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
            return _LastSeen(worker.beats, now, now)
        # A restart of the database takes every lock, so then only silence counts.
        is_present = is_locked or worker.server_start != self._server_start
        return _LastSeen(last.beats, last.beat_at, now if is_present else last.locked_at)

    async def take_over(self) -> None:
        """Apart from `look`, so that waiting for Temporal never keeps this worker from showing that it lives."""
        for worker_id, seen in list(self._last_seen.items()):
            if self._is_lost(seen) and await self._runtime.write(workers.remove_if_still_silent, worker_id, seen.beats):
                log.warning("The worker %s is lost. Its calls are taken over.", worker_id)
                self._presence.forget(worker_id)
                try:
                    await self._fail_activities_of(worker_id)
                except RPCError as error:
                    log.warning("%s The calls wait for their heartbeats to time out.", temporal_errors.explain(error))

    def _is_lost(self, seen: _LastSeen) -> bool:
        silent, unlocked = (self._looked_at - at - stalls.seconds_since(at) for at in (seen.beat_at, seen.locked_at))
        return silent >= self._runtime.settings.heartbeat_seconds or unlocked >= _RECONNECT_SECONDS

    async def _fail_activities_of(self, worker_id: str) -> None:
        runtime, slots = self._runtime, asyncio.Semaphore(_ASKED_AT_ONCE)

        async def fail_in(workflow_id: str) -> None:
            async with slots:
                with suppress(RPCError):  # There is no such workflow, or it has moved on.
                    await self._fail_activities_in(workflow_id, worker_id)

        held = await runtime.database.read(workers.workflows_held_by, worker_id)
        await asyncio.gather(*map(fail_in, held))
        # An activity that had no job in hand left no trace in SQL.
        query = open_workflows_query(runtime.settings.task_queue)
        running = runtime.temporal.list_workflows(query, limit=_NEWEST_WORKFLOWS, rpc_timeout=RPC_TIMEOUT)
        await asyncio.gather(*[fail_in(each.id) async for each in running if each.id not in held])

    async def _fail_activities_in(self, workflow_id: str, worker_id: str) -> None:
        temporal = self._runtime.temporal
        described = await temporal.get_workflow_handle(workflow_id).describe(rpc_timeout=RPC_TIMEOUT)
        for pending in described.raw_description.pending_activities:
            if pending.last_worker_identity.endswith(worker_id):
                attempt = temporal.get_async_activity_handle(
                    workflow_id=workflow_id, run_id=described.run_id, activity_id=pending.activity_id
                )
                with suppress(RPCError):  # It is between two attempts.
                    await attempt.fail(_LOST, rpc_timeout=RPC_TIMEOUT)
