"""The app, and the model's part in it: reviews, planners, gated writes and flows."""

import time

from stanchion import Agent
from stanchion.testing import call
from tests.support.agent_runs import delegate, echo
from tests.support.desk import checkpoint, finding
from tests.support.flows import edge, flow_app, flow_of, giving
from tests.support.refunds import refund, refund_app

KINDS = ("review", "planner", "refund", "flow")
# Long enough for a disturbance to find calls in flight.
_THINKING_SECONDS, _PAYING_SECONDS = 0.5, 2
_PATIENT = {"tool_seconds": 60}
_REVIEW = [
    checkpoint("first", finding()),
    checkpoint("second", finding("budget", "The budget is $120,000.", passage="s1.3")),
]


def soak_app(ledger_url):
    app = refund_app(ledger_url, instructions="refund")
    app.tool(effect="read")(echo)
    executor = {"name": "worker", "instructions": "worker", "tools": ["echo"]}
    planning = {"mode": "plan", "executors": [executor], "parallel": True, "timeouts": _PATIENT}
    app.add(Agent(name="planner", instructions="planner", **planning))
    nodes = {"split": giving("input", "items"), "each": {"agent": "writer", "input": "item", "output": "notes"}}
    spread = edge("split", "each", for_each="state.items")
    flow = flow_of(nodes, spread, reducers={"notes": "append"}, output="state.notes")
    return flow_app(flow, app=app, instructions="writer")


def make_unreliable(ledger, writes, random):
    """It answers well after it has paid, and now and then loses the answer."""
    answer = ledger.answer

    def answer_late(method, key, body):
        answered = answer(method, key, body)
        time.sleep(_PAYING_SECONDS if method == "POST" else 0)
        return answered

    ledger.answer = answer_late
    ledger.mishaps.extend(random.choices([None, "lose_answer"], [3, 1], k=writes))


def script(request):
    time.sleep(_THINKING_SECONDS)
    replies = {
        "refund": [refund(request.user_texts[0], amount=25)],
        "planner": [delegate("salt", "sugar")],
        "worker": [call("echo")],
        "writer": [],
    }.get(request.system.split()[0], _REVIEW)
    return [*replies, "done"][sum(message["role"] == "assistant" for message in request.messages)]
