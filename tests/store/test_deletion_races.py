"""What comes to rest on a file while it is being deleted, and what is left once it has been."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest
from sqlalchemy import select, text

from stanchion.domain.context import EntryKind
from stanchion.domain.errors import NotFound
from stanchion.domain.steps import FlowRef
from stanchion.engine import endings, file_changes
from stanchion.engine.deletion import preparation
from stanchion.engine.flows import flow_steps
from stanchion.engine.work import ToolAnswer
from stanchion.store.db.database import Database
from stanchion.store.execution import contexts
from stanchion.store.reviews import checklists, files, learning, readings
from stanchion.store.tables import EntryRow, MemoryRow, ReadingRow, RoleRow, RunRow
from stanchion.tools.workspace.files import Files
from stanchion.tools.workspace.tools import _READS, WorkspaceTools
from tests.support.agent_runs import app_with
from tests.support.by_hand import ANA, PlayedFlow, PlayedRun, PlayedTask, follow_file, publish, publish_payer, upload
from tests.support.flows import edge, flow_app, flow_of, giving
from tests.support.waiting import wait_until


def delete(db, file):
    preparation.delete_file(db, ANA, file)
    preparation.note_file_changes(db, [file])


def resting_on(file, host, agent="payer", **options):
    run = PlayedRun(host, agent, **options)
    run.write(preparation.note_read, run.scope, run.id, {file: 1})
    return run


def test_a_run_that_reads_what_rests_on_a_file_just_deleted_is_stopped_and_erased(database, write):
    file, run = upload(database, "Secret."), PlayedRun(publish_payer(database))
    write(delete, file)

    write(preparation.note_read, run.scope, run.id, {file: 1})

    assert run.now().status == "stopped"
    assert [change.scope_id for change in write(file_changes.pending, file)] == [run.scope]


def test_a_file_that_goes_just_after_it_was_read_is_in_the_readers_basis(database, write, clock, tmp_path, monkeypatch):
    clock.now = datetime.now(UTC) + timedelta(hours=1)
    host, file = publish(app_with(tools=["read_file", "write_file"]), database, data=tmp_path), upload(database, "A.")
    tools = WorkspaceTools(host.workspaces, database)

    def use(run, tool, **arguments):
        [step] = run.calls((tool, arguments))
        run.record(work := run.claim(step), asyncio.run(tools.run(work.job)))

    def read_and_then_lose(*arguments, **options):
        answer = Files.read_file(*arguments, **options)
        next(tmp_path.rglob("notes")).unlink()
        return answer

    use(saver := resting_on(file, host, "helper"), "write_file", path="notes", content="Secret.")
    saver.answer("Saved.")
    reader = PlayedTask(host, "helper", conversation=saver.scope)
    assert write(lambda db: db.get(RunRow, reader.id).basis) == {}
    monkeypatch.setitem(_READS, "read_file", read_and_then_lose)

    use(reader, "read_file", path="notes")

    assert write(lambda db: db.get(RunRow, reader.id).basis) == {file: 1}


def test_what_a_run_remembers_before_a_deletion_reaches_it_is_forgotten(database, write):
    run = resting_on(file := upload(database, "Secret."), publish_payer(database))
    write(delete, file)
    run.use_memory("remember", key="fact", value="Secret.")
    assert not follow_file(database, file)
    run.claim(run.next_turn())

    assert follow_file(database, file)
    assert write(lambda db: db.scalars(select(MemoryRow.value)).all()) == [None]


def test_a_later_runs_edit_of_an_answer_goes_with_that_answer(database, write):
    first = resting_on(file := upload(database, "Secret."), publish_payer(database))
    first.answer("Secret, card 4242.")
    second = resting_on(file, first.host, conversation=first.scope)

    def mask(db):
        answer = db.scalars(select(EntryRow).filter_by(role_id=first.root, kind=EntryKind.ANSWER)).one()
        edit = {"target": [answer.run_number, answer.slot], "content": "Secret, card ****."}
        contexts.append(db, db.get(RunRow, second.id), db.get(RoleRow, second.root), EntryKind.EDIT, edit)

    write(mask)
    write(endings.stop_own_run, ANA, second.id)
    write(delete, file)

    assert follow_file(database, file)
    assert "Secret" not in str(write(lambda db: db.scalars(select(EntryRow.body)).all()))


def test_a_flow_that_had_no_last_checkpoint_can_be_shown_once_its_file_is_deleted(database, write):
    flow = flow_of({"add": giving("1", "notes")}, edge("add", "add", when="true"), reducers={"notes": "append"})
    run = PlayedFlow(publish(flow_app(flow), database), files=[file := upload(database, "Secret.")])
    for _ in range(3):
        run.record(run.claim(*run.advance()), ToolAnswer(1))
    write(flow_steps.give_up, FlowRef(run.id))
    write(delete, file)

    assert follow_file(database, file)
    assert not run.graph().state


def test_nothing_is_learnt_from_a_file_that_has_just_been_deleted(database, write):
    write(delete, file := upload(database, "Secret."))

    with pytest.raises(NotFound, match="just been deleted"):
        write(learning.save, "checklist", "key", "digest", {file: 1}, {"words": "Secret."})
    with pytest.raises(NotFound, match="just been deleted"):
        write(checklists.save_examples, "checklist", [Mock(file_id=file)])


def is_anyone_waiting(database):
    waiting = (
        "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'transactionid' AND datname = current_database()"
    )
    with database.snapshot() as db:
        return db.scalar(text(waiting))


def test_two_messages_that_have_one_file_read_anew_do_not_deadlock(postgres_url, monkeypatch):
    with closing(Database(postgres_url)) as database, ThreadPoolExecutor(1) as other:
        file, run = upload(database, "The plan."), PlayedRun(publish_payer(database))
        monkeypatch.setattr(readings, "PARSER_REVISION", f"{readings.PARSER_REVISION}1")
        with database.transaction() as db:
            attached = files.attachments(db, ANA, [file], 1)
            sending = other.submit(run.send, "And this.", file)
            wait_until(lambda: is_anyone_waiting(database))
            readings.renew(db, attached)

        assert sending.result().card_id
        assert run.write(lambda db: db.query(ReadingRow).count()) == 2


def test_a_message_waits_for_a_deletion_of_its_file_that_is_under_way(postgres_url):
    with closing(Database(postgres_url)) as database, ThreadPoolExecutor(1) as other:
        file, run = upload(database, "Secret."), PlayedRun(publish_payer(database))
        with database.transaction() as db:
            delete(db, file)
            attaching = other.submit(run.write, files.attachments, ANA, [file], 1)
            wait_until(lambda: attaching.done() or is_anyone_waiting(database))

        with pytest.raises(NotFound):
            attaching.result()
