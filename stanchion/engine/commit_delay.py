"""How long a busy worker lets steps gather between two commits."""

import time
from collections import OrderedDict

_RECENT_SECONDS = 2
# A small part of one step's processor time, so the wait stays short beside a step of every run.
_SECONDS_A_STREAM = 0.0005
# So few gain nothing from waiting for each other.
_UNCOUNTED_STREAMS = 8
_LONGEST_SECONDS = 0.06


class CommitDelay:
    """Steps that share a commit also go on together, and the same work is much cheaper done many times in a row."""

    def __init__(self) -> None:
        self._last_steps: OrderedDict[str, float] = OrderedDict()

    def note_step(self, stream_id: str) -> None:
        now = self._last_steps[stream_id] = time.monotonic()
        self._last_steps.move_to_end(stream_id)
        while next(iter(self._last_steps.values())) < now - _RECENT_SECONDS:
            self._last_steps.popitem(last=False)

    def note_end(self, stream_id: str) -> None:
        """Otherwise quick runs that come one after another would pass for a crowd, and wait for nobody."""
        self._last_steps.pop(stream_id, None)

    @property
    def seconds(self) -> float:
        return min(max(0, len(self._last_steps) - _UNCOUNTED_STREAMS) * _SECONDS_A_STREAM, _LONGEST_SECONDS)
