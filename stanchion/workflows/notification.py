"""Delivers one event to one observer or webhook, with back-off, apart from the run that caused it."""

from temporalio import workflow

from stanchion.domain import steps
from stanchion.domain.steps import NotificationRef
from stanchion.workflows.caller import Caller


@workflow.defn(name=steps.NOTIFICATION)
class Notification(Caller):
    @workflow.run
    async def run(self, wanted: NotificationRef) -> None:
        await self.settle(steps.NOTIFY, wanted, f"tell {wanted.subscriber}", may_continue_as_new=True)
