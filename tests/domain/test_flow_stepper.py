import json
from itertools import pairwise

import pytest

from stanchion.domain.failure import Failure
from stanchion.domain.flows.stepper import MOST_ITEMS, Finished
from tests.support.flows import counting_loop, edge, fan_out, flow_of, giving, walk


def route(*edges, **more):
    """The nodes of each step. Nodes are letters, and each visit of `a` adds one to `state.n`."""
    letters = {letter for each in edges for letter in [*each["from"], each["to"]]} - {"a"}
    nodes = {"a": giving("1", "n"), **dict.fromkeys(letters, giving())}
    steps, end = walk(flow_of(nodes, *edges, reducers={"n": "sum"}, **more))
    assert end.error is None
    return " ".join("".join(visit.node for visit in step) for step in steps)


def paths(*texts):
    return [edge(source, to) for text in texts for source, to in pairwise(text)]


def test_plain_edges_do_not_wait_and_a_join_does():
    assert route(*paths("abz", "acdz")) == "a bc dz z"
    assert route(*paths("ab", "acd"), edge(["b", "d"], "z")) == "a bc d z"


def test_a_join_does_not_wait_for_a_branch_that_was_not_chosen_or_that_left():
    assert route(*paths("ab"), edge("a", "c", when="false"), edge(["b", "c"], "z")) == "a b z"
    assert route(*paths("ab", "acx"), edge("c", "d", when="false"), edge(["b", "d"], "z")) == "a bc xz"


def test_a_join_that_no_branch_reached_never_goes_on():
    assert route(edge("a", "b", when="false"), edge("a", "c", for_each="[]"), edge(["b", "c"], "z")) == "a"


@pytest.mark.parametrize("turned", [False, True])
def test_a_join_waits_for_a_join_upstream_in_every_round_of_a_loop(turned):
    joins = [edge(["b", "c"], "m"), edge(["m", "d"], "z")][:: -1 if turned else 1]

    assert route(*paths("ab", "ac", "ad"), *joins, edge("z", "a", when="state.n < 2")) == "a bcd m z a bcd m z"


def test_a_join_may_close_a_loop():
    joins = [edge(["m", "d"], "a", when="state.n < 2"), edge(["b", "c"], "m")]

    assert route(*paths("ab", "ac", "ad"), *joins) == "a bcd m a bcd m"


def test_nodes_of_a_step_see_the_same_state_and_write_by_name_and_then_by_item():
    nodes = {"a": giving(), **{name: giving(f"['{name}', size(state.log)]", "log") for name in "cb"}}
    nodes["all"] = giving("item", "log")
    edges = [edge("a", "all", for_each="[9, 8]"), *paths("ac", "ab")]

    _, end = walk(flow_of(nodes, *edges, reducers={"log": "append"}))

    assert end.output == {"log": [["b", 0], ["c", 0], 9, 8]}


def reduced(reducer, values, initial=None):
    nodes = {"a": giving(), "each": giving("item", "key")}
    state = {"key": {"reducer": reducer, "initial": initial}}
    return walk(flow_of(nodes, edge("a", "each", for_each="input"), state=state, output="state.key"), values)[1]


@pytest.mark.parametrize(
    ("reducer", "initial", "values", "result"),
    [
        ("append", [0], [[1], None], [0, [1], None]),
        ("merge", {"a": 0}, [{"b": 1}, {"b": 2}], {"a": 0, "b": 2}),
        ("sum", 0.5, [1, 2], 3.5),
        ("replace", "old", [1, 2], 2),
        ("append", None, [], []),
    ],
)
def test_reducers(reducer, initial, values, result):
    assert reduced(reducer, values, initial).output == result


@pytest.mark.parametrize(
    ("reducer", "values", "code"),
    [
        ("sum", [1, "2"], "invalid_write"),
        ("sum", [True], "invalid_write"),
        ("sum", [1e308, 1e308], "invalid_write"),
        ("merge", [[]], "invalid_write"),
        (None, [1, 1], "write_conflict"),
    ],
)
def test_a_write_that_cannot_be_merged_names_its_node(reducer, values, code):
    error = reduced(reducer, values).error

    assert (error.code, "node each" in error.message, "state.key" in error.message) == (code, True, True)


def test_a_failed_visit_keeps_the_writes_of_the_others():
    def outcome(visit):
        failure = Failure(code="tool_error", message="No.") if visit.item_index == 1 else None
        return Finished(visit.node, visit.input["value"], failure)

    _, end = walk(fan_out(giving("item")), [5, 6, 7], outcome)

    assert end.error == Failure(code="tool_error", message="The node each failed: No.")
    assert end.position.state["results"] == [5, 7]


def test_when_filters_the_items_that_it_names_and_they_keep_their_places():
    steps, _ = walk(fan_out(giving("item"), when="[0].all(item, item == 0) && item > 5", max_parallel=3), [7, 1, 9])

    assert [(visit.item_index, visit.max_parallel) for visit in steps[1]] == [(0, 3), (2, 3)]


@pytest.mark.parametrize(
    ("flow", "flow_input", "cause"),
    [
        (fan_out(giving("item")), {"a": 1}, "for_each needs a list"),
        (fan_out(giving("item")), [0] * (MOST_ITEMS + 1), "the limit is 10,000"),
        (fan_out(giving("1 / item")), [1, 0], "divide by zero"),
        (fan_out(giving("item.name")), [{}], "no such member in mapping: 'name'"),
        (fan_out(giving("item.map(1, 2)")), [[1]], "failed"),
        (fan_out(giving("item"), when="item"), [1], "must be true or false"),
        (fan_out({"tool": "give", "input": "item"}), ['{"value": 1}'], "needs an object of arguments"),
    ],
)
def test_an_expression_that_fails_names_the_node_and_the_cause(flow, flow_input, cause):
    _, end = walk(flow, flow_input)

    assert (end.error.code, end.position.state["items"]) == ("expression_failed", flow_input)
    assert "the node each" in end.error.message
    assert cause in end.error.message


def test_a_value_that_cel_cannot_hold_matters_only_when_it_is_read():
    def ended(output):
        return walk(flow_of({"a": giving("0", "big")}, output=output), outcome=lambda _: Finished("a", 2**70))[1]

    assert ended("'fine'").output == "fine"
    assert "state.big holds a whole number too large" in ended("state.big").error.message


def test_values_come_out_of_expressions_as_they_went_in():
    value = [True, None, 1, 1.0, "é", {"no": False}]

    assert json.dumps(walk(flow_of({"a": giving()}, output="input + input"), value)[1].output) == json.dumps(value * 2)


def test_only_the_part_of_the_output_that_was_never_written_is_null():
    def ended(**output):
        return walk(flow_of({"a": giving("1", "a"), "b": giving("2", "b")}, output=output))[1]

    assert ended(a="state.a", b="state.b").output == {"a": 1, "b": None}
    assert ended(a="state.a / 0", b="state.b").error.code == "expression_failed"


def test_a_flow_may_use_all_of_its_steps_and_no_more():
    assert walk(counting_loop(3))[1].output == {"n": 3}
    _, end = walk(counting_loop(3, steps=2))
    assert (end.error.code, end.position.state) == ("step_limit_exceeded", {"n": 2})
    assert "before the node count" in end.error.message
