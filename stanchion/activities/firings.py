"""One firing of a schedule."""

from stanchion.domain.errors import StanchionError, Unavailable
from stanchion.domain.steps import ScheduleRef, Verdict
from stanchion.engine.commands import schedules
from stanchion.runtime import Runtime


async def fire(runtime: Runtime, firing: ScheduleRef) -> Verdict:
    """A refusal is noted in a transaction of its own, so that nothing stays of the start."""
    try:
        return await runtime.write(schedules.fire, runtime, firing)
    except Unavailable:
        raise
    except StanchionError as refusal:
        return await runtime.write(schedules.note_refusal, firing, refusal)
