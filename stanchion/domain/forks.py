"""What a fork takes over from its original, and which of its calls may repeat something."""

from datetime import datetime
from typing import Any

from stanchion.domain import builtin_tools
from stanchion.domain.declarations import ToolDeclaration, ToolPolicy
from stanchion.domain.record import Record
from stanchion.domain.releases import Release


class ForkPoint(Record):
    run_id: str
    turn: int


class Sent(Record):
    """A call that a related conversation has dispatched."""

    operation_id: str
    run_id: str
    tool: str
    # None if its conversation was deleted, or it rests on a closed file.
    arguments: dict[str, Any] | None
    # The effect's, for a write. Otherwise the call's.
    status: str
    at: datetime


class CarriedResult(Record):
    """A result in the fork's context, and the call that gave it."""

    operation_id: str
    slot: int
    memory_read: dict[str, int] | None


class CarriedCall(Record):
    """The start of a call, with its arguments, or else its end, with its tool and result."""

    tool: str | None = None
    value: Any
    counts: bool = False


def reaches_outside(tool: ToolDeclaration) -> bool:
    """Memory is shared. What the other built-in tools change belongs to one conversation."""
    return tool.origin != "builtin" or tool.name in (builtin_tools.REMEMBER.name, builtin_tools.FORGET.name)


def safeguards_differ(then: Release, now: Release) -> bool:
    """Whether a run on the earlier release would meet other approvals, `sourced` rules or hooks."""

    def hooks(release: Release) -> dict[str | None, list[str]]:
        return {None: release.agent.hooks} | {each.name: each.hooks for each in release.agent.executors if each.hooks}

    old, new, none = then.policies, now.policies, ToolPolicy()
    names = old.keys() | {name for name in new if name.partition("__")[0] in then.servers}
    pairs = ((old.get(name, none), new.get(name, none)) for name in names)
    rules_differ = any((before.rules, before.sourced) != (after.rules, after.sourced) for before, after in pairs)
    return rules_differ or (then.hooks, hooks(then)) != (now.hooks, hooks(now))


def missing_files_note(paths: list[str]) -> str:
    return f"(These files of the workspace could not be restored as they were, and are missing: {', '.join(paths)})"
