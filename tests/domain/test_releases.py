"""What publishing refuses of an agent, and what a release offers to each role."""

import pytest

from stanchion import Agent, App, Approval
from stanchion.domain.builtin_tools import CHECKPOINT
from stanchion.domain.faults import Faulty
from stanchion.domain.releases import compile_agent
from tests.support.offers import offer_of

MINUTE = Approval(expires_seconds=60)


def compiled(**agent):
    app = App()

    def pay(): ...

    app.tool(effect="write", approval=MINUTE)(pay)
    app.tool(name="unhurried", effect="write", approval=Approval())(pay)
    app.mcp("all", command=["server"], approval=MINUTE)
    app.mcp("one", command=["server"], tools={"send": {"approval": MINUTE}})
    return compile_agent(Agent(name="clerk", mode="plan", **agent), offer_of(app))


@pytest.mark.parametrize(
    ("agent", "place"),
    [
        ({"tools": ["unhurried", "pay"], "limits": {"seconds": 59}}, "tools[1]"),
        ({"mcp_servers": ["all"], "limits": {"seconds": 59}}, "mcp_servers[0]"),
        ({"mcp_servers": ["one"], "limits": {"seconds": 59}}, "mcp_servers[0]"),
        ({"executors": [{"name": "a", "tools": ["pay"], "limits": {"seconds": 59}}]}, "executors[0].tools[0]"),
        ({"executors": [{"name": "a", "tools": ["pay"]}], "limits": {"seconds": 59}}, "executors[0].tools[0]"),
    ],
)
def test_an_approval_that_would_outlast_the_deadline_is_refused_with_its_place(agent, place):
    with pytest.raises(Faulty) as faulty:
        compiled(**agent)

    [fault] = faulty.value.faults
    assert (fault.place, "lasts 60 seconds, past the deadline of 59" in fault.message) == (place, True)


def test_an_approval_may_last_as_long_as_the_deadline():
    assert list(compiled(tools=["pay"], mcp_servers=["all"], limits={"seconds": 60}).tools) == ["pay"]


def test_only_the_root_of_a_task_is_offered_checkpoints_and_it_is_asked_for_few_findings():
    release = compiled(executors=[{"name": "reader"}])

    root, executor = (release.tools_for(role, material=True, task=True) for role in (None, "reader"))

    assert "one to three" in root[CHECKPOINT.name].description.lower()
    assert (CHECKPOINT.name in executor, "read_material" in executor) == (False, True)
