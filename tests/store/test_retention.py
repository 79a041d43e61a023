import asyncio
import os

import pytest
from sqlalchemy import select

from stanchion.activities import cleanup
from stanchion.domain.access import Principal
from stanchion.domain.errors import Conflict, NotFound
from stanchion.domain.failure import Failure
from stanchion.domain.passages import Passage
from stanchion.domain.steps import DeletionRef
from stanchion.domain.views import Events
from stanchion.domain.workspaces import MAIN, WorkspaceRef
from stanchion.engine.deletion import preparation
from stanchion.engine.work import ToolAnswer
from stanchion.locks import try_lock
from stanchion.store.db.pages import Paging
from stanchion.store.events import idempotency, outbox
from stanchion.store.people import sign_in, tokens
from stanchion.store.reviews import blobs, files
from stanchion.store.reviews.readings import StoredPassages
from stanchion.store.tables import BlobPartRow, OutboxRow, PassagePageRow, Row, RunRow, TokenRow
from tests.support.agent_runs import app_with, echo
from tests.support.by_hand import PlayedRun, PlayedTask, publish, publish_payer, upload

ANA = Principal("ana")
CONTENT = bytes(range(256)) * 5000
PASSAGES = [Passage(index, f"Text {index}", "") for index in range(1, 401)]


def stored(write, blob_id):
    for step in blobs.blob_writes(blob_id, CONTENT, PASSAGES):
        write(step)
    return files.Upload("a.txt", blob_id, "sha256:a", len(CONTENT), StoredPassages(blob_id, len(PASSAGES), 1, []))


def blobs_left(db):
    return {*db.scalars(select(BlobPartRow.blob_id)), *db.scalars(select(PassagePageRow.blob_id))}


def test_an_abandoned_blob_is_invisible_and_collected_after_an_hour(write, clock):
    abandoned, file = stored(write, "abandoned"), write(files.create_file, ANA, stored(write, "claimed"))
    clock.advance(minutes=59)
    stored(write, "recent")
    assert write(files.list_files, ANA, Paging()).items == [file]

    clock.advance(minutes=2)
    write(blobs.collect_abandoned_blobs)

    assert write(blobs_left) == {"claimed", "recent"}
    with pytest.raises(Conflict, match="Send the file again"):
        write(files.create_file, ANA, abandoned)
    assert write(files.list_files, ANA, Paging()).items == [file]
    assert write(files.file_content, ANA, file.id) == ("a.txt", CONTENT)
    write(files.delete_file, ANA, file.id)
    assert write(blobs_left) == {"recent"}


def test_passages_are_read_in_order_from_any_place(write):
    stored(write, "blob")

    for first in (1, 100, 101, 400, 401):
        assert write(lambda db, first: list(blobs.passages_from(db, "blob", first)), first) == PASSAGES[first - 1 :]


def test_an_idempotency_key_is_kept_for_a_week(write, clock):
    key, ran = idempotency.RequestKey("key", "body"), []

    for hours in (0, 7 * 24 - 1, 2):
        clock.advance(hours=hours)
        write(idempotency.forget_old_keys)
        write(idempotency.run_once, key, lambda db: ran.append(db.now.day) or Events(events=[]))

    assert ran == [1, 8]


def test_a_token_is_stored_only_as_a_hash_and_its_name_is_free_once_revoked(write):
    secret = write(tokens.create_token, "ana", ["reviewer"])

    assert write(sign_in.bearer_of, secret) == Principal("ana", ["reviewer"], ["default"])
    assert secret[4:] not in str(write(lambda db: db.execute(select(TokenRow.__table__)).all()))
    with pytest.raises(Conflict, match="Revoke it first"):
        write(tokens.create_token, "ana")
    write(tokens.revoke_token, "ana")
    with pytest.raises(NotFound, match="token list"):
        write(tokens.revoke_token, "ana")
    assert write(tokens.create_token, "ana") != secret
    assert write(sign_in.bearer_of, secret) is None


def test_the_chores_take_no_record_of_a_conversation_however_old(database, write, clock):
    task = PlayedTask(publish_payer(database), files=[upload(database, "The plan.")])
    [step] = task.calls(("write", {}))
    task.claim(step)
    task.decide(step)
    task.record(task.claim(step), ToolAnswer({"paid": True}))
    task.answer("Paid.")

    def rows(db):
        return {name: db.execute(select(table)).all() for name, table in Row.metadata.tables.items()}

    before = write(rows)
    clock.advance(days=3650)
    write(blobs.collect_abandoned_blobs)
    write(idempotency.forget_old_keys)

    assert write(rows) == before
    assert all(before[name] for name in ("events", "cards", "approvals", "effects", "blobs"))


def test_an_unresolved_effect_of_an_agents_task_holds_up_the_agents_deletion(database, write):
    task = PlayedTask(publish_payer(database))
    [step] = task.calls(("ungated", {}))
    task.record(task.claim(step), ToolAnswer(failure=Failure(code="tool_timeout", message="No answer.")))

    assert write(preparation.wind_down, task.scope, "payer") == "running"
    task.claim(step)
    task.claim(task.next_turn())
    assert write(preparation.wind_down, task.scope, "payer") == "unresolved_effect"
    task.resolve(task.operation(step).effect_id, "happened", by=Principal("root", ["admin"]))
    assert write(preparation.wind_down, task.scope, "payer") is None


def test_many_files_that_change_together_are_followed_by_one_workflow(database):
    files = [upload(database, f"Plan {number}.") for number in range(3)]
    task = PlayedTask(publish(app_with(echo), database), "helper", files=files)

    with database.transaction() as db:
        preparation.note_file_changes(db, files)
    [start] = db.outbox
    reference = DeletionRef(**start.argument)
    task.write(outbox.mark_delivered, [start.id])

    assert task.write(preparation.unfinished) == [reference]
    assert asyncio.run(cleanup.delete(task.host, reference)).next == "done"
    assert sorted(each["file_id"] for each in task.records("source.changed")) == sorted(files)
    assert task.write(preparation.unfinished) == []


def test_a_files_deletion_is_unfinished_until_its_workspaces_are_screened(database, write, tmp_path, monkeypatch):
    monkeypatch.setattr(cleanup, "_LOCK_PATIENCE_SECONDS", 0)
    host, file = publish(app_with(echo), database, data=tmp_path), upload(database, "A secret.")
    run = PlayedRun(host, "helper")
    run.send("See this.", file)
    (saved := host.workspaces.folder(WorkspaceRef(run.scope, MAIN, run.id)) / "notes.txt").write_text("A secret.")
    began = write(lambda db: db.get(RunRow, run.id).created_at).timestamp()
    os.utime(saved, (began, began))
    run.answer("Noted.")
    write(preparation.delete_file, ANA, file)
    write(preparation.note_file_changes, [file])
    write(lambda db: outbox.mark_delivered(db, db.scalars(select(OutboxRow.id)).all()))

    (locks := saved.parents[1] / ".locks").mkdir()
    with (locks / MAIN).open("ab") as as_a_script:
        assert try_lock(as_a_script)
        assert asyncio.run(cleanup.follow_files(host, [file])) == {"storage"}
    assert saved.exists()

    [lost] = write(preparation.unfinished)
    assert asyncio.run(cleanup.delete(host, lost)).next == "done"
    assert not saved.exists()
    assert write(preparation.unfinished) == []
