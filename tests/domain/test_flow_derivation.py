import pytest

from stanchion.domain.flows.derivation import keys_derived_from, output_reads
from tests.support.flows import edge, flow_of, giving

NODES = {
    "before": giving("input", "early"),
    "origin": giving("state.early", "own"),
    "by_key": giving("state.own", "keyed"),
    "by_that_key": giving("size(state.keyed)", "twice_removed"),
    "by_whole_state": giving("state", "whole"),
    "by_item": giving("item", "itemised"),
    "by_file": giving("0", "filed", files={"origin": ["a.txt"]}),
    "beside": giving("state.early", "apart"),
    "not_taken": giving("state.own", "early"),
}
EDGES = [edge("origin", "by_item", for_each="state.own")]


def test_a_result_is_followed_through_keys_items_and_files_of_the_nodes_that_ran():
    keys = keys_derived_from(flow_of(NODES, *EDGES), {"origin"}, NODES.keys() - {"not_taken"})

    assert keys == {"own", "keyed", "twice_removed", "whole", "itemised", "filed"}


@pytest.mark.parametrize(("content", "derived"), [("state.own", {"own", "text"}), ("input", {"own"})])
def test_a_result_is_followed_through_the_workspace_that_tool_nodes_share(content, derived):
    nodes = {
        "origin": {"agent": "writer", "output": "own"},
        "save": {"tool": "write_file", "input": {"path": "'a.txt'", "content": content}},
        "load": {"tool": "read_file", "input": {"path": "'a.txt'"}, "output": "text"},
    }

    assert keys_derived_from(flow_of(nodes), {"origin"}, nodes.keys()) == derived


@pytest.mark.parametrize(
    ("output", "keys", "reads"),
    [
        (None, {"own"}, True),
        (None, set(), False),
        ({"a": ["state.own"]}, {"own"}, True),
        ("state.apart", {"own"}, False),
    ],
)
def test_an_output_rests_on_the_keys_that_it_names_or_else_on_all(output, keys, reads):
    assert output_reads(flow_of(NODES, output=output), keys) == reads
