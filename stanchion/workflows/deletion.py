"""Deletes an agent or a conversation, waiting out its runs and its unresolved effects."""

from temporalio import workflow

from stanchion.domain import steps
from stanchion.domain.steps import DeletionRef
from stanchion.workflows.caller import Caller


@workflow.defn(name=steps.DELETION)
class Deletion(Caller):
    @workflow.run
    async def run(self, target: DeletionRef) -> None:
        await self.settle(steps.DELETE, target, f"delete the {target.kind}", may_continue_as_new=True)
