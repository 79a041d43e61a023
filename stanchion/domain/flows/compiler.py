"""Checks a flow, and pins what it refers to."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from stanchion.domain import builtin_tools as builtin
from stanchion.domain.agents import Agent, Limits
from stanchion.domain.declarations import ToolDeclaration, ToolPolicy
from stanchion.domain.faults import Fault, Faulty, unknown_name
from stanchion.domain.flows.definition import Flow, FlowRelease, Node
from stanchion.domain.flows.expressions import BadExpression, expressions_in, references
from stanchion.domain.flows.graph import is_join, reachable, sources_of
from stanchion.domain.flows.stepper import EMPTY
from stanchion.domain.releases import Offer, policy_faults

Found = Iterator[tuple[str, str]]

_BUILT_IN = {name: tool for name, tool in builtin.NAMED_TOOLS.items() if tool is not builtin.START_BACKGROUND_TASK}


def compile_flow(flow: Flow, offer: Offer, agent_releases: Mapping[str, str]) -> FlowRelease:
    checks = [_node_faults(flow, offer, agent_releases), _graph_faults(flow), _expression_faults(flow)]
    found = [*(fault for check in checks for fault in check), *_setting_faults(flow, offer)]
    if found:
        raise Faulty(f"The flow {flow.name}", [Fault(place=place, message=message) for place, message in found])
    tools = sorted({node.tool for node in flow.nodes.values() if node.tool})
    servers = sorted(set(filter(None, (_server_of(tool, offer) for tool in tools))))
    stand_in = Agent(
        name=flow.name,
        tools=[tool for tool in tools if not _server_of(tool, offer)],
        mcp_servers=servers,
        hooks=list(dict.fromkeys(flow.hooks)),
        timeouts=flow.timeouts,
        limits=Limits(seconds=flow.limits.seconds),
    )
    return FlowRelease(
        flow=flow,
        agents={node.agent: agent_releases[node.agent] for node in flow.nodes.values() if node.agent},
        agent=stand_in,
        tools={name: offer.tools[name] for name in tools if name in offer.tools},
        hooks={name: offer.hooks[name] for name in flow.hooks},
        servers={name: offer.servers[name] for name in servers},
    )


def _server_of(tool: str, offer: Offer) -> str | None:
    server, separator, _ = tool.partition("__")
    return server if separator and server in offer.servers and tool not in offer.tools else None


def _setting_faults(flow: Flow, offer: Offer) -> Found:
    for position, name in enumerate(flow.hooks):
        if name not in offer.hooks:
            yield f"hooks[{position}]", unknown_name("hook", name, offer.hooks)
    if flow.limits.seconds > offer.max_run_seconds:
        yield "limits.seconds", f"a run may last {offer.max_run_seconds} seconds at most (STANCHION_MAX_RUN_SECONDS)"
    for name, key in flow.state.items():
        initial = 0 if isinstance(key.initial, float) else key.initial
        if key.reducer in EMPTY and initial is not None and type(initial) is not type(EMPTY[key.reducer]):
            yield f"state.{name}.initial", f"the reducer {key.reducer} needs a value like {EMPTY[key.reducer]}"


def _node_faults(flow: Flow, offer: Offer, agents: Mapping[str, str]) -> Found:
    for name, node in flow.nodes.items():
        place = f"nodes.{name}"
        if (node.agent is None) == (node.tool is None):
            yield place, "a node has either an agent or a tool. Give it exactly one"
        elif node.agent is not None and node.agent not in agents:
            yield f"{place}.agent", unknown_name("published agent", node.agent, agents)
        elif node.tool is not None:
            seconds = min(flow.limits.seconds, node.limits.seconds or flow.limits.seconds)
            yield from _tool_faults(place, node, node.tool, offer, seconds)
        if node.tool is not None and node.attach is not None:
            yield f"{place}.attach", "only an agent takes attachments. Give a tool a File parameter, in its input"
        for giver, paths in node.files.items():
            if giver not in flow.nodes:
                yield f"{place}.files.{giver}", unknown_name("node", giver, flow.nodes)
            for position, path in enumerate(paths):
                parts = [part for part in path.split("/") if part not in ("", ".")]
                if not parts or path.startswith("/") or parts[0] == "tmp" or ".." in parts:
                    yield f"{place}.files.{giver}[{position}]", "name a file outside tmp/, such as notes/plan.md"


def _tool_faults(place: str, node: Node, name: str, offer: Offer, seconds: float) -> Found:
    known = {**_BUILT_IN, **offer.tools}
    policy: ToolPolicy
    if server := _server_of(name, offer):
        policy = offer.servers[server].policy_of(name)
    elif name in known:
        policy = known[name]
        if not isinstance(node.input, str):
            yield from _argument_faults(f"{place}.input", node.input or {}, known[name])
    else:
        yield f"{place}.tool", unknown_name("tool", name, known)
        return
    for fault in policy_faults(name, policy, offer, seconds):
        yield f"{place}.tool", fault


def _argument_faults(place: str, arguments: Mapping[str, object], tool: ToolDeclaration) -> Found:
    parameters = tool.parameters.get("properties", {})
    for name in arguments:
        if name not in parameters:
            yield f"{place}.{name}", unknown_name(f"parameter of {tool.name} named", name, parameters)
    for name in tool.parameters.get("required", []):
        if name not in arguments:
            yield place, f"{tool.name} needs the argument {name!r}. Add an expression for it"


def _graph_faults(flow: Flow) -> Found:
    if flow.start not in flow.nodes:
        yield "start", unknown_name("node", flow.start, flow.nodes)
    else:
        for name in sorted(flow.nodes.keys() - reachable(flow, {flow.start})):
            yield f"nodes.{name}", f"no path leads to it from {flow.start!r}. Add an edge, or remove it"
    for position, edge in enumerate(flow.edges):
        for end, name in [*(("from", source) for source in sources_of(edge)), ("to", edge.to)]:
            if name not in flow.nodes:
                yield f"edges[{position}].{end}", unknown_name("node", name, flow.nodes)
        if is_join(edge) and (fault := _ambiguity(flow, position)):
            yield f"edges[{position}].from", f"the join is ambiguous: {fault}"
    for loop in _endless_loops(flow):
        yield f"nodes.{loop[0]}", f"the loop {' → '.join(loop)} has no way out. Give one of its edges a `when`"


def _endless_loops(flow: Flow) -> Iterator[list[str]]:
    always_after: dict[str, list[str]] = {}
    for edge in flow.edges:
        if edge.when is None and edge.for_each is None:
            always_after.setdefault(edge.to, []).extend(sources_of(edge))
    while True:
        try:
            return TopologicalSorter(always_after).prepare()
        except CycleError as cycle:
            loop = cycle.args[1]
        yield loop
        always_after = {node: sources for node, sources in always_after.items() if node not in loop}


def _ambiguity(flow: Flow, position: int) -> str | None:
    join = flow.edges[position]
    sources = sources_of(join)
    if not sources or len(set(sources)) < len(sources) or join.to in sources:
        return "list each node that it waits for once, and not its own target"
    for other_position, other in enumerate(flow.edges):
        if other_position != position and other.to == join.to and (is_join(other) or other.source in sources):
            return f"edges[{other_position}] also leads to {join.to!r}, so it is unclear what to wait for. Keep one"
    return None


def _expression_faults(flow: Flow) -> Found:
    keys = {*flow.state, *(node.output for node in flow.nodes.values() if node.output)}
    templates: list[tuple[str, object, bool]] = [("output", flow.output, False)]
    for name, node in flow.nodes.items():
        arrivals = [edge.for_each is not None for edge in flow.edges if edge.to == name]
        for part, given in ("input", node.input), ("attach", node.attach):
            templates.append((f"nodes.{name}.{part}", given, name != flow.start and all(arrivals)))
    for position, edge in enumerate(flow.edges):
        templates.append((f"edges[{position}].for_each", edge.for_each, False))
        templates.append((f"edges[{position}].when", edge.when, edge.for_each is not None))
    for root, template, has_item in templates:
        for place, text in expressions_in(template, root):
            yield from ((place, fault) for fault in _reference_faults(text, keys, has_item))


def _reference_faults(text: str, state_keys: set[str], has_item: bool) -> Iterator[str]:
    try:
        used = references(text)
    except BadExpression as error:
        yield f"{error}. Plain text needs quotes inside the expression: \"'like this'\""
        return
    variables = {"input", "state", "files", *(["item"] if has_item else [])}
    for name in sorted(used.variables - variables):
        yield (
            "`item` exists only where every way in is a for_each"
            if name == "item"
            else unknown_name("variable", name, variables)
        )
    yield from (unknown_name("state key", key, state_keys) for key in sorted(used.state_keys - state_keys))
    yield from (f"CEL has no function {name!r}" for name in sorted(used.unknown_functions))
