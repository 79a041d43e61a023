from contextlib import suppress

from stanchion.api.caller import Caller, PageWanted, signed_in_router
from stanchion.domain.errors import NotFound
from stanchion.domain.requests import MemoryValue
from stanchion.domain.views import MemoryView, Page
from stanchion.store.actions import approvals, memory

router = signed_in_router("Memory")


@router.get("/memory/{scope}")
async def list_memory(scope: str, caller: Caller, paging: PageWanted) -> Page[MemoryView]:
    """The valid entries of `user` or `project:NAME`, by key."""
    return await caller.read(memory.list_entries, scope, paging)


@router.get("/memory/{scope}/{key:path}")
async def get_memory(scope: str, key: str, caller: Caller) -> MemoryView:
    """One entry, unless it has expired or been forgotten."""
    return await caller.read(memory.get_entry, scope, key)


@router.put("/memory/{scope}/{key:path}")
async def put_memory(scope: str, key: str, body: MemoryValue, caller: Caller) -> MemoryView:
    """Write a new version. A run that read the old one sends no further write."""
    entry = await caller.write(memory.put_entry, scope, key, body.value, body.expires_at)
    await _refresh_approvals(caller, entry.id)
    return memory.view(entry)


@router.delete("/memory/{scope}/{key:path}", status_code=204)
async def forget_memory(scope: str, key: str, caller: Caller) -> None:
    """Forget it. A run that read it sends no further write."""
    entry = await caller.write(memory.forget_entry, scope, key)
    await _refresh_approvals(caller, entry.id)


async def _refresh_approvals(caller: Caller, memory_id: str) -> None:
    """Their workflows would do this a moment later. Each is in another conversation, so in another transaction."""
    for approval_id in await caller.runtime.database.read(memory.approvals_resting_on, memory_id):
        with suppress(NotFound):
            await caller.runtime.write(approvals.refresh, approval_id)
