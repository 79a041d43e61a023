"""Taking a flow run from one step to the next."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy import bindparam, func, select

from stanchion.crash_points import crash_point
from stanchion.domain.agents import RoleLimits, tighter_limits
from stanchion.domain.builtin_tools import shares_activity
from stanchion.domain.context import QUESTION_SLOT, EntryKind
from stanchion.domain.failure import INTERNAL_ERROR, Failure
from stanchion.domain.flows.definition import FlowRelease
from stanchion.domain.flows.stepper import Advance, Finished, Visit, as_labels
from stanchion.domain.schemas import as_text
from stanchion.domain.steps import FlowRef, PlannedVisit, Step, Verdict
from stanchion.domain.text import storable_json
from stanchion.domain.views import OPEN_STATUSES
from stanchion.domain.workspaces import MAIN
from stanchion.engine import endings, operations
from stanchion.engine.reviews import task_slots
from stanchion.engine.state import RoleState, Version
from stanchion.store import definitions
from stanchion.store.db.transaction import Changes, Tx
from stanchion.store.events import streams
from stanchion.store.execution import contexts, flow_states, flows, runs
from stanchion.store.execution.flow_states import FlowState
from stanchion.store.tables import OperationRow, RoleRow, RunRow

# Visits under way, so that a workflow's payloads stay small.
MOST_AT_ONCE = 200
# How many visits of a fan-out are looked at, beyond those that it has slots for.
_VISITS_AHEAD = 100
_WHOLE_RESULT_TOKENS = 10**9
_LOST = Failure(code="interrupted", message="Its workflow was terminated before it finished.")
# After a visit's id, the id of its tool's call.
_CALL = ".call"
_VisitRows = tuple[RoleRow, OperationRow | None]
_ROOT = select(RunRow, RoleRow).join(RunRow, RunRow.id == RoleRow.run_id).where(RoleRow.id == bindparam("root"))
_PLACE = func.row_number().over(partition_by=[RoleRow.name, RoleRow.max_parallel], order_by=RoleRow.id).label("place")
_RANKED = (
    select(RoleRow.id, RoleRow.max_parallel, _PLACE)
    .where(RoleRow.run_id == bindparam("run"), RoleRow.step == bindparam("step"), RoleRow.finished_at.is_(None))
    .subquery()
)
# The first of each fan-out, so that a long one hides no other.
_OPEN_VISITS = (
    select(RoleRow, OperationRow)
    .join(_RANKED, _RANKED.c.id == RoleRow.id)
    .outerjoin(OperationRow, OperationRow.id == RoleRow.id + _CALL)
    .where(_RANKED.c.place <= _RANKED.c.max_parallel + bindparam("ahead"))
    .order_by(RoleRow.id)
)


@dataclass(frozen=True)
class FinishedStep:
    release: FlowRelease
    state: FlowState
    visits: list[Finished]
    # The root's rows, on which the next step may be committed without a lock.
    root: RoleState


@dataclass(frozen=True)
class OpenStep:
    release: FlowRelease
    root: RoleState
    # They share the root's version, so that one's commit does not outdate the others.
    roles: list[RoleState]
    # Set if the step has just begun, and these are all of its visits.
    state: FlowState | None = None

    @property
    def visits(self) -> list[PlannedVisit]:
        return [_planned(self.release, each.role) for each in self.roles]

    def finished(self) -> FinishedStep | None:
        """What the step gave, if the cached rows show all of it."""
        # The version is looked at last, since a visit's row shows its ending before that has committed.
        if self.state is None or any(each.role.is_open for each in self.roles) or self.root.version.lock is None:
            return None
        return FinishedStep(self.release, self.state, [_finished(each.role) for each in self.roles], self.root)


def look(db: Tx, flow: FlowRef, known: FlowState | None = None) -> Verdict | OpenStep | FinishedStep:
    """The next visits that are still open or, once there are none, what the step gave."""
    root = _load_root(db, flow)
    if not (run := root.run).is_open:
        return runs.ended(run)
    if run.status == "queued" and task_slots.reading_phase(db, run):
        return Verdict("wait", seconds=task_slots.LOOK_AGAIN_SECONDS)
    for visit_id in flow.unfinished:
        if (visit := db.get(RoleRow, visit_id)) and visit.is_open:
            endings.end_role(db, run, visit, error=runs.reason_to_halt(db, run, visit) or _LOST)
    release, step = flows.release_of(db, run.release_id), flow_states.present_step(db, run.id)
    halt = runs.reason_to_halt(db, run, root.role)
    if not halt and (visits := db.execute(_OPEN_VISITS, {"run": run.id, "step": step, "ahead": _VISITS_AHEAD}).all()):
        return _open_step(release, root, visits)
    if flow.in_hand:
        return Verdict("done")
    if halt:
        for visit in flows.visits_of(db, run.id, step, RoleRow.status.in_(OPEN_STATUSES)):
            endings.end_role(db, run, visit, error=halt)
    finished = [_finished(visit) for visit in flows.visits_of(db, run.id, step)]
    return FinishedStep(release, flow_states.load(db, run.id, release.flow, known), finished, root.as_plain())


def commit_step(db: Tx, flow: FlowRef, finished: FinishedStep, advance: Advance) -> Verdict | OpenStep | None:
    """Return None if there is need to look again, as when another worker has already committed this step."""
    root = _load_root(db, flow)
    if not root.run.is_open or flow_states.present_step(db, flow.run_id) != finished.state.position.step:
        return None
    return take_step(finished, advance, db, root)


def take_step(finished: FinishedStep, advance: Advance, db: Changes, root: RoleState) -> Verdict | OpenStep:
    db.after_commit.append(partial(crash_point, "after_step"))
    run, release, before, position = root.run, finished.release, finished.state.position, advance.position
    error = runs.reason_to_halt(db, run, root.role) or advance.error
    if not error and (missing := flows.deleted_agent(db, release)):
        error = Failure(code="stopped", message=f"It was stopped because its agent {missing} was deleted.")
    if error or not advance.visits:
        flow_states.save_checkpoint(db.session, run.id, position.model_copy(update={"step": before.step}))
        endings.end_role(db, run, root.role, output=None if error else advance.output, error=error)
        return runs.ended(run)
    if position.waiting_joins != before.waiting_joins:
        flow_states.save_waiting_joins(db.session, run.id, position.waiting_joins)
    if run.status == "queued":
        root.role.status = "running"
        runs.begin(db, run)
    visits = [_add_visit(db, run, release, position.step, at, visit) for at, visit in enumerate(advance.visits)]
    nodes = list(dict.fromkeys(visit.node for visit in advance.visits))
    streams.emit(db, run.id, "step.started", {"number": position.step, "nodes": nodes, "visits": len(visits)}, run.id)
    return _open_step(release, root, visits, replace(finished.state, position=position))


def lone_quick_call(finished: FinishedStep, advance: Advance) -> Step | None:
    """The call of the step's visit, if it has only one and that shares an activity."""
    if len(advance.visits) != 1 or not _shares_activity(finished.release, advance.visits[0].node):
        return None
    visit_id = _visit_id(finished.root.run, advance.position.step, 0)
    return Step(finished.root.run.id, visit_id, visit_id + _CALL, 1)


def is_small(advance: Advance) -> bool:
    """A larger step is looked at in parts."""
    return len(advance.visits) <= _VISITS_AHEAD


def give_up(db: Tx, flow: FlowRef) -> Verdict:
    streams.lock(db, flow.run_id)
    if (run := db.get_one(RunRow, flow.run_id)).is_open:
        endings.end_role(db, run, runs.root_of(db, run), error=INTERNAL_ERROR)
    return runs.ended(run)


def _load_root(db: Tx, flow: FlowRef) -> RoleState:
    lock = streams.lock(db, flow.run_id)
    run, root = db.execute(_ROOT, {"root": flows.root_id(flow.run_id)}).one()
    if run.is_open:
        runs.allow_for_stalls(db, run)
    return RoleState(Version(lock), run, root, {})


def _open_step(
    release: FlowRelease, root: RoleState, visits: Iterable[_VisitRows], state: FlowState | None = None
) -> OpenStep:
    root = root.as_plain()
    roles = [RoleState(root.version, root.run, role, {call.id: call} if call else {}) for role, call in visits]
    return OpenStep(release, root, [each.as_plain() for each in roles], state)


def _finished(visit: RoleRow) -> Finished:
    # A cached row must give what another worker would read.
    return Finished(visit.name, storable_json(visit.output), visit.error)


def _visit_id(run: RunRow, step: int, position: int) -> str:
    # Padded, so that ids sort in the order of the writes.
    return f"{run.id}.{step:06}.{position:05}"


def _add_visit(db: Changes, run: RunRow, release: FlowRelease, step: int, position: int, visit: Visit) -> _VisitRows:
    node, call = release.flow.nodes[visit.node], None
    visit_id, task = _visit_id(run, step, position), as_text(_input_of(release, visit))
    release_id = release.agents[node.agent] if node.agent else run.release_id
    own = definitions.load_release(db, release_id).agent.limits if node.agent else RoleLimits()
    role = runs.add_role(
        db,
        run,
        visit_id,
        visit.node,
        task,
        release_id=release_id,
        parent_id=flows.root_id(run.id),
        step=step,
        item_index=visit.item_index,
        max_parallel=min(visit.max_parallel, MOST_AT_ONCE),
        limits=tighter_limits(own, node.limits),
        workspace=visit_id if node.agent else MAIN,
        sources=[int(label.removeprefix("s")) for label in visit.attached] if node.agent else None,
    )
    if node.tool is None:
        contexts.tell(db, run, role, EntryKind.QUESTION, task, QUESTION_SLOT)
    else:
        call = operations.create(
            db,
            run,
            role,
            visit_id + _CALL,
            turn=1,
            kind="tool",
            name=node.tool,
            position=position,
            room_tokens=_WHOLE_RESULT_TOKENS,
            raw_arguments=task,
        )
    return role, call


def _input_of(release: FlowRelease, visit: Visit) -> Any:
    tool = release.tools.get(release.flow.nodes[visit.node].tool or "")
    if tool is None or not tool.file_parameters:
        return visit.input
    return visit.input | {name: as_labels(visit.input[name]) for name in tool.file_parameters if name in visit.input}


def _planned(release: FlowRelease, visit: RoleRow) -> PlannedVisit:
    node = release.flow.nodes[visit.name]
    return PlannedVisit(
        role_id=visit.id,
        node=visit.name,
        operation_id=visit.id + _CALL if node.tool else "",
        slots=visit.max_parallel or 1,
        takes_files=bool(node.files),
        shares_activity=_shares_activity(release, visit.name),
    )


def _shares_activity(release: FlowRelease, name: str) -> bool:
    node = release.flow.nodes[name]
    tool = release.tools_for(None, material=False, task=True).get(node.tool or "")
    return tool is not None and shares_activity(tool) and not node.files
