"""How far one activity goes: on to the role's next step, until a call is slow or a second has passed."""

import time
from dataclasses import dataclass, field, replace

from stanchion.domain.steps import Batch, Step, Verdict

# A trip through Temporal costs more than a quick call. A slower one ends its activity, and so has its own row.
QUICK_SECONDS = 0.25
# Whoever takes an activity over looks at each of its steps again.
SHARING_SECONDS = 1


@dataclass(frozen=True)
class Walk:
    step: Step
    # It begins with `step`. None if that is the only step to take.
    batch: Batch | None = None
    shares_until: float = field(default_factory=lambda: time.monotonic() + SHARING_SECONDS)
    taken: tuple[str, ...] = ()

    def cut_short(self) -> "Walk":
        return replace(self, shares_until=0)

    def after(self, verdict: Verdict) -> "Walk | Verdict":
        """Given the step's own verdict: the rest of the walk, or the activity's verdict."""
        if (batch := self.batch) is None:
            return verdict
        if verdict.next not in ("done", "ended"):
            return replace(verdict, batch=batch, steps=list(self.taken))
        taken = (*self.taken, batch.calls[0].label if batch.calls else f"model, turn {self.step.turn}")
        # After a call that found its role winding down, the next turn still has to end the role.
        rest = replace(batch, calls=batch.calls[1:]) if batch.calls else verdict.batch
        if rest is None:
            return replace(verdict, steps=list(taken))
        if not rest.shares_activity or time.monotonic() >= self.shares_until:
            return Verdict("done", batch=rest, steps=list(taken))
        step = replace(rest.next_step, workflow_id=self.step.workflow_id, holder=self.step.holder)
        return Walk(step, rest, self.shares_until, taken)
