import asyncio

import pytest
from sqlalchemy import event, select, update

from stanchion.domain.access import Principal
from stanchion.domain.errors import NotFound
from stanchion.domain.passages import Passage, Reading
from stanchion.store.db.ids import new_id
from stanchion.store.db.pages import Paging
from stanchion.store.events import idempotency
from stanchion.store.people import sharing
from stanchion.store.reviews import blobs, files, readings, search
from stanchion.store.reviews.sources import Material
from stanchion.store.tables import FileVersionRow, IdempotencyRow, IndexBlockRow
from tests.support.by_hand import PlayedRun, publish_payer

ANA = Principal("ana")


def uploaded(write, name, texts=("Text.",), key=None):
    blob_id, passages = new_id("blob"), [Passage(index, text, "") for index, text in enumerate(texts, 1)]
    for step in blobs.blob_writes(blob_id, b"", passages):
        write(step)
    upload = files.Upload(name, blob_id, "sha256:a", 0, readings.StoredPassages(blob_id, len(passages), 1, []))
    key = key and idempotency.RequestKey(key, name)
    return write(idempotency.run_once, key, lambda db: files.create_file(db, ANA, upload))


def test_someone_who_has_left_a_project_gets_no_preview_of_what_its_members_would_see(database, write):
    conversation = PlayedRun(publish_payer(database)).scope
    assert write(sharing.preview, ANA, conversation, []).cards == []

    with pytest.raises(NotFound, match="no project default"):
        write(sharing.preview, Principal("ana", projects=["other"]), conversation, [])


def test_deleting_a_file_forgets_the_answer_to_its_upload_and_no_other(write):
    doomed = uploaded(write, "doomed.txt", key="first")
    uploaded(write, "kept.txt", key="second")

    write(files.delete_file, ANA, doomed.id)

    assert write(lambda db: [row.answer["name"] for row in db.scalars(select(IdempotencyRow))]) == ["kept.txt"]


def test_a_second_search_reads_only_the_pages_of_its_matches(write, database):
    uploaded(write, "a.txt", ["Filler."] * 500 + ["The roof leaks."])
    uploaded(write, "b.txt", ["Walls and the roof of the old barn.", "The IT desk."] + ["Filler."] * 500)

    def find(db, query):
        versions = db.scalars(select(FileVersionRow).order_by(FileVersionRow.name))
        material = [Material(number, each, readings.newest(db, each)) for number, each in enumerate(versions, 1)]
        found = search.find_passages(db, material, query, 8)
        return [(source.number, passage.index) for source, passage in found]

    assert write(find, "roofs") == [(1, 501), (2, 1)]
    assert write(find, "IT") == [(2, 2)]
    statements = []
    event.listen(database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    assert write(find, "barn") == [(2, 1)]
    assert sum("passage_pages" in statement for statement in statements) == 1


@pytest.mark.parametrize("is_current", [True, False])
def test_a_first_search_uses_the_stored_index_unless_it_is_of_another_revision(write, database, is_current):
    texts = ["Filler " * 40] * 500 + ["The roof leaks."]
    reading = Reading([Passage(index, text, "") for index, text in enumerate(texts, 1)], [], 0)
    stored = asyncio.run(readings.store(database, b"", reading))
    file = write(files.create_file, ANA, files.Upload("a.txt", stored.blob_id, "sha256:a", 0, stored))
    if not is_current:
        write(lambda db: db.execute(update(IndexBlockRow).values(revision=0, terms=b"")).close())
    statements = []
    event.listen(database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    def find(db):
        version = db.scalars(select(FileVersionRow)).one()
        return search.find_passages(db, [Material(1, version, readings.newest(db, version))], "roofs", 8)[0][1].index

    assert write(find) == 501
    assert (sum("passage_pages" in statement for statement in statements) == 1) is is_current
    write(files.delete_file, ANA, file.id)
    assert write(lambda db: db.scalar(select(IndexBlockRow.number))) is None


def test_passages_are_paged_from_either_end(write):
    file = uploaded(write, "a.txt", list("abcde"))

    def page(cursor, newest_first):
        found = write(files.file_passages, ANA, file.id, None, None, Paging(cursor, 3, newest_first))
        return "".join(passage.text for passage in found.items), found.next_cursor

    assert [page(None, False), page("3", False)] == [("abc", "3"), ("de", None)]
    assert [page(None, True), page("2", True)] == [("edc", "2"), ("ba", None)]


def test_a_deleted_files_search_index_leaves_the_workers_memory(write):
    doomed, _ = uploaded(write, "doomed.txt"), uploaded(write, "kept.txt")

    def search_all(db):
        versions = db.scalars(select(FileVersionRow).order_by(FileVersionRow.name)).all()
        search.find_passages(db, [Material(1, each, readings.newest(db, each)) for each in versions], "text", 1)
        return [each.blob_id for each in versions]

    _, kept = write(search_all)
    write(files.delete_file, ANA, doomed.id)
    write(blobs.collect_abandoned_blobs)

    assert list(blobs.indexes.keys()) == [kept]
