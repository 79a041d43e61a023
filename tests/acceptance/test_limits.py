import time
from datetime import UTC, datetime
from threading import Barrier, Event

import pytest

from stanchion.testing import call, http_error, say
from tests.support.agent_runs import (
    PATIENCE,
    Run,
    app_with,
    closed_histories_from,
    delegate,
    echo,
    error_in,
    outcome,
    planner_with,
    planning,
    task_of,
    wait_for_timer,
)
from tests.support.waiting import wait_until


def test_the_hundredth_loop_may_answer_and_continuing_as_new_leaves_no_seam(start_stack, temporal_address, monkeypatch):
    def script(request):
        return "done" if request.number == 100 else call("echo", {"text": str(request.number)})

    # As with a slow model, each step has an activity of its own, which fills a history.
    monkeypatch.setattr("stanchion.engine.walk.MOST_STEPS", 1)
    stack = start_stack(app_with(echo, effect="idempotent"), script)
    run = Run(stack)
    wait_until(lambda: run.client.get_run(run.id, wait=30)["finished_at"], 110)

    ended = run.ended()
    assert outcome(ended) == ("succeeded", "done")
    assert (ended["usage"]["loops"], ended["usage"]["tool_calls"]) == (100, 99)
    assert len(closed_histories_from(temporal_address, run.id)) == 2
    assert stack.model.requests[-1].tool_results == [f"echo {number}" for number in range(1, 100)]
    assert len(stack.model.requests) == 100 and len(run.roles()) == 1
    events = run.events()
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert [event["type"] for event in events[3:-2]] == ["operation.started", "operation.finished"] * 199


def test_nothing_is_sent_after_the_last_loop_not_even_a_compaction(start_stack):
    def page() -> str:
        return "word " * 700

    stack = start_stack(app_with(page, limits={"loops": 2}), [call("page") + call("page")] * 2, model_window=4000)
    run = Run(stack)

    ended = run.ended()
    assert outcome(ended) == ("failed", "loop_exhausted") and "limits.loops" in ended["error"]["message"]
    assert len(stack.model.requests) == 2 and run.operations("compaction") == []


def test_racing_executors_share_the_runs_loops_exactly(start_stack, database_url):
    together = Barrier(3, timeout=PATIENCE)

    def execute(request):
        if not request.tool_results:
            together.wait()
        return call("echo")

    app = planner_with(echo, parallel=True, max_parallel_executors=3, limits={"loops": 6})
    stack = start_stack(app, planning(delegate("a", "b", "c"), execute), database_url=database_url)
    run = Run(stack)

    ended = run.ended()
    assert outcome(ended) == ("failed", "loop_exhausted")
    assert len(stack.model.requests) == ended["usage"]["loops"] == 6
    assert sum(role["usage"]["loops"] for role in run.roles()) == 6


@pytest.mark.parametrize(
    ("limits", "code", "requests"),
    [
        ({"loops": 2}, "loop_exhausted", 2),
        ({"tool_calls": 2}, "budget_exhausted", 3),
        ({"tokens": 1000}, "budget_exhausted", 2),
    ],
)
def test_an_executors_own_limit_fails_only_it(start_stack, limits, code, requests):
    def execute(request):
        return call("echo").with_usage(50, 440) if task_of(request) == "greedy" else "modest"

    stack = start_stack(planner_with(echo, executor={"limits": limits}), planning(delegate("greedy", "next"), execute))

    assert outcome(Run(stack).ended()) == ("succeeded", "done")
    greedy, following = stack.model.requests[-1].tool_results
    assert (error_in(greedy)["code"], following) == (code, "modest")
    assert sum(task_of(request) == "greedy" for request in stack.model.requests) == requests


def test_tool_calls_are_shared_and_one_that_fails_is_counted(start_stack):
    made = []

    def note(text: str) -> None:
        made.append(text)

    calls = call("note", "{broken") + call("note", {"text": "third"}) + call("note", {"text": "fourth"})
    stack = start_stack(planner_with(note, limits={"tool_calls": 3}), [delegate("work"), calls])

    ended = Run(stack).ended()
    assert outcome(ended) == ("failed", "budget_exhausted")
    assert (made, ended["usage"]["tool_calls"], len(stack.model.requests)) == (["third"], 3, 2)


def test_the_output_cap_never_exceeds_the_tokens_left(start_stack):
    stack = start_stack(app_with(echo, limits={"tokens": 3000}), lambda _: call("echo").with_usage(200, 750))

    ended = Run(stack).ended()
    assert outcome(ended) == ("failed", "budget_exhausted") and "limits.tokens" in ended["error"]["message"]
    caps = [request.json["max_tokens"] for request in stack.model.requests]
    assert len(caps) == 3
    assert all(left - 300 < cap < left for cap, left in zip(caps, [3000, 2050, 1100], strict=True))


@pytest.mark.parametrize(("spent", "second_is_sent"), [(100, True), (4900, False)])
def test_a_role_waits_while_the_rest_is_reserved_and_fails_once_it_is_spent(
    start_stack, temporal_address, spent, second_is_sent
):
    finish = Event()

    def execute(request):
        return say("o", "k").with_usage(80, spent).held_until(finish)

    stack = start_stack(planner_with(parallel=True, limits={"tokens": 5000}), planning(delegate("a", "b"), execute))
    run = Run(stack)
    stack.model.wait_for_requests(2)
    wait_for_timer(temporal_address, run.id)
    assert len(stack.model.requests) == 2
    finish.set()

    assert outcome(run.ended()) == (("succeeded", "done") if second_is_sent else ("failed", "budget_exhausted"))
    assert len(stack.model.requests) == (4 if second_is_sent else 2)


def test_cost_is_charged_at_list_prices_and_caps_the_output(start_stack):
    # gpt-4o lists $2.50 for a million tokens in, and $10 for a million out.
    app = app_with(echo, model="openai-chat:gpt-4o", limits={"cost_usd": 0.01})
    stack = start_stack(app, lambda _: call("echo").with_usage(400, 350))

    ended = Run(stack).ended()
    assert outcome(ended) == ("failed", "budget_exhausted")
    assert ended["usage"]["cost_usd"] == pytest.approx(0.009)
    first, second = (request.json["max_tokens"] for request in stack.model.requests)
    assert 950 < first < 1000 and 400 < second <= 450


def test_a_cost_limit_on_a_model_without_a_price_sends_nothing(start_stack):
    stack = start_stack(app_with(limits={"cost_usd": 1}))

    assert outcome(Run(stack).ended()) == ("failed", "price_unknown")
    assert stack.model.requests == []


def test_the_runs_deadline_winds_down_an_executor_that_has_a_later_one(start_stack):
    app = planner_with(executor={"limits": {"seconds": 600}}, limits={"seconds": 6})
    run = Run(start_stack(app, [delegate("slow", "never"), say("a", "b").held_until(Event())]))

    assert outcome(run.ended()) == ("failed", "deadline_exceeded")
    assert [outcome(role) for role in run.roles()] == [("failed", "deadline_exceeded")] * 2
    assert run.attempts() == [["succeeded"], ["cancelled"]]


def test_an_executors_earlier_deadline_fails_only_it(start_stack):
    script = planning(delegate("slow"), lambda _: say("a", "b").held_until(Event()))
    stack = start_stack(planner_with(executor={"limits": {"seconds": 0.5}}), script)

    assert outcome(Run(stack).ended()) == ("succeeded", "done")
    assert error_in(stack.model.requests[-1].tool_results[0])["code"] == "deadline_exceeded"


def test_an_answer_just_after_the_deadline_is_not_a_success(start_stack, monkeypatch):
    monkeypatch.setattr("stanchion.stalls.seconds_since", lambda _: 0)  # A stall would move the deadline.

    def answer_late(_):
        deadline = datetime.fromisoformat(wait_until(lambda: runs)[0].now()["deadline"])
        time.sleep(max(0, (deadline - datetime.now(UTC)).total_seconds()))
        return "too late"

    runs = []
    runs.append(Run(start_stack(app_with(limits={"seconds": 1}), answer_late)))

    assert outcome(runs[0].ended()) == ("failed", "deadline_exceeded")
    assert [message["kind"] for message in runs[0].messages()] == ["question"]


def test_a_retry_that_would_come_after_the_deadline_is_not_waited_for(start_stack):
    app = app_with(limits={"seconds": 3000})
    run = Run(start_stack(app, [http_error(429, headers={"Retry-After": "3600"})]))

    assert outcome(run.ended()) == ("failed", "deadline_exceeded")
    assert "HTTP 429" in run.ended()["error"]["message"]
