import asyncio
from contextlib import suppress
from typing import Any

from fastapi import Response
from fastapi.responses import JSONResponse

from stanchion.activities.cleanup import follow_files
from stanchion.api.caller import ADMIN_ONLY, Caller, signed_in_router
from stanchion.domain.steps import DeletionRef
from stanchion.domain.views import Deleting, Losses
from stanchion.engine.deletion import losses, preparation
from stanchion.store.definitions import AGENT, FLOW

router = signed_in_router("Deletion")

_PATIENCE_SECONDS = 5
_UNFINISHED: dict[int | str, dict[str, Any]] = {202: {"model": Deleting, "description": "It goes on by itself"}}


@router.delete("/conversations/{conversation_id}", status_code=204, responses=_UNFINISHED)
async def delete_conversation(conversation_id: str, caller: Caller) -> Response:
    """Stop its runs, close its files, remove its records and workspace. An unresolved effect keeps it `deleting`."""
    await follow_files(caller.runtime, await caller.write(preparation.ask_to_delete_conversation, conversation_id))
    return await _outcome(caller, DeletionRef(preparation.CONVERSATION, conversation_id))


@router.delete("/agents/{name}", status_code=204, responses=_UNFINISHED, dependencies=ADMIN_ONLY)
async def delete_agent(name: str, caller: Caller) -> Response:
    """Refuse new runs, stop the active ones, then remove its conversations, tasks and releases."""
    await caller.runtime.write(preparation.ask_to_delete_definition, AGENT, name)
    return await _outcome(caller, DeletionRef(AGENT, name))


@router.delete("/flows/{name}", status_code=204, responses=_UNFINISHED, dependencies=ADMIN_ONLY)
async def delete_flow(name: str, caller: Caller) -> Response:
    """Refuse new runs, stop the active ones, then remove its runs and releases. Its agents stay."""
    await caller.runtime.write(preparation.ask_to_delete_definition, FLOW, name)
    return await _outcome(caller, DeletionRef(FLOW, name))


@router.get("/files/{file_id}/deletion")
async def preview_file_deletion(file_id: str, caller: Caller) -> Losses:
    """Count what deleting the file would erase, and how much of that is other people's."""
    return await caller.read(losses.of_file, file_id)


@router.get("/agents/{name}/deletion", dependencies=ADMIN_ONLY)
async def preview_agent_deletion(name: str, caller: Caller) -> Losses:
    """Count the conversations, runs and schedules that deleting the agent would erase, in whole or in part."""
    return await caller.read(losses.of_definition, AGENT, name)


@router.get("/flows/{name}/deletion", dependencies=ADMIN_ONLY)
async def preview_flow_deletion(name: str, caller: Caller) -> Losses:
    """Count the runs and schedules that deleting the flow would remove."""
    return await caller.read(losses.of_definition, FLOW, name)


async def _outcome(caller: Caller, reference: DeletionRef) -> Response:
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while await caller.runtime.database.read(preparation.exists, reference):  # noqa: ASYNC110 - a worker does it
                await asyncio.sleep(0.05)
            return Response(status_code=204)
    return JSONResponse(Deleting().model_dump(), 202)
