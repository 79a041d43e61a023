"""The one agent loop. ReAct agents, planners, executors and background tasks differ only in their data."""

from dataclasses import replace

from temporalio import workflow

from stanchion.domain import steps
from stanchion.domain.steps import Batch, RoleRef, Step, model_operation_id
from stanchion.workflows.caller import Caller, history_is_long, run_child


@workflow.defn(name=steps.AGENT_RUN)
class AgentRun(Caller):
    @workflow.run
    async def run(self, role: RoleRef) -> None:
        if role.is_task:
            await self.settle(steps.TAKE_SLOT, role, "take a slot")
        calls_lost = False
        while batch := await self._ask_model(role, calls_lost):
            calls_lost = not await self._make_calls(batch)
            role = replace(role, turn=role.turn + 1)
            if not calls_lost and history_is_long():
                workflow.continue_as_new(role)
        if role.is_task:
            await self.settle(steps.REPORT, role, "report to the conversation")

    async def _ask_model(self, role: RoleRef, calls_lost: bool) -> Batch | None:
        """The calls that the model made, or None once the role has ended."""
        operation_id = model_operation_id(role.role_id, role.turn)
        step = Step(role.scope_id, role.role_id, operation_id, role.turn, workflow.info().workflow_id, calls_lost)
        while (verdict := await self.settle(steps.CALL_MODEL, step, f"model, turn {role.turn}")).next == "compact":
            await self.settle(steps.COMPACT, replace(step, operation_id=verdict.child_id), "summarise earlier work")
        return verdict.batch

    async def _make_calls(self, batch: Batch) -> bool:
        if any(call.delegates for call in batch.calls):
            batch_id = f"{model_operation_id(batch.role_id, batch.turn)}.batch"
            return await run_child(steps.DELEGATION_BATCH, batch, batch_id, f"calls of turn {batch.turn}")
        await self.settle_batch(batch)
        return True
