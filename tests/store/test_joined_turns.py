"""Quick calls and the model's next turn, taken in one go."""

import pytest

from stanchion import App, Approval
from stanchion.store.operations.work import ToolAnswer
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
