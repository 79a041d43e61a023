import json
import resource
import sys
from importlib.metadata import version
from threading import Event

import pytest

from stanchion import Agent, ApiError, App
from stanchion.cli.run_record import fetch_record
from stanchion.testing import call, say
from tests.support.agent_runs import Run, app_with
from tests.support.commands import remote
from tests.support.flows import flow_app, flow_of, giving
from tests.support.waiting import wait_until


def test_run_prints_the_card_of_its_files_though_another_card_ends_first(start_stack, tmp_path, stanchion):
    def other_has_ended():
        [conversation] = client.list_conversations()["items"]
        cards = client.list_cards(conversation["id"])["cards"]
        return any(card["task"]["goal"] == "An errand." and card["task"]["result"] for card in cards)

    def script(request):
        if "Front desk" not in request.system:
            wait_until(other_has_ended)
            return "The plan is sound."
        if "start_background_task" in request.tool_names and not request.tool_results:
            return call("start_background_task", {"goal": "An errand."})
        return "Done."

    app = App()
    app.add(Agent(name="front", instructions="Front desk", tools=["start_background_task"]))
    stack = start_stack(app, script)
    client = stack.client()
    (plan := tmp_path / "plan.txt").write_text("The launch is in March.")

    _, output, _ = stanchion("run", "front", "Go.", "--file", str(plan), "--json", **remote(stack, "tester"))

    assert json.loads(output)["card"]["task"]["result"]["conclusion"] == "The plan is sound."


def test_the_database_shows_no_more_of_a_deleted_file_than_the_api_does(start_stack, stanchion):
    stack = start_stack(script=lambda _: "It launches in Marchember.")
    client = stack.client()
    file = client.upload_file(("plan.txt", b"The launch is in Marchember."))["id"]
    card = client.start_task(client.create_conversation("reviewer")["id"], files=[file])["id"]
    run_id = wait_until(lambda: client.get_card(card)["task"]["run_id"])
    client.get_run(run_id, wait=60)
    local = {"STANCHION_DATABASE_URL": stack.settings.resolved_database_url}
    assert "Marchember" in stanchion("inspect", run_id, "--json", **local)[1]

    client.delete_file(file)

    status, output, _ = stanchion("inspect", run_id, "--json", **local)
    assert (status, "Marchember" in output) == (0, False)
    status, _, error = stanchion("evaluate", run_id, **local)
    assert (status, "cannot be scored" in error) == (2, True)


def test_init_says_to_install_pytest_only_where_it_is_missing(stanchion, monkeypatch):
    assert "pip install pytest" not in stanchion("init", "with")[1]
    monkeypatch.setitem(sys.modules, "pytest", None)
    assert "pip install pytest" in stanchion("init", "without")[1]


def test_the_version_is_the_installed_one(stanchion):
    assert stanchion("--version")[:2] == (0, f"stanchion {version('stanchion')}\n")


def test_review_takes_a_question_that_was_not_typed_in_utf_8(start_stack, tmp_path, stanchion):
    stack = start_stack(script=["It is."])
    (plan := tmp_path / "plan.txt").write_text("The café is open.")

    status, output, _ = stanchion(
        "review", str(plan), "--ask", "Is the caf\udce9 open?", "--json", **remote(stack, "tester")
    )

    assert (status, json.loads(output)["task"]["goal"]) == (0, "Is the caf\ufffd open?")


def test_the_commands_are_listed_when_none_is_given(stanchion):
    status, output, error = stanchion()

    assert (status, output) == (2, "")
    assert "review documents on a live card" in error


def test_a_full_queue_is_a_failure_that_names_the_limit_and_not_wrong_input(start_stack, stanchion, documents):
    app = flow_app(flow_of({"first": giving("1", "n")}), tools=[])
    stack = start_stack(app, worker=False, max_queued_runs_per_user=1)
    client = stack.client("ana")
    client.start_flow("flow", {})

    with pytest.raises(ApiError) as refusal:
        client.start_flow("flow", {})

    assert (refusal.value.code, refusal.value.status, refusal.value.retry_after) == ("too_many_queued", 429, 10)
    for line in ("flow flow", "run reviewer Hello.", "review plan.md"):
        status, output, error = stanchion(*line.split(), **remote(stack))
        assert (status, output, error.splitlines()[-1]) == (1, "", f"error: {refusal.value}")
        assert "STANCHION_MAX_QUEUED_RUNS_PER_USER" in error


def test_a_run_that_stays_queued_says_so(start_stack, stanchion, monkeypatch):
    monkeypatch.setattr("stanchion.cli.following._QUIET_QUEUE_SECONDS", 0)
    release, shown = Event(), []
    stack = start_stack(app_with(), lambda _: say("do", "ne").held_until(release), max_running_runs=1)
    Run(stack)

    def note(text):
        shown.append(text)
        if "queued" in text:
            release.set()

    monkeypatch.setattr("stanchion.cli.display.progress.note", note)
    status, _, _ = stanchion("run", "helper", "Go.", **remote(stack))

    assert status == 0
    assert shown[1:] == ["The run is queued until a worker has room and any scans are read", "The run has begun"]


def test_the_database_is_read_at_one_moment_though_the_run_goes_on(start_stack, stanchion, monkeypatch):
    stack = start_stack(worker=False)
    client = stack.client()
    run_id = client.send_message(client.create_conversation("reviewer")["id"], "Hello.")["run_id"]

    async def stop_and_fetch(*arguments):
        assert client.stop_run(run_id)["stop_requested"]
        return await fetch_record(*arguments)

    monkeypatch.setattr("stanchion.cli.commands.evaluate.fetch_record", stop_and_fetch)

    assert stanchion("evaluate", run_id, STANCHION_DATA=stack.settings.data)[0] == 0
    status, _, error = stanchion("inspect", run_id, STANCHION_DATA=stack.settings.data, STANCHION_TOKEN="wrong")
    assert (status, "STANCHION_TOKEN" in error) == (2, True)


def test_a_command_may_open_as_many_sockets_as_a_worker_has_calls(stanchion):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(limits[1], 1024), limits[1]))
    try:
        stanchion("--version")

        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == min(limits[1], 10_240)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
