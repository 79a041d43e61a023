"""How far one activity goes: on to the role's next step, for as long as calls are quick."""

from dataclasses import dataclass, replace

from stanchion.domain.steps import Batch, Step, Verdict

# A trip through Temporal costs more than a quick call. A slower one ends its activity, and so has its own row.
QUICK_SECONDS = 0.25
# Whoever takes an activity over looks at each of its steps again.
MOST_STEPS = 100


@dataclass(frozen=True)
class Walk:
    step: Step
    # It begins with `step`. None if that is the only step to take.
    batch: Batch | None = None
    taken: tuple[str, ...] = ()
    goes_on: bool = True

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
        if not (self.goes_on and rest.shares_activity and len(taken) < MOST_STEPS):
            return Verdict("done", batch=rest, steps=list(taken))
        step = replace(rest.next_step, workflow_id=self.step.workflow_id, holder=self.step.holder)
        return Walk(step, rest, taken)
