"""What is done to which part, and when."""

import time
from dataclasses import dataclass
from itertools import product

PARTS = {"worker": 3, "api": 2, "temporal": 1, "postgresql": 1}
ACTIONS = ("kill", "pause", "restart")
# Workers hold the calls, so a round has more of their deaths.
_ROUND = [*product(PARTS, ACTIONS), ("worker", "kill"), ("worker", "kill")]
_RUNS_A_ROUND = 250


@dataclass(frozen=True)
class Disturbance:
    part: str
    index: int
    action: str
    # It strikes once the model has had this many requests for each run of the wave.
    progress: float
    seconds: float

    def __str__(self):
        return f"{self.action} {self.part} {self.index + 1} for {self.seconds:.1f} s"

    def inflict(self, parts):
        part = parts[self.part][self.index]
        begin, end = {
            "kill": (part.kill, part.start),
            "pause": (part.pause, part.wake),
            "restart": (part.drain, part.start),
        }[self.action]
        begin()
        try:
            time.sleep(self.seconds)
        finally:
            end()


def plan(runs, random):
    rounds = -(-runs // _RUNS_A_ROUND)
    chosen = [each for _ in range(rounds) for each in random.sample(_ROUND, len(_ROUND))]
    return [
        # A pause outlasts a heartbeat and a workflow task, so that the sleeper wakes to find its work taken.
        Disturbance(
            part,
            random.randrange(PARTS[part]),
            action,
            progress=random.uniform(0.3, 2),
            seconds=random.uniform(4.5, 7) if action == "pause" else random.uniform(0, 2),
        )
        for part, action in chosen
    ]
