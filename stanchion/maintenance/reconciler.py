"""Asks Temporal about open work. A run whose workflow is gone is closed, and a deletion or reading is started again."""

import itertools
import json
import logging
from collections.abc import Callable, Container
from contextlib import suppress
from datetime import timedelta

from temporalio.client import WorkflowExecutionStatus
from temporalio.service import RPCError

from stanchion import temporal_errors, temporal_schedules
from stanchion.activities.cleanup import remove_temporary_files
from stanchion.domain.errors import NotFound
from stanchion.engine import recovery
from stanchion.engine.deletion import preparation
from stanchion.runtime import Runtime
from stanchion.store.reviews import readings

RECONCILE_SECONDS = 2
_RUNS_AT_A_LOOK = 20
_LOOKS_BETWEEN_DELETIONS = 15
RPC_TIMEOUT = timedelta(seconds=5)
_ALIVE = (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)

log = logging.getLogger(__name__)


def open_workflows_query(task_queue: str) -> str:
    return f"TaskQueue = {json.dumps(task_queue)} AND ExecutionStatus = 'Running'"


class Reconciler:
    def __init__(self, runtime: Runtime, take_advanced_runs: Callable[[], Container[str]]) -> None:
        self._runtime, self._take_advanced_runs = runtime, take_advanced_runs
        self._after = self._after_reading = ""
        self._looks = itertools.count()
        self._has_refreshed_schedules = False

    async def look(self) -> None:
        try:
            await self._close_lost_runs()
            await self._resume_lost_readings()
            if next(self._looks) % _LOOKS_BETWEEN_DELETIONS == 0:
                await self._resume_lost_deletions()
            if not self._has_refreshed_schedules:
                await temporal_schedules.refresh(self._runtime)
                self._has_refreshed_schedules = True
        except RPCError as error:
            log.warning("Temporal cannot be asked about open work. %s", temporal_errors.explain(error, "It"))

    async def _resume_lost_deletions(self) -> None:
        """Temporal's count may lag. That costs only a second workflow, since every step of one can be repeated."""
        runtime, is_open = self._runtime, open_workflows_query(self._runtime.settings.task_queue)
        for reference in await runtime.database.read(preparation.unfinished):
            query = f"{is_open} AND WorkflowId STARTS_WITH '{preparation.workflow_prefix(reference)}'"
            if not (await runtime.temporal.count_workflows(query, rpc_timeout=RPC_TIMEOUT)).count:
                await runtime.write(preparation.start, reference)

    async def _resume_lost_readings(self) -> None:
        started = await self._runtime.database.read(readings.started_workflows, self._after_reading, _RUNS_AT_A_LOOK)
        self._after_reading = started[-1] if len(started) == _RUNS_AT_A_LOOK else ""
        for workflow_id in started:
            if await self._is_gone(workflow_id):
                await self._runtime.write(readings.restart, workflow_id)

    async def _close_lost_runs(self) -> None:
        # They had a workflow a moment ago. If one has lost it since, it stops advancing, and a later look asks.
        advanced = self._take_advanced_runs()
        runs = await self._runtime.database.read(recovery.started_open_runs, self._after, _RUNS_AT_A_LOOK)
        gone = [run for run in runs if run.id not in advanced and await self._is_gone(run.workflow_id)]
        self._after = runs[-1].id if len(runs) == _RUNS_AT_A_LOOK else ""
        for run in gone:
            with suppress(NotFound):
                if await self._runtime.write(recovery.interrupt, run.scope_id, run.id):
                    log.warning("The workflow of %s is gone, so the run is now interrupted.", run.id)
                    await remove_temporary_files(self._runtime, run.scope_id, run.id)

    async def _is_gone(self, workflow_id: str) -> bool:
        handle = self._runtime.temporal.get_workflow_handle(workflow_id)
        with temporal_errors.unless_absent():
            return (await handle.describe(rpc_timeout=RPC_TIMEOUT)).status not in _ALIVE
        return True
