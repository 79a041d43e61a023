"""What a flow's or a node's limit does to the work beneath it."""

from dataclasses import replace
from datetime import timedelta

import pytest

from stanchion import Agent, App, Approval
from stanchion.store.operations.work import ToolAnswer, Work
from tests.support.by_hand import PlayedFlow, publish, reply
from tests.support.flows import flow_app, flow_of

GIVE, PAY = ("give", {"value": 1}), ("pay", {})
DELEGATE = ("delegate", {"executor": "clerk", "task": "Work."})


@pytest.fixture
def begin(database):
    """Takes the limits of the flow and of its one node, a planner. Returns the run and the node's role."""

    def begin(*, flow=None, node=None):
        app = App()
        app.tool(name="pay", effect="idempotent", approval=Approval())(lambda: None)
        executors = [{"name": "clerk", "tools": ["give", "pay"]}]
        app.add(Agent(name="planner", mode="plan", parallel=True, executors=executors))
        definition = flow_of({"plan": {"agent": "planner", "limits": node or {}}}, limits=flow or {})
        run = PlayedFlow(publish(flow_app(definition, app=app), database))
        [visit] = run.advance()
        return run, visit.role_id

    return begin


def executors_of(run, node, count):
    return [run.claim(step).child_id for step in run.calls(*[DELEGATE] * count, role=node)]


def test_once_a_nodes_tool_calls_are_spent_its_executors_ask_no_model_and_await_no_approval(begin):
    run, node = begin(node={"tool_calls": 4})
    greedy, waiting = executors_of(run, node, 2)
    [payment] = run.calls(PAY, role=waiting)
    assert run.claim(payment).next == "needs_approval"
    last, one_too_many = run.calls(GIVE, GIVE, role=greedy)
    run.record(run.claim(last), ToolAnswer(1))

    run.claim(one_too_many)

    assert not isinstance(run.claim(run.next_turn(greedy)), Work)
    assert (run.role(greedy).error.code, run.approval(payment).status) == ("budget_exhausted", "cancelled")


@pytest.mark.parametrize("whose", ["flow", "node"])
def test_the_tokens_of_a_flow_or_node_cap_an_executor_and_its_deadline_ends_the_approval(begin, clock, whose):
    run, node = begin(**{whose: {"tokens": 3000, "seconds": 50}})
    [clerk] = executors_of(run, node, 1)

    asking = run.claim(run.next_turn(clerk))
    assert 0 < asking.job.request.max_output_tokens < 3000 - run.now().usage.tokens
    [made] = run.record(asking, reply("", PAY)).batch.calls
    payment = replace(asking.claim.step, operation_id=made.operation_id)
    run.claim(payment)

    assert run.approval(payment).expires_at == clock.now + timedelta(seconds=50)
