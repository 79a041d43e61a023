"""What a deletion takes out of records that stay."""

from stanchion import App, ToolError
from tests.support.flows import FlowCase, edge, flow_app, flow_of, giving
from tests.support.stored import text_of_tables
from tests.support.waiting import wait_until


def tables_holding(stack, word):
    return {name for name, text in text_of_tables(stack).items() if word in text}


def test_a_deleted_agents_results_leave_the_state_and_output_of_a_flow_that_had_ended(start_stack, database_url):
    nodes = {
        "before": giving("'kept'", "early"),
        "write": {"agent": "writer", "output": "draft"},
        "measure": giving("state.draft + '!'", "louder"),
    }
    flow = flow_of(nodes, edge("before", "write"), edge("write", "measure"), output="state.draft")
    stack = start_stack(flow_app(flow, instructions="Write."), ["zebra"], database_url=database_url)
    case, root = FlowCase(stack), stack.client("root", roles=["admin"])
    assert case.client.get_run(case.id, wait=60)["output"] == "zebra"
    assert tables_holding(stack, "zebra") >= {"flow_states", "runs", "roles", "events"}

    root.delete_agent("writer")
    wait_until(lambda: "writer" not in [agent["name"] for agent in root.list_agents()["items"]])

    assert tables_holding(stack, "zebra") == set()
    assert case.graph()["state"] == {"early": "kept"}
    assert case.visits() == [("before", "succeeded"), ("measure", "succeeded")]
    assert [each["arguments"] for each in case.operations()] == [{"value": "kept"}, None]
    run = case.client.get_run(case.id)
    assert (run["status"], run["output"]) == ("succeeded", None)
    assert case.events()[-1]["data"]["run"] == run


def test_a_deleted_agents_words_leave_the_error_of_a_flow_that_they_failed(start_stack):
    app = App()

    @app.tool(effect="read")
    def check(text: str) -> None:
        raise ToolError(f"There is no {text}.")

    nodes = {
        "write": {"agent": "writer", "output": "draft"},
        "check": {"tool": "check", "input": {"text": "state.draft"}},
    }
    stack = start_stack(flow_app(flow_of(nodes, edge("write", "check")), app=app, tools=[]), ["zebra"])
    case, root = FlowCase(stack), stack.client("root", roles=["admin"])
    assert "zebra" in case.ended()["error"]["message"]

    root.delete_agent("writer")
    wait_until(lambda: "writer" not in [agent["name"] for agent in root.list_agents()["items"]])

    assert (tables_holding(stack, "zebra"), case.now()["error"]["code"]) == (set(), "tool_error")
    assert case.events()[-1]["data"]["run"] == case.now()
