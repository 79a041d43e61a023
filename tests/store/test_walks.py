"""An activity goes on to the next step while its calls are quick."""

from dataclasses import replace

import pytest

from stanchion import App, Approval
from stanchion.domain.steps import Ending
from stanchion.engine.walk import MOST_STEPS, Walk
from stanchion.engine.work import HookAnswer, ToolAnswer
from tests.support.agent_runs import app_with, echo
from tests.support.by_hand import PlayedRun, publish, reply

ECHO = ("echo", {})


@pytest.fixture
def run(database):
    app = App()
    app.tool(name="gated", effect="read", approval=Approval())(echo)
    app.tool(name="pay", effect="write")(echo)
    tools = ["echo", "gated", "pay", "ask_user"]
    return PlayedRun(publish(app_with(echo, app=app, tools=tools), database), "helper")


def results_in(work):
    return [message.content for message in work.job.request.messages if message.role == "tool"]


def test_each_result_commits_with_the_claim_of_what_follows(run):
    first, batch = run.batch(ECHO, ECHO)

    work = run.record(run.claim(first, batch), ToolAnswer("salt"))
    assert (work.claim.step, run.operation(first).status) == (batch.step_of(batch.calls[1]), "succeeded")
    work = run.record(run.record(run.record(work, ToolAnswer("sugar")), reply("", ECHO)), ToolAnswer("flour"))

    assert results_in(work) == ["salt", "sugar", "flour"]
    verdict = run.record(work, reply("Done."))
    assert (verdict.ending, verdict.steps) == (
        Ending("succeeded"),
        ["echo", "echo", "model, turn 2", "echo", "model, turn 3"],
    )
    assert (run.now().usage.loops, run.now().usage.tool_calls) == (3, 3)


def test_after_a_slow_call_an_activity_ends_and_says_what_is_left(run):
    first, batch = run.batch(ECHO, ECHO)

    verdict = run.record(run.claim(Walk(first, batch, goes_on=False)), ToolAnswer("salt"))

    assert (verdict.next, verdict.steps, verdict.batch) == ("done", ["echo"], replace(batch, calls=batch.calls[1:]))
    assert run.operation(verdict.batch.next_step).attempts == []


def test_a_takeover_goes_on_after_the_last_result(run):
    first, batch = run.batch(ECHO, ECHO)
    run.record(run.claim(first, batch), ToolAnswer("salt"))

    taken = run.claim(run.take_over(first, batch))

    assert results_in(run.record(taken, ToolAnswer("sugar"))) == ["salt", "sugar"]
    steps = *map(batch.step_of, batch.calls), batch.next_turn
    statuses = [[attempt.status for attempt in run.operation(step).attempts] for step in steps]
    assert statuses == [["succeeded"], ["unknown", "succeeded"], ["running"]]


@pytest.mark.parametrize(
    "own", [("gated", {}), ("pay", {}), ("ask_user", {"question": "Why?"})], ids=lambda call: call[0]
)
def test_a_write_and_a_call_that_waits_for_a_person_are_left_to_the_workflow(run, own):
    asking = run.record(run.claim(*run.batch(ECHO)), ToolAnswer("salt"))

    verdict = run.record(asking, reply("", ECHO, own))

    assert (verdict.next, verdict.batch.shares_activity) == ("done", False)
    assert [run.operation(verdict.batch.step_of(call)).status for call in verdict.batch.calls] == ["pending"] * 2


def test_a_result_commits_with_the_claim_of_the_next_call_and_its_hook_outlives_the_worker(database):
    app = App()
    app.hook("before_model", name="guard")(lambda call: None)
    run = PlayedRun(publish(app_with(echo, app=app, hooks=["guard"]), database), "helper")
    calling = run.record(run.record(run.claim(run.next_turn()), HookAnswer("passed")), reply("", ECHO))
    batch = calling.batch

    assert run.record(run.claim(batch.next_step, batch), ToolAnswer("salt")).job.hook.name == "guard"

    assert run.claim(run.take_over(batch.next_step, batch)).job.hook.name == "guard"


def test_an_activity_takes_only_so_many_steps(run):
    progress = run.claim(*run.batch(*[ECHO] * (MOST_STEPS + 1)))
    for _ in range(MOST_STEPS):
        progress = run.record(progress, ToolAnswer("salt"))

    assert (len(progress.steps), len(progress.batch.calls)) == (MOST_STEPS, 1)
