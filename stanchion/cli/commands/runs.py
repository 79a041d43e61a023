"""`stanchion runs`: lists runs, or adds them up."""

import sys
from collections.abc import Iterable, Sequence
from datetime import UTC

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from stanchion.cli.configuration import load_settings
from stanchion.cli.connection import connected_to_runs
from stanchion.cli.display.output import cost_text, note, printable, show_json
from stanchion.client.routes import RunsWanted
from stanchion.domain.text import counted
from stanchion.domain.usage import Grouping, ListedRun, UsageTotal

# So that no id is cut or folded.
_UNWRAPPED = 1000
_NUMBERS = ("runs", "failed", "tokens", "cost")


async def runs(
    status: str | None,
    agent: str | None,
    user: str | None,
    since: str | None,
    until: str | None,
    by: Grouping | None,
    limit: int,
    cursor: str | None,
    *,
    as_json: bool,
) -> int:
    wanted: RunsWanted = {"status": status, "agent": agent, "user": user, "since": since, "until": until}
    async with connected_to_runs(load_settings()) as client:
        if by:
            answer = await client.get_usage(by=by, **wanted)
        else:
            answer = await client.list_all_runs(**wanted, order="newest", limit=limit, cursor=cursor)
    if as_json:
        show_json(answer)
    elif not answer["items"]:
        note("No run matches.")
    elif by:
        _draw([by, *_NUMBERS], (_total_cells(UsageTotal.model_validate(each)) for each in answer["items"]))
    else:
        headings = ["run", "created (UTC)", "user", "agent", "status", "error", "tokens", "cost"]
        _draw(headings, (_run_cells(ListedRun.model_validate(each, extra="ignore")) for each in answer["items"]))
        if answer["next_cursor"]:
            note(f"For older runs, add --cursor {answer['next_cursor']}")
    return 0


def _run_cells(run: ListedRun) -> list[str]:
    spent, cost = run.usage, cost_text(run.usage.tokens, run.usage.cost_usd)
    created, code = f"{run.created_at.astimezone(UTC):%Y-%m-%d %H:%M:%S}", run.error.code if run.error else "-"
    return [run.id, created, run.owner, run.agent, run.status, code, f"{spent.tokens:,}", cost]


def _total_cells(total: UsageTotal) -> list[str]:
    cost = f"${total.priced_cost_usd:,.4f}"
    if total.unpriced_runs:
        cost = f"{cost} + {counted(total.unpriced_runs, 'unpriced run')}" if total.priced_cost_usd else "unpriced"
    return [total.key, f"{total.runs:,}", f"{total.failed:,}", f"{total.tokens:,}", cost]


def _draw(headings: Sequence[str], rows: Iterable[list[str]]) -> None:
    columns = (Column(heading, justify="right" if heading in _NUMBERS else "left") for heading in headings)
    table = Table(*columns, box=None, pad_edge=False)
    for cells in rows:
        table.add_row(*(Text(printable(cell)) for cell in cells))
    Console(file=sys.stdout, width=_UNWRAPPED).print(table)
