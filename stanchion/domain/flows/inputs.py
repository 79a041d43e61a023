"""What a flow reads of its input, for whoever is about to start it."""

import re

from stanchion.domain.flows.definition import Flow
from stanchion.domain.flows.expressions import expressions_in, references
from stanchion.domain.views import FlowInput

# The first branch takes a string literal whole, so that the word "input" inside one is passed over.
_USE = re.compile(
    r"""(['"])(?:\\.|(?!\1).)*\1"""
    r"""|(?P<test>\bhas\(\s*)?(?<![\w.])(?P<input>input)\b"""
    r"""(?:\.(?P<field>\w+)\b(?!\()|\[['"](?P<key>[^'"]*)['"]\])?(?P<closed>\s*\))?"""
)


def input_of(flow: Flow) -> FlowInput:
    looped = {edge.to for edge in flow.edges if edge.for_each}
    templates = [
        # An agent with no `input` of its own is given the flow's.
        *("input" for name, node in flow.nodes.items() if node.agent and node.input is None and name not in looped),
        *([node.input, node.attach] for node in flow.nodes.values()),
        *([edge.when, edge.for_each] for edge in flow.edges),
        flow.output,
    ]
    expressions = [text for _, text in expressions_in(templates)]
    uses = [use for text in expressions for use in _USE.finditer(text) if use["input"]]
    names = dict.fromkeys(use["field"] or use["key"] for use in uses)
    tested = {use["field"] for use in uses if use["test"] and use["closed"]}
    return FlowInput(
        required=[name for name in names if name and name not in tested],
        optional=[name for name in names if name and name in tested],
        whole=None in names,
        files=any("files" in references(text).variables for text in expressions),
    )
