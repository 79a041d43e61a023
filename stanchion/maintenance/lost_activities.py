"""Fails the activities of a lost worker, so that Temporal retries them without waiting for their heartbeats."""

import asyncio
import logging
from collections.abc import Iterable

from temporalio.api.enums.v1 import PendingActivityState
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError

from stanchion import temporal_errors
from stanchion.maintenance.reconciler import RPC_TIMEOUT, open_workflows_query
from stanchion.runtime import Runtime
from stanchion.store.execution import workers

_NEWEST_WORKFLOWS = 1000
_ASKED_AT_ONCE = 16
_LOST = ApplicationError("worker_lost", type="worker_lost", category=ApplicationErrorCategory.BENIGN)

log = logging.getLogger(__name__)


class LostActivities:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        # Each is a lost worker and a workflow with an activity that no other worker has begun yet.
        self._unsettled: set[tuple[str, str]] = set()
        self._to_search_for: list[str] = []

    async def take_from(self, worker_id: str) -> None:
        try:
            held = await self._runtime.database.read(workers.workflows_held_by, worker_id)
            await self._take((worker_id, each) for each in held)
        finally:
            self._to_search_for.append(worker_id)

    async def search(self) -> None:
        """An activity that had no job in hand left no trace in SQL. This can take seconds, so it runs apart."""
        lost, self._to_search_for = self._to_search_for, []
        if not lost:
            return
        query = open_workflows_query(self._runtime.settings.task_queue)
        running = self._runtime.temporal.list_workflows(query, limit=_NEWEST_WORKFLOWS, rpc_timeout=RPC_TIMEOUT)
        try:
            await self._take([(worker_id, each.id) async for each in running for worker_id in lost])
        except RPCError as error:
            log.warning("%s The calls wait for their heartbeats to time out.", temporal_errors.explain(error))

    async def take_retries(self) -> None:
        """The polls of a frozen or cut-off worker stay open for a minute, and Temporal gives them the retries."""
        if self._unsettled:
            woken = {each.id for each in await self._runtime.database.read(workers.others, self._runtime.worker.id)}
            unsettled, self._unsettled = self._unsettled, set()
            await self._take(each for each in unsettled if each[0] not in woken)

    async def _take(self, wanted: Iterable[tuple[str, str]]) -> None:
        slots = asyncio.Semaphore(_ASKED_AT_ONCE)

        async def take(lost: tuple[str, str]) -> None:
            try:
                async with slots:
                    is_unsettled = await self._fail_activities(*lost)
            except RPCError:
                is_unsettled = True
            if is_unsettled:
                self._unsettled.add(lost)

        await asyncio.gather(*map(take, wanted))

    async def _fail_activities(self, worker_id: str, workflow_id: str) -> bool:
        """Return whether the worker was the last to begin any."""
        temporal, held = self._runtime.temporal, []
        with temporal_errors.unless_absent():  # There is no such workflow, or it has moved on.
            described = await temporal.get_workflow_handle(workflow_id).describe(rpc_timeout=RPC_TIMEOUT)
            pending = described.raw_description.pending_activities
            held = [each for each in pending if each.last_worker_identity.endswith(worker_id)]
            for each in held:
                if each.state == PendingActivityState.PENDING_ACTIVITY_STATE_STARTED:
                    attempt = temporal.get_async_activity_handle(
                        workflow_id=workflow_id, run_id=described.run_id, activity_id=each.activity_id
                    )
                    await attempt.fail(_LOST, rpc_timeout=RPC_TIMEOUT)
        return bool(held)
