"""Starting runs and their roles."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal

from sqlalchemy import bindparam, func, select

from stanchion import stalls, telemetry
from stanchion.domain import steps
from stanchion.domain.access import Principal
from stanchion.domain.agents import Executor, RoleLimits
from stanchion.domain.context import FIRST_FREE_SLOT, QUESTION_SLOT, EntryKind
from stanchion.domain.errors import Overloaded
from stanchion.domain.failure import DEADLINE_EXCEEDED, Failure
from stanchion.domain.forks import ForkPoint
from stanchion.domain.views import BUSY_STATUSES, OPEN_STATUSES, RunView
from stanchion.settings import Settings
from stanchion.store import definitions
from stanchion.store.db.ids import new_id
from stanchion.store.db.transaction import Changes, Tx
from stanchion.store.events import outbox, streams
from stanchion.store.execution import contexts
from stanchion.store.tables import ConversationRow, RoleRow, RunRow

_BACKLOG = select(
    func.count().label("queued"), func.count().filter(RunRow.owner == bindparam("owner")).label("own")
).where(RunRow.status == "queued")


def start_run(
    db: Tx,
    conversation: ConversationRow,
    principal: Principal,
    kind: Literal["foreground", "task"],
    agent: str,
    question: str,
    *,
    release: tuple[int, str] | None = None,
    forked_from: ForkPoint | None = None,
) -> RunRow:
    """A fork goes on from its turn, and its caller gives it its context."""
    version, release_id = release or definitions.release_to_run(db, definitions.AGENT, agent)
    is_task, run_id = kind == "task", new_id("run")
    conversation.run_count += 1
    run = RunRow(
        id=run_id,
        scope_id=conversation.id,
        number=conversation.run_count,
        kind=kind,
        workflow_id=new_id("task") if is_task else run_id,
        agent=agent,
        release=version,
        release_id=release_id,
        project=conversation.project,
        owner=principal.name,
        principal=principal,
        limits=definitions.load_release(db, release_id).agent.limits,
        family=conversation.family,
        forked_from=forked_from,
        created_at=db.now,
    )
    db.add(run)
    root = add_role(db, run, new_id("role"), agent, question, workflow_id=run.workflow_id)
    if not is_task:
        root.thread_id = conversation.id
    if not is_task and not forked_from:
        # Written now, so that it is history even if no worker ever opens the run.
        contexts.tell(db, run, root, EntryKind.QUESTION, question, QUESTION_SLOT)
    turn = forked_from.turn if forked_from else 1
    role = steps.RoleRef(conversation.id, root.id, is_task=is_task, turn=turn, revision=steps.REVISION)
    outbox.queue_run(db, steps.AGENT_RUN, run.workflow_id, role, f"{agent}: {'task' if is_task else 'run'}")
    return run


def require_room(db: Tx, settings: Settings, principal: Principal, *, comes_with: str | None = None) -> None:
    """A task shares the place of the queued run that it comes with, so that a message with files needs only one."""
    backlog = db.stored(_BACKLOG, owner=principal.name).one()
    shared = 1 if comes_with and db.get_one(RunRow, comes_with).status == "queued" else 0
    if backlog.own - shared >= (limit := settings.max_queued_runs_per_user):
        raise _backlog_is_full("You have", limit, "STANCHION_MAX_QUEUED_RUNS_PER_USER")
    if backlog.queued - shared >= (limit := settings.max_queued_runs):
        raise _backlog_is_full("The queue has", limit, "STANCHION_MAX_QUEUED_RUNS")


def _backlog_is_full(who_has: str, limit: int, setting: str) -> Overloaded:
    cause = f"{who_has} as many runs and tasks waiting to begin as {setting} allows ({limit:,})."
    return Overloaded("too_many_queued", f"{cause} Try again when some have begun.")


def add_role(db: Changes, run: RunRow, role_id: str, name: str, task: str, **columns: Any) -> RoleRow:
    """Unless `columns` says otherwise, it has its run's release, and a workflow and a thread of its own."""
    columns = {"release_id": run.release_id, "workflow_id": role_id, "thread_id": role_id} | columns
    return db.make(
        RoleRow,
        id=role_id,
        run_id=run.id,
        name=name,
        task=task,
        next_slot=FIRST_FREE_SLOT,
        created_at=db.now,
        **columns,
    )


def start_executor(db: Tx, run: RunRow, planner: RoleRow, executor: Executor, task: str) -> RoleRow:
    role = add_role(
        db,
        run,
        new_id("role"),
        executor.name,
        task,
        parent_id=planner.id,
        release_id=planner.release_id,
        executor=executor.name,
        workspace=planner.workspace,
        sources=planner.sources,
        limits=executor.limits,
        deadline=earliest(planner.deadline, deadline_after(db, executor.limits)),
    )
    contexts.tell(db, run, role, EntryKind.QUESTION, task, QUESTION_SLOT)
    announce_role(db, run, role, "role.started")
    return role


def begin(db: Changes, run: RunRow) -> None:
    """Its time starts now, however long it was queued."""
    run.status, run.deadline, run.stalls_counted_to = "running", deadline_after(db, run.limits), db.now
    announce_run(db, run)
    label = "stanchion.flow.name" if run.kind == "flow" else "gen_ai.agent.name"
    waited = (db.now - run.created_at).total_seconds()
    db.after_commit.append(partial(telemetry.queue_time.record, waited, {label: run.agent}))


def allow_for_stalls(db: Changes, *accounts: RunRow | RoleRow) -> None:
    for account in accounts:
        if (deadline := deadline_of(account)) != account.deadline:
            account.deadline, account.stalls_counted_to = deadline, db.now


def extend_deadline(run: RunRow, seconds: float) -> None:
    run.deadline = run.deadline and run.deadline + timedelta(seconds=seconds)


def deadline_of(*accounts: RunRow | RoleRow) -> datetime | None:
    """The earliest, with the stalls that their rows do not show yet. One can fall in the middle of a step."""
    moved = (
        each.deadline + timedelta(seconds=stalls.seconds_since(each.stalls_counted_to or each.created_at))
        for each in accounts
        if each.deadline
    )
    return min(moved, default=None)


def begin_visit(db: Changes, run: RunRow, visit: RoleRow) -> None:
    """A node's own time starts when it does, since a large for_each makes its visits queue."""
    visit.status, visit.deadline = "running", deadline_after(db, visit.limits)
    if visit.deadline:
        visit.stalls_counted_to = db.now
    announce_role(db, run, visit, "role.started")


def deadline_after(db: Changes, limits: RoleLimits) -> datetime | None:
    # Capped at a century: an executor's limit is bounded only by its run's.
    return None if limits.seconds is None else db.now + timedelta(seconds=min(limits.seconds, 3e9))


def earliest(*times: datetime | None) -> datetime | None:
    return min(filter(None, times), default=None)


def is_beneath_a_node(run: RunRow, role: RoleRow) -> bool:
    return run.kind == "flow" and role.executor is not None


def halt_of(db: Changes, run: RunRow, role: RoleRow) -> Failure | None:
    """In a flow, an executor also winds down with its node, whose limits it shares."""
    own = run.halt or role.halt
    return own or (db.session.get_one(RoleRow, role.parent_id).halt if is_beneath_a_node(run, role) else None)


def reason_to_halt(db: Changes, run: RunRow, role: RoleRow) -> Failure | None:
    now, deadline = db.now, deadline_of(run, role)
    return halt_of(db, run, role) or (DEADLINE_EXCEEDED if deadline and now >= deadline else None)


def ended(run: RunRow, role: RoleRow | None = None) -> steps.Verdict:
    """The verdict for a run, or a role in it, that is over."""
    over = role or run
    ending = steps.Ending(over.status, over.error.code if over.error else "")
    return steps.Verdict("ended", ending=ending, ended_run_id="" if run.is_open else run.id)


def open_runs(db: Tx, conversation_id: str, kind: str, limit: int | None = None) -> Sequence[RunRow]:
    wanted = RunRow.scope_id == conversation_id, RunRow.kind == kind, RunRow.status.in_(OPEN_STATUSES)
    return db.scalars(select(RunRow).where(*wanted).order_by(RunRow.number).limit(limit)).all()


def releases_in_use(db: Tx) -> list[tuple[str, str]]:
    """Each open run's id, with the release of each of its roles."""
    used = select(RunRow.id, RoleRow.release_id).join(RoleRow).where(RunRow.status.in_(OPEN_STATUSES))
    return [(row.id, row.release_id) for row in db.execute(used.distinct())]


def root_of(db: Tx, run: RunRow) -> RoleRow:
    return db.scalars(select(RoleRow).filter_by(run_id=run.id, parent_id=None)).one()


def announce_run(db: Changes, run: RunRow, event_type: str = "run.updated") -> None:
    streams.emit(db, run.scope_id, event_type, RunView.model_validate(run), run.id)
    if run.status not in BUSY_STATUSES:
        db.idle_runs[run.id] = streams.lock(db, run.scope_id).seq


def announce_role(db: Changes, run: RunRow, role: RoleRow, event_type: str) -> None:
    record = {name: getattr(role, name) for name in ("id", "parent_id", "name", "status", "step")}
    streams.emit(db, run.scope_id, event_type, record, run.id)
