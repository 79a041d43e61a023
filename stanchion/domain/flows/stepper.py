"""One step of a flow: merge what its visits wrote, then work out the next visits."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from stanchion.domain.failure import Failure
from stanchion.domain.flows.definition import Edge, Flow, Reducer
from stanchion.domain.flows.expressions import BadExpression, Scope, expressions_in, references
from stanchion.domain.record import Record

EMPTY: dict[Reducer | None, Any] = {"append": [], "merge": {}, "sum": 0}
MOST_VISITS_A_STEP = 10_000


class Position(Record):
    """Where a flow stands between two steps."""

    step: int = 0
    state: dict[str, Any] = {}
    # The joins, by their edge's index, that some branch has reached.
    waiting_joins: list[int] = []


@dataclass(frozen=True)
class Visit:
    node: str
    input: Any
    item_index: int | None = None
    max_parallel: int = 1


@dataclass(frozen=True)
class Finished:
    node: str
    output: Any = None
    error: Failure | None = None


@dataclass(frozen=True)
class Advance:
    """With no visits, the flow has ended: with `error`, or else with `output`."""

    position: Position
    visits: Sequence[Visit] = ()
    output: Any = None
    error: Failure | None = None


class _FailedError(Exception):
    def __init__(self, code: str, message: str) -> None:
        self.failure = Failure(code=code, message=message)


def starting_position(flow: Flow) -> Position:
    state = {name: EMPTY.get(key.reducer) if key.initial is None else key.initial for name, key in flow.state.items()}
    return Position(state={name: value for name, value in state.items() if value is not None})


def advance(flow: Flow, flow_input: Any, position: Position, finished: Sequence[Finished]) -> Advance:
    """`finished` holds the last step's visits in the order they were planned, which is the order of their writes."""
    state, conflict = _merged(flow, position.state, finished)
    position = position.model_copy(update={"state": state})
    for visit in finished:
        if visit.error:
            message = f"The node {visit.node} failed: {visit.error.message}"
            return Advance(position, error=Failure(code=visit.error.code, message=message))
    if conflict:
        return Advance(position, error=conflict)
    try:
        return _plan(flow, flow_input, position, {visit.node for visit in finished})
    except _FailedError as failed:
        return Advance(position, error=failed.failure)


def _merged(
    flow: Flow, before: Mapping[str, Any], finished: Sequence[Finished]
) -> tuple[dict[str, Any], Failure | None]:
    writes: dict[str, list[Finished]] = {}
    for visit in finished:
        if visit.error is None and (key := flow.nodes[visit.node].output):
            writes.setdefault(key, []).append(visit)
    state, failure = dict(before), None
    for key, writers in writes.items():
        try:
            state[key] = _reduced(key, flow.state[key].reducer if key in flow.state else None, state.get(key), writers)
        except _FailedError as failed:
            failure = failure or failed.failure
    return state, failure


def _reduced(key: str, reducer: Reducer | None, value: Any, writers: list[Finished]) -> Any:
    if reducer is None and len(writers) > 1:
        nodes = " and ".join(writer.node for writer in writers[:2])
        raise _FailedError(
            "write_conflict", f"The nodes {nodes} both wrote state.{key} in one step. Give it a reducer."
        )
    if reducer == "append":
        return [*value, *(writer.output for writer in writers)]
    if reducer not in ("merge", "sum"):
        return writers[-1].output
    for writer in writers:
        if type(writer.output) not in ((dict,) if reducer == "merge" else (int, float)):
            wanted = "an object" if reducer == "merge" else "a number"
            raise _FailedError(
                "invalid_write", f"The node {writer.node} must give {wanted} to {reducer} into state.{key}."
            )
    if reducer == "sum":
        return sum((writer.output for writer in writers), value)
    return {name: part for each in (value, *(writer.output for writer in writers)) for name, part in each.items()}


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except BadExpression as error:
        raise _FailedError("expression_failed", f"In {place}, {error}.") from None


def _plan(flow: Flow, flow_input: Any, position: Position, ran: set[str]) -> Advance:
    with _blaming(f"the flow's data after {', '.join(sorted(ran)) or 'its input'}"):
        scope = Scope({"input": flow_input, "state": position.state})
    reached = [(at, edge) for at, edge in enumerate(flow.edges) if ran.intersection(edge.sources)]
    waiting = {*position.waiting_joins, *(at for at, edge in reached if edge.is_join)}
    visits = [] if position.step else [_visit(flow, flow.start, scope)]
    visits += [visit for _, edge in reached if not edge.is_join for visit in _follow(flow, edge, scope)]
    while ready := _ready_joins(flow, waiting, {visit.node for visit in visits}):
        waiting -= set(ready)
        visits += [visit for at in ready for visit in _follow(flow, flow.edges[at], scope)]
    if not visits:
        return Advance(position.model_copy(update={"waiting_joins": []}), output=_output(flow, position.state, scope))
    visits = _in_order(visits)
    if position.step >= flow.limits.steps:
        message = f"The limit of {flow.limits.steps} steps was reached before the node {visits[0].node}."
        raise _FailedError("step_limit_exceeded", f"{message} Raise limits.steps, or check the loop's `when`.")
    return Advance(Position(step=position.step + 1, state=position.state, waiting_joins=sorted(waiting)), visits)


def _in_order(visits: list[Visit]) -> list[Visit]:
    """One visit for each node that plain edges lead to, by name, then those of each for_each."""
    plain = {visit.node: visit for visit in visits if visit.item_index is None}
    return [*(plain[node] for node in sorted(plain)), *(visit for visit in visits if visit.item_index is not None)]


def _ready_joins(flow: Flow, waiting: set[int], active: set[str]) -> list[int]:
    """A join goes on once nothing that is still running can reach a node that it waits for."""

    def may_yet_arrive(join: Edge, starts: set[str]) -> bool:
        return not flow.reachable(starts, avoiding=join.to).isdisjoint(join.sources)

    unblocked = [at for at in sorted(waiting) if not may_yet_arrive(flow.edges[at], active)]
    first = [at for at in unblocked if not may_yet_arrive(flow.edges[at], {flow.edges[n].to for n in waiting - {at}})]
    # Joins that only wait for each other go on together.
    return first or ([] if active else unblocked)


def _follow(flow: Flow, edge: Edge, scope: Scope) -> list[Visit]:
    place = f"the edge from {' and '.join(edge.sources)} to the node {edge.to}"
    with _blaming(place):
        filters_items = edge.when is not None and "item" in references(edge.when).variables
        if not filters_items and not _holds(edge.when, scope):
            return []
        if edge.for_each is None:
            return [_visit(flow, edge.to, scope)]
        items = scope.value_of(edge.for_each)
        if not isinstance(items, list):
            raise BadExpression(f"for_each needs a list, but {edge.for_each!r} is not one")
        if len(items) > MOST_VISITS_A_STEP:
            raise BadExpression(f"for_each has {len(items):,} items, and the limit is {MOST_VISITS_A_STEP:,}")
        scopes = ((at, Scope({"item": item}, scope)) for at, item in enumerate(items))
        return [
            _visit(flow, edge.to, own, at, edge.max_parallel)
            for at, own in scopes
            if not filters_items or _holds(edge.when, own)
        ]


def _holds(condition: str | None, scope: Scope) -> bool:
    value = True if condition is None else scope.value_of(condition)
    if not isinstance(value, bool):
        raise BadExpression(f"`when` must be true or false, but {condition!r} is neither")
    return value


def _visit(flow: Flow, name: str, scope: Scope, item_index: int | None = None, max_parallel: int = 1) -> Visit:
    node = flow.nodes[name]
    usual: Any = {} if node.tool else "input" if item_index is None else "item"
    with _blaming(f"the input of the node {name}"):
        return Visit(name, scope.value_of(usual if node.input is None else node.input), item_index, max_parallel)


def _output(flow: Flow, state: dict[str, Any], scope: Scope) -> Any:
    with _blaming("the flow's output"):
        try:
            return state if flow.output is None else scope.value_of(flow.output)
        except BadExpression:
            wanted = {key for _, text in expressions_in(flow.output, "") for key in references(text).state_keys}
            if wanted <= state.keys():
                raise
            return None  # The branch that would have written it was not taken.
