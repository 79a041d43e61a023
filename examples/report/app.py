"""A flow that collects sources, drafts a report, verifies its citations and publishes it. See docs/tutorial.md.

`report` publishes at once. `gated_report` first waits for a reviewer.
"""

import json
import os
from pathlib import Path
from typing import Any

import httpx2
from pydantic import BaseModel, Field

from stanchion import Agent, App, Approval, Flow, Limits, ToolContext, ToolError

SOURCES = Path(__file__).parent / "sources"
SERVICE_URL = os.environ.get("REPORT_SERVICE_URL", "http://127.0.0.1:8765")
APPROVAL_SECONDS = float(os.environ.get("REPORT_APPROVAL_SECONDS", "120"))

app = App()


class Point(BaseModel):
    quote: str = Field(min_length=1, description="A sentence of one passage, word for word.")
    source: str = Field(description="That passage's label, without the brackets.")


class Report(BaseModel):
    title: str
    points: list[Point] = Field(min_length=1, max_length=5)
    note: str = Field(description="What the reader should know about how the report was made.")


@app.tool(effect="read")
def collect(topic: str, memory: list[dict[str, Any]]) -> dict[str, Any]:
    """Label each paragraph of the sources and each memory, and lay them out as the writer's task."""
    sources = {path.name: path.read_text(encoding="utf-8").split("\n\n") for path in sorted(SOURCES.glob("*.md"))}
    values = (entry["value"] for entry in memory)
    sources["memory"] = [value if isinstance(value, str) else json.dumps(value) for value in values]
    lines, passages = [topic], {}
    for number, (name, paragraphs) in enumerate(sources.items(), 1):
        lines.append(f"\n## {name}")
        for index, words in enumerate(filter(None, map(str.split, paragraphs)), 1):
            label = f"s{number}.{index}"
            passages[label] = " ".join(words)
            lines.append(f"[{label}] {passages[label]}")
    return {"task": "\n".join(lines), "passages": passages}


app.add(
    Agent(
        name="writer",
        instructions="Write a short report on the topic in the first line, using only the labelled passages.",
        output_schema=Report.model_json_schema(),
        # With more loops, a draft that is not bare JSON would go back to the model to be put right.
        limits=Limits(loops=1),
    )
)


@app.tool(effect="read")
def verify(report: Report, passages: dict[str, str]) -> Report:
    """Pass the report on if each point cites a passage that exists and holds its quote."""
    for point in report.points:
        if point.source not in passages:
            raise ToolError(f"The draft cites {point.source}, and there is no such passage.")
        if point.quote not in passages[point.source]:
            raise ToolError(f"The draft quotes words that are not in {point.source}.")
    return report


def address(ctx: ToolContext) -> str:
    return f"{SERVICE_URL}/reports/{ctx.idempotency_key}"


def find_receipt(ctx: ToolContext) -> dict[str, Any] | None:
    response = httpx2.get(address(ctx), trust_env=False)
    return None if response.status_code == 404 else response.raise_for_status().json()


# One function under two promises. `publish` may be sent again, since the service knows its key.
@app.tool(effect="idempotent")
# `gated_publish` is never sent again. If its answer is lost, its receipt is looked up.
@app.tool(
    name="gated_publish", effect="write", approval=Approval(expires_seconds=APPROVAL_SECONDS), lookup=find_receipt
)
def publish(ctx: ToolContext, report: Report) -> dict[str, Any]:
    """Publish a report, and return its receipt."""
    try:
        response = httpx2.put(address(ctx), json=report.model_dump(), trust_env=False)
    except httpx2.ConnectError:
        # Only a request that never left is sure to have changed nothing.
        raise ToolError(f"Nothing answers at {SERVICE_URL}. Start `python service.py`.") from None
    return response.raise_for_status().json()


def report_flow(name: str, publisher: str) -> Flow:
    return Flow(
        name=name,
        start="recall",
        nodes={
            # The built-in `recall` notes the versions that it read, and the run sends no write once one has changed.
            "recall": {"tool": "recall", "output": "memory"},
            "collect": {
                "tool": "collect",
                "input": {"topic": "input.topic", "memory": "state.memory.entries"},
                "output": "collected",
            },
            "draft": {"agent": "writer", "input": "state.collected.task", "output": "draft"},
            "verify": {
                "tool": "verify",
                "input": {"report": "state.draft", "passages": "state.collected.passages"},
                "output": "report",
            },
            "publish": {"tool": publisher, "input": {"report": "state.report"}, "output": "receipt"},
        },
        edges=[
            {"from": "recall", "to": "collect"},
            {"from": "collect", "to": "draft"},
            {"from": "draft", "to": "verify"},
            {"from": "verify", "to": "publish"},
        ],
        output="state.receipt",
        limits={"seconds": 600},
    )


app.add(report_flow("report", "publish"))
app.add(report_flow("gated_report", "gated_publish"))
