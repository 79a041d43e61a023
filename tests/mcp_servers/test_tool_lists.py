import sys

import pytest

from stanchion.testing import call
from stanchion.tools.functions import TOOL_NAME
from stanchion.tools.mcp import clients
from tests.support.agent_runs import Run, outcome
from tests.support.mcp_runs import CallRun, app_using, is_running, tool
from tests.support.waiting import wait_until


def test_every_page_is_offered_under_names_that_providers_accept(start_stack, awkward):
    names = ["get_user", "get.user", "get/user", "查询", "x" * 100 + "a", "x" * 100 + "b", "act"]
    awkward.offer(*map(tool, names))

    def call_each(request):
        calls = [call(name, {}) for name in request.tool_names if name.startswith("srv__")]
        return "done" if request.tool_results else sum(calls[1:], calls[0])

    stack = start_stack(app_using(command=awkward.command), call_each)

    assert outcome(Run(stack).ended()) == ("succeeded", "done")
    offered = stack.model.requests[0].tool_names
    assert "srv__get_user" in offered and all(map(TOOL_NAME.fullmatch, offered))
    assert sorted(each["name"] for each in awkward.heard("call")) == sorted(names)


def test_unusable_tools_are_left_out_and_an_unused_policy_is_pointed_out(serve, awkward, caplog):
    awkward.offer(
        tool("act", description="The first\x00."),
        tool("act", description="The second."),
        tool("typo", inputSchema={"type": "object", "properties": {"a": {"type": "strng"}}}),
        tool("dangling", inputSchema={"type": "object", "properties": {"a": {"$ref": "#/$defs/gone"}}}),
    )
    stack = serve(command=awkward.command, tools={"atc": {"effect": "write"}})

    assert CallRun(stack, "srv__act").result() == "act done"
    [offered] = [each["function"] for each in stack.model.requests[0].json["tools"]]
    assert (offered["name"], offered["description"]) == ("srv__act", "The first\ufffd.")
    assert all(f"srv__{name} is left out" in caplog.text for name in ("act", "typo", "dangling"))
    assert "has no tool 'atc', so its policy is unused. It has: act" in caplog.text


@pytest.mark.parametrize(
    ("command", "cause", "logged"),
    [
        (["no-such-server"], "there is no program 'no-such-server'", ""),
        ([sys.executable, "-c", "exit('The licence is missing')"], "it closed the connection", "licence is missing"),
        ([sys.executable, "-c", "print('junk')"], "it closed the connection", ""),
    ],
)
def test_a_server_that_will_not_start_fails_the_run_with_the_cause(serve, caplog, command, cause, logged):
    stack = serve(command=command)

    error = Run(stack).ended()["error"]

    assert error["code"] == "mcp_unavailable" and "server srv" in error["message"] and cause in error["message"]
    assert logged in caplog.text and "Traceback" not in caplog.text
    assert stack.model.requests == []


def test_a_server_that_never_answers_fails_the_run_and_ends_with_the_worker(start_stack, monkeypatch, tmp_path):
    monkeypatch.setattr(clients, "LISTING_SECONDS", 0.5)
    pid = tmp_path / "pid"
    stack = start_stack(app_using(command=["sh", "-c", 'echo $$ > "$0"; exec sleep 600', pid]))

    assert "no answer in 0.5 seconds" in Run(stack).ended()["error"]["message"]
    wait_until(lambda: pid.exists() and pid.read_text())
    stack.__exit__()
    assert not is_running(int(pid.read_text()))


@pytest.mark.parametrize(
    ("env", "schema", "cause"),
    [({"ENDLESS": "1"}, {"type": "object"}, "past 1,000 tools"), ({}, "none", "at tools.0.inputSchema")],
)
def test_a_list_that_is_endless_or_malformed_fails_the_run(serve, awkward, env, schema, cause):
    awkward.offer(tool("a", inputSchema=schema), tool("b"))

    error = Run(serve(command=awkward.command, env=env)).ended()["error"]

    assert error["code"] == "mcp_unavailable" and cause in error["message"]
