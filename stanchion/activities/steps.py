"""The activities. Every call is the same walk, so their names differ only for those who read a history."""

from collections.abc import Callable
from typing import Any

from temporalio import activity

from stanchion.activities import cleanup, flows
from stanchion.activities.app_jobs import AppJobs
from stanchion.activities.guard import guarded, through_outages
from stanchion.activities.model_job import ModelAttempt
from stanchion.activities.watcher import Watcher
from stanchion.activities.writes import Writes, shielded
from stanchion.crash_points import crash_point
from stanchion.domain import steps
from stanchion.domain.steps import ApprovalRef, DeletionRef, EffectRef, FlowRef, RoleRef, Step, Verdict
from stanchion.runtime import Runtime
from stanchion.store import approvals, cards, lane
from stanchion.store.operations import path
from stanchion.store.operations.work import AskModel, Interrupted, ListTools, Outcome, RunHook, RunTool, Work
from stanchion.tools.builtin import Builtins


class Activities:
    def __init__(self, runtime: Runtime, app_jobs: AppJobs, writes: Writes, watcher: Watcher) -> None:
        self._runtime, self._app_jobs, self._writes, self._watcher = runtime, app_jobs, writes, watcher
        self._builtins = Builtins(runtime.database, runtime.workspaces)

    def all(self) -> list[Callable[..., Any]]:
        return [
            self.take_slot,
            self.call_model,
            self.call_tool,
            self.compact_context,
            self.report_task,
            self.await_decision,
            self.look_up_receipt,
            self.delete,
            self.advance_flow,
        ]

    @activity.defn(name=steps.TAKE_SLOT)
    async def take_slot(self, role: RoleRef) -> Verdict:
        return await guarded(lambda: self._runtime.write(lane.take_slot, role), None)

    @activity.defn(name=steps.CALL_MODEL)
    async def call_model(self, step: Step) -> Verdict:
        return await self._perform(step)

    @activity.defn(name=steps.CALL_TOOL)
    async def call_tool(self, step: Step) -> Verdict:
        return await self._perform(step)

    @activity.defn(name=steps.COMPACT)
    async def compact_context(self, step: Step) -> Verdict:
        return await self._perform(step)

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
        return await guarded(lambda: flows.advance(self._runtime, flow), lambda: flows.give_up(self._runtime, flow))

    async def _perform(self, step: Step) -> Verdict:
        return await guarded(lambda: self._walk(step), lambda: self._runtime.write(path.give_up, step))

    async def _walk(self, step: Step) -> Verdict:
        progress = await self._runtime.write(path.claim, self._runtime, step)
        while isinstance(progress, Work):
            progress = await (shielded(self._take_on(progress)) if _is_write(progress) else self._take_on(progress))
        if progress.ended_run_id:
            await cleanup.remove_temporary_files(self._runtime, step.scope_id, progress.ended_run_id)
        return progress

    async def _take_on(self, work: Work) -> Work | Verdict:
        job, runtime = work.job, self._runtime
        if isinstance(job, RunHook):
            crash_point("before_hook", job.hook.name)
            outcome = await self._do(work)
            crash_point("after_hook", job.hook.name)
        elif isinstance(job, ListTools):
            outcome = await self._do(work)
        else:
            crash_point("before_send", work.claim.subject)
            outcome = await self._do(work)
            crash_point("after_send", work.claim.subject)
        return await through_outages(lambda: runtime.write(path.record, runtime, work.claim, outcome))

    async def _do(self, work: Work) -> Outcome:
        job = work.job
        if isinstance(job, RunTool) and _is_write(work):
            return await self._writes.send(job)
        attempt = ModelAttempt(self._runtime.models, job) if isinstance(job, AskModel) else None
        try:
            async with self._watcher.watching(work.claim):
                if isinstance(job, RunHook):
                    return await self._app_jobs.run_hook(job)
                if isinstance(job, RunTool):
                    return await self._run_tool(job)
                if isinstance(job, ListTools):
                    return await self._app_jobs.list_tools(job)
                assert attempt is not None
                return await attempt.make()
        except TimeoutError:
            return attempt.interrupted() if attempt else Interrupted()

    async def _run_tool(self, job: RunTool) -> Outcome:
        if job.tool.origin == "builtin":
            return await self._builtins.run(job)
        return await self._app_jobs.run_tool(job)


def _is_write(work: Work) -> bool:
    return isinstance(work.job, RunTool) and work.job.tool.effect == "write"
