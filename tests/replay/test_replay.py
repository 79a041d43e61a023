"""Runs that began on earlier code must be able to go on with this code."""

import asyncio
import json
import re
from contextlib import closing

import pytest
from temporalio import workflow
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from stanchion.payloads import CONVERTER
from stanchion.workflows import WORKFLOWS
from tests.replay import record
from tests.replay.record import HISTORIES, kept_histories, read_history
from tests.replay.scenarios import SCENARIOS

KEPT = {name: read_history(path) for name, path in kept_histories().items()}
# Today's code cannot record these again.
OF_EARLIER_REVISIONS = {f"{path.parent.name}/{path.name}": read_history(path) for path in sorted(HISTORIES.glob("*/*"))}


def replay(kept):
    history = WorkflowHistory.from_json(kept["workflowId"], {"events": kept["events"]})
    replayer = Replayer(workflows=WORKFLOWS, workflow_runner=UnsandboxedWorkflowRunner(), data_converter=CONVERTER)
    # A malformed history hangs the replayer, and asyncio.run would go on waiting for it after the test's timeout.
    with closing(asyncio.new_event_loop()) as loop:
        return loop.run_until_complete(replayer.replay_workflow(history, raise_on_replay_failure=False)).replay_failure


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_recorded_history_replays(name):
    assert SCENARIOS[name].shows in json.dumps(KEPT[name])
    with SCENARIOS[name].setting():
        assert replay(KEPT[name]) is None


@pytest.mark.parametrize("name", OF_EARLIER_REVISIONS)
def test_a_history_of_an_earlier_revision_replays(name):
    assert replay(OF_EARLIER_REVISIONS[name]) is None


def test_a_history_that_took_another_step_fails():
    altered = json.loads(json.dumps(KEPT["compaction"]).replace('"compact_context"', '"call_tool"'))

    assert isinstance(replay(altered), workflow.NondeterminismError)


def test_every_workflow_type_has_a_history():
    starts = (KEPT[name]["events"][0]["workflowExecutionStartedEventAttributes"] for name in SCENARIOS)

    assert {start["workflowType"]["name"] for start in starts} == {each.__name__ for each in WORKFLOWS}


def test_no_history_names_a_machine():
    assert not re.findall(r'\d@\w|"identity"|\.py\b', json.dumps([KEPT, OF_EARLIER_REVISIONS]))


def test_recording_overwrites_only_what_is_named(monkeypatch):
    monkeypatch.setitem(SCENARIOS, "new", None)

    assert record.names_to_record([]) == ["new"]
    assert record.names_to_record(["planner"]) == ["planner"]
