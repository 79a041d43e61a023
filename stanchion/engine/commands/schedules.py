"""What each schedule runs, and as whom. Temporal keeps the time."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import delete, select

from stanchion.domain.access import Principal
from stanchion.domain.cron import Cron
from stanchion.domain.errors import Conflict, Invalid, Overloaded, StanchionError
from stanchion.domain.failure import Failure
from stanchion.domain.requests import NewConversation, NewFlowRun, NewMessage
from stanchion.domain.schedules import Schedule, ScheduleView
from stanchion.domain.steps import ScheduleRef, Verdict
from stanchion.domain.views import Page
from stanchion.engine.commands import conversations
from stanchion.engine.host import Host
from stanchion.store import definitions
from stanchion.store.db.pages import Paging, page_by
from stanchion.store.db.transaction import Tx
from stanchion.store.execution import flows
from stanchion.store.people import access
from stanchion.store.tables import RunRow, ScheduleRow

# Temporal ends a firing's id with the time for which it was planned.
_PLANNED_MINUTE = re.compile(r"(.*)(\d{4}-\d\d-\d\dT\d\d:\d\d:00Z)")


def _view(row: ScheduleRow) -> ScheduleView:
    record = {
        "name": row.name,
        "owner": row.principal.name,
        "last_run_id": row.last_run_id,
        "last_error": row.last_error,
    }
    return ScheduleView.model_validate({**row.schedule.model_dump(), **record})


def _target(schedule: Schedule) -> tuple[str, str]:
    return (definitions.AGENT, schedule.agent) if schedule.agent else (definitions.FLOW, schedule.flow or "")


def check(db: Tx, principal: Principal, schedule: Schedule) -> None:
    access.project_for(principal, schedule.project)
    definitions.published(db, *_target(schedule))


def save(db: Tx, principal: Principal, name: str, schedule: Schedule) -> ScheduleView:
    check(db, principal, schedule)  # A deletion may have begun while Temporal was asked.
    db.insert_if_absent(ScheduleRow, name=name, schedule=schedule, principal=principal)
    row = db.get_one(ScheduleRow, name, with_for_update=True)
    row.schedule, row.principal, row.last_error = schedule, principal, None
    return _view(row)


def get_schedule(db: Tx, name: str) -> ScheduleView:
    if (row := db.get(ScheduleRow, name)) is None:
        raise access.missing("schedule", name)
    return _view(row)


def list_schedules(db: Tx, paging: Paging) -> Page[ScheduleView]:
    return page_by(db, select(ScheduleRow), ScheduleRow.name, paging, _view)


def owners(db: Tx, kind: str, name: str) -> dict[str, str]:
    """Of the schedules that start this agent or flow, by schedule."""
    rows = db.scalars(select(ScheduleRow))
    return {row.name: row.principal.name for row in rows if _target(row.schedule) == (kind, name)}


def with_cron_lines(db: Tx) -> dict[str, Schedule]:
    return {row.name: row.schedule for row in db.scalars(select(ScheduleRow)) if row.schedule.cron is not None}


def remove(db: Tx, name: str) -> None:
    db.execute(delete(ScheduleRow).filter_by(name=name))


def fire(db: Tx, host: Host, firing: ScheduleRef) -> Verdict:
    row = db.get(ScheduleRow, firing.name, with_for_update=True)
    if row is None or row.schedule.paused:
        return Verdict("done")
    due = _due_firing(row.schedule, firing.firing_id, db.now)
    if due not in (None, row.last_firing):
        row.last_run_id, row.last_error, row.last_firing = _start(db, host, row), None, due
    return Verdict("done")


def note_refusal(db: Tx, firing: ScheduleRef, refusal: StanchionError) -> Verdict:
    if refusal.code == "publishing":
        return Verdict("wait", seconds=1)
    if (row := db.get(ScheduleRow, firing.name, with_for_update=True)) is None:
        return Verdict("done")
    if isinstance(refusal, Overloaded):
        row.last_error = Failure(code=refusal.code, message="The queue of runs is full, so this firing waits for room.")
        return Verdict("wait", seconds=Overloaded.retry_seconds)
    row.last_error = Failure(code=refusal.code, message=refusal.message)
    row.last_firing = _due_firing(row.schedule, firing.firing_id, db.now)
    return Verdict("done")


def _due_firing(schedule: Schedule, firing_id: str, now: datetime) -> str | None:
    """Temporal also wakes a cron schedule at some times that its line does not mean."""
    planned = _PLANNED_MINUTE.fullmatch(firing_id)
    if schedule.cron is None or planned is None:
        return firing_id  # An interval, or an operator's trigger.
    try:
        cron = Cron(schedule.cron, ZoneInfo(schedule.time_zone))
    except Invalid:
        return firing_id  # An earlier release stored the line, and Temporal reads it.
    # Up to now, since Temporal skips later firings while this one waits for a worker.
    since = datetime.fromisoformat(planned[2])
    moment = cron.last_firing(since, max(since, now))
    return f"{planned[1]}{moment:%Y-%m-%dT%H:%M:%SZ}" if moment else None


def _start(db: Tx, host: Host, row: ScheduleRow) -> str:
    schedule, principal = row.schedule, row.principal
    if row.last_run_id and (last := db.get(RunRow, row.last_run_id)) and last.is_open:
        raise Conflict("still_running", "The previous run had not ended, so this firing was skipped.")
    if schedule.agent is None:
        request = NewFlowRun(input=schedule.input, project=schedule.project)
        return flows.start_flow(db, host.settings, principal, schedule.flow or "", request).run_id
    conversations.require_it_to_fit(db, host, schedule.agent, schedule.text, remedy="Shorten the schedule's text.")
    opening = NewConversation(agent=schedule.agent, project=schedule.project, title=f"Scheduled: {row.name}")
    conversation = conversations.create_conversation(db, principal, opening)
    return conversations.post_message(db, host, principal, conversation.id, NewMessage(text=schedule.text)).run_id
