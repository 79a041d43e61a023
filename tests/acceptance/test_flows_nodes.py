"""What a node has of an agent: approvals, effects, hooks, MCP tools, files and limits."""

import threading

import pytest

from stanchion import Agent, App, Approval, Deny, Patch
from stanchion.testing import call, http_error, say
from tests.support.agent_runs import closed_histories_from, delegate, error_in, finished, outcome, planning
from tests.support.flows import FlowCase, counting_loop, edge, fan_out, flow_app, flow_of, giving
from tests.support.mcp_runs import Awkward
from tests.support.refunds import refund, refund_app
from tests.support.waiting import wait_until, wait_until_no_file

pytestmark = pytest.mark.timeout(300)

WRITER = {"agent": "writer"}
PAY = {"tool": "refund", "input": {"order": "item"}}


@pytest.fixture
def paying(start_stack, ledger):
    def start(node, orders, script=()):
        app = refund_app(ledger.url, approval=Approval(expires_seconds=600))
        return FlowCase(start_stack(flow_app(fan_out(node), app=app), script), orders)

    return start


def test_each_visit_waits_for_its_own_approval(paying, ledger):
    run = paying(PAY, ["A1", "B2"])
    first, second = run.pending(2)
    assert (first["action"], ledger.requests) == ({"tool": "refund", "arguments": {"order": "A1", "amount": 10}}, [])

    run.decide(first, "reject", reason="Not ours.")
    run.decide(second)

    assert "Not ours." in finished(run)["error"]["message"]
    assert ledger.requests == [{"order": "B2", "amount": 10, "user": "tester", "approved_by": "rita"}]
    assert (run.graph()["state"]["results"], run.visits()[1:]) == (
        [{"receipt": 1}],
        [("each", "failed"), ("each", "succeeded")],
    )


def test_a_lost_answer_is_looked_up_and_its_receipt_enters_the_state(paying, ledger):
    ledger.mishaps.append("lose_answer")
    run = paying(PAY, ["A1"])

    run.approve()

    assert (outcome(finished(run)), ledger.orders) == (("succeeded", [{"receipt": 1}]), ["A1"])
    assert run.history_of("effect") == ["dispatching", "reconciling", "confirmed"]


@pytest.mark.parametrize("node", [PAY, {"agent": "helper"}], ids=["tool", "agent"])
def test_a_stop_cancels_a_pending_approval(paying, ledger, node):
    run = paying(node, ["A1"], [refund()])
    [approval] = run.pending()

    run.client.stop_run(run.id)

    assert (outcome(finished(run)), run.status_of(approval)) == (("stopped", "stopped"), "cancelled")
    assert (run.visits()[1], ledger.requests) == (("each", "stopped"), [])


def test_a_node_can_ask_the_user(start_stack):
    ask = {"tool": "ask_user", "input": {"question": "'Which?'"}, "output": "reply"}
    run = FlowCase(start_stack(flow_app(flow_of({"ask": ask}))))
    [question] = wait_until(lambda: run.client.list_questions(status="pending")["items"])

    run.client.answer_question(question["id"], "The red one.")

    assert "The red one." in str(finished(run)["output"]["reply"])


def test_the_flows_hooks_guard_its_tool_nodes_and_not_its_agents(start_stack):
    app = App()

    @app.hook("before_tool", required=True)
    def guard(call):
        return Deny("Too much.") if call.arguments["value"] > 5 else Patch(arguments={"value": 5})

    @app.hook("after_tool")
    def double(call):
        return Patch(result=call.result * 2)

    nodes = {"a": giving("1", "a"), "b": {**WRITER, "output": "b"}, "c": giving("state.a", "c")}
    flow = flow_of(nodes, edge("a", "b"), edge("b", "c"), hooks=["guard", "double"])
    app = flow_app(flow, app=app, tools=["give"])
    run = FlowCase(start_stack(app, lambda asked: "".join(asked.tool_results) or call("give", {"value": 9})))

    assert run.ended()["error"] == {"code": "denied", "message": "The node c failed: Too much."}
    assert run.graph()["state"] == {"a": 10, "b": "9"}


def test_a_tool_of_an_mcp_server_is_a_node(start_stack, tmp_path):
    server, app = Awkward(tmp_path), App()
    app.mcp("srv", command=server.command, effect="read", timeout=60)
    nodes = {"a": {"tool": "srv__act", "input": {"n": "input"}, "output": "a"}, "b": {"tool": "srv__gone"}}
    run = FlowCase(start_stack(flow_app(flow_of(nodes, edge("a", "b")), app=app)), 7)

    assert outcome(run.ended()) == ("failed", "unknown_tool")
    first, _ = run.operations("tool")
    assert (first["arguments"], first["status"], len(server.heard("call"))) == ({"n": 7}, "succeeded", 1)
    assert run.graph()["state"] == {"a": first["raw"]}


def test_files_cross_only_when_handed_over(start_stack):
    def save(path, content):
        return {"tool": "write_file", "input": {"path": f"'{path}'", "content": f"'{content}'"}}

    nodes = {
        "brief": save("brief.md", "Be brief."),
        "private": save("private.md", "Ours."),
        "each": {**WRITER, "files": {"brief": ["brief.md"]}},
        "collect": {"tool": "list_files", "files": {"each": ["out/note.md"]}, "output": "listing"},
    }
    edges = edge("brief", "private"), edge("private", "each", for_each="['a', 'b']"), edge("each", "collect")

    def script(request):
        if request.tool_results:
            return "done"
        reads = call("read_file", {"path": "brief.md"}) + call("read_file", {"path": "private.md"})
        paths = "out/note.md", "scratch.md"
        return sum((call("write_file", {"path": path, "content": request.user_texts[0]}) for path in paths), reads)

    stack = start_stack(flow_app(flow_of(nodes, *edges), tools=["read_file", "write_file"]), script)
    run = FlowCase(stack)

    listed = [file["path"] for file in run.ended()["output"]["listing"]["files"]]
    assert listed == ["brief.md", "each/0/out/note.md", "each/1/out/note.md", "private.md"]
    assert [run.client.download_run_workspace_file(run.id, path) for path in listed[1:3]] == [b"a", b"b"]
    handed, withheld, *_ = stack.model.requests[-1].tool_results
    assert (handed, error_in(withheld)["code"]) == ("Be brief.", "not_found")


def saving_its_task(request):
    return "done" if request.tool_results else call("write_file", {"path": "note.md", "content": request.user_texts[0]})


def test_the_visits_of_a_tool_node_share_one_copy_and_keep_each_others_edits(start_stack):
    edit = {"tool": "edit_file", "input": {"path": "'note.md'", "old": "item", "new": "item + '!'"}}
    nodes = {"a": WRITER, "fix": edit | {"files": {"a": ["note.md"]}}}
    flow = flow_of(nodes, edge("a", "fix", for_each="['x', 'y', 'z']", max_parallel=1))
    run = FlowCase(start_stack(flow_app(flow, tools=["write_file"]), saving_its_task), "xyz")

    assert run.ended()["status"] == "succeeded"
    assert run.client.download_run_workspace_file(run.id, "note.md") == b"x!y!z!"


def test_no_visit_of_a_tool_node_runs_without_the_copy_that_they_share(start_stack):
    nodes = {"a": WRITER, "b": giving(files={"a": ["note.md"]})}
    flow = flow_of(nodes, edge("a", "b", for_each="[1, 2, 3]", max_parallel=1))
    run = FlowCase(start_stack(flow_app(flow, tools=[]), ["I forgot."]))

    assert (outcome(run.ended()), run.now()["usage"]["tool_calls"]) == (("failed", "handover_failed"), 0)


def test_two_fan_outs_into_one_node_hand_over_all_their_files(start_stack):
    nodes = {"split": giving(), "each": WRITER, "collect": giving(files={"each": ["note.md"]})}
    edges = [edge("split", "each", for_each=items) for items in ("['a', 'b']", "['c']")]
    flow = flow_of(nodes, *edges, edge("each", "collect"))
    run = FlowCase(start_stack(flow_app(flow, tools=["write_file"]), saving_its_task))
    run.ended()

    notes = [run.client.download_run_workspace_file(run.id, f"each/{index}/note.md") for index in range(3)]

    assert notes == [b"a", b"b", b"c"]


def test_an_answer_wakes_only_the_visit_that_asked(start_stack, temporal_address):
    ask = {"tool": "ask_user", "input": {"question": "item"}}
    run = FlowCase(start_stack(flow_app(fan_out(ask, max_parallel=8))), list("abcdefgh"))
    asked = wait_until(lambda: len(found := run.client.list_questions()["items"]) == 8 and found)

    for count, question in enumerate(asked, 1):
        run.client.answer_question(question["id"], "Yes.")
        wait_until(lambda count=count: run.visits().count(("each", "succeeded")) == count)

    [history] = closed_histories_from(temporal_address, run.id)
    assert sum(event.HasField("timer_started_event_attributes") for event in history.events) <= 8


@pytest.mark.parametrize("taker", [WRITER, giving()], ids=["agent", "tool"])
def test_a_file_that_was_never_made_fails_the_node_that_needs_it(start_stack, taker):
    flow = flow_of({"a": WRITER, "b": {**taker, "files": {"a": ["note.md"]}}}, edge("a", "b"))
    run = FlowCase(start_stack(flow_app(flow, tools=[]), ["I forgot."]))

    assert outcome(run.ended()) == ("failed", "handover_failed")
    assert all(name in run.now()["error"]["message"] for name in ("node b", "note.md"))
    assert (run.now()["usage"]["loops"], run.now()["usage"]["tool_calls"]) == (1, 0)


def test_a_nodes_limit_covers_its_agents_executors_and_no_other_node(start_stack):
    nodes = {"a": giving(), "free": {"agent": "other", "output": "text"}, "tight": {**WRITER, "limits": {"loops": 3}}}
    flow = flow_of(nodes, edge("a", "free"), edge("a", "tight"))
    executor = {"name": "worker", "instructions": "You execute.", "tools": ["give"]}
    app = flow_app(flow, mode="plan", executors=[executor])
    app.add(Agent(name="other"))
    endless = planning(delegate("Count."), lambda _: call("give", {"value": 1}))
    run = FlowCase(start_stack(app, lambda asked: endless(asked) if asked.tool_names else "free"))

    assert "The node tight failed" in run.ended()["error"]["message"]
    loops = {role["name"]: role["usage"]["loops"] for role in run.roles() if role["parent_id"]}
    assert (loops, run.graph()["state"]) == ({"a": 0, "free": 1, "tight": 3, "worker": 2}, {"text": "free"})


def test_the_flows_limits_cover_all_of_its_visits(start_stack):
    tools = FlowCase(start_stack(flow_app(counting_loop(9, tool_calls=2))))
    flow = fan_out(WRITER, max_parallel=1).model_dump() | {"limits": {"loops": 2}}
    agents = FlowCase(start_stack(flow_app(flow, tools=[]), ["one", "two"]), list("abcd"))

    assert (tools.ended()["status"], tools.graph()["state"]) == ("failed", {"n": 2})
    assert (agents.ended()["status"], agents.graph()["state"]["results"]) == ("failed", ["one", "two"])


@pytest.mark.parametrize("whose", ["flow", "node"])
def test_a_deadline_ends_an_agent_that_hangs(start_stack, whose):
    limits = {whose: {"seconds": 1}}
    flow = flow_of({"a": {**WRITER, "limits": limits.get("node", {})}}, limits=limits.get("flow", {}))
    run = FlowCase(start_stack(flow_app(flow, tools=[]), lambda _: say("ne", "ver").held_until(threading.Event())))

    assert outcome(run.ended()) == ("failed", "deadline_exceeded")
    assert ("The node a" in run.now()["error"]["message"]) == (whose == "node")


def test_each_run_of_a_flow_of_tools_has_its_own_workspace_and_its_temporary_files_go(start_stack):
    nodes = {
        "keep": {"tool": "write_file", "input": {"path": "input", "content": "'x'"}},
        "draft": {"tool": "write_file", "input": {"path": "'tmp/draft'", "content": "'x'"}},
        "list": {"tool": "list_files", "output": "listing"},
    }
    flow = flow_of(nodes, edge("keep", "draft"), edge("draft", "list"), output="state.listing.files.map(f, f.path)")
    stack = start_stack(flow_app(flow))

    assert [FlowCase(stack, name).ended()["output"] for name in "ab"] == [["a", "tmp/draft"], ["b", "tmp/draft"]]

    assert stack.client().list_conversations()["items"] == []
    wait_until_no_file("draft", under=stack.settings.data)


def test_an_agent_node_keeps_its_own_model_hooks_retries_and_schema(start_stack):
    app = App()
    app.hook("before_model", name="remind")(lambda call: Patch(context="In euros."))
    own = {"model": "openai-chat:own", "hooks": ["remind"], "retry": {"enabled": True, "delay_seconds": 0}}
    flow = flow_of({"a": {**WRITER, "input": "'Add.'", "output": "sum"}})
    app = flow_app(flow, app=app, output_schema={"type": "integer"}, **own)
    stack = start_stack(app, [http_error(503), "Seven.", "7"])

    assert outcome(FlowCase(stack).ended()) == ("succeeded", {"sum": 7})
    assert [(each.json["model"], each.user_texts[:2]) for each in stack.model.requests] == [
        ("own", ["Add.", "In euros."])
    ] * 3
