"""The job that every runtime is given. Each peer's environment imports this, so it uses only the standard library."""

import re
from dataclasses import dataclass, field
from uuid import uuid4

MODEL = "bench"
INSTRUCTIONS = "Look records up, one at a time, until you have read enough."
MOST_TURNS = 1000


async def look_up(number: int) -> str:
    """Fetch a record by its number."""
    return f"Record {number}: shipped on time, paid in full."


@dataclass(frozen=True)
class Job:
    """A turn is one model request. Each but the last is followed by one tool call."""

    turns: int
    # The first request of this turn gets the start of a reply, and then nothing more.
    stall_at: int = 0
    name: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def from_request(cls, body):
        name, turns, stall_at = re.search(rb"Job (\w+): take (\d+) turns, stall at (\d+)\.", body).groups()
        return cls(int(turns), int(stall_at), name.decode())

    @property
    def prompt(self):
        return f"Job {self.name}: take {self.turns} turns, stall at {self.stall_at}."

    @property
    def answer(self):
        return f"Job {self.name} is done."
