"""When each schedule is woken, which Temporal keeps.

Temporal reads a cron line differently from cron, and skips or repeats times when the clocks change. So it is given
calendars in UTC that hold every firing, and `schedules.fire` lets the other times pass.
"""

import asyncio
import logging
from dataclasses import replace
from datetime import timedelta
from functools import partial
from zoneinfo import ZoneInfo, available_timezones

from temporalio import client as temporal

from stanchion import temporal_errors
from stanchion.domain import steps
from stanchion.domain.cron import Cron, refuse
from stanchion.domain.errors import Invalid
from stanchion.domain.faults import unknown_name
from stanchion.domain.schedules import Schedule
from stanchion.domain.text import shorten
from stanchion.engine.commands import schedules
from stanchion.runtime import Runtime
from stanchion.store.db.transaction import Clock

_RPC_TIMEOUT = timedelta(seconds=10)
# After a long outage, the firings that were missed are dropped, not run in a burst.
_CATCH_UP = timedelta(minutes=10)

log = logging.getLogger(__name__)


async def put(runtime: Runtime, name: str, schedule: Schedule) -> None:
    if schedule.time_zone not in (zones := await asyncio.to_thread(available_timezones)):
        raise Invalid("invalid_time_zone", f"time_zone: {unknown_name('time zone', schedule.time_zone, zones)}")
    spec = await asyncio.to_thread(_spec, schedule, runtime.database.clock)
    wanted, client = _temporal_schedule(runtime, name, spec, paused=schedule.paused), runtime.temporal
    with temporal_errors.explained():
        try:
            await client.create_schedule(_id(runtime, name), wanted, rpc_timeout=_RPC_TIMEOUT)
        except temporal.ScheduleAlreadyRunningError:
            await _handle(runtime, name).update(lambda _: temporal.ScheduleUpdate(wanted), rpc_timeout=_RPC_TIMEOUT)


async def refresh(runtime: Runtime) -> None:
    """Give Temporal new calendars where a zone's rules have changed, or an earlier release gave it the line itself."""
    for name, schedule in (await runtime.database.read(schedules.with_cron_lines)).items():
        try:
            spec = await asyncio.to_thread(_spec, schedule, runtime.database.clock)
            with temporal_errors.unless_absent():
                await _handle(runtime, name).update(partial(_refreshed, name, schedule, spec), rpc_timeout=_RPC_TIMEOUT)
        except Invalid as fault:
            log.warning("The schedule %s keeps Temporal's reading until it is put again. %s", name, fault.message)


def _refreshed(
    name: str, schedule: Schedule, spec: temporal.ScheduleSpec, found: temporal.ScheduleUpdateInput
) -> temporal.ScheduleUpdate | None:
    held = found.description.schedule
    labels = {calendar.comment for calendar in held.spec.calendars if calendar.comment}
    if not labels and _cron(schedule).takes_either_day:
        # Cron's reading would start runs on days on which it has never run.
        log.warning("The schedule %s fires only when both its day and its weekday match, until it is put again.", name)
        return None
    is_being_replaced = held.spec.intervals or labels - {_label(schedule)}
    if is_being_replaced or list(held.spec.calendars) == spec.calendars:
        return None
    return temporal.ScheduleUpdate(replace(held, spec=spec))


async def remove(runtime: Runtime, name: str) -> None:
    """The row goes last, so that a removal that failed can be made again."""
    with temporal_errors.explained(), temporal_errors.unless_absent():
        await _handle(runtime, name).delete(rpc_timeout=_RPC_TIMEOUT)
    await runtime.write(schedules.remove, name)


async def remove_those_of(runtime: Runtime, kind: str, definition: str) -> None:
    for name in await runtime.database.read(schedules.owners, kind, definition):
        await remove(runtime, name)


def _id(runtime: Runtime, name: str) -> str:
    return f"{runtime.settings.task_queue}.{name}"


def _handle(runtime: Runtime, name: str) -> temporal.ScheduleHandle:
    return runtime.temporal.get_schedule_handle(_id(runtime, name))


def _temporal_schedule(runtime: Runtime, name: str, spec: temporal.ScheduleSpec, *, paused: bool) -> temporal.Schedule:
    return temporal.Schedule(
        action=temporal.ScheduleActionStartWorkflow(
            steps.SCHEDULED_START,
            steps.ScheduleRef(name),
            id=_id(runtime, name),
            task_queue=runtime.settings.task_queue,
            task_timeout=timedelta(seconds=steps.WORKFLOW_TASK_SECONDS),
        ),
        spec=spec,
        policy=temporal.SchedulePolicy(catchup_window=_CATCH_UP),
        state=temporal.ScheduleState(paused=paused),
    )


def _spec(schedule: Schedule, clock: Clock) -> temporal.ScheduleSpec:
    if schedule.every_seconds:
        every = temporal.ScheduleIntervalSpec(timedelta(seconds=schedule.every_seconds))
        return temporal.ScheduleSpec(intervals=[every])
    calendars = [
        temporal.ScheduleCalendarSpec(
            minute=_ranges(calendar.minutes),
            hour=_ranges(calendar.hours),
            day_of_month=_ranges(calendar.days),
            month=_ranges(calendar.months),
            day_of_week=_ranges(calendar.weekdays),
            comment=_label(schedule),
        )
        for calendar in _cron(schedule).utc_calendars(clock().date())
    ]
    return temporal.ScheduleSpec(calendars=calendars or refuse("never fires"))


def _cron(schedule: Schedule) -> Cron:
    return Cron(schedule.cron or "", ZoneInfo(schedule.time_zone))


def _label(schedule: Schedule) -> str:
    return shorten(f"{schedule.time_zone}: {schedule.cron}", 150)


def _ranges(values: set[int]) -> tuple[temporal.ScheduleRange, ...]:
    starts, ends = (sorted(value for value in values if value + step not in values) for step in (-1, 1))
    return tuple(map(temporal.ScheduleRange, starts, ends))
