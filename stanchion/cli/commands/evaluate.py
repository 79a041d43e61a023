"""`stanchion evaluate`: checks that a run's records and events keep the rules."""

from collections.abc import Iterator
from typing import Any

from stanchion.cli.configuration import load_settings
from stanchion.cli.connection import connected_to_runs, every_item
from stanchion.cli.display.exact_text import visible
from stanchion.cli.display.output import show_result
from stanchion.cli.run_record import fetch_record
from stanchion.client import ApiError, AsyncClient
from stanchion.domain.errors import Conflict
from stanchion.domain.scoring import Evidence, Score, score
from stanchion.domain.views import RunRecord


async def evaluate(run_id: str, *, as_json: bool) -> int:
    async with connected_to_runs(load_settings(), as_owner_of=run_id) as client:
        evidence = await _fetch_evidence(client, run_id)
    if evidence.run.hidden:
        raise Conflict(
            "hidden", "The run cannot be scored: it rests on a file that was deleted or that you cannot read."
        )
    result = score(evidence)
    show_result(result.model_dump(mode="json"), "\n".join(map(visible, _lines(result))), as_json=as_json)
    return 0 if result.passed else 1


async def _fetch_evidence(client: AsyncClient, run_id: str) -> Evidence:
    events: list[Any] = []

    async def later_events() -> Any:
        return (await client.list_run_events(run_id, after=events[-1]["seq"] if events else 0))["events"]

    while page := await later_events():
        events += page
    record = await fetch_record(client, run_id)
    approvals = await _fetch_approvals(client, record, events)
    effects = await every_item(client.list_effects, run_id)
    if await later_events():
        raise Conflict("run_changed", "The run went on while it was read. Try again once it waits or has ended.")
    found = {**dict(record), "approvals": approvals, "effects": effects, "events": events}
    return Evidence.model_validate(found, extra="ignore")


async def _fetch_approvals(client: AsyncClient, record: RunRecord, events: list[Any]) -> list[Any]:
    """One that is missing is left out, for the score to report."""
    approvals = []
    # A call names only its last approval. Those that were edited are in the events.
    in_events = (event["data"]["approval"]["id"] for event in events if event["type"] == "approval.updated")
    for approval_id in filter(None, dict.fromkeys([*in_events, *(call.approval_id for call in record.operations)])):
        try:
            approvals.append(await client.get_approval(approval_id))
        except ApiError as error:
            if error.code != "not_found":
                raise
    return approvals


def _lines(result: Score) -> Iterator[str]:
    width = max(len(check.name) for check in result.checks)
    for check in result.checks:
        yield f"{check.name:<{width}}  {check.status:<10}  {check.detail}"
        yield from (f"  - {fault}" for fault in check.faults)
