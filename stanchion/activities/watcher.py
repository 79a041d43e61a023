"""Interrupts running jobs whose run is stopping or out of time, or whose claim was taken. One query serves all."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from stanchion.engine.watch import epochs_and_stops, out_of_time
from stanchion.engine.work import Claim, Superseded
from stanchion.store.db.database import Database

WATCH_SECONDS = 0.2


class HandedOver(Superseded):
    """The worker is stopping, and leaves the job to another."""


class Watcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._running: dict[asyncio.Timeout, Claim] = {}
        self._ended: set[str] = set()
        self._is_closed = False

    @asynccontextmanager
    async def watching(self, claim: Claim) -> AsyncIterator[None]:
        """Raise TimeoutError out of the block when it should be given up."""
        if self._is_closed:
            raise HandedOver
        try:
            async with asyncio.timeout(None) as scope:
                self._running[scope] = claim
                yield
        except TimeoutError:
            if self._is_closed:
                raise HandedOver from None
            raise
        finally:
            self._running.pop(scope, None)
            self._ended.add(claim.run_id)

    def hand_over_after(self, seconds: float) -> None:
        """Jobs are then left to the next worker. A write that has been sent is not watched, and so runs on."""
        asyncio.get_running_loop().call_later(seconds, self._hand_over)

    def _hand_over(self) -> None:
        self._is_closed = True
        while self._running:
            self._running.popitem()[0].reschedule(0)

    def take_advanced_runs(self) -> set[str]:
        """The runs in which a job has ended here since the last call."""
        ended, self._ended = self._ended, set()
        return ended

    async def look(self) -> None:
        if not (running := dict(self._running)):
            return
        found = await self._database.read(epochs_and_stops, {claim.step.operation_id for claim in running.values()})
        now = self._database.clock()
        due = {claim.step.operation_id for claim in running.values() if claim.deadline and now >= claim.deadline}
        late = await self._database.read(out_of_time, due) if due else ()
        for scope, claim in running.items():
            epoch, is_stopping = found.get(claim.step.operation_id, (None, True))
            if (is_stopping or claim.step.operation_id in late or epoch != claim.epoch) and scope in self._running:
                del self._running[scope]
                scope.reschedule(0)
