"""Runs wait as `queued` until a worker has room, and past a limit they are refused."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import psycopg

from stanchion import App, Approval
from stanchion.testing import call, say
from tests.support.agent_runs import Run, app_with, echo, outcome
from tests.support.desk import signed_in
from tests.support.flows import flow_app, flow_of, giving
from tests.support.refunds import refusal
from tests.support.waiting import wait_until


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
