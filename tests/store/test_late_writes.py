import asyncio
from dataclasses import dataclass

import pytest
from sqlalchemy import select
from sqlalchemy.orm.exc import StaleDataError

from stanchion import App
from stanchion.domain.access import Principal
from stanchion.domain.errors import Conflict, NotFound
from stanchion.domain.messages import Message, Reply
from stanchion.domain.requests import NewConversation, NewTask
from stanchion.domain.steps import RoleRef, Step, model_operation_id
from stanchion.publishing import publish_app
from stanchion.runtime import Runtime
from stanchion.settings import Settings
from stanchion.store import cards, conversations, lane, runs, streams
from stanchion.store.checkpoints import publish_checkpoint
from stanchion.store.operations import path
from stanchion.store.operations.work import ModelAnswer, Superseded
from stanchion.store.tables import CardRow, RunRow

ANA = Principal("ana")


@dataclass
class Running:
    host: Runtime
    card_id: str
    root: RoleRef
    step: Step


@pytest.fixture
def task(database, write):
    app, settings = App(), Settings()
    asyncio.run(publish_app(app, settings, database))
    host = Runtime(app, settings, database, temporal=None)
    conversation = write(conversations.create_conversation, ANA, NewConversation(agent="reviewer")).id
    card = write(conversations.post_task, host, ANA, conversation, NewTask(goal="Check"))
    root = RoleRef(conversation, write(lambda db: runs.root_of(db, the_run(db)).id), is_task=True)
    write(lane.take_slot, root)
    step = Step(conversation, root.role_id, model_operation_id(root.role_id, 1), 1, card.task.task_id)
    return Running(host, card.id, root, step)


def the_run(db):
    return db.scalars(select(RunRow)).one()


def answer(write, task, work, text):
    reply = Reply(message=Message(role="assistant", content=text))
    return write(path.record, task.host, work.claim, ModelAnswer(reply, had_output=True))


def state(write, task):
    return write(cards.get_card, ANA, task.card_id), write(streams.last_seq, task.root.scope_id)


def test_a_worker_that_was_taken_over_cannot_commit(write, task):
    paused, successor = write(path.claim, task.host, task.step), write(path.claim, task.host, task.step)
    before = state(write, task)

    with pytest.raises(Superseded):
        answer(write, task, paused, "Stale")

    assert (paused.claim.epoch, successor.claim.epoch, state(write, task)) == (1, 2, before)
    answer(write, task, successor, "Fresh")
    assert state(write, task)[0].task.result.conclusion == "Fresh"


def test_an_ended_task_takes_no_late_write(write, task):
    work = write(path.claim, task.host, task.step)
    answer(write, task, work, "Done")
    ended = state(write, task)

    with pytest.raises(Superseded):
        answer(write, task, work, "Again")
    with pytest.raises(Conflict, match="is completed"):
        write(lambda db: cards.revise(db, the_run(db), db.get(CardRow, task.card_id), focus="More"))
    late = {"checkpoint_id": "late", "focus": "More"}
    refusal = write(lambda db: publish_checkpoint(db, the_run(db), runs.root_of(db, the_run(db)), late))
    write(conversations.stop_card, ANA, task.card_id)

    assert refusal.code == "task_ended"
    assert write(lane.take_slot, task.root).next == write(path.claim, task.host, task.step).next == "ended"
    assert state(write, task) == ended


def test_a_checkpoint_after_the_deadline_is_refused(write, task, clock):
    clock.advance(seconds=300)

    late = {"checkpoint_id": "late", "focus": "More"}
    refusal = write(lambda db: publish_checkpoint(db, the_run(db), runs.root_of(db, the_run(db)), late))

    assert (refusal.code, state(write, task)[0].task.focus) == ("deadline_exceeded", "")


def test_a_write_from_an_old_version_of_a_card_is_an_error(write, task):
    stale = write(lambda db: db.get(CardRow, task.card_id))
    write(cards.mark_card, ANA, task.card_id, True, None)
    before = state(write, task)

    def overwrite(db):
        streams.lock(db, task.root.scope_id)
        db.add(stale)
        cards.write_task(db, stale, focus="Blind")

    with pytest.raises(StaleDataError):
        write(overwrite)
    with pytest.raises(NotFound):
        write(cards.mark_card, Principal("ben"), task.card_id, False, None)

    assert state(write, task) == before


def test_a_repeated_report_posts_nothing(write, task):
    answer(write, task, write(path.claim, task.host, task.step), "Done")
    write(cards.report, task.root)
    reported = state(write, task)

    write(cards.report, task.root)

    assert (reported[0].task.delivery, state(write, task)) == ("reported", reported)


def test_activity_within_a_second_of_the_last_update_is_not_shown(write, task, clock):
    shown = []
    for label in "abcde":
        clock.advance(seconds=0.5)
        write(lambda db, label: cards.show_activity(db, the_run(db), "tool", label), label)
        phase = state(write, task)[0].task.phase
        shown.append(phase and phase.label)

    assert shown == [None, "b", "b", "d", "d"]
