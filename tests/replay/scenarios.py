"""The runs whose histories are kept. A scenario starts its work and returns the id of the outermost workflow."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from threading import Event
from unittest.mock import patch

from stanchion import App, Approval
from stanchion.engine.reviews.task_slots import SLOTS
from stanchion.testing import call, http_error, say
from tests.support.agent_runs import (
    Run,
    app_with,
    delegate,
    echo,
    planner_with,
    planning,
    wait_for_timer,
    with_temporal,
)
from tests.support.flows import FlowCase, counting_loop, edge, fan_out, flow_app, flow_of, giving
from tests.support.refunds import Case
from tests.support.scans import once_read, scan
from tests.support.waiting import wait_until


@dataclass(frozen=True)
class Scenario:
    play: Callable[..., str]
    # A text that the history must hold, or the scenario has missed its point.
    shows: str
    # Which history to keep, of the workflow and then its children and continuations, depth first.
    position: int = 0
    # What it is both recorded and replayed under.
    setting: Callable[[], AbstractContextManager] = nullcontext


def _finished(stack):
    run = Run(stack)
    assert run.ended()["status"] == "succeeded"
    return run.id


def quick_steps(start_stack, address):
    app = app_with(echo, tools=["echo", "send"])
    app.tool(name="send", effect="idempotent")(echo)
    return _finished(start_stack(app, [call("echo") + call("send"), "done"]))


def steps_then_an_approval(start_stack, address):
    app = app_with(echo, tools=["echo", "gated"])
    app.tool(name="gated", effect="read", approval=Approval())(echo)
    case = Case(start_stack(app, [call("echo") + call("echo"), call("echo") + call("gated"), "done"]))
    case.approve()
    return case.id


def task_waiting_for_a_slot(start_stack, address):
    finish = Event()
    stack = start_stack(app_with(), lambda _: say("do", "ne").held_until(finish))
    client = stack.client()
    conversation = client.create_conversation("helper")["id"]
    *_, last = [client.start_task(conversation, f"Task {number}")["task"]["task_id"] for number in range(SLOTS + 1)]
    stack.model.wait_for_requests(SLOTS)
    wait_for_timer(address, last)
    finish.set()
    return last


def retry_timer(start_stack, address):
    return _finished(start_stack(app_with(retry={"enabled": True, "delay_seconds": 1}), [http_error(503), "done"]))


def compaction(start_stack, address):
    script = [call("echo", {"text": "word " * 200}), call("echo").with_usage(3400, 5), "summary", "done"]
    return _finished(start_stack(app_with(echo), script, model_window=4000))


def long_run(start_stack, address):
    calls = sum([call("echo")] * 169, call("echo"))
    with patch("stanchion.engine.walk.MOST_STEPS", 1):
        return _finished(start_stack(app_with(echo, effect="idempotent"), [calls, "done"]))


def planner(start_stack, address):
    return _finished(start_stack(planner_with(echo), planning(delegate("a") + call("echo"), lambda _: "ok")))


def parallel_planner(start_stack, address):
    script = planning(delegate("a", "b", "c") + call("echo"), lambda _: "ok")
    return _finished(start_stack(planner_with(echo, parallel=True), script))


def _gated(start_stack, approval, send=echo, lookup=None):
    app = App()
    app.tool(name="send", effect="write", approval=approval, lookup=lookup)(send)
    return Case(start_stack(app_with(app=app, tools=["send"]), [call("send"), "done"]))


def approved(start_stack, address):
    case = _gated(start_stack, Approval())
    wait_for_timer(address, case.id)
    case.approve()
    return case.id


def expired(start_stack, address):
    return _gated(start_stack, Approval(expires_seconds=3)).id


def _lost_write(start_stack):
    def send():
        raise ConnectionError

    answers = iter([None, {"receipt": 1}])
    case = _gated(start_stack, None, send, lambda ctx: next(answers))
    return case.id, case.effect(status="confirmed")["id"]


def run_awaiting_a_receipt(start_stack, address):
    return _lost_write(start_stack)[0]


def reconciliation(start_stack, address):
    return _lost_write(start_stack)[1]


def flow(start_stack, address):
    nodes = {"split": giving(), "each": giving("item"), "write": {"agent": "writer"}, "pay": {"tool": "send"}}
    edges = edge("split", "each", for_each="[1, 2, 3]", max_parallel=2), edge("split", "write")
    app = App()
    app.tool(name="send", effect="write", approval=Approval())(echo)
    app = flow_app(flow_of(nodes, *edges, edge(["each", "write"], "pay")), app=app, tools=[])
    case = FlowCase(start_stack(app, ["done"]))
    case.approve()
    return case.id


def long_flow(start_stack, address):
    with patch.multiple("stanchion.activities.flows", SHARING_SECONDS=0, QUICK_SECONDS=0):
        case = FlowCase(start_stack(flow_app(counting_loop(100))))
        wait_until(lambda: case.now()["finished_at"], 60)
    return case.id


def short_flow_histories():
    return patch("stanchion.workflows.flow_run._LONGEST_BUSY_HISTORY", 40)


def long_step(start_stack, address):
    app, sent = App(), []

    @app.tool(effect="write", approval=Approval(when="arguments.number == 0"))
    def send(number: int) -> None:
        sent.append(number)

    each = fan_out({"tool": "send", "input": {"number": "item"}}, max_parallel=2)
    case = FlowCase(start_stack(flow_app(each, app=app)), list(range(6)))
    wait_until(lambda: len(sent) == 5)
    case.approve()
    return case.id


def long_step_without_a_child(start_stack, address):
    """As a workflow goes on that passed the limit before the patch "rest-of-step"."""
    app = App()
    app.tool(name="send", effect="write")(echo)
    with patch("temporalio.workflow.patched", lambda _: False):
        case = FlowCase(start_stack(flow_app(fan_out({"tool": "send"}, max_parallel=2), app=app)), list(range(8)))
        case.ended()
    return case.id


def deletion(start_stack, address):
    stack = start_stack(app_with(), lambda _: say("do", "ne").held_until(Event()))
    run = Run(stack)
    stack.model.wait_for_requests(1)
    run.client.delete_conversation(run.conversation)
    return _one_started("Deletion", stack, address)


def notification(start_stack, address):
    app, answers = app_with(), iter([0, 1])

    @app.on("run.finished")
    def fails_once(event):
        return 1 / next(answers)

    stack = start_stack(app, ["done"])
    _finished(stack)
    return _one_started("Notification", stack, address)


def scheduled_start(start_stack, address):
    stack = start_stack(app_with(), lambda _: "done")
    admin = stack.client(roles=["admin"])
    admin.put_schedule("often", every_seconds=1, agent="helper", text="Go.")
    firing = _one_started("ScheduledStart", stack, address)
    wait_until(lambda: admin.get_schedule("often")["last_run_id"])
    admin.delete_schedule("often")
    return firing


def file_reading(start_stack, address):
    stack = start_stack()
    once_read(stack.client(), stack.client().upload_file(("a.png", scan("Paid in full.", kind="PNG"))))
    return _one_started("FileReading", stack, address)


def _one_started(workflow_type, stack, address):
    async def started(client):
        query = f"WorkflowType = '{workflow_type}' AND TaskQueue = '{stack.settings.task_queue}'"
        return [each.id async for each in client.list_workflows(query)]

    return wait_until(lambda: with_temporal(address, started))[0]


SCENARIOS = {
    "flow": Scenario(flow, "CHILD_WORKFLOW_EXECUTION_COMPLETED"),
    "flow_continuing_as_new": Scenario(long_flow, "WORKFLOW_EXECUTION_CONTINUED_AS_NEW"),
    "long_step": Scenario(long_step, ".rest.", setting=short_flow_histories),
    "rest_of_step": Scenario(long_step, "parentWorkflowExecution", position=2, setting=short_flow_histories),
    "long_step_without_a_child": Scenario(long_step_without_a_child, "call_tool", setting=short_flow_histories),
    "file_reading": Scenario(file_reading, "read_file"),
    "deletion": Scenario(deletion, "WORKFLOW_EXECUTION_COMPLETED"),
    "notification": Scenario(notification, "TIMER_FIRED"),
    "scheduled_start": Scenario(scheduled_start, "ACTIVITY_TASK_COMPLETED"),
    "gated_run": Scenario(approved, "CHILD_WORKFLOW_EXECUTION_COMPLETED"),
    "approval_decided": Scenario(approved, "WORKFLOW_EXECUTION_SIGNALED", position=1),
    "approval_expired": Scenario(expired, "TIMER_FIRED", position=1),
    "run_awaiting_a_receipt": Scenario(run_awaiting_a_receipt, "WORKFLOW_EXECUTION_SIGNALED"),
    "reconciliation": Scenario(reconciliation, "TIMER_FIRED"),
    "quick_steps": Scenario(quick_steps, "take_steps"),
    "steps_then_an_approval": Scenario(steps_then_an_approval, "CHILD_WORKFLOW_EXECUTION_COMPLETED"),
    "task_waiting_for_a_slot": Scenario(task_waiting_for_a_slot, "WORKFLOW_EXECUTION_SIGNALED"),
    "retry_timer": Scenario(retry_timer, "TIMER_FIRED"),
    "compaction": Scenario(compaction, "compact_context"),
    "continuing_as_new": Scenario(long_run, "WORKFLOW_EXECUTION_CONTINUED_AS_NEW"),
    "planner": Scenario(planner, "CHILD_WORKFLOW_EXECUTION_COMPLETED"),
    "batch_in_order": Scenario(planner, "CHILD_WORKFLOW_EXECUTION_COMPLETED", position=1),
    "batch_in_parallel": Scenario(parallel_planner, "CHILD_WORKFLOW_EXECUTION_COMPLETED", position=1),
}
