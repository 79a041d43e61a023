"""Reading a file in the background. Each page is committed as it is recognised, so a crash costs one at most."""

import time
from collections.abc import Callable
from contextlib import aclosing, suppress

from temporalio import activity

from stanchion.activities.guard import failures_so_far, guarded
from stanchion.crash_points import crash_point
from stanchion.documents import isolated
from stanchion.domain import steps
from stanchion.domain.errors import Invalid, NotFound, TooLarge, Unavailable, Unsupported
from stanchion.domain.failure import INTERNAL_ERROR, Failure, failure_of
from stanchion.domain.steps import ReadingRef, Verdict
from stanchion.engine.reviews import task_slots
from stanchion.runtime import Runtime
from stanchion.store.db.transaction import Tx
from stanchion.store.reviews import cards, readings
from stanchion.store.reviews.readings import StoredPassages, Unread

# After this long a file goes to the back of the queue, so that a receipt does not wait for a whole book.
_TURN_SECONDS = 20
_TRIES_AFTER_A_CRASH = 3


class FileReader:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._limit = runtime, runtime.settings.max_unpacked_bytes

    @activity.defn(name=steps.READ_FILE)
    async def read_file(self, wanted: ReadingRef) -> Verdict:
        return await guarded(lambda: self._read_on(wanted), lambda: self._end(wanted, INTERNAL_ERROR))

    async def _read_on(self, wanted: ReadingRef) -> Verdict:
        file = await self._runtime.database.read(readings.unread, wanted)
        if file is None:
            await self._tell_tasks(wanted, task_slots.follow_reading)
            return Verdict("done")
        try:
            step = self._recognise if file.scans_done < file.scans else self._make_passages
            return await step(wanted, file)
        except (Invalid, TooLarge, Unavailable, Unsupported) as refusal:
            # A reader that was killed from outside, as at a shutdown, says nothing about the file.
            may_pass = isinstance(refusal, isolated.ReaderCrashed) and failures_so_far() + 1 < _TRIES_AFTER_A_CRASH
            if may_pass or refusal.code == "database_unavailable":
                raise
            return await self._end(wanted, failure_of(refusal))

    async def _recognise(self, wanted: ReadingRef, file: Unread) -> Verdict:
        until, position = time.monotonic() + _TURN_SECONDS, file.scans_done
        scans = isolated.recognise_isolated(file.name, file.content, max_unpacked_bytes=self._limit, first=position)
        async with aclosing(scans):
            async for scan in scans:
                if not await self._runtime.write(readings.save_scan_if_next, wanted, position, scan):
                    return Verdict("wait")
                crash_point("after_scan")
                position += 1
                await self._tell_tasks(wanted, task_slots.show_progress)
                if position < file.scans and time.monotonic() > until:
                    return Verdict("wait")
        return await self._make_passages(wanted, file)

    async def _make_passages(self, wanted: ReadingRef, file: Unread) -> Verdict:
        recognised = await self._runtime.database.read(readings.recognised_scans, wanted)
        reading = await isolated.read_isolated(
            file.name, file.content, max_unpacked_bytes=self._limit, recognised=recognised
        )
        if reading.scans <= len(recognised):
            return await self._end(wanted, await readings.store(self._runtime.database, b"", reading))
        await self._runtime.write(readings.expect_scans, wanted, reading.scans)
        await self._tell_tasks(wanted, task_slots.show_progress)
        return Verdict("wait")

    async def _end(self, wanted: ReadingRef, outcome: StoredPassages | Failure) -> Verdict:
        await self._runtime.write(readings.end, wanted, outcome)
        await self._tell_tasks(wanted, task_slots.follow_reading)
        return Verdict("done")

    async def _tell_tasks(self, wanted: ReadingRef, tell: Callable[[Tx, str, str], None]) -> None:
        """After the commit, so that a task which this misses has started late enough to see it."""
        for conversation_id in await self._runtime.database.read(cards.conversations_citing, wanted.file_id):
            with suppress(NotFound):
                await self._runtime.write(tell, conversation_id, wanted.file_id)
