"""Time in which a worker could do nothing, as when a tool holds the GIL. It counts against no timeout or deadline."""

import asyncio
import logging
import time
from contextvars import ContextVar
from datetime import datetime
from types import TracebackType
from typing import Self

from stanchion.domain.steps import WORKFLOW_TASK_SECONDS

_TICK_SECONDS = 0.1
# A tick that is less late than this shows only a busy loop.
_LEAST_STALL_SECONDS = 0.5
_KEPT_STALLS = 1000

log = logging.getLogger(__name__)


class Stalls:
    def __init__(self) -> None:
        # The wall-clock start and end of each, and when the next tick is due. They are replaced together, since
        # transactions read them from other threads.
        self._record: tuple[tuple[tuple[float, float], ...], float | None] = (), None

    async def watch(self) -> None:
        while True:
            # Once workflow tasks time out, Temporal's own warnings begin, and they do not name the cause.
            if (due := self._record[1]) and (late := time.time() - due) >= WORKFLOW_TASK_SECONDS:
                log.warning(
                    "This worker stood still for %.0f seconds: it was paused, or a tool or hook held the GIL. "
                    "Such work belongs in a subprocess.",
                    late,
                )
            self._record = self._so_far()[-_KEPT_STALLS:], time.time() + _TICK_SECONDS
            await asyncio.sleep(_TICK_SECONDS)

    def seconds_since(self, moment: float) -> float:
        return sum(end - max(start, moment) for start, end in self._so_far() if end > moment)

    def _so_far(self) -> tuple[tuple[float, float], ...]:
        """With the one that has just ended, since an overdue timer may fire before the tick that would note it."""
        (stalls, due), now = self._record, time.time()
        return (*stalls, (due, now)) if due is not None and now - due > _LEAST_STALL_SECONDS else stalls


# Set for all that a worker does. Elsewhere nothing is watched, and no time is a stall.
current: ContextVar[Stalls | None] = ContextVar("stalls", default=None)


def seconds_since(moment: float | datetime) -> float:
    stalls = current.get()
    return stalls.seconds_since(moment.timestamp() if isinstance(moment, datetime) else moment) if stalls else 0


class Timeout:
    """Like `asyncio.timeout`, but a stall does not count."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._scope = seconds, asyncio.timeout(None)

    async def __aenter__(self) -> Self:
        await self._scope.__aenter__()
        self._loop = asyncio.get_running_loop()
        self._began, self._began_on_the_wall = self._loop.time(), time.time()
        self._timer = self._loop.call_later(self._seconds, self._check)
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._timer.cancel()
        await self._scope.__aexit__(kind, error, traceback)

    def lengthen_to(self, seconds: float) -> None:
        self._seconds = seconds

    def expired(self) -> bool:
        return self._scope.expired()

    def _check(self) -> None:
        left = self._began + self._seconds + seconds_since(self._began_on_the_wall) - self._loop.time()
        if left > 0:
            self._timer = self._loop.call_later(left, self._check)
        else:
            self._scope.reschedule(0)
