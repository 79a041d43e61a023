"""The activities. Every call is the same walk, so their names differ only for those who read a history."""

import asyncio
from collections.abc import Callable
from typing import Any

from temporalio import activity

from stanchion.activities.app_jobs import AppJobs
from stanchion.activities.guard import guarded
from stanchion.activities.model_job import ModelAttempt
from stanchion.activities.watcher import Watcher
from stanchion.domain import steps
from stanchion.domain.errors import Unavailable
from stanchion.domain.steps import RoleRef, Step, Verdict
from stanchion.runtime import Runtime
from stanchion.store import cards, lane
from stanchion.store.operations import path
from stanchion.store.operations.work import AskModel, Claim, Interrupted, Outcome, RunHook, RunTool, Work
from stanchion.tools.builtin import run_builtin

_OUTAGE_PAUSE_SECONDS = 0.5


class Activities:
    def __init__(self, runtime: Runtime, app_jobs: AppJobs, watcher: Watcher) -> None:
        self._runtime, self._app_jobs, self._watcher = runtime, app_jobs, watcher

    def all(self) -> list[Callable[..., Any]]:
        return [self.take_slot, self.call_model, self.call_tool, self.compact_context, self.report_task]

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

    async def _perform(self, step: Step) -> Verdict:
        return await guarded(lambda: self._walk(step), lambda: self._runtime.write(path.give_up, step))

    async def _walk(self, step: Step) -> Verdict:
        progress = await self._runtime.write(path.claim, self._runtime, step)
        while isinstance(progress, Work):
            progress = await self._record(progress.claim, await self._do(progress))
        return progress

    async def _do(self, work: Work) -> Outcome:
        job = work.job
        attempt = ModelAttempt(self._runtime.models, job) if isinstance(job, AskModel) else None
        try:
            async with self._watcher.watching(work.claim):
                if isinstance(job, RunHook):
                    return await self._app_jobs.run_hook(job)
                if isinstance(job, RunTool):
                    return await self._run_tool(job)
                assert attempt is not None
                return await attempt.make()
        except TimeoutError:
            return attempt.interrupted() if attempt else Interrupted()

    async def _run_tool(self, job: RunTool) -> Outcome:
        if job.tool.origin == "builtin":
            return await run_builtin(self._runtime.database, job)
        return await self._app_jobs.run_tool(job)

    async def _record(self, claim: Claim, outcome: Outcome) -> Work | Verdict:
        """Hold a finished job's outcome through an outage of the database, so that it is not done again."""
        while True:
            try:
                return await self._runtime.write(path.record, self._runtime, claim, outcome)
            except Unavailable:
                await asyncio.sleep(_OUTAGE_PAUSE_SECONDS)
