"""When records are packed, in what steps, and who may come too late."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from sqlalchemy import delete, func, select, text, update

from stanchion.activities import packer
from stanchion.store import audit, erasure, packing, packs
from stanchion.store.operations.work import Superseded, ToolAnswer
from stanchion.store.pages import Paging
from stanchion.store.tables import EventRow, OperationRow, PackRow, RunRow
from tests.support.agent_runs import app_with, echo
from tests.support.by_hand import ANA, PlayedRun, publish

ECHO = ("echo", {})
AGE = timedelta(minutes=10)


@pytest.fixture
def run(database):
    return PlayedRun(publish(app_with(echo, limits={"tool_calls": 1000}), database), "helper")


def count(run, table):
    return run.write(lambda db: db.scalar(select(func.count()).select_from(table)))


def records_of(run):
    return run.write(audit.list_operations, ANA, run.id, Paging(limit=1000)).items, run.events()


def pack_some(run):
    return run.write(packing.pack_some, run.scope, run.id)


def pack_the_rest(run):
    while not pack_some(run):
        pass


def test_a_run_is_due_once_it_has_been_over_for_long_enough_and_then_never_again(run, clock):
    clock.advance(seconds=1)
    assert run.write(packing.runs_to_pack, timedelta(), 10) == []
    run.answer("Done.")

    clock.advance(seconds=599)
    assert run.write(packing.runs_to_pack, AGE, 10) == []
    clock.advance(seconds=1)
    assert run.write(packing.runs_to_pack, AGE, 10) == [(run.scope, run.id)]
    assert pack_some(run) and pack_some(run)
    assert (run.write(packing.runs_to_pack, AGE, 10), count(run, PackRow)) == ([], 2)


def test_a_long_run_is_packed_in_steps_and_reads_whole_after_each(run):
    for _ in range(3):
        work = run.claim(*run.calls(*[ECHO] * 170))
        for _ in range(170):
            work = run.record(work, ToolAnswer("flour"))
    run.answer("Done.")
    whole, steps = records_of(run), 1

    while not pack_some(run):
        assert records_of(run) == whole
        steps += 1

    assert (len(whole[0]), steps, count(run, PackRow)) == (514, 4, 5)
    assert (records_of(run), count(run, OperationRow), count(run, EventRow)) == (whole, 0, 0)


def test_large_results_make_short_packs(run):
    for _ in range(3):
        run.record(run.claim(*run.calls(ECHO)), ToolAnswer("x" * packs._ENOUGH_CHARACTERS))
    run.answer("Done.")
    whole = records_of(run)

    assert [pack_some(run) for _ in range(4)] == [False, False, False, True]
    assert records_of(run) == whole


def test_events_wait_for_the_conversations_last_run(run):
    run.answer("Done.")
    later = PlayedRun(run.host, "helper", conversation=run.scope)

    assert pack_some(run) and count(run, EventRow) == len(run.events())
    later.answer("Done too.")
    assert pack_some(later) and count(run, EventRow) == 0


def test_a_worker_that_wakes_after_the_packing_writes_nothing(run):
    [step] = run.calls(ECHO)
    lost, paused = run.claim(step), run.host
    run.record(run.take_over(step), ToolAnswer("flour"))
    run.answer("Done.")
    pack_some(run)
    run.host, whole = paused, records_of(run)

    with pytest.raises(Superseded):
        run.record(lost, ToolAnswer("too late"))

    assert (run.claim(step).next, records_of(run), count(run, OperationRow)) == ("ended", whole, 0)


@pytest.mark.parametrize("steps", range(1, 5))
def test_unpacking_gives_back_every_row_at_any_step(run, monkeypatch, steps):
    monkeypatch.setattr(packs, "_ENOUGH_CHARACTERS", 1200)
    run.record(run.claim(*run.calls(ECHO)), ToolAnswer({"text": "盐", "big": 2**80, "none": None}))
    run.answer("Done.")

    def rows(db):
        return [sorted(map(repr, db.execute(select(table.__table__)))) for table in (OperationRow, EventRow)]

    before = run.write(rows)
    for _ in range(steps):
        pack_some(run)

    run.write(lambda db: packing.unpack(db, run.scope, [db.get(RunRow, run.id)]))

    assert (run.write(rows), count(run, PackRow)) == (before, 0)
    assert run.write(packing.runs_to_pack, timedelta(), 10) == [(run.scope, run.id)]


@pytest.mark.parametrize("steps", range(1, 5))
def test_a_packer_that_is_overtaken_by_an_erasure_keeps_no_older_copy(run, monkeypatch, steps):
    monkeypatch.setattr(packs, "_ENOUGH_CHARACTERS", 1)
    run.record(run.claim(*run.calls(ECHO)), ToolAnswer("zebra"))
    run.answer("Done.")
    for _ in range(steps):
        assert not pack_some(run)

    def erase_in_part(db):
        packing.unpack(db, run.scope, [db.get(RunRow, run.id)])
        db.execute(delete(OperationRow).filter_by(kind="tool"))

    run.write(erase_in_part)
    left = records_of(run)
    pack_the_rest(run)

    assert (records_of(run), [each.kind for each in left[0]]) == (left, ["model", "model"])


def test_a_conversation_that_is_deleted_while_it_is_packed_leaves_no_pack(run, database, monkeypatch, caplog):
    monkeypatch.setattr(packs, "_ENOUGH_CHARACTERS", 1)
    monkeypatch.setattr(packer, "crash_point", lambda _: run.write(erasure.erase, run.scope, None))
    run.answer("Done.")

    asyncio.run(packer.pack_ended_runs(database, timedelta()))

    assert (count(run, RunRow), count(run, PackRow), caplog.text) == (0, 0, "")


def test_operations_that_share_a_number_are_each_packed_once(run, monkeypatch):
    monkeypatch.setattr(packs, "_ENOUGH_CHARACTERS", 1)
    for _ in range(12):
        run.record(run.claim(*run.calls(ECHO)), ToolAnswer("flour"))
    run.answer("Done.")
    run.write(lambda db: db.execute(update(OperationRow).values(seq=1, position=None)))
    whole = records_of(run)

    pack_the_rest(run)

    assert records_of(run) == whole
    assert [each.id for each in whole[0]] == sorted(each.id for each in whole[0])


def test_two_workers_that_pack_one_run_lose_and_repeat_nothing(run, monkeypatch):
    monkeypatch.setattr(packs, "_ENOUGH_CHARACTERS", 1000)
    for _ in range(5):
        run.record(run.claim(*run.calls(ECHO)), ToolAnswer("flour"))
    run.answer("Done.")
    whole, both_ready = records_of(run), Barrier(2, timeout=10)

    def pack_all(_):
        both_ready.wait()
        pack_the_rest(run)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(pack_all, range(2)))

    assert (records_of(run), count(run, OperationRow), count(run, EventRow)) == (whole, 0, 0)


def test_a_run_that_cannot_be_packed_is_named_and_holds_up_no_other(run, database, caplog):
    other = PlayedRun(run.host, "helper")
    for each in (run, other):
        each.answer("Done.")
    whole = records_of(run)
    run.write(lambda db: db.execute(text("UPDATE runs SET principal = '7' WHERE id = :id"), {"id": run.id}))

    asyncio.run(packer.pack_ended_runs(database, timedelta()))

    assert run.write(packing.runs_to_pack, timedelta(), 10) == [(run.scope, run.id)]
    assert (run.events(), f"{run.id} could not be packed" in caplog.text) == (whole[1], True)
