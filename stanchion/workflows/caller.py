"""How a workflow takes an operation to its end."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import ChildWorkflowError, FailureError, WorkflowAlreadyStartedError

from stanchion.domain import steps
from stanchion.domain.steps import ApprovalRef, Batch, FlowRef, PlannedCall, PlannedVisit, RoleRef, Step, Verdict

# Only lost workers and outages are retried here. A call's own failure comes back as a value.
TAKEOVER = RetryPolicy(initial_interval=timedelta(milliseconds=100), maximum_interval=timedelta(seconds=1))
# Deadlines are kept in SQL. The worker adds a heartbeat timeout, which is the operator's to set.
_NO_LIMIT = timedelta(days=3650)
_LOCAL_LIMIT = timedelta(minutes=10)
_SHORTEST_WAIT_SECONDS = 0.05
# A short history keeps takeover quick, since the next worker replays it.
_LONGEST_HISTORY = 1000


class Caller:
    def __init__(self) -> None:
        self.wakes = 0
        # By the operation that they name, or "".
        self._wakes_for = Counter[str]()
        # Where its activities go, if not to the workflow's own queue.
        self.task_queue: str | None = None

    @workflow.signal(name=steps.WAKE)
    def wake(self, operation_id: str = "") -> None:
        """It grants nothing: it means "read SQL again". It may name a call, so that 200 others that wait do not."""
        self.wakes += 1
        self._wakes_for[operation_id] += 1

    def _wakes_of(self, argument: object) -> int:
        if isinstance(argument, Step):
            return self._wakes_for[""] + self._wakes_for[argument.operation_id]
        return self.wakes

    async def settle(
        self, activity: str, argument: object, summary: str, *, local: bool = False, may_continue_as_new: bool = False
    ) -> Verdict:
        """Run the activity again until it returns a final verdict."""
        while True:
            wakes = self._wakes_of(argument)
            if local:
                verdict = await _run_local_activity(activity, argument, summary)
            else:
                verdict = await _run_activity(activity, argument, summary, self.task_queue)
            if verdict.next == "wait":
                argument = verdict.batch or argument
                await self._pause(argument, wakes, verdict.seconds, summary)
                if may_continue_as_new and history_is_long():
                    workflow.continue_as_new(argument)
            elif verdict.next == "elsewhere":
                local = False
            else:
                return verdict

    async def _pause(self, argument: object, wakes: int, seconds: float, summary: str) -> None:
        with suppress(TimeoutError):
            timeout = max(seconds, _SHORTEST_WAIT_SECONDS)
            await workflow.wait_condition(
                lambda: self._wakes_of(argument) != wakes, timeout=timeout, timeout_summary=summary
            )

    async def settle_tool(self, step: Step, label: str, *, local: bool) -> Verdict:
        """`local` is for revision 1 only, which alone marks a call as `quick`."""
        verdict = await self.settle(steps.CALL_TOOL, step, label, local=local)
        # An edit ends one approval, and the call comes back with the next.
        while verdict.next == "needs_approval":
            await run_child(steps.APPROVAL, ApprovalRef(verdict.child_id), verdict.child_id, f"approval of {label}")
            decided = replace(step, child_closed=True, approval_id=verdict.child_id)
            verdict = await self.settle(steps.CALL_TOOL, decided, f"{label}, once decided")
        return verdict

    async def compact(self, turn: Step, operation_id: str, label: str = "") -> None:
        await self.settle(steps.COMPACT, replace(turn, operation_id=operation_id), label or "summarise earlier work")

    async def make_visit(self, flow: FlowRef, visit: PlannedVisit) -> bool:
        """Return False if it was left unfinished."""
        if not visit.operation_id:
            return await _run_role(flow.run_id, visit.role_id, visit.node)
        step = Step(flow.run_id, visit.role_id, visit.operation_id, 1)
        return (await self.settle_tool(step, visit.node, local=visit.quick)).next == "done"

    async def make_calls(self, batch: Batch) -> bool:
        """Return False if they were left unfinished."""
        if any(call.delegates for call in batch.calls):
            batch_id = steps.batch_workflow_id(batch.role_id, batch.turn)
            return await run_child(steps.DELEGATION_BATCH, batch, batch_id, f"calls of turn {batch.turn}")
        await self.settle_batch(batch)
        return True

    async def settle_batch(self, batch: Batch) -> None:
        slots = asyncio.Semaphore(batch.slots)
        if batch.parallel and len(batch.calls) > 1:
            await asyncio.gather(*(self._settle_call(batch, replace(call, quick=False), slots) for call in batch.calls))
            return
        for call in batch.calls:
            if (await self._settle_call(batch, call, slots)).next == "ended":
                return

    async def _settle_call(self, batch: Batch, call: PlannedCall, slots: asyncio.Semaphore) -> Verdict:
        step = batch.step_of(call)
        if not call.delegates:
            async with slots if batch.all_take_slots else nullcontext():
                return await self.settle_tool(step, call.label, local=call.quick)
        async with slots:
            verdict = await self.settle(steps.CALL_TOOL, step, call.label)
            if verdict.next != "delegate":
                return verdict
            await _run_role(batch.scope_id, verdict.child_id, verdict.label)
        return await self.settle(steps.CALL_TOOL, replace(step, child_closed=True), f"result of {verdict.label}")


def history_is_long() -> bool:
    return workflow.info().get_current_history_length() > _LONGEST_HISTORY


async def _run_role(scope_id: str, role_id: str, summary: str) -> bool:
    return await run_child(steps.AGENT_RUN, RoleRef(scope_id, role_id, revision=steps.REVISION), role_id, summary)


async def run_child(workflow_type: str, argument: Any, workflow_id: str, summary: str) -> bool:
    """Return False if the child did not finish its work, as when an operator terminated it."""
    try:
        await workflow.execute_child_workflow(
            workflow_type,
            argument,
            id=workflow_id,
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            task_timeout=timedelta(seconds=steps.WORKFLOW_TASK_SECONDS),
            static_summary=summary,
        )
    except (ChildWorkflowError, WorkflowAlreadyStartedError):
        if workflow.cancellation_reason() is not None:
            raise
        return False
    return True


async def _run_activity(activity: str, argument: object, summary: str, task_queue: str | None) -> Verdict:
    return await _or_elsewhere(
        lambda: workflow.execute_activity(
            activity,
            argument,
            result_type=Verdict,
            summary=summary,
            task_queue=task_queue,
            start_to_close_timeout=_NO_LIMIT,
            retry_policy=TAKEOVER,
        )
    )


async def _run_local_activity(activity: str, argument: object, summary: str) -> Verdict:
    return await _or_elsewhere(
        lambda: workflow.execute_local_activity(
            activity,
            argument,
            result_type=Verdict,
            summary=summary,
            start_to_close_timeout=_LOCAL_LIMIT,
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
    )


async def _or_elsewhere(execute: Callable[[], Awaitable[Verdict]]) -> Verdict:
    try:
        return await execute()
    # A local activity's failure comes bare, not wrapped in an ActivityError.
    except FailureError:
        if workflow.cancellation_reason() is not None:
            raise
        return Verdict("elsewhere")
