"""The first entries of a role's context: its instructions, its material and its history."""

from collections.abc import Mapping

from sqlalchemy import select

from stanchion.domain import prompts
from stanchion.domain.builtin_tools import CHECKPOINT
from stanchion.domain.cards import Task
from stanchion.domain.context import BRIEFING_SLOT, QUESTION_SLOT, SYSTEM_SLOT, EntryKind
from stanchion.domain.material import MATERIAL_HEADING, Label, show_passages, take_passages
from stanchion.domain.messages import Message
from stanchion.domain.releases import Release
from stanchion.domain.skills import skills_listing
from stanchion.domain.text import estimate_tokens
from stanchion.engine.calls.kind import Kind
from stanchion.engine.host import Host
from stanchion.engine.state import RoleState
from stanchion.review.approach import host_may_publish, needs_all_of_it
from stanchion.review.coverage import labels_shown, with_labels, with_starts
from stanchion.review.leads.selection import select_leads
from stanchion.review.reviewer import OFFLINE_MODEL, inline_shares
from stanchion.review.survey.report import Report
from stanchion.store.actions import memory
from stanchion.store.db.transaction import Changes, Tx
from stanchion.store.execution import contexts, runs
from stanchion.store.reviews import cards, readings, sources
from stanchion.store.reviews.sources import Material
from stanchion.store.tables import CardRow, EffectRow, EntryRow, ForkRow, NoticeRow, OperationRow, RoleRow, RunRow

# Of the window: for the tasks in a briefing, and for its list of files.
_BRIEFING_SHARE, _LISTING_SHARE = 0.2, 0.1
_HOST_FINDINGS_BRIEFED = 6
STALE_MEMORY = "(What was recalled here has since changed or been forgotten. Call recall again if you need it.)"


def open_role(db: Changes, host: Host, state: RoleState, release: Release) -> None:
    run, role = state.run, state.role
    role.model = release.role(role.executor).model or release.agent.model or host.settings.model
    role.status = "running"
    window, is_task = host.window(role.model), run.kind == "task"
    if role.parent_id is None and is_task:
        # With files, the question waits for their survey. A fork has taken it over.
        if not run.sources and not (run.forked_from and run.forked_from.turn > 1):
            contexts.tell(db, run, role, EntryKind.QUESTION, role.task, QUESTION_SLOT)
    elif role.parent_id is None:
        if not state.is_only_run:
            _add_history_and_briefing(db.session, run, role, window, release)
        elif not run.forked_from:
            contexts.note_question(db, run, role)
        runs.begin(db, run)
    elif role.sources and role.executor is None:
        _show_attachments(db.session, run, role, window)
    tools = release.tools_for(role.executor, material=bool(sources.numbers_of(run, role)), task=is_task)
    system = prompts.system_message(release, role.executor, tools, task=is_task)
    if skills := release.skills_of(role.executor):
        system = f"{system}\n\n{skills_listing(skills)}"
    contexts.append(db, run, role, EntryKind.SYSTEM, Message(role="system", content=system), SYSTEM_SLOT)


def show_material(turn: Kind, report: Report, surveyed: Mapping[int, int]) -> None:
    """A task's question: its goal, the start of each file, and what the rules found in all of them."""
    db, run, goal, window = turn.db.session, turn.run, turn.role.task, turn.host.window(turn.row.name)
    card, material = cards.card_of(db, run), list(sources.material_of(db, run).values())
    if card.ledger.approach == "narrow":
        approach = "parts" if needs_all_of_it(goal) else "search"
        card.ledger = card.ledger.model_copy(update={"approach": approach})
    shown = _starts_of(db, material, window)
    sources.note_given(run, shown)
    if not shown:
        question = goal
    elif turn.row.name == OFFLINE_MODEL:
        cited = (each.label for lead in report.leads for each in lead.statements)
        run.given = with_labels(with_starts(run.given, surveyed), cited)
        question = prompts.task_with_survey(goal, shown, report.model_dump_json())
    else:
        can_publish = CHECKPOINT in turn.release.tools_for(None, material=True, task=True).values()
        # Not `run.given`, which also has what narrow questions showed outside this context.
        in_context = with_labels({}, labels_shown(shown))
        drafts, further = select_leads(report.leads if can_publish else [], in_context, window)
        sources.note_given(run, further)
        question = prompts.task_with_material(
            goal,
            f"{shown}\n\n{further}".strip(),
            drafts,
            on_card=[*report.versions, *report.published] if host_may_publish(turn.release) else [],
            in_parts=card.ledger.approach == "parts",
        )
    contexts.tell(db, run, turn.role, EntryKind.QUESTION, question, QUESTION_SLOT)


def _show_attachments(db: Tx, run: RunRow, role: RoleRow, window: int) -> None:
    """Those that a flow hands to an agent."""
    material = list(sources.labelled(db, run, role).values())
    files = [(each.number, each.file.name, each.extent) for each in material]
    listing = prompts.briefing(files, [], room=window * _LISTING_SHARE)
    sources.note_given(run, shown := "\n\n".join([listing, MATERIAL_HEADING, _starts_of(db, material, window)]))
    contexts.tell(db, run, role, EntryKind.BRIEFING, shown, BRIEFING_SLOT)


def _starts_of(db: Tx, material: list[Material], window: int) -> str:
    shares = inline_shares([each.reading.tokens for each in material], window)
    return "\n\n".join(_start_of(db, each, share) for each, share in zip(material, shares, strict=True))


def _start_of(db: Tx, material: Material, share: int) -> str:
    taken = take_passages(material.passages(db), share)
    text = show_passages(material.number, material.file.name, taken)
    if len(taken) == material.reading.passages:
        return text
    first, last = Label(material.number, len(taken) + 1), Label(material.number, material.reading.passages)
    return f"{text}\n{prompts.not_shown(str(first), str(last))}"


def _add_history_and_briefing(db: Tx, run: RunRow, role: RoleRow, window: int, release: Release) -> None:
    # They read only what earlier transactions wrote.
    with db.no_autoflush:
        _take_history(db, run, role, release.agent.history_runs)
        brief(db, run, role, window)


def _take_history(db: Tx, run: RunRow, role: RoleRow, history_runs: int) -> None:
    before = RunRow.scope_id == run.scope_id, RunRow.kind == "foreground", RunRow.number < run.number
    newest_first = select(RunRow.id, RunRow.number).where(*before).order_by(RunRow.number.desc())
    full = db.execute(newest_first.limit(history_runs)).all()[::-1]
    on_files = select(RunRow.number, RunRow.basis).where(*before, sources.rests_on(RunRow.basis))
    earlier = db.execute(on_files.order_by(RunRow.number)).all()
    role.first_full_run = full[0].number if full else run.number
    # Handing on what derives from a closed file would hide every later run too.
    can_read = sources.readable_by(db, run.principal)
    role.withheld_runs = [each.number for each in earlier if not can_read(each.basis)]
    sources.inherit_basis(run, *(each.basis for each in earlier if can_read(each.basis)))
    if full:
        _recheck_recalled_memory(db, run, role, {each.id: each.number for each in full})
    correct_history(db, run, role)
    if run.basis:
        _note_passages_in_history(db, run, role)


def correct_history(db: Tx, run: RunRow, role: RoleRow) -> None:
    """A model that still took an overruled payment for unsent would offer to pay again."""
    known = NoticeRow.scope_id == run.scope_id
    if run.family:
        past = db.scalars(select(ForkRow.past).filter_by(conversation_id=run.scope_id)).one()
        known |= EffectRow.operation_id.in_(past)
    news = (
        select(NoticeRow.created_at, NoticeRow.seq, NoticeRow.message, OperationRow.call_id, EffectRow.created_at)
        .join(EffectRow, EffectRow.id == NoticeRow.effect_id)
        .join(OperationRow, OperationRow.id == EffectRow.operation_id)
    )
    for _, _, message, call_id, sent_at in sorted(db.execute(news.where(known).distinct())):
        # It names the call, since equal notes count as one.
        note = f"(Later news of the call {call_id}, sent at {sent_at:%Y-%m-%d %H:%M:%S} UTC: {message})"
        contexts.tell(db, run, role, EntryKind.NOTE, note)


def _recheck_recalled_memory(db: Tx, run: RunRow, role: RoleRow, numbers: dict[str, int]) -> None:
    """What history recalled is either still valid, and counts as read by this run, or is taken out."""
    recalls = select(OperationRow).join(RoleRow, RoleRow.id == OperationRow.role_id)
    wanted = OperationRow.run_id.in_(numbers), OperationRow.memory_read.is_not(None), RoleRow.parent_id.is_(None)
    reads = {(numbers[each.run_id], each.slot): each.memory_read or {} for each in db.scalars(recalls.where(*wanted))}
    if run.family and 1 in numbers.values():
        carried = db.scalars(select(ForkRow.results).filter_by(conversation_id=run.scope_id)).one()
        reads |= {(1, each.slot): each.memory_read for each in carried if each.memory_read}
    for key, read in reads.items():
        if memory.still_valid(db, read) is None:
            edit = {"target": key, "content": STALE_MEMORY}
            contexts.append(db, run, role, EntryKind.EDIT, edit)
        else:
            run.memory_read = {**run.memory_read, **read}


def _note_passages_in_history(db: Tx, run: RunRow, role: RoleRow) -> None:
    """Passages that an earlier run read are in this one's context, so it may cite them."""
    results = select(EntryRow.body).where(
        EntryRow.thread_id == role.thread_id,
        EntryRow.kind == EntryKind.RESULT,
        EntryRow.run_number >= role.first_full_run,
        EntryRow.run_number.not_in(role.withheld_runs),
    )
    run.given = with_labels(
        run.given, (label for body in db.scalars(results) for label in labels_shown(body.get("content", "")))
    )


def brief(db: Tx, run: RunRow, role: RoleRow, window: int) -> None:
    versions = sources.conversation_files(db, run.scope_id, run.principal)
    run.sources = sources.attach(db, run.scope_id, versions)
    files = [
        (number, each.name, Material(number, each, readings.newest(db, each)).extent)
        for number, each in zip(run.sources, versions, strict=True)
    ]
    tasks = _tasks_to_mention(db, run, {(each.file_id, each.content_hash) for each in versions}, window)
    if files or tasks:
        outdated = sources.outdated_numbers(db, run.scope_id, versions)
        text = prompts.briefing(files, tasks, outdated, window * _LISTING_SHARE)
        sources.note_given(run, text)
        sources.inherit_basis(run, {each.file_id: each.version for each in versions})
        contexts.tell(db, run, role, EntryKind.BRIEFING, text, BRIEFING_SLOT)


def _tasks_to_mention(db: Tx, run: RunRow, current: set[tuple[str, str]], window: int) -> list[Task]:
    """The newest tasks that fit, without what rests on a file that has since changed or closed."""
    rows = db.execute(
        select(CardRow.task, RunRow.basis)
        .join(RunRow, RunRow.id == CardRow.run_id)
        .where(CardRow.conversation_id == run.scope_id)
        .order_by(CardRow.id.desc())
    ).all()
    can_read = sources.readable_by(db, run.principal)
    tasks: list[Task] = []
    room = window * _BRIEFING_SHARE
    for task, basis in rows:
        if not can_read(basis):
            continue
        standing = [
            finding
            for finding in task.leading_findings(_HOST_FINDINGS_BRIEFED)
            if all(not each.file_id or (each.file_id, each.content_hash) in current for each in finding.sources)
        ]
        result = task.result if current.issuperset(task.files.items()) else None
        mentioned = task.model_copy(update={"findings": standing, "result": result})
        room -= estimate_tokens(prompts.briefing([], [mentioned]))
        if room < 0 and tasks:
            break
        tasks.insert(0, mentioned)
        sources.inherit_basis(run, basis)
    return tasks
