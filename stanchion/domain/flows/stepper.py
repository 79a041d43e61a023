"""One step of a flow: merge what its visits wrote, then work out the next visits."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from stanchion.domain.failure import Failure
from stanchion.domain.flows.definition import Edge, Flow, Reducer
from stanchion.domain.flows.expressions import BadExpression, Conversions, Scope, references
from stanchion.domain.flows.graph import is_join, reachable, sources_of, upstream_first
from stanchion.domain.record import Record

EMPTY: dict[Reducer | None, Any] = {"append": [], "merge": {}, "sum": 0}
MOST_ITEMS = 10_000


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
    # The labels of the files that an agent is handed.
    attached: Sequence[str] = ()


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


def advance(
    flow: Flow,
    flow_input: Any,
    position: Position,
    finished: Sequence[Finished],
    conversions: Conversions | None = None,
    files: Sequence[Any] = (),
) -> Advance:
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
        scope = Scope(flow_input, state, conversions or Conversions(), files or [])
        return _plan(flow, scope, position, {visit.node for visit in finished})
    except _FailedError as failed:
        return Advance(position, error=failed.failure)


def accumulates(flow: Flow, node: str) -> bool:
    """Whether each visit of the node leaves a trace in the state, and not only its last."""
    return _reducer_of(flow, flow.nodes[node].output or "") in EMPTY


def replayed(flow: Flow, state: Mapping[str, Any], visits: Sequence[Finished]) -> dict[str, Any]:
    """The state after the visits of some whole steps, which are known to have merged without a fault."""
    after = dict(state)
    for key, writers in _writers_by_key(flow, visits).items():
        after[key] = _reduced(key, _reducer_of(flow, key) or "replace", after.get(key), writers)
    return after


def _reducer_of(flow: Flow, key: str) -> Reducer | None:
    return flow.state[key].reducer if key in flow.state else None


def _writers_by_key(flow: Flow, finished: Sequence[Finished]) -> dict[str, list[Finished]]:
    writes: dict[str, list[Finished]] = {}
    for visit in finished:
        if visit.error is None and (key := flow.nodes[visit.node].output):
            writes.setdefault(key, []).append(visit)
    return writes


def _merged(
    flow: Flow, before: Mapping[str, Any], finished: Sequence[Finished]
) -> tuple[dict[str, Any], Failure | None]:
    state, failure = dict(before), None
    for key, writers in _writers_by_key(flow, finished).items():
        try:
            state[key] = _reduced(key, _reducer_of(flow, key), state.get(key), writers)
        except _FailedError as failed:
            failure = failure or failed.failure
    return state, failure


def _reduced(key: str, reducer: Reducer | None, value: Any, writers: list[Finished]) -> Any:
    if reducer is None and len(writers) > 1:
        first, second = (writer.node for writer in writers[:2])
        who = f"Two visits of the node {first}" if first == second else f"The nodes {first} and {second}"
        raise _FailedError("write_conflict", f"{who} both wrote state.{key} in one step. Give it a reducer.")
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
    if reducer == "merge":
        return {name: part for each in (value, *(writer.output for writer in writers)) for name, part in each.items()}
    for writer in writers:
        if abs(writer.output) > sys.float_info.max or abs(value := value + writer.output) > sys.float_info.max:
            raise _FailedError("invalid_write", f"The node {writer.node} made the sum in state.{key} too large.")
    return value


@contextmanager
def _failing_at(place: str) -> Iterator[None]:
    try:
        yield
    except BadExpression as error:
        raise _FailedError("expression_failed", f"In {place}, {error}.") from None


def _plan(flow: Flow, scope: Scope, position: Position, ran: set[str]) -> Advance:
    reached = [(at, edge) for at, edge in enumerate(flow.edges) if ran.intersection(sources_of(edge))]
    waiting = {*position.waiting_joins, *(at for at, edge in reached if is_join(edge))}
    visits = [] if position.step else [_visit(flow, flow.start, scope)]
    visits += [visit for _, edge in reached if not is_join(edge) for visit in _follow(flow, edge, scope)]
    while (ready := _next_join(flow, waiting, {visit.node for visit in visits})) is not None:
        waiting.remove(ready)
        visits += _follow(flow, flow.edges[ready], scope)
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
    return [*(plain[node] for node in sorted(plain)), *_numbered_through(visits)]


def _numbered_through(visits: list[Visit]) -> Iterator[Visit]:
    """A second for_each into a node counts on from the first, since an index names the folder of a visit's files."""
    offsets, free = Counter[str](), Counter[str]()
    for visit in visits:
        if visit.item_index is not None:
            if visit.item_index + offsets[visit.node] < free[visit.node]:
                offsets[visit.node] = free[visit.node]
            free[visit.node] = (index := visit.item_index + offsets[visit.node]) + 1
            yield replace(visit, item_index=index)


def _next_join(flow: Flow, waiting: set[int], active: set[str]) -> int | None:
    """A join goes on once nothing that is still running can reach a node that it waits for.

    The one furthest upstream goes first, since what it starts may be on the way to another.
    """
    joins = {at: flow.edges[at] for at in sorted(waiting)}
    ready = [at for at, join in joins.items() if reachable(flow, active, avoiding=join.to).isdisjoint(sources_of(join))]
    depth = upstream_first(flow) if ready else {}
    return min(ready, key=lambda at: max(depth[source] for source in sources_of(joins[at])), default=None)


def _follow(flow: Flow, edge: Edge, scope: Scope) -> list[Visit]:
    place = f"the edge from {' and '.join(sources_of(edge))} to the node {edge.to}"
    with _failing_at(place):
        filters_items = edge.when is not None and "item" in references(edge.when).variables
        if not filters_items and not _holds(edge.when, scope):
            return []
        if edge.for_each is None:
            return [_visit(flow, edge.to, scope)]
        items = scope.value_of(edge.for_each)
        if not isinstance(items, list):
            raise BadExpression(f"for_each needs a list, but {edge.for_each!r} is not one")
        if len(items) > MOST_ITEMS:
            raise BadExpression(f"for_each has {len(items):,} items, and the limit is {MOST_ITEMS:,}")
        return [
            replace(_visit(flow, edge.to, scope, at, item), max_parallel=edge.max_parallel)
            for at, item in enumerate(items)
            if not filters_items or _holds(edge.when, scope, item)
        ]


def _holds(condition: str | None, scope: Scope, item: Any = None) -> bool:
    value = True if condition is None else scope.value_of(condition, item)
    if not isinstance(value, bool):
        raise BadExpression(f"`when` must be true or false, but {condition!r} is neither")
    return value


def _visit(flow: Flow, name: str, scope: Scope, item_index: int | None = None, item: Any = None) -> Visit:
    node = flow.nodes[name]
    usual: Any = {} if node.tool else "input" if item_index is None else "item"
    with _failing_at(f"the input of the node {name}"):
        value = scope.value_of(usual if node.input is None else node.input, item)
        if node.tool and not isinstance(value, dict):
            raise BadExpression(f"a tool needs an object of arguments, but {node.input!r} is not one")
    with _failing_at(f"the attachments of the node {name}"):
        attached = _labels(scope.value_of(node.attach or [], item), [file["label"] for file in scope.files])
    return Visit(name, value, item_index, attached=attached)


def as_labels(files: Any) -> Any:
    """Where a file's label is wanted, an element of `files` will do."""
    if isinstance(files, list):
        return list(map(as_labels, files))
    return files.get("label", files) if isinstance(files, dict) else files


def _labels(files: Any, known: Sequence[str]) -> tuple[str, ...]:
    if isinstance(files, list):
        return tuple(dict.fromkeys(label for each in files for label in _labels(each, known)))
    if (label := as_labels(files)) not in known:
        raise BadExpression("attach needs elements of `files`, such as files[0], or item under a for_each over files")
    return (label,)


def _output(flow: Flow, state: dict[str, Any], scope: Scope) -> Any:
    with _failing_at("the flow's output"):
        # A key is unwritten when its branch was not taken, which is no fault.
        return state if flow.output is None else scope.value_of(flow.output, unwritten_as_null=True)
