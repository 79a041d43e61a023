"""Starting a new conversation from a turn of an ended run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import select

from stanchion.domain.access import Basis, Principal
from stanchion.domain.context import EntryKind
from stanchion.domain.errors import Conflict
from stanchion.domain.forks import CarriedResult, ForkPoint, missing_files_note, safeguards_differ
from stanchion.domain.requests import NewFork
from stanchion.domain.text import shorten
from stanchion.domain.views import Forked
from stanchion.engine import openings
from stanchion.engine.commands import conversations
from stanchion.engine.commands.tasks import Assignment, start_task
from stanchion.engine.host import Host
from stanchion.engine.past_runs.moments import Moment, begin_with, ended_run, first_turn
from stanchion.engine.reviews import task_slots
from stanchion.store import definitions
from stanchion.store.actions import memory, origins, repeats
from stanchion.store.db.transaction import Tx
from stanchion.store.events import messages, streams
from stanchion.store.execution import contexts, runs, workspaces
from stanchion.store.reviews import cards, sources
from stanchion.store.tables import ConversationRow, ForkRow, MessageRow, OperationRow, RunRow, SourceRow


@dataclass(frozen=True)
class WorkspaceThen:
    scope_id: str
    time: datetime
    # By path, the hash of the last save before the turn, or None after a removal.
    saved: Mapping[str, str | None]
    saved_later: set[str]


@dataclass(frozen=True)
class WorkspaceCopy:
    """The folder of a conversation that has yet to be made."""

    conversation_id: str
    hashes: Mapping[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    basis: Basis = field(default_factory=dict)


def workspace_then(db: Tx, principal: Principal, run_id: str, turn: int) -> WorkspaceThen:
    moment = _moment(db, principal, run_id, turn)
    readable, saved, later = {run.id for run in moment.readable_runs}, {}, set()
    for event in workspaces.changes_in(db, moment.run.scope_id):
        for file in event.data["workspace"]["files"]:
            if event.seq >= moment.seq:
                later.add(file["path"])
            else:
                saved[file["path"]] = file["content_hash"] if event.run_id in readable else None
    return WorkspaceThen(moment.run.scope_id, moment.time, saved, later)


def _moment(db: Tx, principal: Principal, run_id: str, turn: int) -> Moment:
    """The turns that a fork took over are its original's."""
    run = ended_run(db, principal, run_id)
    while run.forked_from and turn < first_turn(run):
        if db.get(RunRow, run.forked_from.run_id) is None:
            message = f"Turn {turn} was made in a run that has been deleted. Choose turn {first_turn(run)} or later."
            raise Conflict("original_deleted", message)
        run = ended_run(db, principal, run.forked_from.run_id)
    return Moment(db, principal, run, turn)


def fork_run(db: Tx, host: Host, principal: Principal, run_id: str, request: NewFork, copy: WorkspaceCopy) -> Forked:
    moment = _moment(db, principal, run_id, request.turn)
    original = conversations.locked(db, principal, moment.run.scope_id)
    release = _release(db, host, db.get_one(RunRow, run_id), request)
    conversations.require_it_to_fit(db, host, moment.run.agent, request.text or "")
    runs.require_room(db, host.settings, principal)
    conversation = _open_beside(db, original, copy.conversation_id)
    run = _start(db, host, conversation, principal, moment, release)
    _carry_sources(db, moment, run, copy.basis)
    _carry_record(db, moment, run)
    _carry_messages(db, moment, run)
    root = runs.root_of(db, run)
    openings.correct_history(db, run, root)
    if run.kind == "foreground" and moment.root.model is None:  # It was stopped before it had a briefing to carry.
        openings.brief(db, run, root, task_slots.window_of(db, host, run.release_id))
    if copy.hashes:
        workspaces.record_changes(db, run, root, None, copy.hashes)
    if copy.missing:
        note = shorten(missing_files_note(copy.missing), 2000)
        contexts.tell(db, run, root, EntryKind.NOTE, note)
        messages.notice(db, conversation.id, run.id, "workspace_incomplete", note.strip("()"))
    if request.text and request.text.strip():
        contexts.tell(db, run, root, EntryKind.SUPPLEMENT, request.text)
        messages.post(db, conversation.id, "question", request.text, run.id if run.kind == "foreground" else None)
    if run.kind == "foreground":
        runs.announce_run(db, run)
    return Forked(conversation_id=conversation.id, run_id=run.id, missing_files=copy.missing)


def _start(
    db: Tx, host: Host, conversation: ConversationRow, principal: Principal, moment: Moment, release: tuple[int, str]
) -> RunRow:
    original, goal, point = moment.run, moment.root.task, ForkPoint(run_id=moment.run.id, turn=moment.turn)
    if original.kind == "foreground":
        return runs.start_run(
            db, conversation, principal, "foreground", original.agent, goal, release=release, forked_from=point
        )
    assignment = Assignment(
        agent=original.agent,
        goal=goal,
        seconds=original.first_output_seconds,
        # It tells that a model wrote the goal, which therefore sources nothing.
        parent_run_id=cards.card_of(db, original).task.parent_run_id,
        forked_from=point,
        release=release,
    )
    return db.get_one(RunRow, start_task(db, host, conversation, principal, assignment).run_id)


def _release(db: Tx, host: Host, run: RunRow, request: NewFork) -> tuple[int, str]:
    current = definitions.release_to_run(db, definitions.AGENT, run.agent)
    if request.release == "current":
        return current
    then, now = (definitions.load_release(db, each) for each in (run.release_id, current[1]))
    ran = (hook for hooks in db.scalars(select(OperationRow.hooks).filter_by(run_id=run.id)) for hook in hooks)
    code_differs = any(host.hook_version(then.hooks[each.hook]) not in (None, each.version) for each in ran)
    if code_differs or safeguards_differ(then, now):
        message = f"Approvals, `sourced` or hooks have changed since release {run.release}. Use the current one."
        raise Conflict("safeguards_changed", message)
    return run.release, run.release_id


def _open_beside(db: Tx, original: ConversationRow, conversation_id: str) -> ConversationRow:
    conversation = ConversationRow(
        id=conversation_id,
        owner=original.owner,
        agent=original.agent,
        project=original.project,
        shared=False,
        title=shorten(f"Fork of {original.title.removeprefix('Fork of ')}", 200),
        family=repeats.family_of(db, original).id,
        created_at=db.now,
    )
    streams.open_stream(db, conversation.id)
    db.add(conversation)
    return conversation


def _carry_sources(db: Tx, moment: Moment, run: RunRow, of_workspace: Basis) -> None:
    """Under the same numbers, so that labels keep their meaning."""
    last = max((number for each in moment.runs_so_far for number in each.sources), default=0)
    so_far = select(SourceRow).filter_by(conversation_id=moment.run.scope_id).where(SourceRow.number <= last)
    for source in db.scalars(so_far).all():
        same = {name: getattr(source, name) for name in ("number", "file_id", "version", "parser_revision")}
        db.add(SourceRow(conversation_id=run.scope_id, **same))
    run.sources = moment.run.sources
    sources.inherit_basis(run, of_workspace, *(each.basis for each in moment.readable_runs))
    sources.hold_readable(db, run)


def _carry_record(db: Tx, moment: Moment, run: RunRow) -> None:
    assert run.family is not None
    original, parent = moment.run, db.get(ForkRow, moment.run.scope_id)
    items = [] if (original.kind, moment.turn) == ("task", 1) else moment.items  # It is given its goal as any task is.
    slots = begin_with(db, run, runs.root_of(db, run), ((item.kind, item.message) for item in items))
    slot_of = {item.key: slot for item, slot in zip(items, slots, strict=True)}
    results = [each for each in moment.results if each.key in slot_of]
    read = [*original.memory_read.items(), *(pair for each in results for pair in (each.memory_read or {}).items())]
    run.memory_read = {name: version for name, version in read if memory.still_valid(db, {name: version})}
    # Of a task that was still at work, the model knew nothing.
    known = [
        each.id
        for each in moment.runs_so_far
        if each.kind == "foreground"
        or each is original
        or (each.finished_at and each.finished_at < original.created_at)
    ]
    past = select(OperationRow.id).where(
        OperationRow.run_id.in_(known), OperationRow.kind == "tool", OperationRow.seq < moment.seq
    )
    fork = ForkRow(
        conversation_id=run.scope_id,
        family=run.family,
        past=[*(parent.past if parent else []), *db.scalars(past)],
        attachments=[
            *(parent.attachments if parent else []),
            *(each.sources for each in moment.runs_so_far if each.kind == "task"),
        ],
        results=[
            CarriedResult(operation_id=each.operation_id, slot=slot_of[each.key], memory_read=each.memory_read)
            for each in results
        ],
        calls=origins.calls_to_carry(db, original, moment.readable_runs, moment.seq),
        words=origins.answers_to_carry(db, original, moment.readable_runs, moment.seq),
    )
    db.add(fork)


def _carry_messages(db: Tx, moment: Moment, run: RunRow) -> None:
    """Answers become the fork's, so that they are hidden with it."""
    before = select(MessageRow).filter_by(conversation_id=moment.run.scope_id).where(MessageRow.seq < moment.seq)
    readable = {each.id for each in moment.readable_runs}
    for said in db.scalars(before.order_by(MessageRow.seq)).all():
        if said.role == "user":
            answered_by = run.id if said.kind == "question" and said.run_id == moment.run.id else None
            messages.post(db, run.scope_id, "question", said.text, answered_by, files=said.files)
        elif said.kind == "answer" and said.run_id in readable:
            messages.post(db, run.scope_id, "answer", said.text, run.id)
