"""Scoring a run by what is stored of it. Its events and its records are written apart, so each checks the other."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, Literal

from stanchion.domain.budget import Spend
from stanchion.domain.material import LABEL
from stanchion.domain.schemas import as_text
from stanchion.domain.text import counted
from stanchion.domain.views import ApprovalView, EffectView, Event, OperationView, RoleView, RunView, View

# An attempt is stamped a moment after the check that let it through.
_STAMPING = timedelta(seconds=1)
# In JSON, the `n` of an escaped line break would join the label that follows it.
_ESCAPE = re.compile(r"\\[nrt]")
_BEYOND_RULES = {
    "semantic_support": "No rule can tell whether a cited passage means what is claimed.",
    "model_quality": "No rule can tell whether the answer is a good one.",
}


class Evidence(View):
    """All that is stored of one run, as of one moment."""

    run: RunView
    roles: list[RoleView]
    operations: list[OperationView]
    approvals: list[ApprovalView]
    effects: list[EffectView]
    events: list[Event]

    @cached_property
    def _events_by_subject(self) -> dict[tuple[str, Any], list[Event]]:
        found = defaultdict(list)
        for event in self.events:
            record = _record(event)
            found[event.type, record.get("id", record.get("number"))].append(event)
        return found

    def told(self, event_type: str, subject: str | int | None) -> list[Event]:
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


class Check(View):
    name: str
    status: Literal["passed", "failed", "not_scored"]
    # What was examined, or why nothing was.
    detail: str
    faults: list[str] = []


class Score(View):
    run_id: str
    passed: bool
    checks: list[Check]


def score(evidence: Evidence) -> Score:
    checks = []
    for name, (find_faults, examined) in _CHECKS.items():
        faults = list(dict.fromkeys(find_faults(evidence)))
        detail = ", ".join(counted(number, noun) for noun, number in examined(evidence).items())
        checks.append(Check(name=name, status="failed" if faults else "passed", detail=detail, faults=faults))
    checks += [Check(name=name, status="not_scored", detail=why) for name, why in _BEYOND_RULES.items()]
    return Score(run_id=evidence.run.id, passed=not any(check.faults for check in checks), checks=checks)


def _record(event: Event) -> dict[str, Any]:
    record = event.data.get(event.type.partition(".")[0])
    return record if isinstance(record, dict) else {}


def _named(record: RunView | RoleView | OperationView) -> str:
    if isinstance(record, RunView):
        return "The run"
    return f"The {'role' if isinstance(record, RoleView) else 'call to'} {record.name} ({record.id})"


def _order(evidence: Evidence) -> Iterator[str]:
    # A conversation numbers the events of all its runs together, so only a flow's own have no gaps.
    if evidence.run.kind == "flow":
        for earlier, later in pairwise([0, *(event.seq for event in evidence.events)]):
            if later != earlier + 1:
                yield f"Event {earlier + 1} is missing."
    for before, after in _sequences(evidence):
        if before and after and (late := before[-1]).seq >= (early := after[0]).seq:
            yield f"Event {early.seq} ({early.type}) comes before event {late.seq} ({late.type}), which it must follow."
    for role in evidence.roles:
        if role.step and not evidence.told("step.started", role.step):
            yield f"{_named(role)} belongs to step {role.step}, which never started."


def _sequences(evidence: Evidence) -> Iterator[tuple[list[Event], list[Event]]]:
    """Pairs of which the first must have happened before the second."""
    told, end = evidence.told, evidence.told("run.finished", evidence.run.id)
    turns = {(call.role_id, call.turn): call.id for call in evidence.operations if call.kind == "model"}
    for call in evidence.operations:
        started, finished = told("operation.started", call.id), told("operation.finished", call.id)
        yield told("role.started", call.role_id), started
        yield started, finished
        yield finished, told("operation.started", turns.get((call.role_id, call.turn + 1), ""))
        yield finished, told("role.finished", call.role_id) or end
        if call.position is not None:
            yield told("operation.finished", turns.get((call.role_id, call.turn), "")), started
    for role in evidence.roles:
        yield told("role.finished", role.id), end
        if role.step:
            yield told("step.started", role.step), told("role.started", role.id)
            yield told("role.finished", role.id), told("step.started", role.step + 1)


def _each_step_once(evidence: Evidence) -> Iterator[str]:
    run, told = evidence.run, evidence.told
    yield from _told_once(run, told("run.finished", run.id))
    for role in evidence.roles:
        if role.parent_id is not None:
            yield from _told_once(role, told("role.finished", role.id))
    for call in evidence.operations:
        yield from _told_once(call, told("operation.finished", call.id))
        if (starts := len(told("operation.started", call.id))) != bool(call.started_at):
            yield f"{_named(call)} has {counted(starts, 'event')} of its start."
        if len(call.attempts) > 1 and call.effect_id:
            yield f"{_named(call)} is a write, and was sent {len(call.attempts)} times."
        if sum(attempt.status == "succeeded" for attempt in call.attempts) > 1:
            yield f"{_named(call)} succeeded more than once."
    yield from _records_of_events(evidence)
    yield from _results_as_committed(evidence)


def _told_once(record: RunView | RoleView | OperationView, endings: list[Event]) -> Iterator[str]:
    if len(endings) != bool(record.finished_at):
        yield f"{_named(record)} is {record.status}, and has {counted(len(endings), 'event')} of its end."
    elif endings and (status := _record(endings[0]).get("status")) != record.status:
        yield f"{_named(record)} is {record.status}, but event {endings[0].seq} says {status}."


def _records_of_events(evidence: Evidence) -> Iterator[str]:
    stored = {
        "role": {each.id for each in evidence.roles},
        "operation": {each.id for each in evidence.operations},
        "approval": {each.id for each in evidence.approvals},
        "effect": {each.id for each in evidence.effects},
    }
    visits = Counter(role.step for role in evidence.roles)
    for event in evidence.events:
        noun, record = event.type.partition(".")[0], _record(event)
        if noun in stored and record.get("id") not in stored[noun]:
            yield f"The {noun} {record.get('id')} has events, but no record."
        if event.type == "step.started" and (made := visits.pop(record.get("number"), 0)) != record.get("visits"):
            yield f"Event {event.seq} starts a step of {record.get('visits')} visits, which has {made} on record."


def _results_as_committed(evidence: Evidence) -> Iterator[str]:
    run, roles = evidence.run, {role.id: role for role in evidence.roles}
    for event in evidence.told("run.finished", run.id):
        if _record(event).get("output") != run.output:
            yield f"The run's output is not the one in event {event.seq}."
    for call in evidence.operations:
        role = roles.get(call.role_id)
        is_tool_node = role is not None and role.step is not None and role.model is None
        if role and is_tool_node and role.status == "succeeded" and role.output != call.effective:
            yield f"{_named(role)} has another result than its call gave."


def _answers(evidence: Evidence) -> list[RoleView]:
    """The roles whose answer is the run's or enters its state, and not an executor's, which only its planner reads."""
    return [role for role in evidence.roles if role.model and not role.executor and role.status == "succeeded"]


def _labels(value: Any) -> list[str]:
    return list(dict.fromkeys(match[0] for match in LABEL.finditer(_ESCAPE.sub(" ", as_text(value)))))


def _citations_exist(evidence: Evidence) -> Iterator[str]:
    for role in _answers(evidence):
        shown = {citation.label for citation in evidence.run.citations if citation.given}
        if evidence.run.kind == "flow":
            shown.update(_labels(role.task))
        for call in evidence.calls_beneath[role.id]:
            # A refusal may repeat the very label that the model made up.
            if call.kind == "tool" and call.status == "succeeded":
                shown.update(_labels(call.effective))
        for label in _labels(role.output):
            if label not in shown:
                yield f"{_named(role)} cites {label}, which it was never shown."


def _approvals_before_effects(evidence: Evidence) -> Iterator[str]:
    approvals = {approval.operation_id: approval for approval in evidence.approvals}
    effects = {effect.operation_id: effect for effect in evidence.effects}
    for call in evidence.operations:
        approval, effect = approvals.get(call.id), effects.get(call.id)
        if effect and (effect.tool, effect.arguments) != (call.name, call.arguments):
            yield f"{_named(call)} has other arguments than its effect {effect.id}."
        if not (call.attempts or effect):
            continue
        if approval:
            sent = (
                evidence.told("effect.updated", effect.id) if effect else evidence.told("operation.finished", call.id)
            )
            for fault in _faults_of_approval(approval, call, evidence.told("approval.updated", approval.id), sent):
                yield f"{_named(call)} was sent, but its approval {fault}."
        elif call.approval_id:
            yield f"{_named(call)} was sent, but its approval is not on record."


def _faults_of_approval(
    approval: ApprovalView, call: OperationView, history: list[Event], sent: list[Event]
) -> Iterator[str]:
    granted = next((event for event in history if _record(event).get("status") == "approved"), None)
    if approval.status != "approved":
        yield f"is {approval.status}"
    elif granted is None or (sent and sent[0].seq < granted.seq):
        yield "had not been granted"
    elif _record(granted) != approval.model_dump(mode="json"):
        yield f"is not the one that event {granted.seq} granted"
    if (approval.action.tool, approval.action.arguments) != (call.name, call.arguments):
        yield "showed another action"
    if approval.decided_by == approval.requester and not approval.allow_self:
        yield "was granted by its requester"
    if _began_after(call, approval.expires_at):
        yield "had expired"


def _began_after(call: OperationView, limit: datetime | None) -> bool:
    return limit is not None and any(attempt.started_at > limit + _STAMPING for attempt in call.attempts)


def _budgets_kept(evidence: Evidence) -> Iterator[str]:
    yield from _faults_of_account(evidence.run, evidence.operations)
    for role in evidence.roles:
        if role.parent_id is not None:
            yield from _faults_of_account(role, evidence.calls_beneath[role.id])
    for call in evidence.operations:
        if _began_after(call, evidence.run.deadline):
            yield f"{_named(call)} was sent after the run's deadline."


def _faults_of_account(account: RunView | RoleView, calls: list[OperationView]) -> Iterator[str]:
    # Counted afresh from the calls, so that a total which was lowered hides nothing.
    loops = sum(call.kind == "model" and bool(call.attempts) for call in calls)
    tool_calls = sum(call.position is not None and bool(call.attempts or call.child_role_id) for call in calls)
    spent = reduce(Spend.plus, filter(None, (call.usage for call in calls)), Spend())
    recounted = {"loops": loops, "tool_calls": tool_calls, "tokens": spent.tokens, "cost_usd": spent.cost_usd or 0}
    for measure, amount in recounted.items():
        charged, limit = getattr(account.usage, measure) or 0, getattr(account.limits, measure)
        if charged < amount:
            yield f"{_named(account)} was charged {charged} for {measure}, but its calls add up to {amount}."
        if limit is not None and (used := max(charged, amount)) > limit:
            yield f"{_named(account)} passed its limit on {measure}: {used} against {limit}."


_CHECKS: dict[str, tuple[Callable[[Evidence], Iterator[str]], Callable[[Evidence], dict[str, int]]]] = {
    "order": (_order, lambda of: {"event": len(of.events)}),
    "each_step_once": (_each_step_once, lambda of: {"role": len(of.roles), "call": len(of.operations)}),
    "citations_exist": (_citations_exist, lambda of: {"citation": sum(len(_labels(r.output)) for r in _answers(of))}),
    "approvals_before_effects": (
        _approvals_before_effects,
        lambda of: {"approval": len(of.approvals), "write": len(of.effects)},
    ),
    "budgets_kept": (
        _budgets_kept,
        lambda of: {"loop": of.run.usage.loops, "tool call": of.run.usage.tool_calls, "token": of.run.usage.tokens},
    ),
}
