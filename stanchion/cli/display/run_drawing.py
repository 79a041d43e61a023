"""A run as a tree of roles and calls. Content goes through `printable`, so none is read as markup or an escape."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import Any

from rich.text import Text
from rich.tree import Tree

from stanchion.cli.display.output import printable
from stanchion.domain.budget import Spend
from stanchion.domain.cards import citation_warnings
from stanchion.domain.failure import Failure
from stanchion.domain.hooks import HookRecord
from stanchion.domain.schemas import as_text
from stanchion.domain.text import counted, shorten
from stanchion.domain.views import OperationView, RoleView, RunRecord, RunView

_PREVIEW, _REASON = 100, 400
_COLOURS = {"succeeded": "green", "pending": "cyan", "queued": "cyan", "running": "cyan"}
# By a call's status and its effect's, where they have come to differ.
_LATER_NEWS: dict[tuple[str, str | None], str] = {
    ("failed", "confirmed"): "since then: it is known to have taken effect",
    ("cancelled", "confirmed"): "since then: it is known to have taken effect",
    ("cancelled", "reconciling"): "it was sent, and may have taken effect",
    ("succeeded", "failed"): "since then: it is known not to have taken effect",
}


def run_line(run: RunView) -> str:
    facts = [run.status, f"{run.agent} release {run.release}", _took(run.created_at, run.finished_at)]
    return " · ".join(filter(None, [run.id, *facts, *_spent(run.usage)]))


def outcome_text(run: RunView) -> str:
    if run.error:
        return _cause(run.error)
    output = run.output if isinstance(run.output, str) else json.dumps(run.output, indent=2, ensure_ascii=False)
    return "\n".join([output, *citation_warnings(run.citations)])


def draw_run(record: RunRecord) -> Tree:
    operations = defaultdict(list)
    for operation in record.operations:
        operations[operation.role_id].append(operation)
    roles = {role.id: role for role in record.roles}

    def draw_role(parent: Tree, role: RoleView) -> None:
        facts = [role.model or "", _took(role.created_at, role.finished_at), *_spent(role.usage)]
        branch = parent.add(_heading(role.name, role.status, facts))
        branch.add(_detail("task", role.task))
        for operation in operations[role.id]:
            node = _draw_operation(branch, operation)
            if operation.child_role_id:
                draw_role(node, roles[operation.child_role_id])
            node.children += map(Tree, _outcome(operation))
        if role.error:
            branch.add(_detail("error", _cause(role.error), _REASON))

    def draw_steps(parent: Tree, flow: RoleView) -> None:
        parent.add(_detail("input", flow.task))
        visits = sorted((role for role in record.roles if role.step is not None), key=lambda role: role.id)
        for number, of_step in groupby(visits, key=lambda role: role.step):
            step = parent.add(Text(f"step {number}", "dim"))
            for visit in of_step:
                # A tool node has its call from the start, where an agent begins with a turn.
                if (made := operations[visit.id]) and made[0].kind == "tool":
                    _draw_operation(step, made[0], f"{visit.name}: ").children += map(Tree, _outcome(made[0]))
                else:
                    draw_role(step, visit)
        if flow.error:
            parent.add(_detail("error", _cause(flow.error), _REASON))
        elif flow.finished_at:
            parent.add(_detail("output", flow.output))

    tree = Tree(Text(_brief(run_line(record.run), _REASON), "bold"), guide_style="bright_black")
    for root in (role for role in record.roles if role.parent_id is None):
        (draw_steps if record.run.kind == "flow" else draw_role)(tree, root)
    return tree


def _draw_operation(parent: Tree, operation: OperationView, prefix: str = "") -> Tree:
    """Its heading, and what happened before its outcome."""
    if operation.position is not None:
        title = f"{prefix}{operation.name} {_brief(operation.raw_arguments or '')}"
    else:
        title = f"turn {operation.turn}" if operation.kind == "model" else f"compaction for turn {operation.turn}"
    facts = [_took(operation.started_at, operation.finished_at), *_spent(operation.usage or Spend())]
    node = parent.add(_heading(title, operation.status, facts))
    node.children += map(Tree, _hooks(operation, "before"))
    # The outcome tells of the last attempt, unless that was lost and a lookup or a person gave the result.
    is_settled_otherwise = not operation.error and any(last.status == "unknown" for last in operation.attempts[-1:])
    for attempt in operation.attempts[: None if operation.retry_at or is_settled_otherwise else -1]:
        cause = _cause(attempt.error) if attempt.error else "its worker was lost"
        node.add(_detail(f"attempt {attempt.number}", cause, _REASON))
    return node


def _outcome(operation: OperationView) -> Iterator[Text]:
    is_call = operation.position is not None
    if is_call and operation.raw is not None and not (operation.error and operation.raw == operation.effective):
        # An executor's own last reply already shows it.
        if not operation.child_role_id:
            yield _detail("result", operation.raw)
    elif not is_call and operation.raw and (text := operation.raw["message"].get("content")):
        yield _detail("reply", text)
    yield from _hooks(operation, "after")
    if operation.error:
        yield _detail("error", _cause(operation.error), _REASON)
    for attempt in operation.attempts:
        if attempt.traceback:
            yield Text(printable(attempt.traceback), "dim")
    if later := _LATER_NEWS.get((operation.status, operation.effect_status)):
        yield Text(later, "bold yellow")


def _hooks(operation: OperationView, when: str) -> Iterator[Text]:
    for hook in operation.hooks:
        if hook.point.startswith(when) and hook.outcome != "passed":
            name = _brief(f"hook {hook.hook}@{hook.version} {hook.outcome}")
            yield Text.assemble((name, "magenta"), *(f": {said}" for said in filter(None, [_decision(hook)])))


def _decision(hook: HookRecord) -> str:
    if hook.outcome != "patched":
        return _brief(hook.reason or "", _REASON)
    return ", ".join(f"{field} = {_brief(value)}" for field, value in (hook.patch or {}).items())


def _heading(title: str, status: str, facts: list[str]) -> Text:
    rest = "".join(f" · {_brief(fact)}" for fact in facts if fact)
    return Text.assemble((_brief(title, _REASON), "bold"), " · ", (status, _COLOURS.get(status, "red")), (rest, "dim"))


def _detail(name: str, value: Any, length: int = _PREVIEW) -> Text:
    return Text.assemble((f"{name}: ", "dim"), _brief(value, length))


def _spent(usage: Spend) -> Iterator[str]:
    if usage.loops:
        yield counted(usage.loops, "loop")
    if usage.tool_calls:
        yield counted(usage.tool_calls, "tool call")
    if usage.tokens:
        yield f"{'about ' if usage.estimated else ''}{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    if usage.cost_usd:
        yield f"${usage.cost_usd:.4f}"


def _took(start: datetime | None, end: datetime | None) -> str:
    return f"{(end - start).total_seconds():,.2f} s" if start and end else ""


def _cause(failure: Failure) -> str:
    return f"{failure.message} ({failure.code})"


def _brief(value: Any, length: int = _PREVIEW) -> str:
    return printable(shorten(as_text(value), length))
