"""Recurring runs, on Temporal Schedules."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from zoneinfo import available_timezones

from temporalio import client as temporal
from temporalio.service import RPCError, RPCStatusCode

from stanchion.api.caller import ADMIN_ONLY, Caller, PageWanted, signed_in_router
from stanchion.domain import steps
from stanchion.domain.agents import Name
from stanchion.domain.errors import Invalid, Unavailable
from stanchion.domain.faults import unknown_name
from stanchion.domain.schedules import Schedule, ScheduleView
from stanchion.domain.views import Page
from stanchion.runtime import Runtime
from stanchion.store import schedules
from stanchion.store.ids import new_id

router = signed_in_router("Schedules")

_PATIENCE = timedelta(seconds=10)
# After a long outage, the firings that were missed are dropped, not run in a burst.
_CATCH_UP = timedelta(minutes=10)
_CRON_HELP = 'A cron line has five fields (minute, hour, day, month, weekday), such as "0 9 * * 1-5".'


@router.put("/schedules/{name}", dependencies=ADMIN_ONLY)
async def put_schedule(name: Name, schedule: Schedule, caller: Caller) -> ScheduleView:
    """Create or replace it. Its runs are the caller's, and one is skipped while the last is still going."""
    if schedule.time_zone not in (zones := await asyncio.to_thread(available_timezones)):
        raise Invalid("invalid_time_zone", f"time_zone: {unknown_name('time zone', schedule.time_zone, zones)}")
    await caller.write(schedules.check, schedule)
    timetable, client = _timetable(caller.runtime, name, schedule), caller.runtime.temporal
    # Temporal goes first, since it is the judge of a cron line. A firing with no row starts nothing.
    with _refusals_explained():
        if schedule.cron is not None:
            await _require_a_firing(client, f"{_id(caller.runtime, name)}.{new_id('trial')}", timetable)
        try:
            await client.create_schedule(_id(caller.runtime, name), timetable, rpc_timeout=_PATIENCE)
        except temporal.ScheduleAlreadyRunningError:
            handle = client.get_schedule_handle(_id(caller.runtime, name))
            await handle.update(lambda _: temporal.ScheduleUpdate(timetable), rpc_timeout=_PATIENCE)
    return await caller.write(schedules.save, name, schedule)


@router.get("/schedules", dependencies=ADMIN_ONLY)
async def list_schedules(caller: Caller, paging: PageWanted) -> Page[ScheduleView]:
    """Every schedule, by name."""
    return await caller.runtime.database.read(schedules.list_schedules, paging)


@router.get("/schedules/{name}", dependencies=ADMIN_ONLY)
async def get_schedule(name: str, caller: Caller) -> ScheduleView:
    """A schedule, and what came of its last firing."""
    return await caller.runtime.database.read(schedules.get_schedule, name)


@router.delete("/schedules/{name}", status_code=204, dependencies=ADMIN_ONLY)
async def delete_schedule(name: str, caller: Caller) -> None:
    """Stop firing. Runs that it started go on."""
    await caller.runtime.database.read(schedules.get_schedule, name)
    with _refusals_explained(unless=RPCStatusCode.NOT_FOUND):
        await caller.runtime.temporal.get_schedule_handle(_id(caller.runtime, name)).delete(rpc_timeout=_PATIENCE)
    await caller.runtime.write(schedules.remove, name)


def _id(runtime: Runtime, name: str) -> str:
    return f"{runtime.settings.task_queue}.{name}"


def _timetable(runtime: Runtime, name: str, schedule: Schedule) -> temporal.Schedule:
    every = schedule.every_seconds
    return temporal.Schedule(
        action=temporal.ScheduleActionStartWorkflow(
            steps.SCHEDULED_START,
            steps.ScheduleRef(name),
            id=_id(runtime, name),
            task_queue=runtime.settings.task_queue,
            task_timeout=timedelta(seconds=steps.WORKFLOW_TASK_SECONDS),
        ),
        spec=temporal.ScheduleSpec(
            cron_expressions=[] if schedule.cron is None else [schedule.cron],
            intervals=[temporal.ScheduleIntervalSpec(timedelta(seconds=every))] if every else [],
            time_zone_name=schedule.time_zone,
        ),
        policy=temporal.SchedulePolicy(catchup_window=_CATCH_UP),
        state=temporal.ScheduleState(paused=schedule.paused),
    )


async def _require_a_firing(client: temporal.Client, trial_id: str, timetable: temporal.Schedule) -> None:
    """Temporal accepts 31 February. Only a schedule that exists can be asked for its times, so a paused copy is."""
    paused = replace(timetable, state=temporal.ScheduleState(paused=True))
    trial = await client.create_schedule(trial_id, paused, rpc_timeout=_PATIENCE)
    try:
        times = (await trial.describe(rpc_timeout=_PATIENCE)).info.next_action_times
    finally:
        await trial.delete(rpc_timeout=_PATIENCE)
    if not times:
        raise Invalid("invalid_schedule", f"The cron line never fires. {_CRON_HELP}")


@contextmanager
def _refusals_explained(unless: RPCStatusCode | None = None) -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        if error.status == RPCStatusCode.INVALID_ARGUMENT:
            raise Invalid("invalid_schedule", f"Temporal refused the schedule: {error.message}. {_CRON_HELP}") from None
        if error.status != unless:
            message = f"Temporal did not take the change ({error.status.name}). Try again, or run `stanchion doctor`."
            raise Unavailable("temporal_unavailable", message) from None
