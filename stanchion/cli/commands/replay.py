"""`stanchion replay`: would this code have taken the steps that the histories record?"""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from sqlalchemy import select
from temporalio.client import Client, WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner, WorkflowReplayResult

from stanchion import temporal_errors
from stanchion.cli.configuration import load_settings
from stanchion.cli.display.output import note, show, show_json
from stanchion.domain.errors import NotFound
from stanchion.domain.text import shorten
from stanchion.maintenance.reconciler import open_workflows_query
from stanchion.payloads import CONVERTER
from stanchion.settings import Settings
from stanchion.stack.database import open_database
from stanchion.stack.temporal_client import connect_to_running_server
from stanchion.store.db.transaction import Tx
from stanchion.store.tables import EffectRow, RunRow
from stanchion.workflows import WORKFLOWS


class _Replayed(NamedTuple):
    workflow_id: str
    workflow_type: str
    events: int
    mismatch: str | None

    @classmethod
    def of(cls, result: WorkflowReplayResult) -> "_Replayed":
        history, failure = result.history, result.replay_failure
        workflow_type = history.events[0].workflow_execution_started_event_attributes.workflow_type.name
        return cls(history.workflow_id, workflow_type, len(history.events), str(failure) if failure else None)

    def __str__(self) -> str:
        line = f"{self.workflow_type} {self.workflow_id}, {self.events} events"
        return f"FAIL  {line}\n      {self.mismatch}" if self.mismatch else f"ok    {line}"


async def replay(run_ids: Sequence[str], *, as_json: bool) -> int:
    settings = load_settings()
    temporal = await connect_to_running_server(settings)
    histories = _of_runs(temporal, settings, run_ids) if run_ids else _open_histories(temporal, settings.task_queue)
    replayer = Replayer(
        workflows=WORKFLOWS,
        workflow_runner=UnsandboxedWorkflowRunner(),
        data_converter=CONVERTER,
        namespace=temporal.namespace,
    )
    replayed = []
    with temporal_errors.explained():
        async with replayer.workflow_replay_iterator(histories) as results:
            async for result in results:
                replayed.append(_Replayed.of(result))
                if not as_json:
                    show(str(replayed[-1]))
    failed = sum(each.mismatch is not None for each in replayed)
    if as_json:
        show_json({"ok": not failed, "histories": [each._asdict() for each in replayed]})
    if failed:
        note(f"{failed} of {len(replayed)} do not replay. Let them end on the release that began them, or stop them.")
    elif not replayed:
        note(f"No workflow is open on the task queue {settings.task_queue}.")
    return 1 if failed else 0


async def _of_runs(temporal: Client, settings: Settings, run_ids: Sequence[str]) -> AsyncIterator[WorkflowHistory]:
    with open_database(settings) as database:
        workflows = {run_id: await database.read(_workflow_ids, run_id) for run_id in run_ids}
    for run_id, workflow_ids in workflows.items():
        found = False
        for workflow_id in workflow_ids:
            async for history in _family_histories(temporal, workflow_id):
                found = True
                yield history
        if not found:
            raise NotFound(
                "no_history",
                f"Temporal has no history of {run_id}. It has yet to start or is past retention, "
                "or TEMPORAL_ADDRESS or TEMPORAL_NAMESPACE names another place.",
            )


def _workflow_ids(db: Tx, run_id: str) -> list[str]:
    """The run's own workflow, then those that may have looked up its writes."""
    if (run := db.get(RunRow, run_id)) is None:
        raise NotFound("not_found", f"There is no run {shorten(run_id, 60)}. Check the id, and which database is set.")
    return [run.workflow_id, *db.scalars(select(EffectRow.id).filter_by(run_id=run_id))]


async def _open_histories(temporal: Client, task_queue: str) -> AsyncIterator[WorkflowHistory]:
    async for each in temporal.list_workflows(open_workflows_query(task_queue)):
        if history := await _fetch(temporal, each.id, each.run_id):
            yield history


async def _family_histories(temporal: Client, workflow_id: str) -> AsyncIterator[WorkflowHistory]:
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
    with temporal_errors.unless_absent():
        return await temporal.get_workflow_handle(workflow_id, run_id=execution_id).fetch_history()
    return None
