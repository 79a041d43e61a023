"""Whether events came in an order that the runtime allows."""

from collections.abc import Iterator
from itertools import pairwise

from stanchion.domain.scoring.evidence import Evidence, named
from stanchion.domain.views import Event


def faults(evidence: Evidence) -> Iterator[str]:
    # A conversation numbers the events of all its runs together, so only a flow's own have no gaps.
    if evidence.run.kind == "flow":
        for earlier, later in pairwise([0, *(event.seq for event in evidence.events)]):
            if later != earlier + 1:
                yield f"Event {earlier + 1} is missing."
    for before, after in _sequences(evidence):
        if before and after and (late := before[-1]).seq >= (early := after[0]).seq:
            yield f"Event {early.seq} ({early.type}) comes before event {late.seq} ({late.type}), which it must follow."
    for role in evidence.roles:
        if role.step and not evidence.events_of("step.started", role.step):
            yield f"{named(role)} belongs to step {role.step}, which never started."


def _sequences(evidence: Evidence) -> Iterator[tuple[list[Event], list[Event]]]:
    """Pairs of which the first must have happened before the second."""
    events_of, end = evidence.events_of, evidence.events_of("run.finished", evidence.run.id)
    turns = {(call.role_id, call.turn): call.id for call in evidence.operations if call.kind == "model"}
    for call in evidence.operations:
        started, finished = events_of("operation.started", call.id), events_of("operation.finished", call.id)
        yield events_of("role.started", call.role_id), started
        yield started, finished
        yield finished, events_of("operation.started", turns.get((call.role_id, call.turn + 1), ""))
        yield finished, events_of("role.finished", call.role_id) or end
        if call.position is not None:
            yield events_of("operation.finished", turns.get((call.role_id, call.turn), "")), started
    for role in evidence.roles:
        yield events_of("role.finished", role.id), end
        if role.step:
            yield events_of("step.started", role.step), events_of("role.started", role.id)
            yield events_of("role.finished", role.id), events_of("step.started", role.step + 1)


def examined(evidence: Evidence) -> dict[str, int]:
    return {"event": len(evidence.events)}
