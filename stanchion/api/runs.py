import asyncio
from typing import Annotated, Any

from fastapi import Query, Request

from stanchion.api.caller import Caller, Command, PageWanted, signed_in_router
from stanchion.api.state import gathering_of
from stanchion.domain.views import BUSY_STATUSES, BatchView, EntryView, OperationView, Page, RoleView, RunView, Stop
from stanchion.engine import endings
from stanchion.store.db.wakeups import status_of
from stanchion.store.execution import audit

router = signed_in_router("Runs")

# In case a notification was lost.
_LOOK_AGAIN_SECONDS = 15


@router.get("/runs/{run_id}")
async def get_run(
    run_id: str, request: Request, caller: Caller, wait: Annotated[float, Query(ge=0, le=60)] = 0
) -> RunView:
    """With `wait`, answer once the run has ended or needs a person, or after that many seconds."""
    if not wait:
        return await caller.read(audit.get_run, run_id)
    wakeups, clock = caller.runtime.database.wakeups, asyncio.get_running_loop().time
    until = clock() + wait

    def may_wait() -> bool:
        return clock() < until and not wakeups.closed

    async def is_busy() -> bool:
        """One small query serves all who wait."""
        return await gathering_of(request).read(audit.owners_of_busy_runs, run_id) == caller.principal.name

    with wakeups.watch(status_of(run_id)) as watch:
        while True:
            while may_wait() and await is_busy():
                if await watch.changed(min(until - clock(), _LOOK_AGAIN_SECONDS)):
                    break
            run = await caller.read(audit.get_run, run_id)
            if run.status not in BUSY_STATUSES or not may_wait():
                return run


@router.post("/runs/{run_id}/stop", status_code=202, response_model=Stop)
async def stop_run(run_id: str, command: Command) -> Any:
    """Stop the run and all beneath it. A run that has ended stays as it is."""
    return await command.run(lambda db, principal: endings.stop_own_run(db, principal, run_id))


@router.get("/runs/{run_id}/roles")
async def list_roles(run_id: str, caller: Caller, paging: PageWanted) -> Page[RoleView]:
    """The root role and each executor."""
    return await caller.read(audit.list_roles, run_id, paging)


@router.get("/runs/{run_id}/roles/{role_id}/context")
async def list_context(run_id: str, role_id: str, caller: Caller, paging: PageWanted) -> Page[EntryView]:
    """Everything that entered the role's context, with the originals of what was edited or summarised."""
    return await caller.read(audit.list_entries, run_id, role_id, paging)


@router.get("/runs/{run_id}/operations")
async def list_operations(run_id: str, caller: Caller, paging: PageWanted) -> Page[OperationView]:
    """Every call, with its attempts, its hooks, and its raw result beside the effective one."""
    return await caller.read(audit.list_operations, run_id, paging)


@router.get("/runs/{run_id}/batches")
async def list_batches(run_id: str, caller: Caller, paging: PageWanted) -> Page[BatchView]:
    """The calls of each model reply."""
    return await caller.read(audit.list_batches, run_id, paging)
