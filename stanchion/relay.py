"""Hands outbox messages to Temporal."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from temporalio.client import Client
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from stanchion import telemetry, temporal_errors
from stanchion.crash_points import crash_point
from stanchion.domain.errors import Unavailable
from stanchion.domain.steps import WAKE, WORKFLOW_TASK_SECONDS
from stanchion.load import Load
from stanchion.store.db.database import Database
from stanchion.store.events import outbox
from stanchion.store.tables import OutboxRow

ADMIT_SECONDS = 0.1
_RPC_TIMEOUT = timedelta(seconds=5)
_SWEPT_AT_ONCE = 100

log = logging.getLogger(__name__)


class OutboxRelay:
    """The start of a run is sent only by a worker, and only when it has room. So the outbox is also the queue."""

    def __init__(self, database: Database, temporal: Client, task_queue: str) -> None:
        self._database, self._temporal, self._task_queue = database, temporal, task_queue
        self._deliveries: set[asyncio.Task[bool]] = set()
        self._load: Load | None = None
        self._starting: set[str] = set()
        self._has_backlog = False

    @contextmanager
    def admitting(self, load: Load) -> Iterator[None]:
        """For as long as this process has a worker that takes new runs."""
        self._load = load
        try:
            yield
        finally:
            self._load = None

    @property
    def is_admitting(self) -> bool:
        return self._load is not None

    def send_soon(self, messages: Sequence[OutboxRow]) -> None:
        """The caller does not wait: if this fails, a sweep delivers them."""
        starts = [message for message in messages if message.is_queued]
        if starts and self._load:
            self._has_backlog |= self._load.room < len(starts)
            if not self._has_backlog:
                self._begin(self._load, starts)
        if others := [message for message in messages if not message.is_queued]:
            self._send(others)

    async def admit(self) -> None:
        """Begin as many queued runs as the worker has room for, oldest first."""
        if (load := self._load) is None or not load.room:
            return
        if self._has_backlog or await self._database.read(outbox.has_queued_runs, list(self._starting)):
            self._has_backlog, room = True, load.room
            starts = await self._database.write(outbox.take_queued_runs, room, list(self._starting))
            self._has_backlog = len(starts) == room
            self._begin(load, starts)

    async def sweep(self) -> None:
        while messages := await self._database.read(outbox.overdue_messages, _SWEPT_AT_ONCE):
            if not await self._deliver(messages):
                return

    def _begin(self, load: Load, starts: Sequence[OutboxRow]) -> None:
        def finish(_: object) -> None:
            self._starting.difference_update(start.id for start in starts)
            load.give_back(len(starts))

        # Counted while Temporal is asked too, so that nothing more is begun while it does not answer.
        load.take(len(starts))
        self._starting.update(start.id for start in starts)
        for start in starts:
            load.expect_run(start.workflow_id)
        self._send(starts).add_done_callback(finish)

    def _send(self, messages: Sequence[OutboxRow]) -> "asyncio.Task[bool]":
        delivery = asyncio.create_task(self._deliver(messages))
        self._deliveries.add(delivery)
        delivery.add_done_callback(self._deliveries.discard)
        return delivery

    async def _deliver(self, messages: Sequence[OutboxRow]) -> bool:
        refusals = await asyncio.gather(*map(self._hand_over, messages))
        delivered = [message.id for message, refusal in zip(messages, refusals, strict=True) if refusal is None]
        try:
            if delivered:
                await self._database.write(outbox.mark_delivered, delivered)
        except Unavailable:
            return False
        for refusal in {each.status: each for each in refusals if each}.values():
            log.warning("%s Accepted work waits in the outbox.", temporal_errors.explain(refusal))
        return not any(refusals)

    async def _hand_over(self, message: OutboxRow) -> RPCError | None:
        crash_point("before_delivery", message.workflow_type or WAKE)
        with telemetry.continuing(message.traceparent):
            return await self._tell_temporal(message)

    async def _tell_temporal(self, message: OutboxRow) -> RPCError | None:
        try:
            if message.workflow_type is None:
                waiter = self._temporal.get_workflow_handle(message.workflow_id)
                await waiter.signal(WAKE, args=list((message.argument or {}).values()), rpc_timeout=_RPC_TIMEOUT)
            else:
                await self._temporal.start_workflow(
                    message.workflow_type,
                    message.argument,
                    id=message.workflow_id,
                    task_queue=self._task_queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                    task_timeout=timedelta(seconds=WORKFLOW_TASK_SECONDS),
                    static_summary=message.summary,
                    request_eager_start=True,
                    rpc_timeout=_RPC_TIMEOUT,
                )
        except WorkflowAlreadyStartedError:
            pass
        except RPCError as error:
            # A workflow that has closed needs no waking, and one that has yet to start reads SQL first.
            if message.workflow_type is not None or not temporal_errors.is_absent(error):
                return error
        return None
