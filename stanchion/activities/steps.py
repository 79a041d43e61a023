"""The activities. Every call is the same walk, so their names differ only for those who read a history."""

from collections.abc import Callable
from typing import Any

from temporalio import activity

from stanchion.activities import cleanup, firings, notifications
from stanchion.activities.flows import Flows
from stanchion.activities.guard import guarded
from stanchion.activities.jobs.app import AppJobs
from stanchion.activities.jobs.writes import Writes
from stanchion.activities.walker import Walker
from stanchion.activities.watcher import Watcher
from stanchion.domain import steps
from stanchion.domain.steps import (
    ApprovalRef,
    Batch,
    DeletionRef,
    EffectRef,
    FlowRef,
    NotificationRef,
    RoleRef,
    ScheduleRef,
    Step,
    Verdict,
)
from stanchion.engine.reviews import task_slots
from stanchion.runtime import Runtime
from stanchion.store.actions import approvals
from stanchion.store.reviews import cards
from stanchion.tools.user_code import UserCode


class Activities:
    def __init__(self, runtime: Runtime, code: UserCode, watcher: Watcher, *, keeps_tracebacks: bool = False) -> None:
        self._runtime, self._code = runtime, code
        self._app_jobs = AppJobs(
            runtime.registry,
            code,
            runtime.database,
            runtime.workspaces,
            runtime.settings.max_result_bytes,
            keeps_tracebacks,
        )
        self._writes = Writes(runtime, self._app_jobs)
        self._walker = Walker(runtime, self._app_jobs, self._writes, watcher)
        self._flows = Flows(runtime, self._walker)

    def all(self) -> list[Callable[..., Any]]:
        return [
            *(self.take_steps, self.call_tool, self.compact_context, self.call_model, self.call_tools_and_model),
            *(self.take_slot, self.report_task, self.await_decision, self.look_up_receipt, self.advance_flow),
            *(self.delete, self.notify, self.start_scheduled_run),
        ]

    async def aclose(self) -> None:
        await self._walker.aclose()
        await self._writes.aclose()
        await self._app_jobs.aclose()

    @activity.defn(name=steps.TAKE_SLOT)
    async def take_slot(self, role: RoleRef) -> Verdict:
        return await guarded(lambda: self._runtime.write(task_slots.take_slot, self._runtime, role), None)

    @activity.defn(name=steps.TAKE_STEPS)
    async def take_steps(self, batch: Batch) -> Verdict:
        return await self._walker.perform(batch.next_step, batch)

    @activity.defn(name=steps.CALL_TOOL)
    async def call_tool(self, step: Step) -> Verdict:
        return await self._walker.perform(step)

    @activity.defn(name=steps.COMPACT)
    async def compact_context(self, step: Step) -> Verdict:
        return await self._walker.perform(step)

    @activity.defn(name=steps.REPORT)
    async def report_task(self, role: RoleRef) -> Verdict:
        return await guarded(lambda: self._runtime.write(cards.report, role), None)

    @activity.defn(name=steps.AWAIT_DECISION)
    async def await_decision(self, approval: ApprovalRef) -> Verdict:
        return await guarded(lambda: self._runtime.write(approvals.await_decision, approval), None)

    @activity.defn(name=steps.LOOK_UP)
    async def look_up_receipt(self, effect: EffectRef) -> Verdict:
        return await guarded(lambda: self._writes.look_up(effect), None)

    @activity.defn(name=steps.DELETE)
    async def delete(self, target: DeletionRef) -> Verdict:
        return await guarded(lambda: cleanup.delete(self._runtime, target), None)

    @activity.defn(name=steps.ADVANCE_FLOW)
    async def advance_flow(self, flow: FlowRef) -> Verdict:
        return await guarded(lambda: self._flows.advance(flow), lambda: self._flows.give_up(flow))

    @activity.defn(name=steps.NOTIFY)
    async def notify(self, wanted: NotificationRef) -> Verdict:
        return await guarded(lambda: notifications.notify(self._runtime, self._code, wanted), None)

    @activity.defn(name=steps.START_SCHEDULED)
    async def start_scheduled_run(self, firing: ScheduleRef) -> Verdict:
        return await guarded(lambda: firings.fire(self._runtime, firing), None)

    @activity.defn(name=steps.CALL_MODEL)
    async def call_model(self, step: Step) -> Verdict:
        """Revision 1 only."""
        return await self._walker.perform(step)

    @activity.defn(name=steps.CALL_TOOLS_AND_MODEL)
    async def call_tools_and_model(self, step: Step) -> Verdict:
        """Revision 1 only."""
        earlier_turn = steps.model_operation_id(step.role_id, step.turn - 1)
        for position in range(step.calls_first):
            call = Step(step.scope_id, step.role_id, steps.call_operation_id(earlier_turn, position), step.turn - 1)
            if (verdict := await self._walker.perform(call)).next not in ("done", "ended"):
                return verdict
        return await self._walker.perform(step)
