import pytest

from stanchion import Approval
from stanchion.domain.faults import Faulty
from stanchion.domain.flows.compiler import compile_flow
from tests.support.flows import counting_loop, edge, flow_app, flow_of, giving
from tests.support.offers import offer_of
from tests.support.refunds import refund_app

_APP = flow_app(counting_loop(1), app=refund_app("http://127.0.0.1", approval=Approval(expires_seconds=60)))
OFFER = offer_of(_APP)
ABC = {"a": giving(), "b": giving(), "c": giving()}


def compiled(flow):
    return compile_flow(flow, OFFER, {"writer": "rel_1", "other": "rel_2"})


def faults_of(flow):
    with pytest.raises(Faulty) as faulty:
        compiled(flow)
    return sorted((fault.place, fault.message) for fault in faulty.value.faults)


def test_a_release_pins_only_what_the_flow_uses():
    release = compiled(flow_of({"a": giving(), "b": {"agent": "writer"}}, edge("a", "b")))

    assert (release.agents, list(release.tools)) == ({"writer": "rel_1"}, ["give"])


def test_every_fault_is_reported_at_once_with_its_place():
    nodes = {
        "first": {"tool": "giv"},
        "agent": {"agent": "writr", "files": {"frist": ["../up", "fine.md", "tmp/gone", "/root", ""]}},
        "both": {"agent": "writer", "tool": "give"},
        "wrong": {"tool": "give", "input": {"valeu": ["1", {"deep": "state.totl"}]}, "output": "total"},
        "island": giving("hello there"),
        "pay": {"tool": "refund", "input": {"order": "item"}, "limits": {"seconds": 1}},
    }
    edges = [
        edge("first", "agent", when="inptu.go"),
        edge("first", "both", for_each="nothing(input)"),
        edge("first", "wrong"),
        edge("nobody", "nowhere"),
        edge("wrong", "wrong"),
        edge("agent", "pay"),
        edge("pay", "agent"),
    ]
    state = {"total": {"reducer": "sum", "initial": "none"}}

    faults = faults_of(flow_of(nodes, *edges, state=state, hooks=["spy"], output="1 +", limits={"seconds": 10**7}))

    wanted = {
        "edges[0].when": "Did you mean 'input'?",
        "edges[1].for_each": "CEL has no function 'nothing'",
        "edges[3].from": "there is no node 'nobody'",
        "edges[3].to": "there is no node 'nowhere'",
        "hooks[0]": "there is no hook 'spy'",
        "limits.seconds": "STANCHION_MAX_RUN_SECONDS",
        "nodes.pay": "the loop pay → agent → pay has no way out",
        "nodes.agent.agent": "Did you mean 'writer'?",
        "nodes.agent.files.frist": "Did you mean 'first'?",
        **{f"nodes.agent.files.frist[{position}]": "name a file outside tmp/" for position in (0, 2, 3, 4)},
        "nodes.both": "either an agent or a tool",
        "nodes.first.tool": "Did you mean 'give'?",
        "nodes.island": "no path leads to it",
        "nodes.island.input.value": "Plain text needs quotes",
        "nodes.pay.input.order": "`item` exists only",
        "nodes.pay.tool": "approval",
        "nodes.wrong": "the loop wrong → wrong has no way out",
        "nodes.wrong.input": "give needs the argument 'value'",
        "nodes.wrong.input.valeu": "Did you mean 'value'?",
        "nodes.wrong.input.valeu[1].deep": "Did you mean 'total'?",
        "output": "not valid CEL",
        "state.total.initial": "needs a value like 0",
    }
    assert [place for place, _ in faults] == sorted(wanted)
    assert [(place, message) for place, message in faults if wanted[place] not in message] == []


def test_an_unknown_start_does_not_make_every_node_unreachable():
    assert [place for place, _ in faults_of(flow_of(ABC, start="z"))] == ["start"]


@pytest.mark.parametrize(
    "edges",
    [
        [edge([], "c"), edge("a", "c")],
        [edge(["a", "a"], "c")],
        [edge(["a", "c"], "c", when="true")],
        [edge(["a", "b"], "c"), edge("b", "c")],
        [edge(["a", "b"], "c"), edge(["b"], "c")],
    ],
)
def test_an_ambiguous_join_is_refused(edges):
    place, message = faults_of(flow_of(ABC, edge("a", "b"), *edges))[0]

    assert (place, message.partition(":")[0]) == ("edges[1].from", "the join is ambiguous")


@pytest.mark.parametrize(
    "text",
    ["input.xs.map(x, x + 1)", "[1].reduce(sum, n, 0, sum + n)", "has(input.a)", "[{}].all(state, state.own)", "state"],
)
def test_macros_bind_their_own_names(text):
    assert compiled(flow_of({"a": giving(text)})).flow.nodes["a"].input == {"value": text}


def test_a_macros_name_ends_with_the_macro():
    [(_, message)] = faults_of(flow_of({"a": giving("[1].map(x, x)[0] + x")}))

    assert "there is no variable 'x'" in message


def test_item_needs_a_for_each_on_every_way_in():
    nodes = {"a": giving(), "b": giving("item")}
    spread = edge("a", "b", for_each="[1]", when="item > 0")

    assert compiled(flow_of(nodes, spread))
    assert [place for place, _ in faults_of(flow_of(nodes, spread, edge("a", "b")))] == ["nodes.b.input.value"]
