"""Hands outbox letters to Temporal."""

import asyncio
import logging
from collections.abc import Sequence
from datetime import timedelta

from temporalio.client import Client
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from stanchion import telemetry
from stanchion.crash_points import crash_point
from stanchion.domain.errors import Unavailable
from stanchion.domain.steps import WAKE, WORKFLOW_TASK_SECONDS
from stanchion.store import outbox
from stanchion.store.database import Database
from stanchion.store.tables import OutboxRow

_PATIENCE = timedelta(seconds=5)
_SWEPT_AT_ONCE = 100

log = logging.getLogger(__name__)


class Courier:
    def __init__(self, database: Database, temporal: Client, task_queue: str) -> None:
        self._database, self._temporal, self._task_queue = database, temporal, task_queue
        self._errands: set[asyncio.Task[bool]] = set()

    def send_soon(self, letters: Sequence[OutboxRow]) -> None:
        """The caller does not wait: if this fails, a sweep delivers them."""
        if letters:
            errand = asyncio.create_task(self._deliver(letters))
            self._errands.add(errand)
            errand.add_done_callback(self._errands.discard)

    async def sweep(self) -> None:
        while letters := await self._database.read(outbox.overdue_letters, _SWEPT_AT_ONCE):
            if not await self._deliver(letters):
                return

    async def _deliver(self, letters: Sequence[OutboxRow]) -> bool:
        taken = await asyncio.gather(*map(self._hand_over, letters))
        delivered = [letter.id for letter, was_taken in zip(letters, taken, strict=True) if was_taken]
        try:
            if delivered:
                await self._database.write(outbox.mark_delivered, delivered)
        except Unavailable:
            return False
        if not all(taken):
            log.warning("Temporal cannot be reached. Accepted work waits in the outbox.")
        return all(taken)

    async def _hand_over(self, letter: OutboxRow) -> bool:
        crash_point("before_delivery", letter.workflow_type or WAKE)
        with telemetry.continuing(letter.traceparent):
            return await self._tell_temporal(letter)

    async def _tell_temporal(self, letter: OutboxRow) -> bool:
        try:
            if letter.workflow_type is None:
                await self._temporal.get_workflow_handle(letter.workflow_id).signal(WAKE, rpc_timeout=_PATIENCE)
            else:
                await self._temporal.start_workflow(
                    letter.workflow_type,
                    letter.argument,
                    id=letter.workflow_id,
                    task_queue=self._task_queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                    task_timeout=timedelta(seconds=WORKFLOW_TASK_SECONDS),
                    static_summary=letter.summary,
                    request_eager_start=True,
                    rpc_timeout=_PATIENCE,
                )
        except WorkflowAlreadyStartedError:
            pass
        except RPCError as error:
            # A workflow that has closed needs no waking, and one that has yet to start reads SQL first.
            return letter.workflow_type is None and error.status == RPCStatusCode.NOT_FOUND
        return True
