"""remember, recall and forget."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from stanchion.domain.access import joined
from stanchion.domain.errors import StanchionError
from stanchion.domain.failure import Failure, failure_of
from stanchion.engine.calls.kind import Kind
from stanchion.store.actions import memory
from stanchion.store.reviews import sources
from stanchion.store.tables import MemoryRow, RunRow


def _scope(run: RunRow, name: str) -> str:
    return memory.USER if name == memory.USER else f"project:{run.project}"


def recall(call: Kind, arguments: dict[str, Any]) -> dict[str, Any]:
    run = call.run
    names = [arguments["scope"]] if "scope" in arguments else [memory.USER, "project"]
    scopes = [memory.scope_id(run.principal, _scope(run, name)) for name in names]
    entries = memory.readable_entries(call.db.session, run.principal, scopes, arguments.get("key"))
    lost = sources.hold(call.db.session, run.principal, joined(*(entry.basis for entry in entries)))
    entries = [entry for entry in entries if lost.isdisjoint(entry.basis)]
    sources.inherit_basis(run, *(entry.basis for entry in entries))
    call.row.memory_read = {entry.id: entry.version for entry in entries}
    # The first reading counts: the run may already have acted on it.
    run.memory_read = {**call.row.memory_read, **run.memory_read}
    return {"entries": [memory.view(entry).model_dump(mode="json", exclude_none=True) for entry in entries]}


def remember(call: Kind, arguments: dict[str, Any]) -> dict[str, Any] | Failure:
    seconds = arguments.get("expires_seconds")
    expires_at = call.db.now + timedelta(seconds=seconds) if seconds else None
    return _edit(call, memory.put_entry, arguments, arguments["value"], expires_at, call.run.basis)


def forget(call: Kind, arguments: dict[str, Any]) -> dict[str, Any] | Failure:
    return _edit(call, memory.forget_entry, arguments)


def _edit(
    call: Kind, edit: Callable[..., MemoryRow], arguments: dict[str, Any], *content: Any
) -> dict[str, Any] | Failure:
    run, key = call.run, arguments["key"]
    scope = _scope(run, arguments.get("scope", memory.USER))
    try:
        was_valid = bool(memory.valid_entries(call.db.session, [memory.scope_id(run.principal, scope)], key))
        entry = edit(call.db.session, run.principal, scope, key, *content)
    except StanchionError as refusal:
        return failure_of(refusal)
    # A run's own edit does not count against it, but cannot cover up another's, or an expiry, that came between.
    if was_valid and run.memory_read.get(entry.id) == entry.version - 1:
        others = {name: version for name, version in run.memory_read.items() if name != entry.id}
        run.memory_read = others if entry.forgotten else {**others, entry.id: entry.version}
    return {"key": entry.key, "forgotten": True} if entry.forgotten else {"key": entry.key, "version": entry.version}
