"""A real worker dies inside a flow. The tool's own journal and the model's requests show what ran twice."""

from collections import Counter

import pytest

from stanchion.testing import call
from tests.support import takeover as harness
from tests.support.agent_runs import outcome
from tests.support.flows import FlowCase, edge, flow_app, flow_of, giving
from tests.support.mcp_runs import finished

takeover = harness.takeover

pytestmark = pytest.mark.timeout(400)

FLOW = flow_of(
    {
        "split": giving("'split'"),
        "each": giving("item", "log"),
        "write": {"agent": "writer", "input": "'Write.'", "output": "log"},
        "end": giving("'end'", "log"),
    },
    edge("split", "each", for_each="['x', 'y', 'z']", max_parallel=1),
    edge("each", "write"),
    edge("write", "end"),
    reducers={"log": "append"},
    output="state.log",
).model_dump()

# Each worker dies a little further on, with so many visits made and the visits planned so far.
DEATHS = [
    ("after_send:give@3", "in the fan-out, with y run but not saved", 2, 4),
    ("before_step", "with the fan-out's writes merged but not saved", 4, 4),
    ("after_commit:give", "inside the agent, between its two turns", 4, 5),
    ("after_step", "with the last step saved, and Temporal not yet told", 5, 6),
]


@pytest.mark.parametrize(
    "database_url", ["postgresql", pytest.param("sqlite", marks=pytest.mark.matrix)], indirect=True
)
def test_no_finished_work_runs_again_and_no_successor_is_missed(takeover, tmp_path):
    journal = tmp_path / "journal"
    script = [call("give", {"value": "inner"}), "written"]
    scene = takeover(script, flow_app, FLOW, journal=str(journal), tools=["give"])
    run = FlowCase(scene.stack)

    for fault, place, made, planned in DEATHS:
        scene.start_worker(fault).wait_for_fault()
        statuses = [status for _, status in run.visits()]
        assert (statuses.count("succeeded"), len(statuses)) == (made, planned), place
    scene.start_successor()

    assert outcome(finished(run)) == ("succeeded", ["x", "y", "z", "written", "end"])
    assert Counter(journal.read_text().split()) == {"split": 1, "x": 1, "y": 2, "z": 1, "inner": 1, "end": 1}
    assert len(scene.stack.model.requests) == 2
    assert [step["number"] for step in run.steps()] == [1, 2, 3, 4]
    assert run.attempts("tool").count(["unknown", "succeeded"]) == 1
