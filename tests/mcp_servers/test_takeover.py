import pytest

from stanchion.testing import call
from tests.support.agent_runs import Run, outcome
from tests.support.mcp_runs import app_using, is_running, tool
from tests.support.waiting import wait_until


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_run_keeps_its_tool_list_on_a_worker_whose_server_has_another(takeover, awkward):
    awkward.offer(tool("act"), tool("old"))
    script = [call("srv__act", {"then": "spawn"}), call("srv__old", {}) + call("srv__new", {}), "done", "again"]
    scene = takeover(script, app_using, command=awkward.command)
    run = Run(scene.stack)

    scene.start_worker("after_commit:srv__act").wait_for_fault()
    awkward.offer(tool("act"), tool("new"))
    scene.start_successor()

    assert outcome(run.ended()) == ("succeeded", "done")
    assert [each["name"] for each in awkward.heard("call")] == ["act", "old"]
    assert "Unknown tool: old" in run.operations("tool")[1]["error"]["message"]
    Run(scene.stack).ended()
    lists = [request.tool_names for request in scene.stack.model.requests]
    assert lists == [["srv__act", "srv__old"]] * 3 + [["srv__act", "srv__new"]]
    [spawned] = awkward.heard("child")
    wait_until(lambda: not is_running(spawned["pid"]) and not is_running(spawned["child"]))
