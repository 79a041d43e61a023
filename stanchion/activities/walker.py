"""Takes operations along their path: a commit, the job that it asks for, the next commit."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from temporalio import activity

from stanchion import telemetry
from stanchion.activities import cleanup
from stanchion.activities.guard import EXPECTED, guarded, through_outages
from stanchion.activities.jobs.app import AppJobs
from stanchion.activities.jobs.grid import GridJobs
from stanchion.activities.jobs.model import ModelAttempt
from stanchion.activities.jobs.survey import Surveyor
from stanchion.activities.jobs.threaded import ThreadedJobs
from stanchion.activities.jobs.writes import Writes
from stanchion.activities.tracing import traced
from stanchion.activities.watcher import HandedOver, Watcher
from stanchion.crash_points import crash_point
from stanchion.domain.steps import Batch, Step, Verdict
from stanchion.engine import examination, path
from stanchion.engine.walk import QUICK_SECONDS, Walk
from stanchion.engine.work import (
    AskModel,
    BeginHook,
    Claim,
    Examine,
    GridJob,
    HookAnswer,
    Interrupted,
    Job,
    LearnChecklist,
    ListTools,
    Outcome,
    Progress,
    RunHook,
    RunTool,
    SurveyMaterial,
    Work,
)
from stanchion.review.reviewer import OFFLINE_MODEL
from stanchion.runtime import Runtime
from stanchion.shielding import keep_error_from_log, shielded
from stanchion.store.execution import runs
from stanchion.tools.builtin import Builtins

_TRIES_TO_KEEP, _PAUSE_SECONDS = 4, 0.1
_WAIT_SLICE_SECONDS = 5

Claimer = Callable[[Walk], Awaitable[Progress]]


class Walker:
    def __init__(self, runtime: Runtime, app_jobs: AppJobs, writes: Writes, watcher: Watcher) -> None:
        self._runtime, self._app_jobs, self._writes, self._watcher = runtime, app_jobs, writes, watcher
        self._builtins = Builtins(runtime.database, runtime.workspaces, runtime.settings)
        self._surveyor = Surveyor(runtime.database)
        self._grid_jobs = GridJobs(runtime.database)
        self._walks: dict[Step, asyncio.Task[Verdict]] = {}

    async def perform(self, step: Step, batch: Batch | None = None) -> Verdict:
        # A batch has no other call under way, so its role can be ended at once.
        last = batch.next_turn if batch else step
        return await guarded(
            lambda: shielded(self.start(step, batch)),
            lambda: self._runtime.commit_step(last, lambda db, state: path.give_up(db, state, last)),
        )

    async def aclose(self) -> None:
        """A walk may have no activity, as when a flow has just left its visit to the workflow."""
        await asyncio.gather(*self._walks.values(), return_exceptions=True)
        self._surveyor.close()
        self._grid_jobs.close()

    def start(self, step: Step, batch: Batch | None = None, claim: Claimer | None = None) -> asyncio.Task[Verdict]:
        """Temporal gives up on attempts that are merely slow. The walk goes on, and the retry is given the same one.

        With `claim`, the walk's first commit is the caller's to make.
        """
        step = replace(step, workflow_id=activity.info().workflow_id or "")
        if step not in self._walks:
            self._walks[step] = asyncio.create_task(self._walk_as_holder(step, batch, claim or self._claim))
            # If no attempt is left to hear of its failure, the next one meets it again.
            keep_error_from_log(self._walks[step])
        return self._walks[step]

    async def _walk_as_holder(self, step: Step, batch: Batch | None, claim: Claimer) -> Verdict:
        worker = self._runtime.worker
        worker.holders.add(holder := worker.new_holder())
        try:
            if activity.is_worker_shutdown():
                raise HandedOver  # A call that it could not finish would cost an attempt.
            progress = await claim(Walk(replace(step, holder=holder), batch))
            while not isinstance(progress, Verdict):
                progress = await (self._claim(progress) if isinstance(progress, Walk) else self._take_on(progress))
            if progress.ended_run_id:
                await cleanup.remove_temporary_files(self._runtime, step.scope_id, progress.ended_run_id)
            return progress
        finally:
            worker.holders.remove(holder)
            del self._walks[step]

    async def _claim(self, walk: Walk) -> Progress:
        return await self._runtime.commit_step(walk.step, lambda db, state: path.claim(db, self._runtime, state, walk))

    async def _take_on(self, work: Work) -> Progress:
        telemetry.current_run.set(work.claim.run_id)
        began, claim = time.monotonic(), work.claim
        outcome: Outcome
        match work.job:
            case BeginHook(hook=hook):
                crash_point("before_hook", hook.name)
                outcome = work.job
            case RunHook():
                outcome = await self._run_hooks(work, work.job)
            case ListTools() | Examine() | LearnChecklist():
                outcome = await traced(work, self._do)
            case SurveyMaterial():
                outcome = await traced(work, self._do)
                crash_point("after_survey")
            case _:
                crash_point("before_send", work.claim.subject)
                outcome = await traced(work, self._do)
                crash_point("after_send", work.claim.subject)
        # Only the job is timed. Were the wait for commits to count, a busy worker would make itself busier.
        if time.monotonic() - began >= QUICK_SECONDS or activity.is_worker_shutdown():
            claim = replace(claim, walk=replace(claim.walk, goes_on=False))
        progress = await self._keep(claim, outcome)
        self._runtime.worker.sent.discard(claim.step.operation_id)
        return progress

    async def _run_hooks(self, work: Work, job: RunHook) -> HookAnswer:
        for passed, hook in enumerate((job.hook, *job.then)):  # noqa: B007
            if hook.required:
                crash_point("before_hook", hook.name)
            outcome = await traced(Work(work.claim, replace(job, hook=hook)), self._do)
            crash_point("after_hook", hook.name)
            answer = outcome if isinstance(outcome, HookAnswer) else HookAnswer("cancelled")
            if answer.outcome != "passed":
                break
        return replace(answer, passed_first=passed)

    async def _keep(self, claim: Claim, outcome: Outcome) -> Progress:
        """Only this process has the outcome, so a commit that fails is tried again here and not by Temporal."""
        for _ in range(_TRIES_TO_KEEP - 1):
            try:
                return await self._record(claim, outcome)
            except EXPECTED:
                raise
            except Exception as error:
                telemetry.log_without_message(f"A commit failed in {claim.run_id}", error)
                await asyncio.sleep(_PAUSE_SECONDS)
        if isinstance(outcome, HookAnswer):
            # Its decision cannot be stored. The next attempt might skip the hook, so the call ends here.
            outcome = HookAnswer("cancelled", passed_first=outcome.passed_first)
        return await self._record(claim, outcome)

    async def _record(self, claim: Claim, outcome: Outcome) -> Progress:
        runtime = self._runtime
        return await through_outages(
            lambda: runtime.commit_step(claim.step, lambda db, state: path.record(db, runtime, state, claim, outcome))
        )

    async def _do(self, work: Work) -> Outcome:
        with nullcontext() if _takes_the_processor(work.job) else self._runtime.load.waiting():
            return await self._do_job(work)

    async def _do_job(self, work: Work) -> Outcome:
        job = work.job
        if isinstance(job, RunTool) and job.tool.effect == "write":
            return await self._writes.send(job)
        if isinstance(job, SurveyMaterial):
            return await self._in_a_thread(self._surveyor, work)
        if isinstance(job, GridJob):
            return await self._in_a_thread(self._grid_jobs, work)
        models, deltas = self._runtime.models, self._runtime.database.deltas
        attempt = ModelAttempt(models, deltas, work.claim, job) if isinstance(job, AskModel) else None
        try:
            async with self._watcher.watching(work.claim):
                if isinstance(job, RunHook):
                    return await self._app_jobs.run_hook(job)
                if isinstance(job, RunTool):
                    return await self._run_tool(job)
                if isinstance(job, ListTools):
                    return await self._app_jobs.list_tools(job)
                if isinstance(job, Examine):
                    return await self._runtime.database.read(examination.examine, job)
                assert attempt is not None
                return await attempt.make()
        except TimeoutError:
            return attempt.interrupted() if attempt else Interrupted()

    async def _in_a_thread(self, jobs: ThreadedJobs[Any, Any], work: Work) -> Outcome:
        thread = asyncio.create_task(jobs.free_threads.acquire())
        try:
            async with self._watcher.watching(replace(work.claim, deadline=None)):
                while not thread.done():
                    await self._wait_off_the_clock(work.claim.step, thread)
            async with self._watcher.watching(work.claim):
                outcome: Outcome = await through_outages(lambda: jobs.run(work.job))
                return outcome
        except TimeoutError:
            return Interrupted()
        finally:
            if not thread.cancel():
                jobs.free_threads.release()

    async def _wait_off_the_clock(self, step: Step, awaited: asyncio.Task[Any]) -> None:
        """The wait is added to the run's deadline, since only load caused it. It is short, so a crash loses little."""
        began = time.monotonic()
        await asyncio.wait([awaited], timeout=_WAIT_SLICE_SECONDS)
        if (waited := time.monotonic() - began) >= QUICK_SECONDS:
            await through_outages(
                lambda: self._runtime.commit_step(step, lambda _, state: runs.extend_deadline(state.run, waited))
            )

    async def _run_tool(self, job: RunTool) -> Outcome:
        if job.tool.origin == "builtin":
            return await self._builtins.run(job)
        return await self._app_jobs.run_tool(job)


def _takes_the_processor(job: Job) -> bool:
    """Any other job mostly waits for a model or the app's code."""
    if isinstance(job, AskModel):
        return job.request.model == OFFLINE_MODEL
    return isinstance(job, SurveyMaterial | GridJob | Examine)
