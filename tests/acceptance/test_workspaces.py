import hashlib
import json
import os
import subprocess
from secrets import token_hex
from threading import Event

import pytest

from stanchion import App, ToolContext
from stanchion.domain.workspaces import MAIN, WorkspaceRef
from stanchion.settings import Settings
from stanchion.testing import call
from stanchion.tools.workspace import leftovers, supervisor
from stanchion.tools.workspace.folders import Workspaces
from tests.support.agent_runs import Run, app_with, delegate, error_in, outcome, planning
from tests.support.guides import Guide
from tests.support.refunds import refusal
from tests.support.sandbox import Sleepers, ensure_bubblewrap
from tests.support.waiting import wait_until, wait_until_no_file

TOOLS = ["read_file", "write_file", "edit_file", "list_files", "run_script"]


@pytest.fixture(autouse=True)
def _bubblewrap():
    ensure_bubblewrap()


def helper(seconds=60):
    return app_with(tools=TOOLS, timeouts={"tool_seconds": seconds})


def write(path, content="x"):
    return call("write_file", {"path": path, "content": content})


def read(path):
    return call("read_file", {"path": path})


def edit(path, old, new):
    return call("edit_file", {"path": path, "old": old, "new": new})


def shell(command):
    return call("run_script", {"command": command})


def results(run):
    assert outcome(run.ended()) == ("succeeded", "done")
    return run.stack.model.requests[-1].tool_results


def codes(tool_results):
    return [error_in(each)["code"] for each in tool_results]


def paths(run):
    return [each["path"] for each in run.client.list_workspace(run.conversation)["items"]]


def folder_of(run):
    return Workspaces(run.stack.settings).folder(WorkspaceRef(run.conversation, MAIN, run.id))


def test_tools_and_scripts_share_files_and_temporary_ones_go_with_the_run(start_stack):
    script = [
        write("报告/a b.txt", "one\r\ntwo\r\n"),
        edit("/workspace/报告/a b.txt", "two", "2"),
        write("tmp/note", "scratch"),
        shell("cat /tmp/note tmp/note > copy; echo more >> '报告/a b.txt'; echo made > /tmp/made"),
        read("/tmp/made"),
        call("list_files", {}),
        call("list_files", {"path": "报告"}),
        "done",
    ]
    run = Run(start_stack(helper(), script))

    *_, made, everything, one_folder = results(run)

    assert made == "made\n"
    listed = [each["path"] for each in json.loads(everything)["files"]]
    assert listed == ["copy", "tmp/made", "tmp/note", "报告/a b.txt"]
    assert json.loads(one_folder) == {"files": [{"path": "报告/a b.txt", "size": 13}]}
    assert run.client.download_workspace_file(run.conversation, "报告/a b.txt") == b"one\r\n2\r\nmore\n"
    assert run.client.download_run_workspace_file(run.id, "copy") == b"scratchscratch"
    first = run.client.list_run_workspace(run.id, limit=1)
    second = run.client.list_workspace(run.conversation, limit=1, cursor=first["next_cursor"])
    assert [(each["path"], each["size"]) for each in first["items"] + second["items"]] == [
        ("copy", 14),
        ("报告/a b.txt", 13),
    ]
    assert second["next_cursor"] is None
    wait_until_no_file("note", under=folder_of(run).parent)


def test_a_workspace_is_closed_to_other_conversations_and_people(start_stack):
    stack = start_stack(helper(), lambda request: "done" if request.tool_results else replies.pop())
    replies = [write("secret", "hidden")]
    first = Run(stack)
    first.ended()
    theirs = folder_of(first) / "secret"
    replies.append(
        read("secret")
        + read(f"../../{first.conversation}/{MAIN}/secret")
        + read(f"/workspace/../../{first.conversation}")
        + read("/elsewhere")
        + shell(f"cat {theirs}")
    )

    *refused, script = results(Run(stack))

    assert codes(refused) == ["not_found", *["invalid_path"] * 3]
    assert json.loads(script)["exit_code"] == 1
    for other in (stack.client("eve"), stack.client("root", roles=["admin"])):
        assert refusal(other.list_workspace, first.conversation)[0] == 404
        assert refusal(other.download_workspace_file, first.conversation, "secret")[0] == 404
        assert refusal(other.list_run_workspace, first.id)[0] == 404
        assert refusal(other.download_run_workspace_file, first.id, "secret")[0] == 404
    assert refusal(first.client.download_workspace_file, first.conversation, f"../{MAIN}/secret")[0] == 422


def test_no_tool_or_route_follows_a_link(start_stack, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "f").write_text("outside")
    script = [
        shell(f"ln -s {outside} /tmp/d; ln -s {outside}/f /tmp/f; mkfifo /tmp/p; ln -s {outside} d"),
        read("tmp/d/f") + read("tmp/f") + read("tmp/p") + write("tmp/d/f") + edit("tmp/f", "out", "in"),
        write("tmp/f"),
        "done",
    ]
    run = Run(start_stack(helper(), script))

    linking, *refused, _ = results(run)

    assert "Removed 1 link" in json.loads(linking)["note"]
    assert codes(refused) == ["invalid_path"] * 5
    assert (outside / "f").read_text() == "outside"
    (folder_of(run) / "d").symlink_to(outside)
    assert paths(run) == []
    assert refusal(run.client.download_workspace_file, run.conversation, "d/f")[0] == 422


def test_a_python_tool_meets_no_link_of_a_script_whose_supervisor_was_killed(start_stack, tmp_path):
    (outside := tmp_path / "outside").write_text("outside")
    sleepers = Sleepers()

    def look(ctx: ToolContext) -> dict:
        folder = ctx.workspace / "d"
        return {"mode": folder.stat().st_mode & 0o700, "texts": sorted(each.read_text() for each in folder.iterdir())}

    linking = shell(f"mkdir d; printf kept > d/f; ln -s {outside} d/link; chmod 500 d; {sleepers.command}")
    run = Run(start_stack(app_with(look, tools=["look", "run_script"]), [linking, call("look", {}), "done"]))
    [sleeper] = wait_until(sleepers.alive)
    next(each for each in sleeper.parents() if supervisor.__name__ in each.cmdline()).kill()

    killed, seen = results(run)

    assert (codes([killed]), json.loads(seen)) == (["script_interrupted"], {"mode": 0o700, "texts": ["kept"]})
    assert not leftovers.marker_of(folder_of(run)).exists()


def test_a_bad_call_says_why_and_changes_nothing(start_stack):
    bad = {
        "no_match": edit("d/a", "b", "c"),
        "many_matches": edit("d/a", "aa", "c"),
        "not_text": read("binary"),
        "too_large": read("huge"),
        "script_limit": shell("yes | head -c 3M"),
    }
    bad_paths = [write(path) for path in ("d", "d/a/b", "tmp", ".", "x" * 300, "a\nb", "d/" * 100 + "e")]
    setup = shell("mkdir d; printf aaa > d/a; printf '\\0' > binary; truncate -s 9M huge")
    run = Run(start_stack(helper(), [setup, *bad.values(), sum(bad_paths[1:], bad_paths[0]), "done"]))

    assert codes(results(run)[1:]) == [*bad, *["invalid_path"] * len(bad_paths)]
    assert sorted(each.name for each in folder_of(run).rglob("*")) == ["a", "binary", "d", "huge", "tmp"]
    assert run.client.download_workspace_file(run.conversation, "d/a") == b"aaa"


def test_a_path_that_is_too_long_to_record_holds_nothing_up(start_stack, postgres_url):
    folders = "/".join(token_hex(100) for _ in range(15))
    script = [shell(f"mkdir -p {folders}; touch a {folders}/b"), write("/".join(["账" * 80] * 12)), "done"]
    run = Run(start_stack(helper(), script, database_url=postgres_url))

    ran, written = results(run)

    assert (json.loads(ran)["exit_code"], codes([written]), paths(run)) == (0, ["invalid_path"], ["a"])


def test_a_card_lists_what_its_task_really_saved_and_follows_later_changes(start_stack, database_url):
    task = [write("a", "1"), write("a", "2"), write("a", "2"), write("tmp/t"), write("../x"), write("draft")]
    script = [*task, shell("rm draft; echo b > b"), "I saved c.", write("a", "3"), shell("rm b"), "done"]
    stack = start_stack(helper(), script, database_url=database_url)
    client = stack.client()
    conversation = client.create_conversation("helper")["id"]
    card = client.start_task(conversation, "Write.", agent="helper")

    def files():
        return (client.get_card(card["id"])["task"]["result"] or {}).get("files")

    a, b = wait_until(files)
    digest = f"sha256:{hashlib.sha256(b'2').hexdigest()}"
    assert a == {"path": "a", "version": 2, "content_hash": digest, "availability": "current"}
    assert (b["path"], b["version"]) == ("b", 1)

    run = Run(stack, conversation=conversation)
    run.ended()

    assert files() == [a | {"availability": "changed"}, b | {"availability": "unavailable"}]
    changes = [each for each in run.events() if each["type"] == "workspace.changed" and each["run_id"] == run.id]
    assert [each["data"]["workspace"]["operation_id"] for each in changes] == [
        op["id"] for op in run.operations("tool")
    ]
    assert changes[1]["data"]["workspace"]["files"] == [{"path": "b", "version": 1, "content_hash": None}]


def test_parallel_executors_and_python_tools_share_the_workspace_one_writer_at_a_time(start_stack):
    app = App()

    @app.tool(effect="read")
    def total(ctx: ToolContext) -> str:
        return (ctx.workspace / "log").read_text()

    def execute(request):
        return "ok" if request.tool_results else shell("echo in >> log; sleep 0.3; echo out >> log")

    def script(request):
        if "total" in request.tool_names and len(request.tool_results) == 2:
            return call("total", {})
        return planning(delegate("one", "two"), execute)(request)

    executors = [{"name": "worker", "tools": TOOLS}]
    app_with(app=app, mode="plan", tools=["total"], executors=executors, timeouts={"tool_seconds": 60})

    assert results(Run(start_stack(app, script)))[-1] == "in\nout\nin\nout\n"


def test_a_script_that_runs_out_of_time_is_gone_and_its_files_are_recorded(start_stack):
    sleepers = Sleepers()
    run = Run(start_stack(helper(seconds=3), [shell(f"echo a > a; echo so far; {sleepers.command}"), "done"]))

    error = error_in(*results(run))

    assert (error["code"], sleepers.alive()) == ("tool_timeout", [])
    assert error["message"].endswith("so far")
    [change] = [each["data"]["workspace"] for each in run.events() if each["type"] == "workspace.changed"]
    assert [file["path"] for file in change["files"]] == ["a"]


def test_a_stopped_run_has_no_processes_left(start_stack):
    sleepers = Sleepers()
    run = Run(start_stack(helper(), [shell(f"touch /tmp/note; setsid {sleepers.command} & {sleepers.command}")]))
    wait_until(lambda: len(sleepers.alive()) == 2)

    assert (run.stop()["status"], sleepers.alive()) == ("stopped", [])
    wait_until_no_file("note", under=folder_of(run).parent)


def test_a_forked_child_of_the_worker_does_not_keep_a_stopped_script_alive(start_stack, fork):
    sleepers = Sleepers()
    run = Run(start_stack(helper(), [shell(sleepers.command)], heartbeat_seconds=600))
    wait_until(sleepers.alive)
    fork()

    run.client.stop_run(run.id)

    wait_until(lambda: not sleepers.alive(), 15)


def test_without_a_sandbox_scripts_are_refused_and_files_still_work(start_stack, tmp_path, monkeypatch):
    stack = start_stack(helper(), [shell("touch ran"), write("a"), write("tmp/note"), "done"])
    (programs := tmp_path / "bin").mkdir()
    (programs / "rm").symlink_to("/bin/rm")
    monkeypatch.setenv("PATH", str(programs))
    run = Run(stack)

    error = error_in(results(run)[0])

    assert (error["code"], paths(run)) == ("sandbox_unavailable", ["a"])
    assert "apt install bubblewrap" in error["message"]
    wait_until_no_file("note", under=folder_of(run).parent)


def test_missing_storage_is_an_error_and_no_other_folder_is_used(start_stack, tmp_path):
    stack = start_stack(helper(), [write("a") + read("a") + shell("true"), "done"], workspaces=tmp_path / "unmounted")
    run = Run(stack)

    assert codes(results(run)) == ["workspace_unavailable"] * 3
    assert "STANCHION_WORKSPACES" in results(run)[0]
    assert refusal(run.client.list_workspace, run.conversation)[0] == 503
    assert not (tmp_path / "unmounted").exists()
    assert not (stack.settings.data / "workspaces").exists()


def test_removal_takes_only_what_it_names_however_deep_or_closed(tmp_path):
    workspaces = Workspaces(Settings(workspaces=tmp_path))
    main, node, other = (workspaces.folder(WorkspaceRef(*names, "r")) for names in ["ab", ("a", ".."), "cb"])
    subprocess.run(["mkdir", "-p", "d/" * 1500], cwd=node, check=True)
    (node / "d").chmod(0)
    (main / "link").symlink_to(other)
    (other / "kept").touch()

    workspaces.remove("a", "..")
    assert (node.exists(), main.exists()) == (False, True)
    workspaces.remove("a")
    workspaces.remove("a")
    assert (os.listdir(tmp_path), os.listdir(other)) == (["c"], ["kept"])  # noqa: PTH208


def test_the_guides_example_runs(start_stack):
    Guide("workspaces.md").run()["test_the_analyst_saves_a_total"](start_stack)


def test_the_end_of_a_run_leaves_the_temporary_files_of_a_task_beside_it(start_stack):
    go_on = Event()
    replies = {"Task.": [write("tmp/task", "kept"), read("tmp/task").held_until(go_on), "done"]}
    replies["Go."] = [write("tmp/chat"), "done"]
    stack = start_stack(helper(), lambda request: replies[request.user_texts[-1]][len(request.tool_results)])
    conversation = stack.client().create_conversation("helper")["id"]
    stack.client().start_task(conversation, "Task.")
    stack.model.wait_for_requests(2)

    run = Run(stack, conversation=conversation)
    run.ended()
    wait_until_no_file("chat", under=folder_of(run).parent)
    go_on.set()

    assert stack.model.wait_for_requests(5)[-1].tool_results[-1] == "kept"
