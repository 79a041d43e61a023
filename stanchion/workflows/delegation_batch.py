"""The calls of a reply that delegates. As a child workflow, it keeps their events out of the planner's history."""

from temporalio import workflow

from stanchion.domain import steps
from stanchion.domain.steps import Batch
from stanchion.workflows.caller import Caller


@workflow.defn(name=steps.DELEGATION_BATCH)
class DelegationBatch(Caller):
    @workflow.run
    async def run(self, batch: Batch) -> None:
        await self.settle_batch(batch)
