"""What a flow's or a node's limit does to the work beneath it."""

from dataclasses import replace
from datetime import timedelta

import pytest

from stanchion import Agent, App, Approval
from stanchion.engine.work import ToolAnswer, ToolLists, Work
from stanchion.store.events import streams
from stanchion.store.execution import runs
from stanchion.store.tables import RoleRow, RunRow
from tests.support.agent_runs import echo, planner_with
from tests.support.by_hand import PlayedFlow, PlayedTask, publish, reply
from tests.support.flows import fan_out, flow_app, flow_of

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


def test_visits_that_list_their_tools_together_share_the_flows_loops_exactly(database):
    app = App()
    app.mcp("depot", command=["never-started"], effect="read")
    flow = fan_out({"agent": "writer"}, max_parallel=3).model_dump() | {"limits": {"loops": 1}}
    run = PlayedFlow(publish(flow_app(flow, app=app, mcp_servers=["depot"]), database))
    run.record(run.claim(*run.advance()), ToolAnswer([1, 2, 3]))
    listings = [run.claim(run.next_turn(visit.role_id)) for visit in run.advance()]

    asks = [isinstance(run.record(listing, ToolLists({"depot": []})), Work) for listing in listings]

    assert (asks, run.now().usage.loops) == ([True, False, False], 1)


def test_once_a_tasks_tool_calls_are_spent_its_executor_ends_and_the_root_answers(database):
    task = PlayedTask(publish(planner_with(echo, limits={"tool_calls": 1}), database), "helper")
    [delegation] = task.calls(("delegate", {"executor": "worker", "task": "Work."}))
    worker = task.claim(delegation).child_id

    task.claim(*task.calls(("echo", {}), role=worker))

    assert not isinstance(task.claim(task.next_turn(worker)), Work)
    task.claim(replace(delegation, child_closed=True))
    task.answer("All I have.")
    assert task.card().task.result.conclusion == "All I have."


def test_a_visit_is_given_no_time_for_a_stall_that_ended_before_it_began(begin, clock, monkeypatch):
    run, node = begin(node={"seconds": 50})
    clock.now += timedelta(seconds=20)
    stall_end = clock.now
    monkeypatch.setattr("stanchion.stalls.seconds_since", lambda moment: 20 if moment < stall_end else 0)

    executors_of(run, node, 1)

    assert run.role(node).deadline == stall_end + timedelta(seconds=50)


def test_a_stall_in_the_middle_of_a_step_counts_against_no_deadline(begin, clock, monkeypatch):
    run, node = begin(node={"seconds": 50})
    run.calls(GIVE, role=node)
    deadline, clock.now = run.role(node).deadline, clock.now + timedelta(seconds=60)
    monkeypatch.setattr("stanchion.stalls.seconds_since", lambda _: 60)
    monkeypatch.setattr(runs, "allow_for_stalls", lambda *_: None)  # It looked just before the stall.

    work = run.claim(run.next_turn(node))

    assert work.claim.deadline == deadline + timedelta(seconds=60)


def test_a_role_whose_calls_were_skipped_for_lack_of_time_ends_though_the_deadline_then_moves(begin, clock):
    run, node = begin(flow={"seconds": 50})
    [clerk] = executors_of(run, node, 1)
    first, _ = run.calls(GIVE, GIVE, role=clerk)
    clock.now += timedelta(seconds=60)
    assert run.claim(first).next == "ended"

    def allow_for_another_workers_stall(db):
        streams.lock(db, run.id)
        for account in db.get(RunRow, run.id), db.get(RoleRow, node), db.get(RoleRow, clerk):
            runs.extend_deadline(account, 100)

    run.write(allow_for_another_workers_stall)

    assert run.claim(run.next_turn(clerk)).ending.error == "deadline_exceeded"
