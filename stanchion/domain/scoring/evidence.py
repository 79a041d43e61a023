"""What is stored of one run, and the ways in which every check looks at it."""

from collections import defaultdict
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from stanchion.domain.views import ApprovalView, EffectView, Event, OperationView, RoleView, RunRecord, RunView

# An attempt is stamped a moment after the check that let it through.
_TIMESTAMP_DELAY = timedelta(seconds=1)


class Evidence(RunRecord):
    """All that is stored of one run, as of one moment."""

    approvals: list[ApprovalView]
    effects: list[EffectView]
    events: list[Event]

    @cached_property
    def _events_by_subject(self) -> dict[tuple[str, Any], list[Event]]:
        found = defaultdict(list)
        for event in self.events:
            record = record_of(event)
            found[event.type, record.get("id", record.get("number"))].append(event)
        return found

    def events_of(self, event_type: str, subject: str | int | None) -> list[Event]:
        """The events of this type about the record with this id, or the step with this number."""
        return self._events_by_subject.get((event_type, subject), [])

    @cached_property
    def calls_beneath(self) -> dict[str, list[OperationView]]:
        """By the id of each role: its operations and those of the roles beneath it."""
        beneath: dict[str, list[OperationView]] = defaultdict(list)
        parents = {role.id: role.parent_id for role in self.roles}
        for call in self.operations:
            parent = parents.get(call.role_id)
            # Roles nest three deep at most: a flow, a node's agent and its executor.
            for role_id in {call.role_id, parent or "", parents.get(parent or "") or ""} - {""}:
                beneath[role_id].append(call)
        return beneath


def record_of(event: Event) -> dict[str, Any]:
    record = event.data.get(event.type.partition(".")[0])
    return record if isinstance(record, dict) else {}


def named(record: RunView | RoleView | OperationView) -> str:
    if isinstance(record, RunView):
        return "The run"
    return f"The {'role' if isinstance(record, RoleView) else 'call to'} {record.name} ({record.id})"


def began_after(call: OperationView, limit: datetime | None) -> bool:
    return limit is not None and any(attempt.started_at > limit + _TIMESTAMP_DELAY for attempt in call.attempts)
