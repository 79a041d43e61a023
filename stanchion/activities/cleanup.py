"""Removing files and records."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from stanchion import temporal_schedules
from stanchion.crash_points import crash_point
from stanchion.domain.errors import NotFound, StanchionError
from stanchion.domain.steps import DeletionRef, Verdict
from stanchion.domain.workspaces import MAIN, WorkspaceRef
from stanchion.engine import file_changes
from stanchion.engine.deletion import erasure, flow_erasure, preparation
from stanchion.runtime import Runtime
from stanchion.store.execution import saves
from stanchion.store.tables import FileChangeRow
from stanchion.telemetry import log_without_message
from stanchion.tools.workspace import screening

# Long enough for a script that was just stopped to let go of its workspace.
_LOCK_PATIENCE_SECONDS = 2
_PAUSE_SECONDS = {"running": 0.25, "unresolved_effect": 3, "storage": 3}


async def remove_temporary_files(runtime: Runtime, scope_id: str, run_id: str) -> None:
    try:
        await asyncio.to_thread(runtime.workspaces.remove_temporary, scope_id, run_id)
    except (OSError, StanchionError) as error:
        log_without_message(f"The temporary files of {run_id} could not be removed", error)


async def delete(runtime: Runtime, reference: DeletionRef) -> Verdict:
    if reference.kind == preparation.FILE:
        return _wait_out(await follow_files(runtime, [reference.name, *reference.more])) or Verdict("done")
    if not await runtime.database.read(preparation.exists, reference):
        return Verdict("done")
    if reference.kind != preparation.CONVERSATION:
        await temporal_schedules.remove_those_of(runtime, reference.kind, reference.name)
    obstacles = set[str]()
    for scope_id, agent in await runtime.database.read(preparation.scopes_to_clear, reference):
        with suppress(NotFound):
            obstacles.update(filter(None, [await _clear(runtime, scope_id, agent)]))
    if waiting := _wait_out(obstacles):
        return waiting
    if reference.kind == preparation.CONVERSATION or await runtime.write(erasure.finish_deletion, reference):
        return Verdict("done")
    return Verdict("wait", seconds=_PAUSE_SECONDS["running"])


def _wait_out(obstacles: set[str]) -> Verdict | None:
    return Verdict("wait", seconds=min(_PAUSE_SECONDS[obstacle] for obstacle in obstacles)) if obstacles else None


async def follow_files(runtime: Runtime, file_ids: Iterable[str]) -> set[str]:
    """Have all that rests on these changed files follow, and say what stands in the way of the rest.

    The API does this before it answers, and a workflow does what is left. Access depends on neither: reads check it.
    """
    obstacles = set[str]()
    for file_id in file_ids:
        for change in await runtime.database.read(file_changes.pending, file_id):
            obstacles.update(filter(None, [await _follow(runtime, change)]))
    return obstacles


async def _follow(runtime: Runtime, change: FileChangeRow) -> str | None:
    with suppress(NotFound):  # Its conversation was erased meanwhile.
        if not await runtime.write(file_changes.follow, change.scope_id, change.id):
            return "running"
    try:
        await _screen(runtime, change)
    except (OSError, StanchionError) as error:
        log_without_message(f"The workspace of {change.scope_id} could not be screened yet", error)
        return "storage"
    await runtime.write(file_changes.finish, change.id)
    return None


async def _screen(runtime: Runtime, change: FileChangeRow) -> None:
    if await runtime.database.read(saves.loses_all, change.scope_id, change.file_id):
        await asyncio.to_thread(runtime.workspaces.remove, change.scope_id)
    elif screen := await screening.screen_of(runtime.workspaces, runtime.database, change.scope_id):
        await screen.apply(_LOCK_PATIENCE_SECONDS)


async def _clear(runtime: Runtime, scope_id: str, agent: str | None) -> str | None:
    if obstacle := await runtime.write(preparation.wind_down, scope_id, agent):
        return obstacle
    # Files first: while the records stand, they say what is left to remove.
    try:
        folder = runtime.workspaces.existing_folder(scope_id, MAIN)
        if agent is None:
            await asyncio.to_thread(runtime.workspaces.remove, scope_id)
        else:
            await _remove_agents_files(runtime, scope_id, agent, folder)
    except (OSError, StanchionError) as error:
        log_without_message(f"The workspace of {scope_id} could not be removed yet", error)
        return "storage"
    crash_point("in_deletion")
    await runtime.write(erasure.erase, scope_id, agent, folder is not None)
    return None


async def _remove_agents_files(runtime: Runtime, scope_id: str, agent: str, folder: Path | None) -> None:
    if reached := await runtime.database.read(flow_erasure.files_reached, scope_id, agent, folder is not None):
        for name in reached.workspaces:
            await asyncio.to_thread(runtime.workspaces.remove, scope_id, name)
        if folder and reached.has_shared:
            await runtime.workspaces.clear_leftovers(WorkspaceRef(scope_id, MAIN, ""))
            for each in folder, runtime.workspaces.hidden_folder(scope_id):
                await asyncio.to_thread(screening.remove_files, each, reached.includes)
    elif screen := await screening.screen_of(runtime.workspaces, runtime.database, scope_id):
        run_ids = await runtime.database.read(preparation.runs_concerned, scope_id, agent)
        await screen.remove_what_needs(run_ids, _LOCK_PATIENCE_SECONDS)
