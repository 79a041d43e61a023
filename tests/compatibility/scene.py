"""What a fixture holds: one of each kind of work, finished or waiting."""

from stanchion import Agent, App, Approval
from stanchion.testing import call
from tests.support.agent_runs import Run, delegate, echo
from tests.support.desk import PLAN, checkpoint, finding
from tests.support.flows import FlowCase, fan_out, flow_app, giving
from tests.support.refunds import Case
from tests.support.waiting import wait_until

_REPLIES = {
    "planner": [delegate("Count the salt.")],
    "executor": [call("echo", {"text": "盐"})],
    "asker": [call("refund", {"order": "A17"})],
    "sender": [call("send")],
}


def scene_app():
    app = App()
    app.tool(effect="read")(echo)

    @app.tool(effect="write", approval=Approval())
    def refund(order: str) -> str:
        """Refund an order."""
        return order

    @app.tool(effect="write", approval=None)
    def send() -> None:
        """Send a letter, and never hear back."""
        raise ConnectionError

    executor = {"name": "worker", "instructions": "executor", "tools": ["echo"]}
    app.add(Agent(name="planner", instructions="planner", mode="plan", executors=[executor]))
    app.add(Agent(name="asker", instructions="asker", tools=["refund"]))
    app.add(Agent(name="sender", instructions="sender", tools=["send"]))
    return flow_app(fan_out(giving("item")), app=app)


def script(request):
    replies = _REPLIES.get(request.system.split()[0], [checkpoint("first", finding())])
    turn = sum(message["role"] == "assistant" for message in request.messages)
    return replies[turn] if turn < len(replies) else "Done."


def play(stack):
    """Return the API paths that show the result."""
    client = stack.client()
    client.put_memory("user", "language", {"prefers": "中文"})
    file = client.upload_file(("plan.md", PLAN))["id"]
    review = client.create_conversation("reviewer")["id"]
    card = client.start_task(review, "When is the launch?", files=[file])["id"]
    planner, flow = Run(stack, "How much salt is left?", agent="planner"), FlowCase(stack, [1, 2])
    asking, sending = Case(stack, agent="asker"), Case(stack, agent="sender")
    [approval], effect = asking.pending(), sending.effect(status="reconciling")
    [reviewing] = wait_until(lambda: client.list_runs(review)["items"])
    for run in (reviewing["id"], planner.id, flow.id):
        assert client.get_run(run, wait=60)["status"] == "succeeded"
    assert client.get_card(card)["task"]["findings"]

    paths = ["conversations", "memory/user", f"files/{file}", f"files/{file}/passages", f"cards/{card}"]
    paths += [f"approvals/{approval['id']}", f"effects/{effect['id']}"]
    paths += [f"runs/{flow.id}/graph", f"runs/{flow.id}/events"]
    paths += [f"runs/{planner.id}/roles/{role['id']}/context" for role in planner.roles()]
    for conversation in (review, planner.conversation, asking.conversation, sending.conversation):
        paths += [f"conversations/{conversation}/{part}" for part in ("messages", "events")]
    for run in (reviewing["id"], planner.id, flow.id, asking.id, sending.id):
        paths += [f"runs/{run}{part}" for part in ("", "/roles", "/operations")]
    return paths
