"""Runs wait as `queued` until a worker has room, and past a limit they are refused."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from threading import Event

import psycopg
import pytest

from stanchion import ApiError, App, Approval, Limits
from stanchion.activities.jobs.survey import Surveyor
from stanchion.domain.errors import Unavailable
from stanchion.providers.offline import provider
from stanchion.store.db.database import Database
from stanchion.store.execution import gauges
from stanchion.testing import call, say
from tests.support.agent_runs import Run, app_with, delegate, echo, outcome, planner_with, task_of
from tests.support.desk import signed_in
from tests.support.flows import edge, flow_app, flow_of, giving
from tests.support.refunds import refusal
from tests.support.waiting import wait_until


@pytest.fixture
def patient_load(monkeypatch):
    """However slow the machine, an activity that is on its way stays expected."""
    monkeypatch.setattr("stanchion.load._LEAST_WAIT_SECONDS", 10)


@pytest.mark.usefixtures("patient_load")
def test_runs_under_way_finish_before_queued_ones_begin_and_those_begin_in_order(start_stack, database_url):
    release = Event()

    def script(request):
        return "done" if request.tool_results else call("echo").held_until(release)

    stack = start_stack(app_with(echo), script, max_running_runs=1, database_url=database_url)
    runs = [Run(stack, f"Run {number}.") for number in range(3)]
    stack.model.wait_for_requests(1)
    assert [run.now()["status"] for run in runs] == ["running", "queued", "queued"]

    release.set()

    assert {outcome(run.ended()) for run in runs} == {("succeeded", "done")}
    assert [each.user_texts[0] for each in stack.model.requests] == [f"Run {number // 2}." for number in range(6)]


@pytest.mark.usefixtures("patient_load")
@pytest.mark.parametrize("kind", ["flow", "planner", "task"])
def test_a_run_keeps_its_slot_between_its_nodes_and_executors(start_stack, monkeypatch, kind):
    monkeypatch.setattr("stanchion.worker.ADMIT_SECONDS", 0.005)  # So that any gap is found.
    release = Event()

    def script(request):
        assert release.wait(60)
        if kind == "planner" and not task_of(request) and not request.tool_results:
            return delegate(request.user_texts[0])
        return "done"

    two_nodes = flow_of({name: {"agent": "helper"} for name in "ab"}, edge("a", "b"))
    app = flow_app(two_nodes, app=(planner_with if kind == "planner" else app_with)(echo))
    stack = start_stack(app, script, max_running_runs=1)
    client = stack.client()
    for text in ("Run 0.", "Run 1.", "Run 2."):
        if kind == "flow":
            client.start_flow("flow", text)
        else:
            start = client.start_task if kind == "task" else client.send_message
            start(client.create_conversation("helper")["id"], text)

    release.set()

    wait_until(lambda: len(client.list_all_runs()["items"]) == 3)  # A task is listed once it has begun.
    runs = [client.get_run(run_id, wait=60) for run_id in sorted(run["id"] for run in client.list_all_runs()["items"])]
    assert [run["status"] for run in runs] == ["succeeded"] * 3
    for earlier, later in pairwise(runs):
        began = datetime.fromisoformat(later["deadline"]) - timedelta(seconds=Limits().seconds)
        assert began >= datetime.fromisoformat(earlier["finished_at"])


def test_reviews_stay_queued_while_surveys_take_the_processor(start_stack, monkeypatch):
    monkeypatch.setattr("stanchion.load._FEWEST_BUSY", 2)
    monkeypatch.setattr("stanchion.load._QUEUE_SECONDS", 0)
    survey, begun, release = Surveyor._do, [], Event()

    def held_survey(*arguments):
        begun.append(True)
        assert release.wait(60)
        return survey(*arguments)

    monkeypatch.setattr(Surveyor, "_do", held_survey)
    stack = start_stack(app_with(), lambda _: "Done.")
    client = stack.client()
    files = [client.upload_file(("plan.txt", b"The launch is in March."))["id"]]
    cards = [client.start_task(client.create_conversation("helper")["id"], "When?", files=files) for _ in range(4)]

    def states():
        return [client.get_card(card["id"])["task"]["execution_state"] for card in cards]

    wait_until(lambda: len(begun) == 2)
    room, meanwhile = stack._running.runtime.load.room, states()
    release.set()

    assert (room, meanwhile) == (0, ["running", "running", "queued", "queued"])
    wait_until(lambda: states() == ["completed"] * 4)


def test_the_wait_for_a_surveys_thread_counts_against_no_deadline(start_stack, monkeypatch):
    monkeypatch.setattr("stanchion.activities.jobs.threaded._AT_ONCE", 1)
    monkeypatch.setattr("stanchion.activities.walker._WAIT_SLICE_SECONDS", 1)
    survey, begun, release = Surveyor._do, Event(), Event()

    def held_survey(*arguments):
        begun.set()
        assert release.wait(60)
        return survey(*arguments)

    monkeypatch.setattr(Surveyor, "_do", held_survey)
    client = start_stack(app_with(), lambda _: "Done.").client()
    files = [client.upload_file(("plan.txt", b"The launch is in March."))["id"]]
    client.start_task(client.create_conversation("helper")["id"], "When?", files=files)
    assert begun.wait(30)
    card = client.start_task(client.create_conversation("helper")["id"], "When?", files=files, seconds=8)
    run_id = wait_until(lambda: client.get_card(card["id"])["task"]["run_id"])
    deadline = datetime.fromisoformat(client.get_run(run_id)["deadline"])

    wait_until(lambda: datetime.now(UTC) > deadline + timedelta(seconds=0.5))
    stored_while_waiting = datetime.fromisoformat(client.get_run(run_id)["deadline"])
    release.set()

    assert client.get_run(run_id, wait=60)["status"] == "succeeded"
    assert stored_while_waiting > deadline, "a crash would have lost the wait"


def test_outages_during_a_survey_do_not_count_against_its_material(start_stack, monkeypatch):
    monkeypatch.setattr("stanchion.activities.guard._OUTAGE_PAUSE_SECONDS", 0)
    survey, outages, surveyed = Surveyor._do, [Unavailable("database_unavailable", "It is down.")] * 4, Event()

    def survey_after_outages(*arguments):
        if outages:
            raise outages.pop()
        surveyed.set()
        return survey(*arguments)

    monkeypatch.setattr(Surveyor, "_do", survey_after_outages)
    client = start_stack(app_with(), lambda _: "Done.").client()
    files = [client.upload_file(("plan.txt", b"The launch is in March."))["id"]]
    card = client.start_task(client.create_conversation("helper")["id"], "When?", files=files)

    wait_until(lambda: client.get_card(card["id"])["task"]["execution_state"] == "completed")
    assert surveyed.is_set()


def test_the_offline_reader_is_not_timed_as_a_server_is(start_stack, monkeypatch):
    reply = provider._reply
    monkeypatch.setattr(provider, "_reply", lambda request: time.sleep(1.5) or reply(request))
    run = Run(start_stack(app_with(timeouts={"first_output_seconds": 1}), model="offline"))

    assert (run.ended()["status"], run.attempts()) == ("succeeded", [["succeeded"]])


def test_an_observer_that_hangs_holds_no_slot(start_stack):
    app, entered, release = app_with(), Event(), Event()

    @app.on("run.finished")
    def hang(_):
        entered.set()
        release.wait(100)

    stack = start_stack(app, ["One.", "Two."], max_running_runs=1)
    Run(stack)
    assert entered.wait(30)

    second = Run(stack)

    try:
        assert outcome(second.client.get_run(second.id, wait=15)) == ("succeeded", "Two.")
    finally:
        release.set()


def test_what_is_stopped_leaves_the_queue_and_a_task_reports_at_once(start_stack, database_url):
    stack = start_stack(
        flow_app(flow_of({"only": giving("1")}), app=app_with()), worker=False, database_url=database_url
    )
    kept, stopped = Run(stack), Run(stack)
    client = kept.client
    card, flow = client.start_task(kept.conversation, "Check."), client.start_flow("flow")

    stopped.stop()
    client.stop_card(card["id"])
    client.stop_run(flow["run_id"])

    assert [each["kind"] for each in kept.messages()] == ["question", "report"]
    with closing(Database(database_url)) as database:

        def outbox_size():
            with database.snapshot() as db:
                return gauges.backlog(db)["stanchion.outbox.size"]

        wait_until(lambda: outbox_size() == 1, 10)


def test_a_message_with_files_needs_room_only_for_its_run(start_stack):
    client = start_stack(app_with(), worker=False, max_queued_runs_per_user=1).client()
    conversation = client.create_conversation("helper")["id"]
    files = [client.upload_file(("plan.txt", b"The launch is in March."))["id"]]

    assert client.send_message(conversation, "When?", files=files)["card_id"]
    assert refusal(client.send_message, conversation, "And where?", files=files) == (429, "too_many_queued")
    with pytest.raises(ApiError, match=r"runs and tasks .* allows \(1\)"):
        client.start_task(conversation, "Check.")


def test_a_run_that_waits_for_a_person_holds_no_slot(start_stack):
    app = App()
    app.tool(effect="write", approval=Approval())(echo)
    stack = start_stack(app_with(app=app, tools=["echo"]), [call("echo"), say("done")], max_running_runs=1)
    waiting = Run(stack)
    assert waiting.client.get_run(waiting.id, wait=60)["status"] == "awaiting_user"

    assert outcome(Run(stack).ended()) == ("succeeded", "done")


def test_past_the_backlog_of_a_person_or_of_all_nothing_more_is_accepted(start_stack):
    app = flow_app(flow_of({"only": giving("1")}), app=app_with())
    stack = start_stack(app, worker=False, max_queued_runs=3, max_queued_runs_per_user=2)
    first, _ = Run(stack, user="ana"), Run(stack, user="ana")
    conversation = first.client.create_conversation("helper")["id"]

    with signed_in(stack, "ana") as http:
        refused = http.post(f"/conversations/{conversation}/messages", json={"text": "Go."})

    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "10")
    assert "STANCHION_MAX_QUEUED_RUNS_PER_USER" in refused.json()["detail"]
    assert first.client.list_messages(conversation)["items"] == []
    assert first.send("In euros.")["disposition"] == "supplement"
    ben = Run(stack, user="ben")
    assert refusal(ben.client.start_flow, "flow") == (429, "too_many_queued")
    assert refusal(ben.client.start_task, ben.conversation, "Check.") == (429, "too_many_queued")
    first.stop()
    assert first.client.send_message(conversation, "Go.")["disposition"] == "started"


def test_requests_that_wait_for_one_persons_conversation_hold_up_nobody_else(start_stack, postgres_url):
    stack = start_stack(app_with(), worker=False, database_url=postgres_url)
    ana, ben = stack.client("ana"), stack.client("ben")
    locked = ana.create_conversation("helper")["id"]

    with ThreadPoolExecutor(13) as pool, psycopg.connect(postgres_url) as paused_worker:
        paused_worker.execute("SELECT 1 FROM streams WHERE id = %s FOR UPDATE", [locked])
        sent = [pool.submit(ana.send_message, locked, "Go.") for _ in range(12)]
        waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
        wait_until(lambda: paused_worker.execute(waiting).fetchone()[0] >= 4)

        assert pool.submit(ben.create_conversation, "helper").result(timeout=5)["agent"] == "helper"

    assert len({each.result()["message_id"] for each in sent}) == 12
