"""Copying files into the workspace of a flow's visit, before the visit begins."""

import asyncio

from stanchion.domain.errors import StanchionError
from stanchion.domain.failure import Failure
from stanchion.engine.flows import handovers
from stanchion.runtime import Runtime
from stanchion.tools.workspace.handover import copy_file

_LOCK_PATIENCE_SECONDS = 60


async def hand_over_files(runtime: Runtime, run_id: str, visit_ids: list[str]) -> None:
    for handover in await runtime.database.read(handovers.due_for, run_id, visit_ids) if visit_ids else ():
        try:
            await _copy(runtime, handover)
        except StanchionError as error:
            failure = Failure(code="handover_failed", message=f"A file could not be handed over. {error.message}")
            await runtime.write(handovers.fail_visits, run_id, handover.visit_id, failure)


async def _copy(runtime: Runtime, handover: handovers.Handover) -> None:
    async with runtime.workspaces.locked(handover.target, _LOCK_PATIENCE_SECONDS):
        # Checked under the lock, so that a worker which stalled cannot undo what the visit has since written.
        if await runtime.database.read(handovers.has_yet_to_begin, handover.visit_id):
            for source, path, folder in handover.copies:
                await asyncio.to_thread(copy_file, runtime.workspaces, source, path, handover.target, folder)
