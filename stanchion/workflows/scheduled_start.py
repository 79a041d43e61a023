"""One firing of a Temporal Schedule. It starts a run like any caller, and what to run stays in SQL."""

from temporalio import workflow

from stanchion.domain import steps
from stanchion.domain.steps import ScheduleRef
from stanchion.workflows.caller import Caller


@workflow.defn(name=steps.SCHEDULED_START)
class ScheduledStart(Caller):
    @workflow.run
    async def run(self, schedule: ScheduleRef) -> None:
        firing = ScheduleRef(schedule.name, workflow.info().workflow_id)
        await self.settle(steps.START_SCHEDULED, firing, f"start {schedule.name}", may_continue_as_new=True)
