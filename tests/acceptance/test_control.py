"""Steering and stopping a run."""

import asyncio
from datetime import datetime
from threading import Barrier, Event

from stanchion.stalls import Stalls
from stanchion.testing import call, http_error, say
from tests.support.agent_runs import (
    PATIENCE,
    Run,
    app_with,
    delegate,
    echo,
    error_in,
    outcome,
    planner_with,
    planning,
    wait_for_timer,
)
from tests.support.waiting import wait_until


def seen(run):
    return [message["seen"] for message in run.messages() if message["kind"] == "supplement"]


def test_a_message_during_a_run_reaches_the_roots_next_request_and_no_executor(start_stack):
    go_on = Event()
    script = [delegate("work"), call("echo").held_until(go_on), "worked", "done"]
    stack = start_stack(planner_with(echo), script)
    run = Run(stack)
    stack.model.wait_for_requests(2)

    sent = [run.send("In euros."), run.send("And briefly.")]
    assert {(each["disposition"], each["run_id"]) for each in sent} == {("supplement", run.id)}
    assert seen(run) == [False, False]
    go_on.set()

    assert outcome(run.ended()) == ("succeeded", "done")
    _, _, executor, planner = stack.model.requests
    assert executor.user_texts == ["work"]
    assert [each["content"] for each in planner.messages[-3:]] == ["worked", "In euros.", "And briefly."]
    assert seen(run) == [True, True]


def test_a_message_that_no_model_saw_starts_no_run_and_waits_for_the_next_question(start_stack):
    finish = Event()
    stack = start_stack(app_with(), [say("o", "ne").held_until(finish), "two"])
    run = Run(stack)
    stack.model.wait_for_requests(1)
    run.send("In euros.")
    finish.set()

    assert outcome(run.ended()) == ("succeeded", "one")
    assert seen(run) == [False]
    assert outcome(run.followed_by("Next.").ended()) == ("succeeded", "two")
    assert stack.model.requests[1].user_texts == ["Go.", "In euros.", "Next."]
    assert seen(run) == [True]


def test_a_message_is_seen_only_once_the_model_has_given_output(start_stack):
    go_on = Event()
    script = [call("echo").held_until(go_on), http_error(500), say("a", "b").cut_after(1)]
    stack = start_stack(app_with(echo, retry={"enabled": False}), script)
    run = Run(stack)
    stack.model.wait_for_requests(1)
    run.send("In euros.")
    go_on.set()

    assert outcome(run.ended()) == ("failed", "model_error")
    assert stack.model.requests[1].user_texts == ["Go.", "In euros."] and seen(run) == [False]
    assert outcome(run.followed_by("Next.").ended()) == ("failed", "model_error")
    assert stack.model.requests[2].user_texts == ["Go.", "In euros.", "Next."] and seen(run) == [True]


def test_a_message_that_races_the_end_lands_in_exactly_one_place(start_stack, database_url):
    together = Barrier(2, timeout=PATIENCE)

    def script(request):
        if request.user_texts == ["Go."]:
            together.wait()
        return "ok"

    stack = start_stack(app_with(), script, database_url=database_url)
    for _ in range(3):
        run = Run(stack)
        together.wait()
        sent = run.send("Racing.")
        run.client.get_run(sent["run_id"], wait=PATIENCE)
        run.followed_by("Last.").ended()

        assert (sent["disposition"] == "supplement") == (sent["run_id"] == run.id)
        assert stack.model.requests[-1].user_texts == ["Go.", "Racing.", "Last."]


def test_stop_ends_a_long_model_call_within_two_seconds_and_the_conversation_goes_on(start_stack, monkeypatch):
    stalls = Stalls()
    monkeypatch.setattr("stanchion.worker.Stalls", lambda: stalls)
    stack = start_stack(app_with(), [say("Half a", " thought").held_until(Event()), "fresh"])
    run = Run(stack)
    stack.model.wait_for_requests(1)

    stopped = run.stop()

    assert outcome(stopped) == ("stopped", "stopped") and run.attempts() == [["cancelled"]]
    [asked] = (datetime.fromisoformat(event["at"]) for event in run.events() if event["type"] == "stop.requested")
    seconds = (datetime.fromisoformat(stopped["finished_at"]) - asked).total_seconds()
    assert seconds - stalls.seconds_since(asked.timestamp()) < 2
    assert run.stop() == stopped
    assert outcome(run.followed_by("Again.").ended()) == ("succeeded", "fresh")
    assert "Half a" not in str(stack.model.requests[1].messages)


def test_stop_reaches_executors_and_their_tools_and_starts_nothing_new(start_stack, database_url):
    in_tool, cancelled = Event(), Event()

    async def linger() -> None:
        in_tool.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    def execute(request):
        return call("linger") if request.user_texts == ["tool"] else say("a", "b").held_until(Event())

    app = planner_with(linger, parallel=True, timeouts={"tool_seconds": 600})
    stack = start_stack(app, planning(delegate("tool", "model", "queued"), execute), database_url=database_url)
    run = Run(stack)
    stack.model.wait_for_requests(3)
    assert in_tool.wait(PATIENCE)

    assert outcome(run.stop()) == ("stopped", "stopped")

    assert cancelled.wait(PATIENCE)
    assert [role["status"] for role in run.roles()] == ["stopped"] * 3
    assert run.attempts("tool") == [["cancelled"]] and len(stack.model.requests) == 3
    assert all(each["finished_at"] for each in run.operations())
    assert outcome(run.followed_by("Again.").ended()) == ("succeeded", "done")
    assert [error_in(result)["code"] for result in stack.model.requests[3].tool_results] == ["stopped"] * 3


def test_stop_says_which_calls_may_have_taken_effect(start_stack):
    in_tool, release = Event(), Event()

    def linger() -> None:
        in_tool.set()
        release.wait(PATIENCE)

    stack = start_stack(app_with(linger, echo), [call("echo") + call("linger") + call("echo"), "ok"])
    run = Run(stack)
    assert in_tool.wait(PATIENCE)

    assert outcome(run.stop()) == ("stopped", "stopped")
    release.set()
    run.followed_by("What happened?").ended()
    finished, begun, unmade = stack.model.requests[1].tool_results
    assert finished == "echo "
    assert "may have taken effect" in begun and "was not made" in unmade


def test_stop_ends_a_wait_to_retry(start_stack, temporal_address):
    stack = start_stack(app_with(retry={"enabled": True, "delay_seconds": 600}), [http_error(503)])
    run = Run(stack)
    wait_until(lambda: stack.model.requests)
    wait_for_timer(temporal_address, run.id)

    assert outcome(run.stop()) == ("stopped", "stopped")
    assert len(stack.model.requests) == 1
