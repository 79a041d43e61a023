"""`stanchion rehearse` and `save`: past runs against a changed app, and a run as a file."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from stanchion.cli.configuration import load_app, load_settings
from stanchion.cli.connection import connected, connected_to_runs
from stanchion.cli.display.exact_text import exact, visible
from stanchion.cli.display.output import cost_text, note, printable, show, show_json
from stanchion.client import AsyncClient
from stanchion.domain.errors import Invalid
from stanchion.domain.recordings import Recording
from stanchion.domain.rehearsals import Difference, Ending, Rehearsed
from stanchion.domain.schemas import as_text
from stanchion.domain.text import counted
from stanchion.domain.views import OPEN_STATUSES

_HEADINGS = {
    "tool": "Another tool",
    "arguments": "Other arguments",
    "refusal": "A call that only one of them let through",
    "output": "Another answer",
    "status": "Another ending",
}
_REASONS = {
    "task": "it is a background task, a review or a grid, and only runs that answered a message can be rehearsed",
    "flow": "it is a run of a flow",
    "hidden": "it rests on a file that was deleted or is closed to you",
    "open": "it is still under way",
    "stopped": "it was stopped or interrupted, and has no ending to compare with",
}


async def rehearse(agent: str, *, app_reference: str, last: int, as_json: bool) -> int:
    from stanchion.stack.rehearsal import model_of, rehearse_all, require_agent

    settings, app = load_settings(), load_app(app_reference)
    require_agent(app, agent)
    async with connected(settings, worker=False) as client:
        recordings, skipped = await _latest(client, agent, last)
    for run_id, reason in skipped.items():
        note(f"Skipped {run_id}: {_REASONS[reason]}.")
    if recordings:
        note(f"Rehearsing {counted(len(recordings), 'run')} with {model_of(app, settings, agent)}.")
    else:
        note(f"You have no ended run of {agent} to rehearse. Make one with `stanchion run`.")
    reports = await rehearse_all(app, settings, recordings) if recordings else []
    if as_json:
        left_out = [{"run_id": run_id, "reason": reason} for run_id, reason in skipped.items()]
        show_json({"runs": [report.model_dump(mode="json") for report in reports], "skipped": left_out})
    else:
        for report in reports:
            _show(report)
        if reports:
            verdicts = Counter(report.verdict for report in reports)
            show(", ".join(f"{verdicts[verdict]} {verdict}" for verdict in ("same", "different", "failed")))
    return 0 if reports and all(report.verdict == "same" for report in reports) else 1


async def _latest(client: AsyncClient, agent: str, count: int) -> tuple[list[Recording], dict[str, str]]:
    """With the reason for each run among them that is skipped."""
    me, cursor, found, skipped = (await client.get_me())["name"], None, list[Recording](), dict[str, str]()
    while True:
        page = await client.list_all_runs(agent=agent, user=me, order="newest", cursor=cursor)
        for run in page["items"]:
            if reason := _reason_to_skip(run):
                skipped[run["id"]] = reason
            else:
                recording = await client.get_recording(run["id"], before_hooks=True)
                found.append(Recording.model_validate(recording, extra="ignore"))
            if len(found) == count:
                return found, skipped
        if not (cursor := page["next_cursor"]):
            return found, skipped


def _reason_to_skip(run: Mapping[str, Any]) -> str | None:
    if run["kind"] != "foreground":
        return str(run["kind"])
    if run["hidden"]:
        return "hidden"
    if run["status"] in OPEN_STATUSES:
        return "open"
    return None if run["status"] in ("succeeded", "failed") else "stopped"


def _show(report: Rehearsed) -> None:
    show(f"{report.run_id}: {report.verdict}")
    if report.first_difference:
        show(_described(report.first_difference))
    if report.error:
        show(f"  {report.error.message}")
    sides = Table("Before", "After", expand=True, show_lines=True)
    for column in sides.columns:
        column.ratio, column.overflow = 1, "fold"
    endings = report.before, report.after
    sides.add_row(
        *(Text("(no answer)" if each.output is None else printable(as_text(each.output))) for each in endings)
    )
    sides.add_row(*map(_spent, endings))
    Console().print(sides)


def _described(difference: Difference) -> str:
    place = f" at turn {difference.turn}" * bool(difference.turn) + f" in {difference.executor}" * bool(
        difference.executor
    )
    before, after = (
        "no further call" if each is None else exact(each).replace("\n", "\n" + " " * 12)
        for each in (difference.before, difference.after)
    )
    return f"  {visible(_HEADINGS[difference.kind] + place)}\n    before: {before}\n    after:  {after}"


def _spent(ending: Ending) -> str:
    return f"{ending.tokens:,} tokens, {cost_text(ending.tokens, ending.cost_usd)}"


async def save(run_id: str, path: Path) -> int:
    async with connected_to_runs(load_settings(), as_owner_of=run_id) as client:
        recording = await client.get_recording(run_id)
    _write(path, json.dumps(recording, indent=2, ensure_ascii=False) + "\n")
    note(f"Saved {path}. It holds the conversation's text, so read it before you commit it.")
    return 0


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise Invalid("unwritable", f"{path} could not be written: {error.strerror}. Choose another path.") from None
