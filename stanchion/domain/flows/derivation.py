"""Where in a flow's state, files and output the results of some nodes can have ended up."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass, field
from typing import Any

from stanchion.domain.builtin_tools import WORKSPACE_TOOLS
from stanchion.domain.flows.definition import Flow
from stanchion.domain.flows.expressions import expressions_in, references


@dataclass
class Reach:
    # For each node, the step from which its visits took the results in.
    first_steps: dict[str, int] = field(default_factory=dict)
    keys: set[str] = field(default_factory=set)
    # The step from which the flow's own workspace may hold them.
    shared_from: int | None = None


def nodes_sharing_files(flow: Flow, python_tools: Collection[str]) -> set[str]:
    """Tool nodes share one workspace, so a file passes between them without being named in `files`."""
    tools = {*python_tools, *(tool.name for tool in WORKSPACE_TOOLS)}
    return {name for name, node in flow.nodes.items() if node.tool and (node.files or node.tool in tools)}


def reach_of(flow: Flow, visits: Iterable[tuple[int, str, bool]], origins: Set[str], sharing: Set[str]) -> Reach:
    """Each visit is its step, its node, and whether it succeeded."""
    steps, reach = defaultdict[int, dict[str, bool]](dict), Reach()
    for step, name, has_succeeded in visits:
        steps[step][name] = steps[step].get(name, False) or has_succeeded
    # An agent that is handed a tool node's files gets them as the shared workspace holds them then.
    exposed = sharing | {name for name, node in flow.nodes.items() if any(flow.nodes[each].tool for each in node.files)}
    for step, nodes in sorted(steps.items()):
        found = {name for name in nodes if name in origins or name in reach.first_steps or _takes(flow, name, reach)}
        if reach.shared_from is None and found & sharing:
            reach.shared_from = step
        if reach.shared_from is not None:
            found |= nodes.keys() & exposed
        reach.first_steps = dict.fromkeys(found, step) | reach.first_steps
        reach.keys.update(filter(None, (flow.nodes[name].output for name in found if nodes[name])))
    return reach


def output_reads(flow: Flow, keys: Set[str]) -> bool:
    return _reads("state" if flow.output is None else flow.output, keys)


def _takes(flow: Flow, name: str, reach: Reach) -> bool:
    node, lists = flow.nodes[name], [edge.for_each for edge in flow.edges if edge.to == name]
    return not reach.first_steps.keys().isdisjoint(node.files) or _reads([node.input, *lists], reach.keys)


def _reads(template: Any, keys: Set[str]) -> bool:
    uses = (references(text) for _, text in expressions_in(template))
    return bool(keys) and any("state" in used.variables or used.state_keys & keys for used in uses)
