"""Sending a write, and looking one up. Once sent, a write is never cancelled: its answer is the only proof there is."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from stanchion import stalls
from stanchion.activities.guard import through_outages
from stanchion.activities.jobs.app import AppJobs, timed_out
from stanchion.domain.effects import HELD_BACK
from stanchion.domain.errors import NotFound
from stanchion.domain.steps import EffectRef, Verdict
from stanchion.engine.calls import write
from stanchion.engine.work import RunTool, ToolAnswer
from stanchion.runtime import Runtime
from stanchion.store.actions import effects

# How long a write that has timed out may still bring a receipt.
_LATE_SECONDS = 3600


class Writes:
    def __init__(self, runtime: Runtime, app_jobs: AppJobs) -> None:
        self._runtime, self._app_jobs = runtime, app_jobs
        self._overdue: set[asyncio.Task[None]] = set()

    async def send(self, job: RunTool) -> ToolAnswer:
        # If this worker stalled since the dispatch, a person may have found nothing sent, and had it done anew.
        if not await through_outages(lambda: self._runtime.database.read(write.is_still_dispatching, job.operation_id)):
            return ToolAnswer(failure=HELD_BACK)
        self._runtime.worker.sent.add(job.operation_id)
        call = asyncio.ensure_future(self._app_jobs.run_tool(replace(job, late_seconds=_LATE_SECONDS)))
        with suppress(TimeoutError):
            async with stalls.Timeout(job.timeout):
                await asyncio.wait([call])
        if call.done():
            return call.result()
        overdue = asyncio.create_task(self._record_late(job, call))
        self._overdue.add(overdue)
        overdue.add_done_callback(self._overdue.discard)
        return timed_out(job)

    async def _record_late(self, job: RunTool, call: "asyncio.Future[ToolAnswer]") -> None:
        answer = await call
        with suppress(NotFound):  # It was resolved, and its conversation deleted, in the meantime.
            await through_outages(lambda: self._runtime.write(write.record_answer, job.operation_id, answer))

    async def look_up(self, effect: EffectRef) -> Verdict:
        job = await self._runtime.database.read(write.lookup_job, effect.effect_id, effect.once)
        if job is None:
            return Verdict("done")
        if not self._app_jobs.has_lookup(job):
            return Verdict("elsewhere")
        receipt, problem = await self._app_jobs.look_up(job)
        verdict = await self._runtime.write(effects.record_lookup, effect.effect_id, receipt, problem)
        return Verdict("done") if effect.once else verdict

    async def aclose(self) -> None:
        for task in self._overdue:
            task.cancel()
        await asyncio.gather(*self._overdue, return_exceptions=True)
