"""Steps through a flow. The graph and its state stay in SQL: this only makes the visits that it is told to.

A workflow cannot continue as new while a visit is under way, and one may wait for a person. So once its history is very
long, it keeps the visits that it has, and a child of this same type makes the rest of the step.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace

from temporalio import workflow
from temporalio.exceptions import FailureError

from stanchion.domain import steps
from stanchion.domain.steps import Ending, FlowRef
from stanchion.workflows import revision_1
from stanchion.workflows.caller import Caller, history_is_long, run_child

_LONGEST_BUSY_HISTORY = 10_000


@workflow.defn(name=steps.FLOW_RUN)
class FlowRun(Caller):
    def __init__(self) -> None:
        super().__init__()
        self._in_hand: dict[str, asyncio.Task[bool]] = {}
        self._is_child = False
        self._held_above: list[str] = []

    @workflow.run
    async def run(self, flow: FlowRef) -> Ending:
        if flow.revision != steps.REVISION:
            return await revision_1.run_flow(self, flow)
        self._is_child, self._held_above, wakes = bool(flow.in_hand), flow.in_hand, self.wakes
        while (verdict := await self.settle(steps.ADVANCE_FLOW, flow, "next step")).next != "ended":
            self._in_hand |= {each.role_id: asyncio.create_task(self.make_visit(flow, each)) for each in verdict.visits}
            self._held_above = [each for each in self._held_above if each not in verdict.ended_visits]
            if self._is_child and not self._in_hand and not verdict.has_more:
                return Ending("running")
            if workflow.info().get_current_history_length() > _LONGEST_BUSY_HISTORY:
                await self._finish_visits(flow)
            elif self._in_hand and not verdict.has_more:
                await self._until_any_ends(list(self._in_hand.values()), wakes)
            flow, wakes = self._as_it_stands(flow), self.wakes
            self._in_hand = {visit_id: made for visit_id, made in self._in_hand.items() if not made.done()}
            if self._is_child and not flow.in_hand:
                return Ending("running")  # Its parent is free to go on.
            if history_is_long() and not self._in_hand:
                workflow.continue_as_new(flow)
        return verdict.ending

    async def _finish_visits(self, flow: FlowRef) -> None:
        if not workflow.patched("rest-of-step"):
            await asyncio.gather(*self._in_hand.values())
        while under_way := self._under_way():
            wakes = self.wakes
            if await self._run_rest_of_step(self._as_it_stands(flow)):
                await self._until_any_ends(under_way, wakes)

    async def _run_rest_of_step(self, flow: FlowRef) -> bool:
        """The child is woken whenever a slot above it comes free. Return False if it was terminated."""
        child_id = f"{flow.run_id}.rest.{workflow.uuid4()}"
        child = asyncio.create_task(run_child(steps.FLOW_RUN, flow, child_id, "rest of the step"))
        await self._until_any_ends([child, *self._under_way()], self.wakes)
        while not child.done():
            under_way, wakes = self._under_way(), self.wakes
            with suppress(FailureError):  # It has ended, or has yet to start and so to read SQL.
                await workflow.get_external_workflow_handle(child_id).signal(steps.WAKE)
            await self._until_any_ends([child, *under_way], wakes)
        return child.result()

    def _as_it_stands(self, flow: FlowRef) -> FlowRef:
        own = [visit_id for visit_id, made in self._in_hand.items() if not made.done()]
        unfinished = [visit_id for visit_id, made in self._in_hand.items() if made.done() and not made.result()]
        return replace(flow, unfinished=unfinished, in_hand=[*self._held_above, *own])

    def _under_way(self) -> list[asyncio.Task[bool]]:
        return [made for made in self._in_hand.values() if not made.done()]

    async def _until_any_ends(self, tasks: list[asyncio.Task[bool]], wakes: int) -> None:
        """A child learns that a visit above it has ended from a wake-up."""
        if self._is_child:
            await workflow.wait_condition(lambda: self.wakes != wakes or any(task.done() for task in tasks))
        else:
            await workflow.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
