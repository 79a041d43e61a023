"""Questions about a flow's edges. They are not methods, because a `Flow` and its parts are public."""

from stanchion.domain.flows.definition import Edge, Flow


def is_join(edge: Edge) -> bool:
    return isinstance(edge.source, list)


def sources_of(edge: Edge) -> list[str]:
    return edge.source if isinstance(edge.source, list) else [edge.source]


def reachable(flow: Flow, starts: set[str], *, avoiding: str | None = None) -> set[str]:
    """The starts, and every node that some path leads to from them."""
    onward = _onward(flow)
    found, frontier = set(starts), starts - {avoiding}
    while frontier:
        frontier = {node for each in frontier for node in onward.get(each, ())} - found - {avoiding}
        found |= frontier
    return found


def upstream_first(flow: Flow) -> dict[str, int]:
    """A number for each node that rises along every edge, except those that go back round a loop."""
    onward, finished = _onward(flow), list[str]()
    seen, path = {flow.start}, [flow.start]
    while path:
        if (node := min(onward.get(path[-1], set()) - seen, default=None)) is None:
            finished.append(path.pop())
        else:
            seen.add(node)
            path.append(node)
    return {node: number for number, node in enumerate(reversed(finished))}


def _onward(flow: Flow) -> dict[str, set[str]]:
    onward: dict[str, set[str]] = {}
    for edge in flow.edges:
        for source in sources_of(edge):
            onward.setdefault(source, set()).add(edge.to)
    return onward
