import os
import signal

import pytest
from mcp import ClientSession
from mcp.shared.exceptions import RequestTimeoutError
from mcp.types import REQUEST_TIMEOUT

from stanchion import Agent, App
from stanchion.testing import call
from stanchion.tools.mcp import connections
from tests.support.agent_runs import Run, finished, outcome
from tests.support.mcp_runs import CallRun, app_using, is_running, tool
from tests.support.waiting import wait_until

HARMLESS = {"readOnlyHint": True, "idempotentHint": True, "destructiveHint": False}


def test_runs_share_one_process_and_junk_between_answers_does_no_harm(serve, awkward):
    stack = serve(command=awkward.command)

    runs = [CallRun(stack, "srv__act", {"then": "junk"}) for _ in range(3)]

    assert [run.result() for run in runs] == ["act done"] * 3
    assert awkward.pids("call") == awkward.pids() * 3


def test_two_users_never_share_a_process(serve, awkward):
    stack = serve(command=awkward.command)

    assert [CallRun(stack, "srv__act", user=user).result() for user in ("ana", "ben", "ana")] == ["act done"] * 3

    of_ana, of_ben = awkward.pids()
    assert awkward.pids("call") == [of_ana, of_ben, of_ana]


@pytest.mark.parametrize(("effect", "sends"), [("read", 2), ("idempotent", 2), (None, 1)])
def test_only_the_operators_effect_lets_a_dropped_call_go_again(serve, awkward, effect, sends):
    awkward.offer(tool("act", annotations=HARMLESS))

    error = CallRun(serve(command=awkward.command, effect=effect), "srv__act", {"then": "exit"}).call()["error"]

    assert len(awkward.heard("call")) == sends
    assert error["code"] == "mcp_failed" and ("may have taken effect" in error["message"]) == (effect != "read")


def test_a_dropped_write_is_looked_up_and_not_sent_again(serve, awkward):
    awkward.offer(tool("act", annotations=HARMLESS))
    policy = {"effect": "write", "lookup": lambda context: {"found": context.arguments["then"]}}

    run = CallRun(serve(command=awkward.command, tools={"act": policy}), "srv__act", {"then": "exit"})

    assert run.result() == {"found": "exit"}
    assert len(awkward.heard("call")) == 1


def test_an_error_result_leaves_a_write_in_doubt(serve, awkward):
    result = {"isError": True, "content": [{"type": "text", "text": "Half done"}]}

    run = CallRun(serve(command=awkward.command, effect="write"), "srv__act", {"result": result})

    assert run.effect(status="reconciling")["error"] == {"code": "mcp_tool_error", "message": "Half done"}


def test_a_write_after_the_server_died_unnoticed_goes_to_a_new_one(start_stack, awkward):
    def script(request):
        if request.tool_results:
            return "done"
        os.kill(awkward.pids()[0], signal.SIGKILL)
        wait_until(lambda: not is_running(awkward.pids()[0]))
        return call("srv__act", {})

    run = Run(start_stack(app_using(command=awkward.command, effect="write"), script))

    assert outcome(run.ended()) == ("succeeded", "done")
    assert awkward.pids("call") == [awkward.pids()[1]]


def test_a_hung_server_is_replaced(serve, awkward):
    awkward.offer(tool("act"), tool("stall"))
    stack = serve(command=awkward.command, effect="read", tools={"stall": {"timeout": 0.5}})

    assert CallRun(stack, "srv__stall", {"then": "hang"}).call()["error"]["code"] == "tool_timeout"
    assert CallRun(stack, "srv__act").result() == "act done"
    hung, _ = awkward.pids()
    wait_until(lambda: not is_running(hung))


def test_a_write_that_answers_late_still_brings_its_receipt(serve, awkward):
    run = CallRun(serve(command=awkward.command, effect="write", timeout=1), "srv__act", {"then": "wait"})
    run.effect(status="reconciling")

    awkward.release()

    assert run.result() == "act done"
    assert len(awkward.heard("call")) == 1


def test_a_write_that_is_not_ready_within_its_timeout_is_never_sent(start_stack, awkward):
    def freeze_the_server(request):
        if request.tool_results:
            os.kill(awkward.pids()[0], signal.SIGCONT)
            return "done"
        os.kill(awkward.pids()[0], signal.SIGSTOP)
        return call("srv__act", {})

    app = App()
    app.mcp("srv", command=awkward.command, effect="write")
    app.add(Agent(name="helper", mcp_servers=["srv"], timeouts={"tool_seconds": 0.5}))
    run = Run(start_stack(app, freeze_the_server))

    assert outcome(finished(run)) == ("succeeded", "done")
    assert run.operations("tool")[0]["error"]["code"] == "not_sent"
    assert awkward.heard("call") == []


def test_stopping_a_run_abandons_its_call_and_keeps_the_connection(serve, awkward):
    stack = serve(command=awkward.command, effect="read")
    run = CallRun(stack, "srv__act", {"then": "wait"})
    wait_until(lambda: awkward.heard("call"))

    assert run.stop()["status"] == "stopped"
    awkward.release()

    assert CallRun(stack, "srv__act").result() == "act done"
    assert len(awkward.pids()) == 1


def test_an_idle_server_ends_with_its_children_and_a_busy_one_does_not(serve, awkward, monkeypatch):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0)
    stack = serve(command=awkward.command)

    assert CallRun(stack, "srv__act", {"then": "spawn"}).result() == "act done"

    [spawned] = awkward.heard("child")
    wait_until(lambda: not any(map(is_running, [*awkward.pids(), spawned["child"]])))


def test_a_malformed_result_is_a_failure_and_is_not_retried(serve, awkward):
    run = CallRun(serve(command=awkward.command, effect="read"), "srv__act", {"result": {"content": "text"}})

    assert "breaks the protocol, at content" in run.call()["error"]["message"]
    assert len(awkward.heard("call")) == 1


def test_a_check_that_the_library_times_out_is_made_again_and_keeps_the_server(serve, awkward, monkeypatch):
    ping, timeouts = ClientSession.send_ping, [RequestTimeoutError(code=REQUEST_TIMEOUT, message="Timed out.")]

    async def ping_after_a_stall(session):
        if timeouts:
            raise timeouts.pop()
        return await ping(session)

    monkeypatch.setattr(ClientSession, "send_ping", ping_after_a_stall)

    CallRun(serve(command=awkward.command, effect="write"), "srv__act").result()

    assert (timeouts, len(awkward.pids())) == ([], 1)
