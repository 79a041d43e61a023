"""Assembles and runs a worker."""

import asyncio
import inspect
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from datetime import timedelta
from functools import partial
from importlib.metadata import version
from typing import Any

from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from stanchion import stalls, telemetry
from stanchion.activities.interceptor import Interceptor
from stanchion.activities.reading import FileReader
from stanchion.activities.steps import Activities
from stanchion.activities.watcher import WATCH_SECONDS, Watcher
from stanchion.domain.errors import Unavailable
from stanchion.domain.messages import Usage
from stanchion.domain.steps import reading_queue
from stanchion.domain.text import shorten
from stanchion.maintenance.liveness import LOOK_SECONDS, Liveness
from stanchion.maintenance.lost_activities import LostActivities
from stanchion.maintenance.reconciler import RECONCILE_SECONDS, Reconciler
from stanchion.relay import ADMIT_SECONDS
from stanchion.runtime import Runtime
from stanchion.shielding import keep_error_from_log
from stanchion.stalls import Stalls
from stanchion.store.actions import origins
from stanchion.store.events import idempotency
from stanchion.store.execution import gauges
from stanchion.store.reviews import blobs
from stanchion.supervising import depending_on
from stanchion.tools.user_code import running_user_code
from stanchion.workflows import WORKFLOWS

# Load is limited by admitting runs. One that is under way should not also queue for a slot.
_SLOTS = 2000
# A workflow task that finds no poller is stored and read back, which slows a Temporal that is already busy.
_POLLERS = 32
# Of those, the ones for workflows that are new to the worker. If it freezes, each takes a task and lets it time
# out, and from a task's fourth attempt Temporal makes that timeout ever longer.
_SHARED_QUEUE_POLLERS = 3
# A task's timeout runs from when it is taken. With more in hand, a slow Temporal times them out, and slows further.
_WORKFLOW_TASKS = 48

log = logging.getLogger(__name__)


@asynccontextmanager
async def running_worker(runtime: Runtime, *, keeps_tracebacks: bool = False) -> AsyncIterator[None]:
    """On exit, calls under way get `drain_seconds` to finish. Those that do not are taken over by another worker."""
    # The first look-up loads the price list, which must not happen inside a transaction.
    await asyncio.to_thread(runtime.cost, runtime.settings.model, Usage())
    worker_stalls, watcher, lost_activities = Stalls(), Watcher(runtime.database), LostActivities(runtime)
    liveness = Liveness(runtime, lost_activities)
    chores: dict[Callable[[], Awaitable[object]], float] = {
        worker_stalls.watch: 0,
        watcher.look: WATCH_SECONDS,
        liveness.look: LOOK_SECONDS,
        liveness.take_over: LOOK_SECONDS / 4,
        lost_activities.search: LOOK_SECONDS / 4,
        lost_activities.take_retries: LOOK_SECONDS,
        runtime.relay.admit: ADMIT_SECONDS,
        runtime.relay.sweep: 1,
        Reconciler(runtime, watcher.take_advanced_runs).look: RECONCILE_SECONDS,
        partial(runtime.write, blobs.collect_abandoned_blobs): 600,
        partial(runtime.database.read, origins.forget_ended_flows): 600,
        partial(runtime.write, idempotency.forget_old_keys): 600,
    }
    if telemetry.is_wanted():
        chores[partial(_report_backlog, runtime)] = 5
    async with AsyncExitStack() as parts:
        parts.callback(stalls.current.reset, stalls.current.set(worker_stalls))
        code = await parts.enter_async_context(running_user_code(_lifespan(runtime)))
        parts.push_async_callback(runtime.models.aclose)
        await liveness.beat()
        parts.push_async_callback(liveness.leave)
        await parts.enter_async_context(_repeating(chores))
        activities = Activities(runtime, code, watcher, keeps_tracebacks=keeps_tracebacks)
        parts.push_async_callback(activities.aclose)
        await parts.enter_async_context(_temporal_worker(runtime, activities))
        # The drain begins just as that worker stops polling, or it would claim calls only to give them up.
        parts.callback(watcher.hand_over_after, runtime.settings.drain_seconds)
        await parts.enter_async_context(_reading_worker(runtime))
        parts.enter_context(runtime.relay.admitting(runtime.load))
        yield


@asynccontextmanager
async def _repeating(chores: dict[Callable[[], Awaitable[object]], float]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(_repeat(chore, seconds)) for chore, seconds in chores.items()]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _report_backlog(runtime: Runtime) -> None:
    for name, count in (await runtime.database.read(gauges.backlog)).items():
        telemetry.gauge(name).set(count)


def _lifespan(runtime: Runtime) -> Callable[[], Any] | None:
    lifespan = runtime.registry.lifespan
    return partial(lifespan, runtime.app) if lifespan and inspect.signature(lifespan).parameters else lifespan


def _temporal_worker(runtime: Runtime, activities: Activities) -> AbstractAsyncContextManager[None]:
    return _polling(
        runtime,
        task_queue=runtime.settings.task_queue,
        workflows=WORKFLOWS,
        activities=activities.all(),
        # No user code runs in a workflow, and replay tests guard ours. The sandbox would re-import it for every run.
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_concurrent_activities=_SLOTS,
        max_concurrent_local_activities=_SLOTS,
        max_concurrent_workflow_tasks=_WORKFLOW_TASKS,
        max_cached_workflows=_SLOTS,
        workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(_POLLERS),
        nonsticky_to_sticky_poll_ratio=_SHARED_QUEUE_POLLERS / _POLLERS,
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
        # Turns off the deadlock detector, which takes any stall of two seconds for a fault in a workflow.
        debug_mode=True,
        interceptors=[Interceptor(runtime.load, timedelta(seconds=runtime.settings.heartbeat_seconds))],
        graceful_shutdown_timeout=timedelta(seconds=runtime.settings.drain_seconds),
    )


def _reading_worker(runtime: Runtime) -> AbstractAsyncContextManager[None]:
    """It does not drain: a reading loses at most the page in hand."""
    return _polling(
        runtime,
        task_queue=reading_queue(runtime.settings.task_queue),
        activities=[FileReader(runtime).read_file],
        max_concurrent_activities=runtime.settings.background_readers,
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
    )


@asynccontextmanager
async def _polling(runtime: Runtime, **options: Any) -> AsyncIterator[None]:
    worker = Worker(
        runtime.temporal,
        # By its end, others find this worker's activities once it is lost.
        identity=f"{runtime.temporal.identity} {runtime.worker.id}",
        # Otherwise the SDK would read and hash every loaded module.
        build_id=version("stanchion"),
        max_heartbeat_throttle_interval=timedelta(seconds=runtime.settings.heartbeat_seconds / 2),
        **options,
    )
    # The SDK's own `async with` reports a failure as a RuntimeError or, while it exits, as a stray cancellation.
    polling = asyncio.create_task(worker.run())
    keep_error_from_log(polling)

    def failure() -> Unavailable:
        return Unavailable(
            "temporal_unavailable",
            f"The worker cannot take work from Temporal ({shorten(str(polling.exception()), 200)}). "
            "Run `stanchion doctor`, and then start it again.",
        )

    try:
        async with depending_on(polling, failure):
            yield
    finally:
        await worker.shutdown()


async def _repeat(chore: Callable[[], Awaitable[object]], seconds: float) -> None:
    while True:
        try:
            await chore()
        except Unavailable as outage:
            log.warning("%s", outage.message)
            await asyncio.sleep(1)
        except Exception as error:
            telemetry.log_without_message("A background chore failed", error)
        await asyncio.sleep(seconds)
