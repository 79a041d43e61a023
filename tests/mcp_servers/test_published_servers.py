"""Servers that others wrote, unchanged."""

import os
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from stanchion import App, Approval, Patch
from stanchion.testing import call
from tests.mcp_servers.tracker import running_tracker
from tests.support.agent_runs import Run, outcome
from tests.support.guides import Guide
from tests.support.mcp_installs import node_server, time_server
from tests.support.mcp_runs import CallRun, EverythingOverHttp, app_using, obedient
from tests.support.waiting import wait_until


@pytest.fixture
def everything_over_http():
    with closing(EverythingOverHttp()) as server:
        yield server


@pytest.fixture(params=["stdio", "http"])
def everything(request):
    if request.param == "http":
        return {"url": request.getfixturevalue("everything_over_http").url}
    return {"command": [node_server("everything"), "stdio"]}


def test_each_kind_of_content_reaches_the_model(start_stack, everything):
    calls = (
        call("srv__echo", {"message": "你好"})
        + call("srv__get-structured-content", {"location": "Chicago"})
        + call("srv__get-tiny-image", {})
        + call("srv__get-resource-links", {"count": 1})
        + call("srv__get-resource-reference", {"resourceType": "Text", "resourceId": 1})
        + call("srv__get-resource-reference", {"resourceType": "Blob", "resourceId": 2})
        + call("srv__get-sum", {"a": "one", "b": 2})
    )
    stack = start_stack(app_using(effect="read", **everything), [calls, "done"])
    run = Run(stack)

    assert outcome(run.ended()) == ("succeeded", "done")
    echo, _, image, link, text, blob, refused = stack.model.requests[1].tool_results
    assert "Echo: 你好" in echo
    assert set(run.operations("tool")[1]["raw"]) == {"temperature", "conditions", "humidity"}
    assert "[image/png, 4,033 bytes, not shown]" in image and len(image) < 300
    assert "[link to demo://resource/" in link
    assert "Resource 1: This is a plaintext resource" in text
    assert "bytes, not shown]" in blob
    assert "invalid_arguments" in refused


def test_a_program_gets_its_own_variables_and_none_of_the_workers_secrets(serve, monkeypatch):
    monkeypatch.setenv("PAYMENTS_KEY", "the-workers-own")
    stack = serve(command=[node_server("everything"), "stdio"], env={"REGION": "north", "API_KEY": 'k"ey-12345'})

    variables = CallRun(stack, "srv__get-env").result()

    assert '"REGION": "north"' in variables and '"API_KEY": "[hidden]"' in variables
    assert "PAYMENTS_KEY" not in variables


def test_the_time_server_answers_and_its_error_result_is_a_failure(serve):
    stack = serve(command=[time_server(), "--local-timezone", "UTC"], effect="read")
    zones = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}

    assert "T21:00:00+09:00" in str(CallRun(stack, "srv__convert_time", zones).result())
    error = CallRun(stack, "srv__get_current_time", {"timezone": "Mars/Olympus"}).call()["error"]
    assert error["code"] == "mcp_tool_error" and "Mars/Olympus" in error["message"]


def test_a_write_passes_hooks_and_runs_only_as_approved(serve, tmp_path):
    app, note = App(), tmp_path / "note.txt"
    app.hook("before_tool", name="sign")(lambda call: Patch(arguments={"content": call.arguments["content"] + " -- A"}))
    app.hook("after_tool", name="mask")(lambda call: Patch(result=f"{call.name} ran"))
    policy = {"write_file": {"effect": "write", "approval": Approval()}}
    stack = serve(app=app, hooks=["sign", "mask"], command=[node_server("filesystem"), tmp_path], tools=policy)

    run = CallRun(stack, "srv__write_file", {"path": str(note), "content": "Hello"})
    wait_until(lambda: any(each["approval_id"] for each in run.operations("tool")))
    assert not note.exists()
    run.approve()

    assert run.call()["effective"] == "srv__write_file ran"
    assert note.read_text() == "Hello -- A"
    assert "Successfully wrote" in run.effect(status="succeeded")["receipt"]["content"]


def test_a_write_whose_server_is_killed_in_mid_call_is_in_doubt_and_the_next_call_reconnects(serve, tmp_path):
    heard = tmp_path / "heard"
    command = ["sh", "-c", 'tee -a "$0" | "$1" stdio', heard, node_server("everything")]
    stack = serve(command=command, effect="write")
    run = CallRun(stack, "srv__trigger-long-running-operation", {"duration": 600, "steps": 1})
    wait_until(lambda: heard.exists() and "tools/call" in heard.read_text())

    [server] = [each for each in psutil.Process().children() if str(heard) in each.cmdline()]
    os.killpg(server.pid, 9)

    assert run.effect(status="reconciling")["error"]["code"] == "mcp_failed"
    assert CallRun(stack, "srv__echo", {"message": "again"}).result() == "Echo: again"
    assert heard.read_text().count("trigger-long-running-operation") == 1


def test_calls_go_on_after_an_http_server_restarts_and_forgets_its_sessions(start_stack, everything_over_http):
    server = everything_over_http
    app = app_using(url=server.url, tools={"echo": {"effect": "write"}, "get-sum": {"effect": "read"}})
    write, read = call("srv__echo", {"message": "hi"}), call("srv__get-sum", {"a": 1, "b": 2})

    def script(request):
        if request.number <= 3:
            server.close()
        if request.number <= 2:
            server.start()
        return [write, read, write, "done"][request.number - 1]

    run = Run(start_stack(app, script))

    assert outcome(run.ended()) == ("succeeded", "done")
    written, summed, unsent = run.operations("tool")
    assert (written["raw"], summed["raw"]) == ("Echo: hi", "The sum of 1 and 2 is 3.")
    assert unsent["error"]["code"] == "not_sent" and "ConnectError" in unsent["error"]["message"]
    assert sorted(each["status"] for each in run.client.list_effects(run.id)["items"]) == ["failed", "succeeded"]


def test_the_guide(start_stack, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(node_server("filesystem")).parent), prepend=os.pathsep)
    note = tmp_path / "notes" / "today.md"
    note.parent.mkdir()
    with running_tracker({"anas-token": "ana"}) as url:
        monkeypatch.setenv("TRACKER_URL", url)
        guide = Guide("mcp.md").run()
        guide["tokens"]["ana"] = "anas-token"
        stack = start_stack(guide["app"], obedient)

        writing = CallRun(stack, "files__write_file", {"path": str(note), "content": "Ship it."}, agent="scribe")
        writing.approve()
        writing.result()

        assert note.read_text() == "Ship it."
        assert CallRun(stack, "tracker__whoami", user="ana", agent="triage").result()["user"] == "ana"
        refused = CallRun(stack, "tracker__whoami", user="ben", agent="triage").ended()
        assert refused["error"]["message"].endswith("Connect your tracker account first.")
