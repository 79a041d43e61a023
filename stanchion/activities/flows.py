"""Advancing a flow. Its expressions are evaluated here, between two transactions, so that no value enters a history."""

import asyncio

from stanchion.activities.cleanup import remove_temporary_files
from stanchion.crash_points import crash_point
from stanchion.domain.errors import StanchionError
from stanchion.domain.failure import Failure
from stanchion.domain.flows import stepper
from stanchion.domain.steps import FlowRef, Verdict
from stanchion.runtime import Runtime
from stanchion.store import flow_steps, handovers
from stanchion.tools.workspace.handover import copy_file

_LOCK_PATIENCE_SECONDS = 60


async def advance(runtime: Runtime, flow: FlowRef) -> Verdict:
    verdict = None
    while verdict is None:
        seen = await runtime.write(flow_steps.look, flow)
        verdict = seen if isinstance(seen, Verdict) else await _take_step(runtime, flow, seen)
    if takers := [visit.role_id for visit in verdict.visits if visit.takes_files]:
        await _hand_over_files(runtime, flow.run_id, takers)
    if verdict.ended_run_id:
        await remove_temporary_files(runtime, flow.run_id, flow.run_id)
    return verdict


async def give_up(runtime: Runtime, flow: FlowRef) -> Verdict:
    return await runtime.write(flow_steps.give_up, flow)


async def _take_step(runtime: Runtime, flow: FlowRef, step: flow_steps.FinishedStep) -> Verdict | None:
    onward = await asyncio.to_thread(stepper.advance, step.release.flow, step.input, step.position, step.visits)
    crash_point("before_step")
    verdict = await runtime.write(flow_steps.commit_step, flow, step.position.step, onward)
    crash_point("after_step")
    return verdict


async def _hand_over_files(runtime: Runtime, run_id: str, visit_ids: list[str]) -> None:
    for handover in await runtime.database.read(handovers.due_for, run_id, visit_ids):
        try:
            await _copy(runtime, handover)
        except StanchionError as error:
            failure = Failure(code="handover_failed", message=f"A file could not be handed over. {error.message}")
            await runtime.write(handovers.fail_visit, run_id, handover.visit_id, failure)


async def _copy(runtime: Runtime, handover: handovers.Handover) -> None:
    async with runtime.workspaces.locked(handover.target, _LOCK_PATIENCE_SECONDS):
        # Checked under the lock, so that a worker which stalled cannot undo what the visit has since written.
        if await runtime.database.read(handovers.has_yet_to_begin, handover.visit_id):
            for source, path, folder in handover.copies:
                await asyncio.to_thread(copy_file, runtime.workspaces, source, path, handover.target, folder)
