"""Where in a flow's state and output the results of some nodes can have ended up."""

from collections.abc import Set
from typing import Any

from stanchion.domain.builtin_tools import WORKSPACE_TOOLS
from stanchion.domain.flows.definition import Flow, Node
from stanchion.domain.flows.expressions import expressions_in, references


def keys_derived_from(flow: Flow, origins: Set[str], succeeded: Set[str]) -> set[str]:
    """The keys that `origins` wrote, and those of every node that succeeded on such a key or on such a node's files."""
    nodes, keys = set[str](), set[str]()
    found = origins & succeeded
    while found:
        nodes |= found
        keys.update(filter(None, (flow.nodes[name].output for name in found)))
        found = {name for name in succeeded - nodes if _takes_from(flow, name, nodes, keys)}
    return keys


def output_reads(flow: Flow, keys: Set[str]) -> bool:
    return _reads("state" if flow.output is None else flow.output, keys)


def _takes_from(flow: Flow, name: str, nodes: Set[str], keys: Set[str]) -> bool:
    node, lists = flow.nodes[name], [edge.for_each for edge in flow.edges if edge.to == name]
    shares_files = _uses_the_flows_files(node) and any(_uses_the_flows_files(flow.nodes[each]) for each in nodes)
    return shares_files or not nodes.isdisjoint(node.files) or _reads([node.input, *lists], keys)


def _uses_the_flows_files(node: Node) -> bool:
    """Tool nodes share one workspace, so a file passes between them without being named in `files`."""
    return node.tool is not None and (bool(node.files) or any(node.tool == tool.name for tool in WORKSPACE_TOOLS))


def _reads(template: Any, keys: Set[str]) -> bool:
    uses = (references(text) for _, text in expressions_in(template, ""))
    return bool(keys) and any("state" in used.variables or used.state_keys & keys for used in uses)
