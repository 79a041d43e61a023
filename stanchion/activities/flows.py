"""Advancing a flow. Its expressions are evaluated here, between two transactions, so that no value enters a history."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from temporalio import activity

from stanchion.activities.cleanup import remove_temporary_files
from stanchion.activities.handovers import hand_over_files
from stanchion.activities.walker import Walker
from stanchion.crash_points import crash_point
from stanchion.domain.flows import stepper
from stanchion.domain.flows.stepper import Advance
from stanchion.domain.steps import FlowRef, PlannedVisit, Step, Verdict
from stanchion.engine import path
from stanchion.engine.flows import flow_steps
from stanchion.engine.flows.flow_steps import FinishedStep, OpenStep
from stanchion.engine.state import RoleState
from stanchion.engine.walk import QUICK_SECONDS, Walk
from stanchion.engine.work import Progress
from stanchion.runtime import Runtime
from stanchion.store.db.cache import RecentValues
from stanchion.store.db.transaction import Changes
from stanchion.store.execution.flow_states import FlowState

# While an activity runs, a visit that ends in the workflow's hands frees no slot.
SHARING_SECONDS = 1
_KEPT_STATES = 200


class Flows:
    def __init__(self, runtime: Runtime, walker: Walker) -> None:
        self._runtime, self._walker = runtime, walker
        self._states = RecentValues[FlowState](_KEPT_STATES)

    async def advance(self, flow: FlowRef) -> Verdict:
        """Make quick visits and take steps for a short time, and leave other visits to the workflow."""
        shares_until, made = time.monotonic() + SHARING_SECONDS, list[str]()
        step: OpenStep | None = None
        while isinstance(found := await self._open_step(flow, step), OpenStep):
            step, visits = found, found.visits
            for visit, role in zip(visits, step.roles, strict=True):
                if visit.shares_activity:
                    self._runtime.role_states.put(visit.role_id, role)
            in_hand = [visit for visit in visits if visit.role_id in flow.in_hand]
            waiting = [visit for visit in visits if visit.role_id not in flow.in_hand]
            ended = sorted(set(flow.in_hand) - {visit.role_id for visit in visits})
            due = _with_a_slot(waiting, in_hand)
            if not due or not all(_is_likely_quick(visit, in_hand) for visit in due):
                await hand_over_files(self._runtime, flow.run_id, [each.role_id for each in due if each.takes_files])
                return Verdict("done", visits=due, steps=made, ended_visits=ended)
            quick = [visit for visit in waiting if _is_likely_quick(visit, in_hand)]
            unfinished = await self._make_visits(flow, quick, in_hand, shares_until, made)
            if unfinished or not _may_go_on(shares_until):
                return Verdict("done", visits=unfinished, steps=made, ended_visits=ended, has_more=True)
        if found.next == "ended":
            self._states.drop(flow.run_id)
            await remove_temporary_files(self._runtime, flow.run_id, flow.run_id)
        return replace(found, steps=made)

    async def give_up(self, flow: FlowRef) -> Verdict:
        return await self._runtime.write(flow_steps.give_up, flow)

    async def _open_step(self, flow: FlowRef, last: OpenStep | None) -> OpenStep | Verdict:
        found: OpenStep | FinishedStep | Verdict | None = last and last.finished()
        while not isinstance(found, OpenStep | Verdict):
            if found is None:
                found = await self._runtime.write(flow_steps.look, flow, self._states.get(flow.run_id))
            else:
                found = await self._take_step(flow, found)
        return found

    async def _take_step(self, flow: FlowRef, step: FinishedStep) -> OpenStep | Verdict | None:
        """Return None if there is need to look again."""
        self._states.put(flow.run_id, state := step.state)
        onward = await asyncio.to_thread(
            stepper.advance, step.release.flow, state.input, state.position, step.visits, state.conversions, state.files
        )
        crash_point("before_step")
        taken = await self._commit_cached(step, onward) or await self._runtime.write(
            flow_steps.commit_step, flow, step, onward
        )
        return taken if flow_steps.is_small(onward) or isinstance(taken, Verdict) else None

    async def _commit_cached(self, step: FinishedStep, onward: Advance) -> OpenStep | Verdict | None:
        """Return None, with nothing written, if the cached state is out of date or the step needs a transaction."""
        if call := flow_steps.lone_quick_call(step, onward):
            return await self._commit_with_claim(step, onward, call)
        made = await self._runtime.role_states.commit_cached(step.root, partial(flow_steps.take_step, step, onward))
        return None if made is None else made[1]

    async def _commit_with_claim(self, step: FinishedStep, onward: Advance, call: Step) -> OpenStep | Verdict | None:
        """The call's walk makes the commit, so that cancelling this activity cannot leave a claim with no holder."""
        runtime, committed = self._runtime, asyncio.Future[OpenStep | Verdict]()

        def take_and_claim(walk: Walk, db: Changes, root: RoleState) -> tuple[OpenStep | Verdict, Progress]:
            found = flow_steps.take_step(step, onward, db, root)
            return found, path.claim(db, runtime, found.roles[0], walk) if isinstance(found, OpenStep) else found

        async def claim(walk: Walk) -> Progress:
            if (made := await runtime.role_states.commit_cached(step.root, partial(take_and_claim, walk))) is None:
                return Verdict("elsewhere")
            changes, (found, progress) = made
            if isinstance(found, OpenStep):
                runtime.role_states.keep(changes, found.roles[0])
            committed.set_result(found)
            return progress

        either: list[asyncio.Future[Any]] = [committed, self._walker.start(call, claim=claim)]
        await asyncio.wait(either, return_when="FIRST_COMPLETED")
        return committed.result() if committed.done() else None

    async def _make_visits(
        self, flow: FlowRef, waiting: list[PlannedVisit], in_hand: list[PlannedVisit], until: float, made: list[str]
    ) -> list[PlannedVisit]:
        """Return those that were begun and not finished. They run on, and the workflow's activity joins each."""
        running: dict[asyncio.Task[Verdict], PlannedVisit] = {}
        unfinished: list[PlannedVisit] = []
        may_begin = True
        while True:
            if may_begin:
                for visit in _with_a_slot(waiting, [*in_hand, *unfinished, *running.values()]):
                    waiting.remove(visit)
                    running[self._walker.start(Step(flow.run_id, visit.role_id, visit.operation_id, 1))] = visit
            if not running or not (
                ended := (await asyncio.wait(running, timeout=QUICK_SECONDS, return_when="FIRST_COMPLETED"))[0]
            ):
                return [*unfinished, *running.values()]
            for walk in ended:
                if walk.exception() is None and walk.result().next == "done":
                    made.append(running.pop(walk).node)
                else:
                    unfinished.append(running.pop(walk))
            may_begin = _may_go_on(until)


def _may_go_on(until: float) -> bool:
    return time.monotonic() < until and not activity.is_worker_shutdown()


def _fan_out_of(visit: PlannedVisit) -> tuple[str, int]:
    # Edges to one node may have different caps.
    return visit.node, visit.slots


def _with_a_slot(waiting: Iterable[PlannedVisit], under_way: Sequence[PlannedVisit]) -> list[PlannedVisit]:
    taken, due = Counter(map(_fan_out_of, under_way)), []
    for visit in waiting:
        if taken[_fan_out_of(visit)] < visit.slots:
            taken[_fan_out_of(visit)] += 1
            due.append(visit)
    return due[: max(0, flow_steps.MOST_AT_ONCE - len(under_way))]


def _is_likely_quick(visit: PlannedVisit, in_hand: Sequence[PlannedVisit]) -> bool:
    """A fan-out that has left half of its slots to the workflow has shown itself slow."""
    return visit.shares_activity and 2 * sum(_fan_out_of(each) == _fan_out_of(visit) for each in in_hand) < visit.slots
