"""Flow runs. A flow's root role holds no context, and each visit of a node is a role beneath it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from stanchion.domain import steps
from stanchion.domain.access import Principal
from stanchion.domain.agents import RoleLimits, tighter_limits
from stanchion.domain.context import QUESTION_SLOT, EntryKind
from stanchion.domain.errors import Conflict
from stanchion.domain.failure import INTERNAL_ERROR, Failure
from stanchion.domain.flows.definition import FlowRelease
from stanchion.domain.flows.stepper import Advance, Finished, Position, Visit, starting_position
from stanchion.domain.requests import NewFlowRun
from stanchion.domain.schemas import as_text
from stanchion.domain.steps import FlowRef, PlannedVisit, Verdict
from stanchion.domain.views import OPEN_STATUSES, FlowGraph, Page, RunView, Started, VisitView
from stanchion.domain.workspaces import MAIN, WorkspaceRef
from stanchion.store import access, contexts, definitions, endings, outbox, runs, streams
from stanchion.store.definitions import AGENT, FLOW
from stanchion.store.ids import new_id
from stanchion.store.pages import Paging, page_by
from stanchion.store.tables import FlowStateRow, OperationRow, ReleaseRow, RoleRow, RunRow
from stanchion.store.transaction import Tx

# A workflow takes a large fan-out in parts, so that its payloads and its history stay small.
_VISITS_AT_ONCE = 200
_WHOLE_RESULT_TOKENS = 10**9
_LOST = Failure(code="interrupted", message="Its workflow was terminated before it finished.")


@dataclass(frozen=True)
class FinishedStep:
    release: FlowRelease
    input: Any
    position: Position
    visits: list[Finished]


@dataclass(frozen=True)
class Handover:
    visit_id: str
    target: WorkspaceRef
    # Each workspace to copy from, the path in it, and the folder of the target that the copy goes under.
    copies: list[tuple[WorkspaceRef, str, str]]


def _release(db: Tx, release_id: str) -> FlowRelease:
    release = definitions.load_release(db, release_id)
    assert isinstance(release, FlowRelease)
    return release


def start_flow(db: Tx, principal: Principal, name: str, request: NewFlowRun) -> Started:
    project = access.project_for(principal, request.project)
    version, release_id = definitions.release_to_run(db, FLOW, name)
    release = _release(db, release_id)
    if missing := _deleted_agent(db, release):
        raise Conflict("agent_deleted", f"The flow's agent {missing} was deleted. Publish both again.")
    run_id = new_id("run")
    streams.open_stream(db, run_id)
    run = RunRow(
        id=run_id,
        scope_id=run_id,
        number=1,
        kind="flow",
        workflow_id=run_id,
        agent=name,
        release=version,
        release_id=release_id,
        project=project,
        owner=principal.name,
        principal=principal,
        limits=release.flow.limits,
        deadline=runs.deadline_after(db, release.flow.limits),
        created_at=db.now,
    )
    db.add_all([run, FlowStateRow(run_id=run_id, input=request.input, position=starting_position(release.flow))])
    runs.add_role(db, run, _root_id(run_id), name, as_text(request.input))
    runs.announce_run(db, run)
    outbox.start_workflow(db, steps.FLOW_RUN, run_id, FlowRef(run_id), f"{name}: flow")
    return Started(run_id=run_id)


def _deleted_agent(db: Tx, release: FlowRelease) -> str | None:
    if not release.agents:
        return None
    live = definitions.published_names(db, AGENT)
    kept = set(db.scalars(select(ReleaseRow.id).where(ReleaseRow.id.in_(release.agents.values()))))
    return next((name for name, pinned in release.agents.items() if name not in live or pinned not in kept), None)


def _visits(db: Tx, run_id: str, step: int, *only: Any, limit: int | None = None) -> Sequence[RoleRow]:
    visits = select(RoleRow).filter_by(run_id=run_id, step=step).where(*only)
    return db.scalars(visits.order_by(RoleRow.id).limit(limit)).all()


def look(db: Tx, flow: FlowRef) -> Verdict | FinishedStep:
    """The visits still to make or, once there are none, what the step gave."""
    streams.lock(db, flow.run_id)
    run, state = db.get_one(RunRow, flow.run_id), db.get_one(FlowStateRow, flow.run_id)
    if not run.is_open:
        return runs.ended(run)
    for visit_id in flow.unfinished:
        if (visit := db.get(RoleRow, visit_id)) and visit.is_open:
            endings.end_role(db, run, visit, error=runs.reason_to_halt(db, run, visit) or _LOST)
    root, step = db.get_one(RoleRow, _root_id(run.id)), state.position.step
    if halt := runs.reason_to_halt(db, run, root):
        for visit in _visits(db, run.id, step, RoleRow.status.in_(OPEN_STATUSES)):
            endings.end_role(db, run, visit, error=halt)
    elif waiting := _visits(db, run.id, step, RoleRow.status.in_(OPEN_STATUSES), limit=_VISITS_AT_ONCE):
        return _to_make(db, run, waiting)
    finished = [Finished(visit.name, visit.output, visit.error) for visit in _visits(db, run.id, step)]
    return FinishedStep(_release(db, run.release_id), state.input, state.position, finished)


def commit_step(db: Tx, flow: FlowRef, finished_step: int, advance: Advance) -> Verdict | None:
    """Return None if another worker has already committed this step."""
    streams.lock(db, flow.run_id)
    run, state = db.get_one(RunRow, flow.run_id), db.get_one(FlowStateRow, flow.run_id)
    if not run.is_open or state.position.step != finished_step:
        return None
    root, release = db.get_one(RoleRow, _root_id(run.id)), _release(db, run.release_id)
    error = runs.reason_to_halt(db, run, root) or advance.error
    if not error and (missing := _deleted_agent(db, release)):
        error = Failure(code="stopped", message=f"It was stopped because its agent {missing} was deleted.")
    if error or not advance.visits:
        state.position = advance.position.model_copy(update={"step": finished_step})
        endings.end_role(db, run, root, output=None if error else advance.output, error=error)
        return runs.ended(run)
    state.position = advance.position
    if run.status == "queued":
        run.status = root.status = "running"
        runs.announce_run(db, run)
    step = advance.position.step
    visits = [_add_visit(db, run, release, step, at, visit) for at, visit in enumerate(advance.visits)]
    record = {"number": step, "nodes": list(dict.fromkeys(visit.name for visit in visits)), "visits": len(visits)}
    streams.emit(db, run.id, "step.started", record, run.id)
    return _to_make(db, run, visits[:_VISITS_AT_ONCE])


def give_up(db: Tx, flow: FlowRef) -> Verdict:
    streams.lock(db, flow.run_id)
    if (run := db.get_one(RunRow, flow.run_id)).is_open:
        endings.end_role(db, run, runs.root_of(db, run), error=INTERNAL_ERROR)
    return runs.ended(run)


def _add_visit(db: Tx, run: RunRow, release: FlowRelease, step: int, position: int, visit: Visit) -> RoleRow:
    node = release.flow.nodes[visit.node]
    # Padded, so that ids sort in the order of the writes.
    visit_id, task = f"{run.id}.{step:06}.{position:05}", as_text(visit.input)
    release_id = release.agents[node.agent] if node.agent else run.release_id
    own = definitions.load_release(db, release_id).agent.limits if node.agent else RoleLimits()
    role = runs.add_role(
        db,
        run,
        visit_id,
        visit.node,
        task,
        release_id=release_id,
        parent_id=_root_id(run.id),
        step=step,
        item_index=visit.item_index,
        max_parallel=visit.max_parallel,
        limits=tighter_limits(own, node.limits),
        workspace=visit_id if node.agent else MAIN,
    )
    if node.tool is None:
        contexts.tell(db, run, role, EntryKind.QUESTION, task, QUESTION_SLOT)
    else:
        call = OperationRow(
            id=_call_id(visit_id),
            run_id=run.id,
            role_id=visit_id,
            seq=streams.next_seq(db, run.id),
            kind="tool",
            name=node.tool,
            turn=1,
            position=position,
            room_tokens=_WHOLE_RESULT_TOKENS,
            raw_arguments=task,
        )
        db.add(call)
    return role


def _root_id(run_id: str) -> str:
    return f"{run_id}.0"


def _call_id(visit_id: str) -> str:
    return f"{visit_id}.call"


def _to_make(db: Tx, run: RunRow, visits: Sequence[RoleRow]) -> Verdict:
    release = _release(db, run.release_id)

    def planned(visit: RoleRow) -> PlannedVisit:
        node = release.flow.nodes[visit.name]
        tool = release.tools.get(node.tool or "")
        return PlannedVisit(
            role_id=visit.id,
            node=visit.name,
            operation_id=_call_id(visit.id) if node.tool else "",
            quick=len(visits) == 1 and tool is not None and release.is_quick(tool),
            slots=visit.max_parallel or 1,
            takes_files=bool(node.files),
        )

    return Verdict("done", visits=[planned(visit) for visit in visits])


def handovers(db: Tx, run_id: str, visit_ids: Sequence[str]) -> list[Handover]:
    """What to copy before these visits begin, from the last visits of the nodes that they name."""
    flow = _release(db, db.get_one(RunRow, run_id).release_id).flow
    takers = db.scalars(select(RoleRow).where(RoleRow.id.in_(visit_ids), RoleRow.status == "queued")).all()
    givers = {giver: takers[0].step for taker in takers for giver in flow.nodes[taker.name].files}
    last_visits = {giver: _last_visits(db, run_id, giver, step) for giver, step in givers.items()}

    def copies(taker: RoleRow) -> Iterator[tuple[WorkspaceRef, str, str]]:
        for giver, paths in flow.nodes[taker.name].files.items():
            # The tool nodes of a flow share one workspace, where an agent's visits have one each.
            sources = {visit.workspace: visit.item_index for visit in last_visits[giver]}
            for name, item_index in sources.items():
                folder = "" if item_index is None or name == MAIN else f"{giver}/{item_index}"
                if name != taker.workspace:
                    yield from ((WorkspaceRef(run_id, name, run_id), path, folder) for path in paths)

    return [Handover(each.id, WorkspaceRef(run_id, each.workspace, run_id), list(copies(each))) for each in takers]


def _last_visits(db: Tx, run_id: str, node: str, before_step: int | None) -> Sequence[RoleRow]:
    earlier = select(RoleRow.step).filter_by(run_id=run_id, name=node).where(RoleRow.step < before_step)
    step = db.scalar(earlier.order_by(RoleRow.step.desc()).limit(1))
    return _visits(db, run_id, step, RoleRow.name == node) if step else []


def has_yet_to_begin(db: Tx, visit_id: str) -> bool:
    return db.scalar(select(RoleRow.status).filter_by(id=visit_id)) == "queued"


def fail_visit(db: Tx, run_id: str, visit_id: str, failure: Failure) -> None:
    streams.lock(db, run_id)
    if (visit := db.get_one(RoleRow, visit_id)).status == "queued":
        endings.end_role(db, db.get_one(RunRow, run_id), visit, error=failure)


def get_graph(db: Tx, principal: Principal, run_id: str) -> FlowGraph:
    run = access.own_run(db, principal, run_id)
    if run.kind != "flow":
        raise access.missing("flow run", run_id)
    # Not whole rows: each holds its input and output, and the console asks again at every step.
    shown = select(RoleRow.id, RoleRow.name, RoleRow.step, RoleRow.item_index, RoleRow.status, RoleRow.error)
    visits = shown.where(RoleRow.run_id == run_id, RoleRow.step.is_not(None)).order_by(RoleRow.id)
    state = db.get_one(FlowStateRow, run_id)
    return FlowGraph(
        flow=_release(db, run.release_id).flow,
        input=state.input,
        state=state.position.state,
        visits=[VisitView.model_validate(row) for row in db.execute(visits)],
    )


def list_flow_runs(db: Tx, principal: Principal, name: str, paging: Paging) -> Page[RunView]:
    definitions.find(db, FLOW, name)
    own = select(RunRow).filter_by(kind="flow", agent=name, owner=principal.name)
    return page_by(db, own, RunRow.id, paging, RunView.model_validate)
