"""Which files a flow copies into a visit's workspace before the visit begins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Select, select

from stanchion.domain.failure import Failure
from stanchion.domain.workspaces import MAIN, WorkspaceRef
from stanchion.engine import endings
from stanchion.store.db.transaction import Tx
from stanchion.store.events import streams
from stanchion.store.execution import flows
from stanchion.store.tables import RoleRow, RunRow


@dataclass(frozen=True)
class Handover:
    visit_id: str
    target: WorkspaceRef
    # Each workspace to copy from, the path in it, and the folder of the target that the copy goes under.
    copies: list[tuple[WorkspaceRef, str, str]]


def due_for(db: Tx, run_id: str, visit_ids: Sequence[str]) -> list[Handover]:
    """What to copy before these visits begin, from the last visits of the nodes that they name."""
    flow = flows.release_of(db, db.get_one(RunRow, run_id).release_id).flow
    visits = db.scalars(select(RoleRow).where(RoleRow.id.in_(visit_ids), RoleRow.status == "queued")).all()
    one_of_each = {(visit.name, visit.workspace): visit for visit in visits}
    takers = [visit for visit in one_of_each.values() if has_yet_to_begin(db, visit.id)]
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
    return flows.visits_of(db, run_id, step, RoleRow.name == node) if step else []


def _served_with(visit: RoleRow) -> Select[RoleRow]:
    """A tool node's visits share a workspace, and so one copy: a second would undo what the first had edited."""
    if visit.workspace != MAIN:
        return select(RoleRow).filter_by(id=visit.id)
    return select(RoleRow).filter_by(run_id=visit.run_id, step=visit.step, name=visit.name)


def has_yet_to_begin(db: Tx, visit_id: str) -> bool:
    return db.scalar(_served_with(db.get_one(RoleRow, visit_id)).where(RoleRow.status != "queued").limit(1)) is None


def fail_visits(db: Tx, run_id: str, visit_id: str, failure: Failure) -> None:
    streams.lock(db, run_id)
    if has_yet_to_begin(db, visit_id):
        run = db.get_one(RunRow, run_id)
        for visit in db.scalars(_served_with(db.get_one(RoleRow, visit_id)).order_by(RoleRow.id)).all():
            endings.end_role(db, run, visit, error=failure)
