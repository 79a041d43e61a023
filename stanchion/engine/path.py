"""The path of every operation. Each commit goes as far as it can, and returns the next job or a verdict."""

from collections.abc import Callable
from functools import partial

from stanchion import telemetry
from stanchion.crash_points import crash_point
from stanchion.domain.failure import INTERNAL_ERROR, Failure
from stanchion.domain.steps import Step, Verdict
from stanchion.engine import endings, operations
from stanchion.engine.calls.cell import CellCall
from stanchion.engine.calls.choice import ChoiceCall
from stanchion.engine.calls.compaction import Compaction
from stanchion.engine.calls.delegation import Delegation
from stanchion.engine.calls.kind import Kind
from stanchion.engine.calls.question import Question
from stanchion.engine.calls.row import RowCall, begin_row, learn_job
from stanchion.engine.calls.tool import ToolCall
from stanchion.engine.calls.turn import Turn, begin_turn
from stanchion.engine.calls.unsent import UnsentCheckpoint, UnsentRequest
from stanchion.engine.calls.write import Write, note_never_sent, record_answer
from stanchion.engine.hooks import mark_running, next_hook, recover_hook, take_hook_answer
from stanchion.engine.host import Host
from stanchion.engine.operations import Stage
from stanchion.engine.reviews.narrowing import narrow
from stanchion.engine.reviews.surveys import survey_job, take_survey
from stanchion.engine.state import RoleState
from stanchion.engine.walk import Walk
from stanchion.engine.work import (
    BeginHook,
    Claim,
    Examined,
    HookAnswer,
    Interrupted,
    Job,
    ListTools,
    Outcome,
    Progress,
    StillRunning,
    Superseded,
    Surveyed,
    ToolAnswer,
    ToolLists,
    Work,
)
from stanchion.store.db.transaction import Changes
from stanchion.store.execution import runs, toolsets
from stanchion.store.tables import OperationRow

_KINDS: dict[str, type[Kind]] = {
    "model": Turn,
    "compaction": Compaction,
    "choice": ChoiceCall,
    "unsent_request": UnsentRequest,
    "unsent_checkpoint": UnsentCheckpoint,
    "row": RowCall,
    "cell": CellCall,
    "tool": ToolCall,
    "delegation": Delegation,
    "write": Write,
    "question": Question,
}
# Until something is sent, a halt cancels the call. After that, its outcome is saved first.
_UNSENT = {
    Stage.SURVEY,
    Stage.NARROW,
    Stage.LEARN,
    Stage.DISCOVER,
    Stage.ADMIT,
    Stage.PREPARE,
    Stage.BEFORE_HOOKS,
    Stage.FREEZE,
    Stage.ATTEMPT,
}
_NEEDING_CODE = {Stage.ADMIT, Stage.ATTEMPT}


def claim(db: Changes, host: Host, state: RoleState, walk: Walk) -> Progress:
    """Take the step's operation, unless whoever has it is alive, and resume from what is committed."""
    step, run, role = walk.step, state.run, state.role
    row = state.operation(db, step.operation_id)
    if role.step is not None and role.status == "queued":
        runs.begin_visit(db, run, role)
    if role.is_open and row is None:
        row = begin_row(db.session, step, run, role) if run.is_grid else begin_turn(db, host, step, state)
    if not role.is_open or row is None:
        return walk.after(runs.ended(run, role))
    call = _kind_of(row)(db, host, step, run, role, row)
    if row.stage == Stage.DONE:
        return walk.after(call.verdict())
    if row.holder and row.holder != step.holder and host.worker.is_alive(db.session, row.holder):
        raise StillRunning
    db.fault_points.append(("before_claim", _subject(row)))
    state.note_open(db, row)
    if row.effect_id and host.worker.is_mine(row.holder) and row.id not in host.worker.sent:
        note_never_sent(db.session, row.id)
    if _was_left_running(row):
        db.after_commit.append(partial(telemetry.takeovers.add, 1))
    row.epoch, row.waiter = row.epoch + 1, None
    recover_hook(call)
    return _advance(call, walk)


def record(db: Changes, host: Host, state: RoleState, held: Claim, outcome: Outcome) -> Progress:
    """Commit what a job gave, if the claim still holds. The claim of the next step may share the commit."""
    row = state.operation(db, held.step.operation_id)
    assert row is not None
    if (row.epoch, row.revision) != (held.epoch, held.revision):
        if row.effect_id is None or not isinstance(outcome, ToolAnswer):
            raise Superseded
        # The one exception: a write's answer is a fact, whoever brings it.
        record_answer(db.session, row.id, outcome)
        return Verdict("elsewhere")
    db.fault_points.append(("in_commit", _subject(row)))
    state.note_open(db, row)
    call = _kind_of(row)(db, host, held.step, state.run, state.role, row)
    if isinstance(outcome, HookAnswer):
        take_hook_answer(call, outcome)
    elif isinstance(outcome, BeginHook):
        mark_running(call, outcome.hook)
    elif isinstance(outcome, ToolLists):
        _take_tool_lists(call, outcome)
    elif isinstance(outcome, Surveyed):
        take_survey(call, outcome)
    elif isinstance(outcome, Examined):
        call.examined = outcome
    elif isinstance(outcome, Interrupted):
        call.cancel(call.halt or INTERNAL_ERROR)
    else:
        call.save(outcome)
    progress = _advance(call, held.walk)
    if not isinstance(progress, Walk):
        return progress
    state.absorb(db)
    return claim(db, host, state, progress)


def _kind_of(row: OperationRow) -> type[Kind]:
    return _KINDS[row.variant or row.kind]


def _was_left_running(row: OperationRow) -> bool:
    awaits_another = row.child_role_id is not None or row.question_id is not None
    in_attempt = not awaits_another and any(attempt.status == "running" for attempt in row.attempts)
    return in_attempt or any(hook.outcome == "running" for hook in row.hooks)


def _subject(row: OperationRow) -> str:
    return row.kind if row.position is None else row.name


def give_up(db: Changes, state: RoleState, step: Step) -> Verdict:
    """End a role whose step keeps meeting an error of ours, with as little code as possible."""
    run, role, row = state.run, state.role, state.operation(db, step.operation_id)
    if role.is_open and row is not None and row.position is not None:
        # Its siblings may still be running. The next turn ends the role.
        role.halt = INTERNAL_ERROR
    elif role.is_open:
        endings.end_role(db, run, role, error=INTERNAL_ERROR)
    return runs.ended(run, role)


def _advance(call: Kind, walk: Walk) -> Progress:
    row = call.row
    row.revision, row.holder = row.revision + 1, None
    while True:
        stage = Stage(row.stage)
        if stage in _UNSENT and (halt := call.halt):
            call.cancel(halt)
            continue
        if stage in _NEEDING_CODE and not call.can_run_here():
            return walk.after(Verdict("elsewhere"))
        action, usual_next = _STAGES[stage]
        pause = action(call)
        if isinstance(pause, Verdict):
            return walk.after(pause)
        if pause is not None:
            deadline = runs.deadline_of(call.run, call.role)
            row.holder = call.step.holder
            held = Claim(walk, call.run.id, row.epoch, row.revision, deadline, _subject(row))
            return Work(held, pause)
        if row.stage == stage:
            row.stage = usual_next
        if stage is Stage.ADMIT and row.variant:
            call = _kind_of(row)(call.db, call.host, call.step, call.run, call.role, row)


def _discover(call: Kind) -> Job | Verdict | None:
    """A run's first call fixes the tool list of each MCP server."""
    servers = [server for name, server in call.release.servers.items() if name not in call.run.listed_servers]
    if not all(call.host.holds_server(server.name) for server in servers):
        return Verdict("elsewhere")
    if servers:
        return ListTools(servers, call.run.principal)
    if failure := toolsets.missing_pick(call.db, call.run, call.role):
        call.fail("failed", failure)
    return None


def _take_tool_lists(call: Kind, lists: ToolLists) -> None:
    if isinstance(lists.by_server, Failure):
        call.fail("failed", lists.by_server)
    else:
        toolsets.fix(call.db.session, call.run, lists.by_server)


def _admit(call: Kind) -> None:
    operations.start(call.db, call.run, call.row)
    call.admit()


def _commit(call: Kind) -> None:
    if call.row.status == "running":
        call.row.status = "failed" if call.row.error else "succeeded"
    operations.finish(call.db, call.run, call.role, call.row)
    call.commit()
    call.db.after_commit.append(partial(crash_point, "after_commit", _subject(call.row)))


_STAGES: dict[Stage, tuple[Callable[[Kind], Job | Verdict | None], Stage]] = {
    Stage.SURVEY: (survey_job, Stage.DISCOVER),
    Stage.NARROW: (narrow, Stage.DISCOVER),
    Stage.LEARN: (learn_job, Stage.ADMIT),
    Stage.DISCOVER: (_discover, Stage.ADMIT),
    Stage.ADMIT: (_admit, Stage.PREPARE),
    Stage.PREPARE: (lambda call: call.prepare(), Stage.BEFORE_HOOKS),
    Stage.BEFORE_HOOKS: (lambda call: next_hook(call, call.before), Stage.FREEZE),
    Stage.FREEZE: (lambda call: call.freeze(), Stage.ATTEMPT),
    Stage.ATTEMPT: (lambda call: call.attempt(), Stage.IN_FLIGHT),
    Stage.IN_FLIGHT: (lambda call: call.recover(), Stage.AFTER_HOOKS),
    Stage.AFTER_HOOKS: (lambda call: next_hook(call, call.after), Stage.COMMIT),
    Stage.COMMIT: (_commit, Stage.DONE),
    Stage.DONE: (lambda call: call.verdict(), Stage.DONE),
}
