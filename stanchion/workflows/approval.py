"""One gated call's wait for a decision, or for its time to run out. It holds no worker meanwhile."""

from temporalio import workflow

from stanchion.domain import steps
from stanchion.domain.steps import ApprovalRef, Ending
from stanchion.workflows.caller import Caller


@workflow.defn(name=steps.APPROVAL)
class Approval(Caller):
    @workflow.run
    async def run(self, approval: ApprovalRef) -> Ending:
        return (await self.settle(steps.AWAIT_DECISION, approval, "await a decision", local=True)).ending
