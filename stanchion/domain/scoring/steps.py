"""Whether each role and call happened once, and its record and its events agree."""

from collections import Counter
from collections.abc import Iterator

from stanchion.domain.scoring.evidence import Evidence, named, record_of
from stanchion.domain.text import counted
from stanchion.domain.views import Event, OperationView, RoleView, RunView


def faults(evidence: Evidence) -> Iterator[str]:
    run, events_of = evidence.run, evidence.events_of
    yield from _ended_once(run, events_of("run.finished", run.id))
    for role in evidence.roles:
        if role.parent_id is not None:
            yield from _ended_once(role, events_of("role.finished", role.id))
    for call in evidence.operations:
        yield from _ended_once(call, events_of("operation.finished", call.id))
        if (starts := len(events_of("operation.started", call.id))) != bool(call.started_at):
            yield f"{named(call)} has {counted(starts, 'event')} of its start."
        if len(call.attempts) > 1 and call.effect_id:
            yield f"{named(call)} is a write, and was sent {len(call.attempts)} times."
        if sum(attempt.status == "succeeded" for attempt in call.attempts) > 1:
            yield f"{named(call)} succeeded more than once."
    yield from _records_of_events(evidence)
    yield from _results_as_committed(evidence)


def _ended_once(record: RunView | RoleView | OperationView, endings: list[Event]) -> Iterator[str]:
    if len(endings) != bool(record.finished_at):
        yield f"{named(record)} is {record.status}, and has {counted(len(endings), 'event')} of its end."
    elif endings and (status := record_of(endings[0]).get("status")) != record.status:
        yield f"{named(record)} is {record.status}, but event {endings[0].seq} says {status}."


def _records_of_events(evidence: Evidence) -> Iterator[str]:
    stored = {
        "role": {each.id for each in evidence.roles},
        "operation": {each.id for each in evidence.operations},
        "approval": {each.id for each in evidence.approvals},
        "effect": {each.id for each in evidence.effects},
    }
    visits = Counter(role.step for role in evidence.roles)
    for event in evidence.events:
        noun, record = event.type.partition(".")[0], record_of(event)
        if noun in stored and record.get("id") not in stored[noun]:
            yield f"The {noun} {record.get('id')} has events, but no record."
        if event.type == "step.started" and (made := visits.pop(record.get("number"), 0)) != record.get("visits"):
            yield f"Event {event.seq} starts a step of {record.get('visits')} visits, which has {made} on record."


def _results_as_committed(evidence: Evidence) -> Iterator[str]:
    run, roles = evidence.run, {role.id: role for role in evidence.roles}
    for event in evidence.events_of("run.finished", run.id):
        if record_of(event).get("output") != run.output:
            yield f"The run's output is not the one in event {event.seq}."
    for call in evidence.operations:
        role = roles.get(call.role_id)
        is_tool_node = role is not None and role.step is not None and role.model is None
        if role and is_tool_node and role.status == "succeeded" and role.output != call.effective:
            yield f"{named(role)} has another result than its call gave."


def examined(evidence: Evidence) -> dict[str, int]:
    return {"role": len(evidence.roles), "call": len(evidence.operations)}
