"""How much a worker has in hand, and so how many more runs it can begin."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

# A worker keeps as many activities busy as it has lately finished in this time. More would only wait longer.
_QUEUE_SECONDS = 2
_FEWEST_BUSY, _MOST_BUSY = 32, 128
_LEAST_WAIT_SECONDS, _MOST_WAIT_SECONDS = 1, 15


class Load:
    """A run that waits for a person, a timer or a child has no activity, and so counts for nothing."""

    def __init__(self, most_running: int) -> None:
        self._most_running = most_running
        self._running = self._waiting = 0
        self._expected: deque[float] = deque()
        self._finished: deque[float] = deque(maxlen=_MOST_BUSY)
        self._begun: dict[str, float] = {}
        self._start_delays: deque[float] = deque([0], maxlen=8)

    @property
    def room(self) -> int:
        in_hand = self._running + _count_recent(self._expected, self._arrival_timeout)
        most_busy = max(_FEWEST_BUSY, _count_recent(self._finished, _QUEUE_SECONDS))
        return max(0, min(self._most_running - in_hand, most_busy - max(0, in_hand - self._waiting)))

    @property
    def _arrival_timeout(self) -> float:
        """An activity that has not come by then has gone to another worker.

        With a fixed time, a slow Temporal would look like room, and each run begun would slow it further.
        """
        return min(max(_LEAST_WAIT_SECONDS, 3 * max(self._start_delays)), _MOST_WAIT_SECONDS)

    def expect_activity(self) -> None:
        """A run goes on, and Temporal has yet to hand over its next activity."""
        self._expected.append(time.monotonic())

    def expect_run(self, workflow_id: str) -> None:
        self.expect_activity()
        now = time.monotonic()
        self._begun = {each: at for each, at in self._begun.items() if now - at < _MOST_WAIT_SECONDS}
        self._begun[workflow_id] = now

    def note_arrival(self, *, first_of: str | None = None) -> None:
        if self._expected:
            self._expected.popleft()
        if first_of in self._begun:
            self._start_delays.append(time.monotonic() - self._begun.pop(first_of))

    def note_finish(self) -> None:
        self._finished.append(time.monotonic())

    def take(self, count: int = 1) -> None:
        self._running += count

    def give_back(self, count: int = 1) -> None:
        self._running -= count

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """While an activity waits for a model or the app's code, the worker has time for others."""
        self._waiting += 1
        try:
            yield
        finally:
            self._waiting -= 1


def _count_recent(moments: deque[float], seconds: float) -> int:
    """Older ones are dropped."""
    while moments and moments[0] < time.monotonic() - seconds:
        moments.popleft()
    return len(moments)
