"""What a flow's node, fan-out and loop cost, beside LangGraph with its checkpoints on the same PostgreSQL.

Run from the repository's root: python -m bench.flows [--quick]
`--quick` only shows that the benchmark works. Its sizes are too small to judge by.
"""

import argparse
import asyncio
import gc
import operator
import statistics
import sys
import time
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, TypedDict
from uuid import uuid4

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send
from langsmith import tracing_context

from stanchion import App
from stanchion.settings import Settings
from stanchion.stack.temporal_server import TemporalServer, find_or_install_temporal
from stanchion.testing import Stack
from tests.support.agent_runs import closed_histories_from
from tests.support.flows import FlowCase, counting_loop, edge, fan_out, flow_app, flow_of, giving
from tests.support.postgres import fresh_database, postgres_server

AT_ONCE = 10
ROUNDS = 5
MOST_EVENTS = 2000
MOST_TIMES_LANGGRAPH = 4
# For ten times the steps, or the items.
MOST_GROWTH = 12
PAGE = "x" * 2000


class State(TypedDict):
    n: Annotated[int, operator.add]
    results: Annotated[list, operator.add]


def median_ms(moments):
    return statistics.median(after - before for before, after in pairwise(moments)) * 1000


def ends_ms(moments):
    """A step's time in the first tenth of a loop, and in the last."""
    tenth = max(len(moments) // 10, 5)
    return median_ms(moments[:tenth]), median_ms(moments[-tenth:])


class Stanchion:
    def __init__(self, postgres_url, temporal_address):
        self._postgres_url, self._temporal = postgres_url, temporal_address

    @contextmanager
    def _stack(self, *arguments):
        with (
            fresh_database(self._postgres_url) as url,
            Stack(*arguments, database_url=url, temporal_address=self._temporal) as stack,
        ):
            yield stack

    def loop(self, steps):
        """When each step's tool ran, and the number of events in each history."""
        app, moments = App(), []

        @app.tool(effect="read")
        def tick() -> int:
            moments.append(time.perf_counter())
            return 1

        flow = counting_loop(steps).model_dump() | {"nodes": {"count": {"tool": "tick", "output": "n"}}}
        with self._stack(flow_app(flow, app=app)) as stack:
            run = FlowCase(stack)
            assert _ended(run)["output"] == {"n": steps}
            histories = closed_histories_from(self._temporal, run.id)
        return moments, [len(history.events) for history in histories]

    def appending_seconds(self, sizes):
        """A loop that appends 2 KB at each step, and whose condition reads the whole list."""
        app = App()

        @app.tool(effect="read")
        def page() -> str:
            return PAGE

        flow = flow_of(
            {"read": {"tool": "page", "output": "pages"}},
            edge("read", "read", when="size(state.pages) < input"),
            reducers={"pages": "append"},
            output="size(state.pages)",
            limits={"steps": max(sizes)},
        )
        with self._stack(flow_app(flow, app=app)) as stack:
            return _timed(lambda size: list(range(_ended(FlowCase(stack, size))["output"])), sizes)

    def fan_out_seconds(self, sizes):
        flow = fan_out(giving("item"), max_parallel=AT_ONCE)
        with self._stack(flow_app(flow)) as stack:
            return _timed(lambda size: _ended(FlowCase(stack, list(range(size))))["output"], sizes)


class LangGraph:
    def __init__(self, saver):
        self._saver = saver
        saver.setup()

    def _invoke(self, graph, steps):
        config = {"configurable": {"thread_id": uuid4().hex}, "recursion_limit": steps + 1, "max_concurrency": AT_ONCE}
        with tracing_context(enabled=False):
            # "sync" saves each step before the next begins, as a flow does.
            return graph.compile(self._saver).invoke({"n": 0, "results": []}, config, durability="sync")

    def loop(self, steps):
        graph, moments = StateGraph(State), []
        graph.add_node("count", lambda _: moments.append(time.perf_counter()) or {"n": 1})
        graph.add_edge(START, "count")
        graph.add_conditional_edges("count", lambda state: "count" if state["n"] < steps else END)
        assert self._invoke(graph, steps)["n"] == steps
        return moments

    def fan_out_seconds(self, sizes):
        def spread(size):
            graph = StateGraph(State)
            graph.add_node("split", lambda _: {"n": size})
            graph.add_node("each", lambda sent: {"results": [sent["n"]]})
            graph.add_edge(START, "split")
            graph.add_conditional_edges("split", lambda state: [Send("each", {"n": n}) for n in range(state["n"])])
            return self._invoke(graph, 2)["results"]

        return _timed(spread, sizes)


def _ended(run):
    while not (now := run.client.get_run(run.id, wait=60))["finished_at"]:
        pass
    return now


def _timed(spread, sizes):
    spread(AT_ONCE)
    seconds = []
    for size in sizes:
        gc.collect()  # Both run in this process, and neither should pay for the other's garbage.
        began = time.perf_counter()
        assert spread(size) == list(range(size))
        seconds.append(time.perf_counter() - began)
    return seconds


def report(label, ours, met, theirs=None):
    print(f"{label}: {ours}{'' if met else '  missed'}" + (f"\n  LangGraph: {theirs}" if theirs else ""), flush=True)
    return met


def mean_ms(moments):
    """Not the median, which would leave out the steps that go through Temporal."""
    return (moments[-1] - moments[0]) / (len(moments) - 1) * 1000


def compare(ours, theirs, steps, sizes):
    (moments, events), their_moments = ours.loop(steps), theirs.loop(steps)
    first, last = ends_ms(moments)
    # In turns, since a shared machine's speed drifts.
    rounds = [(mean_ms(ours.loop(steps // ROUNDS)[0]), mean_ms(theirs.loop(steps // ROUNDS))) for _ in range(ROUNDS)]
    node, their_node = map(statistics.median, zip(*rounds, strict=True))
    small, large = ours.fan_out_seconds(sizes)
    their_small, their_large = theirs.fan_out_seconds(sizes)
    short, long = ours.appending_seconds(sizes)
    return [
        report(
            "tool node",
            f"{node:.1f} ms, {node / their_node:.1f} times LangGraph's",
            node <= MOST_TIMES_LANGGRAPH * their_node,
            f"{their_node:.1f} ms",
        ),
        report(
            "fan-out of {:,} and of {:,}".format(*sizes),
            f"{small:.2f} s and {large:.2f} s, the larger {large / their_large:.1f} times LangGraph's",
            large <= MOST_TIMES_LANGGRAPH * their_large and large <= MOST_GROWTH * small,
            f"{their_small:.2f} s and {their_large:.2f} s",
        ),
        report(
            "loop that appends 2 KB, {:,} and {:,} steps".format(*sizes),
            f"{short:.2f} s and {long:.2f} s, {long / short:.1f} times",
            long <= MOST_GROWTH * short,
        ),
        report(
            f"loop of {steps:,} steps",
            f"{first:.1f} ms a step at its start, {last:.1f} ms at its end; longest history {max(events):,} events",
            # A fifth is allowed for noise.
            last <= 1.2 * first and max(events) <= MOST_EVENTS,
            "{:.1f} ms a step at its start, {:.1f} ms at its end".format(*ends_ms(their_moments)),
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    program = asyncio.run(find_or_install_temporal(Settings()))
    with ExitStack() as parts:
        temporal = parts.enter_context(TemporalServer(program, Path(parts.enter_context(TemporaryDirectory()))))
        asyncio.run(temporal.connect())
        server = parts.enter_context(postgres_server())
        ours = Stanchion(server, temporal.address)
        saver = parts.enter_context(PostgresSaver.from_conn_string(parts.enter_context(fresh_database(server))))
        met = compare(ours, LangGraph(saver), *((20, (3, 30)) if quick else (5000, (100, 1000))))
    return 0 if quick or all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
