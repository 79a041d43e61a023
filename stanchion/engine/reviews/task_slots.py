"""When a background task begins: once its files have been read and its conversation has a free slot, in order."""

import math
from collections.abc import Callable, Container
from functools import cache, partial
from itertools import islice

from sqlalchemy import select

from stanchion.domain.agents import REVIEWER
from stanchion.domain.cards import Phase
from stanchion.domain.passages import describe_progress
from stanchion.domain.steps import RoleRef, Verdict
from stanchion.domain.text import counted
from stanchion.domain.views import OPEN_STATUSES
from stanchion.engine import operations
from stanchion.engine.host import Host
from stanchion.engine.operations import Stage
from stanchion.review.approach import choose_approach
from stanchion.review.reviewer import limits_for_parts, part_tokens, reviewer_limits
from stanchion.store import definitions
from stanchion.store.db.transaction import Tx
from stanchion.store.events import outbox, streams
from stanchion.store.execution import runs
from stanchion.store.reviews import cards, grids, sources
from stanchion.store.reviews.sources import Material
from stanchion.store.tables import CardRow, OperationRow, RoleRow, RunRow

SLOTS = 3
LOOK_AGAIN_SECONDS = 3600


def take_slot(db: Tx, host: Host, role: RoleRef) -> Verdict:
    streams.lock(db, role.scope_id)
    root = db.get(RoleRow, role.role_id)
    # The role is gone if its agent was deleted while the task waited.
    if root is None or not (run := db.get_one(RunRow, root.run_id)).is_open:
        return Verdict("ended")
    if run.status == "queued":
        if run not in _due(db, run.scope_id):
            return Verdict("wait", seconds=LOOK_AGAIN_SECONDS)
        card = cards.card_of(db, run)
        if not run.is_grid:
            fit_to_material(db, host, run, card)
        runs.begin(db, run)
        cards.revise(db, run, card, execution_state="running", run_id=run.id, phase=None)
    return Verdict("done")


def _due(db: Tx, conversation_id: str) -> list[RunRow]:
    tasks = runs.open_runs(db, conversation_id, "task")
    free = SLOTS - sum(task.status != "queued" for task in tasks)
    replaced = cache(partial(sources.replacements, db, conversation_id))
    ready = (task for task in tasks if task.status == "queued" and reading_phase(db, task, replaced) is None)
    return list(islice(ready, max(free, 0)))


def wake_next(db: Tx, conversation_id: str) -> None:
    for run in _due(db, conversation_id):
        outbox.wake(db, run.workflow_id)


def reading_phase(db: Tx, run: RunRow, replaced: Callable[[], Container[str]] | None = None) -> Phase | None:
    """None once it has no file left to wait for. Many tasks of a conversation can share one `replaced`."""
    if run.is_grid:  # Its card names no file.
        count, pages = grids.left_to_read(db, run)
        label = f"Reading {counted(count, 'file')}: {counted(pages, 'scanned page')} to go"
        return Phase(id="reading_files", label=label, observed_at=db.now) if count else None
    material = sources.material_of(db, run, replaced() if replaced and run.sources else None).values()
    if not (unread := [each for each in material if each.reading.status == "reading"]):
        return None
    first = max(unread, key=lambda each: each.reading.scans_done)
    label = describe_progress(first.file.name, first.reading.scans_done, first.reading.scans)
    others = f", and {len(unread) - 1} more to read" if len(unread) > 1 else ""
    return Phase(id="reading_files", label=label + others, observed_at=db.now)


def show_progress(db: Tx, conversation_id: str, file_id: str) -> None:
    """On the cards that wait for this file."""
    streams.lock(db, conversation_id)
    concerned = RunRow.is_grid | sources.rests_on(RunRow.basis, file_id)
    waiting = select(RunRow).filter_by(scope_id=conversation_id, kind="task", status="queued").where(concerned)
    for run in db.scalars(waiting.order_by(RunRow.number)).all():
        card, phase = cards.card_of(db, run), reading_phase(db, run)
        if (phase and phase.label) != (card.task.phase and card.task.phase.label):
            cards.write_task(db, card, phase=phase, last_activity_at=db.now)


def follow_reading(db: Tx, conversation_id: str, file_id: str) -> None:
    """A file has been read, or has gone. Show that, and wake whatever can now go on."""
    show_progress(db, conversation_id, file_id)
    begun_or_flow = (RunRow.status != "queued") | (RunRow.kind == "flow")
    others = select(RunRow).filter_by(scope_id=conversation_id).where(RunRow.status.in_(OPEN_STATUSES), begun_or_flow)
    for run in [run for run in db.scalars(others).all() if reading_phase(db, run) is None]:
        if run.status == "queued":
            outbox.wake(db, run.workflow_id)
        else:
            operations.wake_waiters(db, run, OperationRow.stage == Stage.ATTEMPT, OperationRow.position.is_not(None))
    wake_next(db, conversation_id)


def window_of(db: Tx, host: Host, release_id: str) -> int:
    return host.window(definitions.load_release(db, release_id).agent.model or host.settings.model)


def fit_to_material(db: Tx, host: Host, run: RunRow, card: CardRow) -> None:
    """Set a task's limits and gaps by what has been read of its files."""
    material = [source for _, source in sources.readings_of(db, run)]
    release, window = definitions.load_release(db, run.release_id), window_of(db, host, run.release_id)
    tokens = sum(each.reading.tokens for each in material)
    approach = choose_approach(release, release.agent.model or host.settings.model, window, card.task.goal, tokens)
    parts = math.ceil(tokens / part_tokens(window))
    card.ledger = card.ledger.model_copy(update={"approach": approach, "parts": parts})
    if run.agent == REVIEWER:
        usual = reviewer_limits(tokens, window)
        # A review by narrow questions may yet turn into one in parts.
        run.limits = limits_for_parts(usual, parts, window) if approach in ("parts", "narrow") else usual
    # The time that was asked for when the task was started.
    if run.first_output_seconds:
        run.limits = run.limits.model_copy(update={"seconds": run.first_output_seconds})
    card.passages = sum(each.reading.passages for each in material)
    for gap in (gap for each in material for gap in _gaps_in(each)):
        card.ledger = card.ledger.with_gap(gap)


def _gaps_in(source: Material) -> list[str]:
    name, reading = source.file.name, source.reading
    messages = [reading.error.message] if reading.error else [warning.message for warning in reading.warnings]
    return [message if name in message else f"{name}: {message}" for message in messages]
