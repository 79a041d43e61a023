"""Steps through a flow. The graph and its state stay in SQL: this only makes the visits that it is told to."""

import asyncio

from temporalio import workflow

from stanchion.domain import steps
from stanchion.domain.steps import FlowRef, PlannedVisit, RoleRef, Step
from stanchion.workflows.caller import Caller, history_is_long, run_child

# Local activities do not show in the history's length until their workflow task ends.
_MOST_ROUNDS = 200


@workflow.defn(name=steps.FLOW_RUN)
class FlowRun(Caller):
    @workflow.run
    async def run(self, flow: FlowRef) -> None:
        for _ in range(_MOST_ROUNDS):
            verdict = await self.settle(steps.ADVANCE_FLOW, flow, "next step", quick=True)
            if verdict.next == "ended":
                return
            # Edges to one node may have different caps.
            slots = {(visit.node, visit.slots): asyncio.Semaphore(visit.slots) for visit in verdict.visits}
            made = await asyncio.gather(
                *(self._visit(flow, visit, slots[visit.node, visit.slots]) for visit in verdict.visits)
            )
            unfinished = [visit.role_id for visit, was_made in zip(verdict.visits, made, strict=True) if not was_made]
            flow = FlowRef(flow.run_id, unfinished)
            if history_is_long():
                break
        workflow.continue_as_new(flow)

    async def _visit(self, flow: FlowRef, visit: PlannedVisit, slots: asyncio.Semaphore) -> bool:
        async with slots:
            if not visit.operation_id:
                return await run_child(steps.AGENT_RUN, RoleRef(flow.run_id, visit.role_id), visit.role_id, visit.node)
            step = Step(flow.run_id, visit.role_id, visit.operation_id, 1)
            return (await self.settle_tool(step, visit.node, quick=visit.quick)).next == "done"
