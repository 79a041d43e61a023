"""What approvals cost: the time from a decision to its dispatch, and the load of runs that wait.

Run from the repository's root: python -m bench.approvals [--waiting N] [--samples N]
Everything runs in one process on SQLite, with a scripted model that answers at once.
The machine's speed drifts, so what is compared takes turns. Turns with no waiting runs are those of a second stack,
with its own Temporal and database. It shares the process, so both stacks pay for the first one's periodic jobs.
"""

import argparse
import statistics
import sys
import time
from functools import partial
from queue import Queue

from bench.review import report
from stanchion import Agent, App, Approval
from stanchion.testing import Stack, call
from tests.support.agent_runs import Run, wait_for_timer, with_temporal
from tests.support.refunds import Case

MAX_TURNS_TO_DISPATCH = 3
MAX_SLOWDOWN = 1.1
TURNS = 10


def script(request):
    if "pay" in request.tool_names:
        return "done" if request.tool_results else call("pay")
    return "done" if len(request.tool_results) == TURNS else call("look")


def paying_app(dispatches):
    app = App()
    app.tool(name="look", effect="read")(lambda: "seen")
    app.tool(name="pay", effect="write", approval=Approval(), lookup=lambda ctx: None)(
        lambda: dispatches.put(time.perf_counter())
    )
    app.add(Agent(name="helper", tools=["look"], limits={"repeats": TURNS + 1}))
    app.add(Agent(name="payer", tools=["pay"]))
    return app


def turn_seconds(stack):
    start = time.perf_counter()
    assert Run(stack).ended()["status"] == "succeeded"
    return (time.perf_counter() - start) / (TURNS + 1)


def dispatch_seconds(stack, address, dispatches):
    case = Case(stack, agent="payer")
    [approval] = case.pending()
    wait_for_timer(address, case.id)
    start = time.perf_counter()
    case.decide(approval)
    seconds = dispatches.get(timeout=60) - start
    case.ended()
    return seconds


def park(stack, address, count):
    """Start runs that wait for approval, and return how many activities they hold."""
    client = stack.client()
    run_ids = [client.send_message(client.create_conversation("payer")["id"], "Pay.")["run_id"] for _ in range(count)]
    for run_id in run_ids:
        wait_for_timer(address, run_id)

    async def activities(temporal):
        held = 0
        for run_id in run_ids:
            run = (await temporal.get_workflow_handle(run_id).describe()).raw_description
            [child] = run.pending_children
            approval = (await temporal.get_workflow_handle(child.workflow_id).describe()).raw_description
            held += len(run.pending_activities) + len(approval.pending_activities)
        return held

    return with_temporal(address, activities)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waiting", type=int, default=1000)
    parser.add_argument("--samples", type=int, default=15)
    options, dispatches = parser.parse_args(), Queue()

    def medians(*measures):
        samples = [[measure() for measure in measures] for _ in range(options.samples)]
        return map(statistics.median, zip(*samples, strict=True))

    with Stack(paying_app(dispatches), script) as stack, Stack(paying_app(dispatches), script) as empty:
        address, pool = stack._running.temporal_address, stack._running.runtime.database.engine.pool
        turn_seconds(empty)
        turn, dispatch = medians(partial(turn_seconds, empty), partial(dispatch_seconds, stack, address, dispatches))
        is_quick = report(
            f"decision to dispatch: {dispatch * 1000:.0f} ms, or {dispatch / turn:.1f} turns of {turn * 1000:.0f} ms",
            dispatch <= MAX_TURNS_TO_DISPATCH * turn,
        )
        activities = park(stack, address, options.waiting)
        # The worker's own chores borrow a connection now and then. One that a run held would show in every sample.
        connections = min(time.sleep(0.05) or pool.checkedout() for _ in range(20))
        beside_them, alone = medians(partial(turn_seconds, stack), partial(turn_seconds, empty))
        slowdown = beside_them / alone
        is_light = report(
            f"{options.waiting:,} waiting runs hold {activities} activities and {connections} connections, "
            f"and other turns take {slowdown:.2f}x as long",
            activities == connections == 0 and slowdown <= MAX_SLOWDOWN,
        )
    return int(not (is_quick and is_light))


if __name__ == "__main__":
    sys.exit(main())
