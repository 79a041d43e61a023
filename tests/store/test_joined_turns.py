"""Quick calls and the model's next turn, taken in one go."""

from dataclasses import replace

import pytest

from stanchion import App, Approval
from stanchion.store.operations.work import HookAnswer, Onward, ToolAnswer
from tests.support.agent_runs import app_with, echo
from tests.support.by_hand import PlayedRun, publish, reply

ECHO = ("echo", {})


@pytest.fixture
def run(database):
    app = App()
    app.tool(name="gated", effect="read", approval=Approval())(echo)
    return PlayedRun(publish(app_with(echo, app=app, tools=["echo", "gated"]), database), "helper")


def results_in(work):
    return [message.content for message in work.job.request.messages if message.role == "tool"]


def test_each_result_commits_with_the_claim_of_what_follows(run):
    first, second = run.calls(ECHO, ECHO)

    work = run.record(run.claim(first, second, run.next_turn()), ToolAnswer("salt"))
    assert (work.claim.step, run.operation(first).status) == (second, "succeeded")
    work = run.record(work, ToolAnswer("sugar"))

    assert results_in(work) == ["salt", "sugar"]
    assert run.record(work, reply("Done.")).next == "ended"
    assert (run.now().usage.loops, run.now().usage.tool_calls) == (2, 2)


def test_a_takeover_goes_on_after_the_last_result(run):
    steps = *run.calls(ECHO, ECHO), run.next_turn()
    run.record(run.claim(*steps), ToolAnswer("salt"))

    taken = run.take_over(*steps)

    assert results_in(run.record(taken, ToolAnswer("sugar"))) == ["salt", "sugar"]
    statuses = [[attempt.status for attempt in run.operation(step).attempts] for step in steps]
    assert statuses == [["succeeded"], ["unknown", "succeeded"], ["running"]]


def test_nothing_goes_past_a_call_that_awaits_its_approval(run):
    steps = *run.calls(ECHO, ("gated", {}), ECHO), run.next_turn()

    verdict = run.record(run.claim(*steps), ToolAnswer("salt"))

    assert verdict.next == "needs_approval"
    assert (run.operation(steps[2]).attempts, run.operation(steps[3])) == ([], None)


def test_a_worker_that_is_lost_after_a_result_has_not_touched_the_next_calls_hook(database):
    app = App()
    app.hook("before_model", name="guard", required=True)(lambda call: None)
    run = PlayedRun(publish(app_with(echo, app=app, hooks=["guard"]), database), "helper")
    first = run.next_turn()
    [planned] = run.record(run.record(run.claim(first), HookAnswer("passed")), reply("", ECHO)).batch.calls
    steps = replace(first, operation_id=planned.operation_id), run.next_turn()

    assert run.record(run.claim(*steps), ToolAnswer("salt")) == Onward(steps[1:])

    assert run.claim(*run.take_over(*steps).steps).job.hook.name == "guard"
