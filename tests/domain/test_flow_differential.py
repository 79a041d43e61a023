"""Seeded random graphs, run by our stepper and by LangGraph. docs/flows.md lists where the two differ on purpose."""

import operator
import random
from collections import Counter, defaultdict
from typing import Annotated, TypedDict

import pytest
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph import START, StateGraph
from langgraph.types import Send
from langsmith import tracing_context

from tests.support.flows import edge, flow_of, giving, walk

STEPS = 7
REDUCERS = {"log": "append", "total": "sum", "seen": "merge", "last": "replace"}
STATE = {key: {"reducer": reducer} for key, reducer in REDUCERS.items()} | {"lone": {"initial": 0}}
STATE["last"]["initial"] = 0

# Each expression, with its meaning in Python. All read the state, so a wrong view of it changes the result.
VALUES = {
    "log": ("['NODE', state.total, ITEM]", lambda node, state, item: [[node, state["total"], item]]),
    "total": ("1 + ITEM + size(state.log)", lambda node, state, item: 1 + item + len(state["log"])),
    "seen": ("{'NODE': ITEM, 'any': state.last}", lambda node, state, item: {node: item, "any": state["last"]}),
    "last": (
        "state.lone + size(state.seen) + ITEM",
        lambda node, state, item: state["lone"] + len(state["seen"]) + item,
    ),
    "lone": ("state.total + ITEM", lambda node, state, item: state["total"] + item),
}
CONDITIONS = {
    "state.total < 6": lambda state: state["total"] < 6,
    "size(state.log) % 2 == 0": lambda state: len(state["log"]) % 2 == 0,
    "size(state.log) < 3": lambda state: len(state["log"]) < 3,
    "state.last > 0": lambda state: state["last"] > 0,
}
LISTS = {
    "[3, 1, 2]": lambda state: [3, 1, 2],
    "[]": lambda state: [],
    "[1, 2].filter(n, n > state.last)": lambda state: [n for n in (1, 2) if n > state["last"]],
}


class State(TypedDict):
    log: Annotated[list, operator.add]
    total: Annotated[int, operator.add]
    seen: Annotated[dict, operator.or_]
    last: Annotated[int, lambda _, new: new]
    lone: int


class RandomGraph:
    """Stages in a row, some of which loop back. A stage is a for_each, a join, or a tangle of plain edges.

    Only a node that runs alone has an edge that reads the state, since in LangGraph such an edge cannot see what the
    other nodes of its step wrote. A join's branches always run, since LangGraph would wait for them for ever.
    """

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._names = self._random.sample([f"n{number:02}" for number in range(60)], 60)
        self.keys, self.edges = {}, []
        lone_nodes = [self._node()]
        for _ in range(self._random.randint(0, 2)):
            lone_nodes.append(self._random.choice([self._for_each, self._join])(lone_nodes[-1]))
        if self._random.random() < 0.5:
            self._tangle(lone_nodes[-1])
        else:
            self.edges.append(edge(lone_nodes[-1], self._random.choice(lone_nodes), when=self._pick(CONDITIONS)))

    def _pick(self, choices):
        return self._random.choice(list(choices))

    def _node(self):
        self.keys[name := self._names.pop()] = self._pick(["log", "total", *VALUES])
        return name

    def _for_each(self, source):
        each, after = self._node(), self._node()
        self.edges += [edge(source, each, for_each=self._pick(LISTS)), edge(each, after)]
        return after

    def _join(self, source):
        ends = [source] * self._random.randint(2, 3)
        for branch in range(len(ends)):
            for _ in range(self._random.randint(1, 2)):
                self.edges.append(edge(ends[branch], node := self._node()))
                ends[branch] = node
        self.edges.append(edge(ends, after := self._node()))
        return after

    def _tangle(self, source):
        nodes = [self._node() for _ in range(self._random.randint(2, 5))]
        self.edges += [edge(source, node, when=self._pick([None, *CONDITIONS])) for node in nodes]
        self.edges += [edge(*self._random.sample(nodes, 2)) for _ in range(self._random.randint(0, 4))]
        self.edges.append(edge(source, self._node(), for_each=self._pick(LISTS)))

    def ours(self):
        spread = {each["to"] for each in self.edges if "for_each" in each}
        nodes = {
            name: giving(VALUES[key][0].replace("NODE", name).replace("ITEM", "item" if name in spread else "0"), key)
            for name, key in self.keys.items()
        }
        steps, end = walk(flow_of(nodes, *self.edges, state=STATE, limits={"steps": STEPS}))
        ending = end.error.code if end.error else "succeeded"
        state = None if ending == "write_conflict" else end.position.state
        return [sorted(visit.node for visit in step) for step in steps], ending, state

    def langgraphs(self):
        graph, steps = StateGraph(State), defaultdict(list)
        for name, key in self.keys.items():
            graph.add_node(name, _action(name, key, steps))
        graph.add_edge(START, next(iter(self.keys)))
        for number, each in enumerate(self.edges):
            if each.get("when") or each.get("for_each"):
                graph.add_conditional_edges(each["from"], _router(each, number))
            else:
                graph.add_edge(each["from"], each["to"])
        ending, state = "succeeded", {"log": [], "total": 0, "seen": {}, "last": 0, "lone": 0}
        try:
            with tracing_context(enabled=False):
                for values in graph.compile().stream(state, {"recursion_limit": STEPS + 1}, stream_mode="values"):
                    state = values
        except GraphRecursionError:
            ending = "step_limit_exceeded"
        except InvalidUpdateError:
            ending, state = "write_conflict", None
        return [sorted(steps[step]) for step in sorted(steps)], ending, state


def _action(name, key, steps):
    def act(state, config):
        # LangGraph's own limit also fails a run that ends on its last allowed step.
        if (step := config["metadata"]["langgraph_step"]) > STEPS:
            raise GraphRecursionError
        steps[step].append(name)
        return {key: VALUES[key][1](name, state, state.get("item", 0))}

    return act


def _router(each, number):
    def route(state):
        if each.get("for_each"):
            return [Send(each["to"], {**state, "item": item}) for item in LISTS[each["for_each"]](state)]
        return [each["to"]] if CONDITIONS[each["when"]](state) else []

    route.__name__ = f"edge_{number}"
    return route


def test_random_graphs_take_the_same_steps_to_the_same_state():
    endings = Counter()
    for seed in range(150):
        graph = RandomGraph(seed)
        ours = graph.ours()
        assert ours == graph.langgraphs(), (seed, graph.keys, graph.edges)
        endings[ours[1]] += 1

    assert min(endings[each] for each in ("succeeded", "step_limit_exceeded", "write_conflict")) >= 10, endings


@pytest.fixture
def both():
    def run(keys, *edges):
        graph = RandomGraph(0)
        graph.keys, graph.edges = keys, edges
        return graph.ours()[0], graph.langgraphs()[0]

    return run


def test_only_our_join_goes_on_without_a_branch_that_was_not_chosen(both):
    edges = edge("a", "b"), edge("a", "c", when="state.last > 0"), edge(["b", "c"], "z")

    assert both(dict.fromkeys("abcz", "log"), *edges) == ([["a"], ["b"], ["z"]], [["a"], ["b"]])


def test_only_our_condition_sees_the_writes_of_the_whole_step(both):
    edges = edge("a", "b"), edge("a", "c"), edge("b", "z", when="size(state.log) < 3")

    assert both(dict.fromkeys("abcz", "log"), *edges) == ([["a"], ["b", "c"]], [["a"], ["b", "c"], ["z"]])
