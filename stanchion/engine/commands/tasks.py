"""Starting a background task, unless the same input already has one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select

from stanchion.domain.access import Principal
from stanchion.domain.cards import ALIVE, Task
from stanchion.domain.forks import ForkPoint
from stanchion.domain.schemas import digest
from stanchion.domain.text import shorten
from stanchion.engine.host import Host
from stanchion.engine.reviews import task_slots
from stanchion.review.checkpoints import Ledger
from stanchion.review.reviewer import DEFAULT_GOAL, INLINE_SHARE
from stanchion.store import definitions
from stanchion.store.actions import approvals
from stanchion.store.db.ids import new_id
from stanchion.store.db.transaction import Tx
from stanchion.store.events import streams
from stanchion.store.execution import runs
from stanchion.store.reviews import cards, readings, sources
from stanchion.store.tables import CardRow, ConversationRow, FileVersionRow, RunRow


@dataclass(frozen=True, kw_only=True)
class Assignment:
    agent: str
    goal: str
    files: Sequence[FileVersionRow] = ()
    # Why each file that was meant to be part of it is missing.
    gaps: Sequence[str] = ()
    # The files and the memory that the goal derives from, when a model wrote it.
    memory_read: Mapping[str, int] = field(default_factory=dict)
    seconds: float | None = None
    message_id: str | None = None
    parent_run_id: str | None = None
    # For a fork. `release` is a version and its id.
    forked_from: ForkPoint | None = None
    release: tuple[int, str] | None = None

    @property
    def full_goal(self) -> str:
        return self.goal.strip() or DEFAULT_GOAL


def standing_card(db: Tx, host: Host, conversation: ConversationRow, assignment: Assignment) -> CardRow | None:
    """The card that `start_task` would give in place of a new one."""
    return _first_standing(db, _attempts(db, conversation, _input_revision(db, host, assignment)))


def start_task(
    db: Tx, host: Host, conversation: ConversationRow, principal: Principal, assignment: Assignment
) -> CardRow:
    goal, input_revision = assignment.full_goal, _input_revision(db, host, assignment)
    earlier = _attempts(db, conversation, input_revision)
    if standing := _first_standing(db, earlier):
        return standing

    replaced_before = sources.replacements(db, conversation.id)
    runs.require_room(db, host.settings, principal, comes_with=assignment.parent_run_id)
    run = runs.start_run(
        db,
        conversation,
        principal,
        "task",
        assignment.agent,
        goal,
        release=assignment.release,
        forked_from=assignment.forked_from,
    )
    run.sources = sources.attach(db, conversation.id, assignment.files)
    sources.add_to_basis(run, [file.file_id for file in assignment.files])
    run.memory_read = dict(assignment.memory_read)
    run.first_output_seconds = assignment.seconds
    replaced = sorted({file for file, _ in replaced_before.items() ^ sources.replacements(db, conversation.id).items()})
    for file_id in replaced:
        cards.reissue_cards_on(db, conversation.id, file_id)
        approvals.refresh_resting_on(db, conversation.id, file_id)
    card = new_card(
        db,
        run,
        input_revision,
        attempt=len(earlier) + 1,
        source_message_id=assignment.message_id,
        parent_run_id=assignment.parent_run_id,
        title=shorten(assignment.goal.strip() or f"Review {', '.join(file.name for file in assignment.files)}", 100),
        goal=goal,
        files={file.file_id: file.content_hash for file in assignment.files},
        phase=task_slots.reading_phase(db, run),
    )
    card.ledger = Ledger(gaps=list(assignment.gaps))
    task_slots.fit_to_material(db, host, run, card)
    cards.announce(db, card)
    for file_id in replaced:
        task_slots.follow_reading(db, conversation.id, file_id)
    return card


def new_card(db: Tx, run: RunRow, input_revision: str, attempt: int = 1, **fields: Any) -> CardRow:
    """`fields` are its task's."""
    task = Task(
        task_id=run.workflow_id,
        attempt=attempt,
        source_seq=streams.next_seq(db, run.scope_id),
        conversation_id=run.scope_id,
        input_revision=input_revision,
        agent=run.agent,
        last_activity_at=db.now,
        last_meaningful_update_at=db.now,
        **fields,
    )
    card = CardRow(
        id=new_id("card"),
        conversation_id=run.scope_id,
        run_id=run.id,
        input_revision=input_revision,
        passages=0,
        ledger=Ledger(),
        task=task,
    )
    db.add(card)
    return card


def _input_revision(db: Tx, host: Host, assignment: Assignment) -> str:
    _, release_id = assignment.release or definitions.release_to_run(db, definitions.AGENT, assignment.agent)
    window = task_slots.window_of(db, host, release_id)
    readings.renew(db, assignment.files)
    files = sorted((file.content_hash, file.name, file.parser_revision) for file in assignment.files)
    return digest([files, sorted(assignment.gaps), [window, INLINE_SHARE], assignment.full_goal, release_id])


def _attempts(db: Tx, conversation: ConversationRow, input_revision: str) -> Sequence[CardRow]:
    same_input = select(CardRow).filter_by(conversation_id=conversation.id, input_revision=input_revision)
    return db.scalars(same_input.order_by(CardRow.id.desc())).all()


def _first_standing(db: Tx, attempts: Sequence[CardRow]) -> CardRow | None:
    return next((card for card in attempts if _still_stands(db, card)), None)


def _still_stands(db: Tx, card: CardRow) -> bool:
    run = db.get_one(RunRow, card.run_id)
    usable = card.task.execution_state == "completed" or (card.task.execution_state in ALIVE and not run.halt)
    return usable and len(sources.material_of(db, run)) == len(run.sources)
