"""Workflow histories, fetched from Temporal one at a time."""

import json
from collections.abc import AsyncIterator

from temporalio.client import Client, WorkflowHistory
from temporalio.service import RPCError, RPCStatusCode


async def open_histories(temporal: Client, task_queue: str) -> AsyncIterator[WorkflowHistory]:
    async for each in temporal.list_workflows(f"TaskQueue = {json.dumps(task_queue)} AND ExecutionStatus = 'Running'"):
        if history := await _fetch(temporal, each.id, each.run_id):
            yield history


async def family_histories(temporal: Client, workflow_id: str) -> AsyncIterator[WorkflowHistory]:
    """Those of the workflow, of what it continues and of their children, as far as Temporal still keeps them."""
    # From the latest backwards, because retention removes the earliest first.
    waiting: list[tuple[str, str | None]] = [(workflow_id, None)]
    while waiting:
        if not (history := await _fetch(temporal, *waiting.pop())):
            continue
        yield history
        for event in history.events:
            if earlier := event.workflow_execution_started_event_attributes.continued_execution_run_id:
                waiting.append((history.workflow_id, earlier))
            if child := event.child_workflow_execution_started_event_attributes.workflow_execution.workflow_id:
                waiting.append((child, None))


async def _fetch(temporal: Client, workflow_id: str, execution_id: str | None) -> WorkflowHistory | None:
    try:
        return await temporal.get_workflow_handle(workflow_id, run_id=execution_id).fetch_history()
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None
