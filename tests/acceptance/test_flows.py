"""Flows on the whole runtime. The rules of the graph itself are in tests/domain."""

import threading
import time
from collections import Counter
from itertools import accumulate

import pytest

from stanchion import ApiError, App, Approval
from stanchion.engine.flows import flow_steps
from stanchion.engine.walk import QUICK_SECONDS
from stanchion.testing import Stack, call, say
from tests.support.agent_runs import PATIENCE, closed_histories_from, finished, outcome, wait_for_timer, with_temporal
from tests.support.flows import FlowCase, counting_loop, edge, fan_out, flow_app, flow_of, giving
from tests.support.refunds import refusal
from tests.support.waiting import wait_until

pytestmark = pytest.mark.timeout(300)

WRITER = {"agent": "writer"}


def held(release):
    return lambda _: say("do", "ne").held_until(release)


def most_at_once(run, node):
    events = [event for event in run.events() if event["data"].get("role", {}).get("name") == node]
    return max(accumulate({"role.started": 1, "role.finished": -1}.get(event["type"], 0) for event in events))


def test_a_flow_branches_fans_out_joins_and_loops_in_steps(start_stack, database_url):
    nodes = {
        "split": giving("1", "round"),
        "study": {**WRITER, "output": "notes"},
        "count": giving("size(state.notes)", "counts"),
        "skipped": {"tool": "refuse"},
        "merge": giving("state.notes", "text"),
    }
    edges = [
        edge("split", "study", for_each="input.topics"),
        edge("split", "count"),
        edge("split", "skipped", when="false"),
        edge(["study", "count", "skipped"], "merge"),
        edge("merge", "split", when="state.round < 2"),
    ]
    flow = flow_of(nodes, *edges, reducers={"round": "sum", "notes": "append", "counts": "append"}, output="state.text")
    app = flow_app(flow, instructions="Shout.")
    stack = start_stack(app, lambda request: request.user_texts[0].upper(), database_url=database_url)

    run = FlowCase(stack, {"topics": ["a", "b"]})

    assert outcome(run.ended()) == ("succeeded", ["A", "B", "A", "B"])
    assert run.graph()["state"]["counts"] == [0, 2]
    assert [step["nodes"] for step in run.steps()] == [["split"], ["count", "study"], ["merge"]] * 2
    assert [visit for visit in run.visits("node", "step", "item_index") if visit[0] == "study"] == [
        ("study", step, item) for step in (2, 5) for item in (0, 1)
    ]
    assert [(role["id"],) for role in run.roles()[1:]] == run.visits("id")
    assert len(set(run.visits("id"))) == 10
    # Each visit's context holds its own task, and nothing of the state or of an earlier visit.
    assert sorted([message["content"] for message in each.messages[1:]] for each in stack.model.requests) == [
        ["a"], ["a"], ["b"], ["b"],
    ]  # fmt: skip
    assert (run.now()["usage"]["loops"], run.now()["usage"]["tool_calls"]) == (4, 6)
    assert Counter(event["type"] for event in run.events())["run.finished"] == 1


def test_over_http_a_draft_is_checked_when_published_and_pins_its_agents(start_stack):
    stack = start_stack(flow_app(counting_loop(1), instructions="First."), lambda request: request.system)
    admin, user = stack.client("root", roles=["admin"]), stack.client()
    admin.create_flow(flow_of({"a": {"agent": "writr"}}, edge("a", "b"), name="new").model_dump())

    with pytest.raises(ApiError) as refused:
        admin.release_flow("new")
    assert all(f"{place}: there is no" in str(refused.value) for place in ("nodes.a.agent", "edges[0].to"))
    assert refusal(user.start_flow, "new")[0] in (404, 409)

    admin.replace_flow("new", flow_of({"a": {**WRITER, "output": "said"}}, name="new").model_dump())
    admin.release_flow("new")
    admin.replace_agent("writer", {**admin.get_agent("writer"), "instructions": "Second."})
    admin.release_agent("writer")

    def said():
        return user.get_run(user.start_flow("new", "Go.")["run_id"], wait=60)["output"]["said"]

    assert "First." in said()
    admin.release_flow("new")
    assert "Second." in said()
    assert [run["release"] for run in user.list_flow_runs("new")["items"]] == [1, 2]


def test_a_run_is_its_starters_alone(start_stack):
    stack = start_stack(flow_app(counting_loop(1)))
    run, other = FlowCase(stack), stack.client("eve")

    assert refusal(other.get_graph, run.id)[0] == 404
    assert other.list_flow_runs("flow")["items"] == []
    assert refusal(other.start_flow, "flow", project="secret")[0] in (403, 404)


def test_bad_input_ends_a_run_with_the_nodes_name_and_keeps_finished_work(start_stack):
    nodes = {
        "first": giving("'done'", "kept"),
        "divide": giving("1 / 0"),
        "spread": giving(),
        "left": giving("1", "shared"),
        "right": giving("2", "shared"),
        "again": giving(),
        "mistyped": {"tool": "read_file", "input": {"path": "7"}},
    }
    edges = [edge("first", node, when=f"'{node}' in input") for node in nodes if node not in ("first", "spread")]
    edges += [edge("first", "spread", when="'spread' in input", for_each="7"), edge("again", "again", when="true")]
    stack = start_stack(flow_app(flow_of(nodes, *edges, limits={"steps": 3})))
    codes = {
        ("divide",): "expression_failed",
        ("spread",): "expression_failed",
        ("left", "right"): "write_conflict",
        ("again",): "step_limit_exceeded",
        ("mistyped",): "invalid_arguments",
    }

    for chosen, code in codes.items():
        run = FlowCase(stack, chosen)
        assert outcome(run.ended()) == ("failed", code)
        assert all(node in run.now()["error"]["message"] for node in chosen)
        assert (run.graph()["state"], run.visits()[0]) == ({"kept": "done"}, ("first", "succeeded"))


def test_a_failed_branch_lets_the_others_finish_and_keeps_their_writes(start_stack):
    release = threading.Event()
    nodes = {"a": giving(), "bad": {"tool": "refuse"}, "slow": {**WRITER, "output": "text"}, "end": giving()}
    flow = flow_of(nodes, edge("a", "bad"), edge("a", "slow"), edge(["bad", "slow"], "end"))
    run = FlowCase(start_stack(flow_app(flow, tools=[]), held(release)))
    wait_until(lambda: ("bad", "failed") in run.visits())

    release.set()

    assert run.ended()["error"]["message"] == "The node bad failed: Out of stock."
    assert run.visits() == [("a", "succeeded"), ("bad", "failed"), ("slow", "succeeded")]
    assert run.graph()["state"] == {"text": "done"}


def test_a_lost_workflow_is_not_the_nodes_own_failure(start_stack, temporal_address):
    stack = start_stack(flow_app(flow_of({"a": WRITER}), tools=[]), held(threading.Event()))
    run = FlowCase(stack)
    stack.model.wait_for_requests(1)
    [(visit_id,)] = run.visits("id")

    with_temporal(temporal_address, lambda client: client.get_workflow_handle(visit_id).terminate())

    assert (outcome(run.ended()), run.visits()) == (("interrupted", "interrupted"), [("a", "interrupted")])


def test_a_stop_reaches_running_and_queued_visits(start_stack, database_url):
    app = flow_app(fan_out(WRITER, max_parallel=2), tools=[])
    stack = start_stack(app, held(threading.Event()), database_url=database_url)
    run = FlowCase(stack, list("abcde"))
    stack.model.wait_for_requests(2)

    assert outcome(run.stop()) == ("stopped", "stopped")
    assert run.visits() == [("split", "succeeded"), *[("each", "stopped")] * 5]
    assert len(stack.model.requests) == 2


def test_for_each_runs_as_many_at_once_as_its_cap_and_keeps_the_order(start_stack):
    app, three, running, most = App(), threading.Barrier(3, timeout=PATIENCE), set(), []

    @app.tool(effect="read")
    def meet(number: int) -> int:
        running.add(number)
        three.wait()
        most.append(len(running))
        three.wait()
        running.remove(number)
        return -number

    flow = fan_out({"tool": "meet", "input": {"number": "item"}}, max_parallel=3)
    stack = start_stack(flow_app(flow, app=app))
    run = FlowCase(stack, list(range(9)))

    assert (outcome(run.ended()), max(most)) == (("succeeded", [-number for number in range(9)]), 3)
    assert most_at_once(run, "each") == 3
    assert outcome(FlowCase(stack, []).ended()) == ("succeeded", [])


def test_a_fan_out_taken_in_parts_is_still_one_step(start_stack, monkeypatch):
    monkeypatch.setattr(flow_steps, "_VISITS_AHEAD", 3)
    run = FlowCase(start_stack(flow_app(fan_out(giving("[item, size(state.results)]")))), list(range(7)))

    assert outcome(run.ended()) == ("succeeded", [[number, 0] for number in range(7)])
    assert ([step["visits"] for step in run.steps()], run.attempts("tool")) == ([1, 7], [["succeeded"]] * 8)


@pytest.mark.parametrize("waits_for", ["approval", "tool"])
def test_a_visit_that_waits_holds_up_only_its_own_slot(start_stack, waits_for):
    app, release = App(), threading.Event()

    @app.tool(effect="read", timeout=300)
    def take(number: int) -> int:
        if number == 0:
            release.wait()
        return number

    @app.tool(effect="read", approval=Approval())
    def ask(number: int) -> int:
        return number

    each = {"tool": "take", "input": {"number": "item"}, "output": "results"}
    nodes, edges = {"split": giving(), "each": each}, [edge("split", "each", for_each="input", max_parallel=4)]
    if waits_for == "approval":
        release.set()
        nodes["gated"] = {**each, "tool": "ask"}
        edges.insert(0, edge("split", "gated", for_each="[-1]"))
    flow = flow_of(nodes, *edges, reducers={"results": "append"}, output="state.results")
    items = list(range(300 - (waits_for == "approval")))
    run = FlowCase(start_stack(flow_app(flow, app=app)), items)

    def statuses():
        return [status for _, status in run.visits()[1:]]

    try:
        wait_until(lambda: statuses().count("succeeded") == 299, 200)
        assert statuses()[0] != "succeeded"
    finally:
        release.set()
    if waits_for == "approval":
        run.approve()

    assert outcome(finished(run)) == ("succeeded", [-1] * (waits_for == "approval") + items)
    assert most_at_once(run, "each") == 4


@pytest.fixture
def long_fan_out(start_stack, monkeypatch):
    """Takes the items, which are writes. A negative one needs an approval. A history is too long after a few."""
    monkeypatch.setattr("stanchion.workflows.flow_run._LONGEST_BUSY_HISTORY", 60)
    app, sent = App(), []

    @app.tool(effect="write", approval=Approval(when="arguments.number < 0"))
    def send(number: int) -> int:
        sent.append(number)
        return number

    def start(items, max_parallel):
        flow = fan_out({"tool": "send", "input": {"number": "item"}}, max_parallel=max_parallel)
        return FlowCase(start_stack(flow_app(flow, app=app)), items), sent

    return start


def test_visits_that_wait_hold_up_no_other_however_long_the_history(long_fan_out, temporal_address):
    items = [-1, *range(12), -2, *range(12, 24)]
    run, sent = long_fan_out(items, max_parallel=4)

    wait_until(lambda: len(sent) == 24)
    for approval in run.pending(2):
        run.decide(approval, "approve")

    assert (outcome(finished(run)), sorted(sent)) == (("succeeded", items), sorted(items))
    assert most_at_once(run, "each") <= 4
    assert max(len(each.events) for each in closed_histories_from(temporal_address, run.id)) < 200


def test_a_slot_that_comes_free_in_an_earlier_history_is_used_at_once(long_fan_out):
    run, sent = long_fan_out([-1, *range(10), -2, 10], max_parallel=2)
    first, _ = run.pending(2)

    run.decide(first, "approve")

    wait_until(lambda: sent[-2:] == [-1, 10])
    assert (outcome(run.stop()), len(sent)) == (("stopped", "stopped"), 12)


def test_the_rest_of_a_step_goes_on_when_its_workflow_is_terminated(long_fan_out, temporal_address):
    run, sent = long_fan_out([-1, *range(10), -2, 10], max_parallel=2)
    _, in_the_child = run.pending(2)

    async def terminate_the_child(client):
        parent = (await client.get_workflow_handle(in_the_child["id"]).describe()).parent_id
        assert ".rest." in parent
        await client.get_workflow_handle(parent).terminate()

    wait_for_timer(temporal_address, in_the_child["id"])
    with_temporal(temporal_address, terminate_the_child)

    wait_until(lambda: sent[-1] == 10)
    assert run.status_of(in_the_child) == "cancelled"


def test_a_cap_holds_across_activities_when_some_visits_are_slow(start_stack, monkeypatch):
    monkeypatch.setattr("stanchion.activities.flows.QUICK_SECONDS", 0.01)
    app = App()

    @app.tool(effect="read")
    def take(number: int) -> int:
        time.sleep(0.1 * (number % 3 == 0))
        return number

    flow = fan_out({"tool": "take", "input": {"number": "item"}}, max_parallel=3)
    run = FlowCase(start_stack(flow_app(flow, app=app)), list(range(20)))

    assert outcome(finished(run)) == ("succeeded", list(range(20)))
    assert (most_at_once(run, "each"), run.attempts("tool")) == (3, [["succeeded"]] * 21)


def test_the_workflows_result_says_how_the_run_ended(start_stack, temporal_address):
    nodes = {"first": giving(), "bad": giving("1 / 0"), "slow": WRITER}
    flow = flow_of(nodes, *(edge("first", node, when=f"input == '{node}'") for node in ("bad", "slow")))
    stack = start_stack(flow_app(flow, tools=[]), held(threading.Event()))
    runs = [FlowCase(stack, chosen) for chosen in ("", "bad", "slow")]
    stack.model.wait_for_requests(1)
    runs[-1].stop()

    def result(run):
        finished(run)
        return with_temporal(temporal_address, lambda client: client.get_workflow_handle(run.id).result())

    assert list(map(result, runs)) == [
        {"status": "succeeded"},
        {"status": "failed", "error": "expression_failed"},
        {"status": "stopped", "error": "stopped"},
    ]


def test_a_long_loop_continues_as_new_and_misses_no_step(start_stack, temporal_address, monkeypatch):
    # Each step then has activities of its own.
    monkeypatch.setattr("stanchion.activities.flows.SHARING_SECONDS", 0)
    monkeypatch.setattr("stanchion.activities.flows.QUICK_SECONDS", 0)
    monkeypatch.setattr("stanchion.workflows.caller._LONGEST_HISTORY", 100)
    run = FlowCase(start_stack(flow_app(counting_loop(20))))
    finished(run)

    histories = closed_histories_from(temporal_address, run.id)

    assert outcome(run.now()) == ("succeeded", {"n": 20})
    assert [step["number"] for step in run.steps()] == list(range(1, 21))
    assert len(histories) >= 2
    assert max(len(history.events) for history in histories) < 200


def test_no_input_and_no_state_reaches_a_history(start_stack, temporal_address):
    nodes = {"split": giving("input.MARKED_key", "MARKED_state"), "each": {**WRITER, "output": "notes"}}
    nodes["broken"] = giving("state.notes[0].MARKED_field")
    edges = edge("split", "each", for_each="state.MARKED_state"), edge("each", "broken")
    app = flow_app(flow_of(nodes, *edges, reducers={"notes": "append"}), tools=["give"])
    stack = start_stack(app, lambda asked: "MARKED answer" if asked.tool_results else call("give", {"value": "MARKED"}))
    run = FlowCase(stack, {"MARKED_key": ["MARKED one", "MARKED two"]})
    run.ended()

    histories = closed_histories_from(temporal_address, run.id)

    assert (run.graph()["state"]["notes"], len(histories)) == (["MARKED answer"] * 2, 3)
    assert "MARKED_field" in run.now()["error"]["message"]
    recorded = b"".join(event.SerializeToString() for history in histories for event in history.events)
    assert b"split" in recorded
    assert b"marked" not in recorded.lower()


def test_an_error_of_ours_is_not_blamed_on_a_node(start_stack, monkeypatch):
    monkeypatch.setattr("stanchion.domain.flows.stepper.advance", lambda *_: 1 / 0)

    assert outcome(FlowCase(start_stack(flow_app(counting_loop(1)))).ended()) == ("failed", "internal_error")


def test_a_stopping_worker_lets_a_visit_finish_that_no_activity_waits_for(temporal_address, database_url):
    app, begun, release = App(), threading.Event(), threading.Event()

    @app.tool()
    def post() -> str:
        begun.set()
        assert release.wait(30)
        return "posted"

    app = flow_app(flow_of({"post": {"tool": "post", "output": "result"}}), app=app)
    options = {"temporal_address": temporal_address, "database_url": database_url}
    with Stack(app, **options, worker=False) as api:
        with Stack(app, **options, task_queue=api.settings.task_queue, drain_seconds=60):
            run = FlowCase(api)
            assert begun.wait(30)
            # Well after the flow's activity has left the visit to the workflow, which now has no worker.
            threading.Timer(4 * QUICK_SECONDS, release.set).start()

        assert run.visits() == [("post", "succeeded")]
