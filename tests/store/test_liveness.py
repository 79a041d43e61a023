"""When a worker takes another for lost."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace

import pytest

from stanchion.maintenance.liveness import Liveness
from stanchion.store.db.presence import presence_of
from stanchion.store.execution import workers
from tests.support.agent_runs import app_with
from tests.support.by_hand import publish
from tests.support.waiting import wait_until


@pytest.fixture
def watching(database, monkeypatch):
    """A worker's view of the worker `other`, which has just been seen alive at the moment 100."""
    clock, lost = SimpleNamespace(), []
    monkeypatch.setattr("stanchion.maintenance.liveness.time", clock)

    async def take_from(worker_id):
        lost.append(worker_id)

    def lost_at(moment):
        clock.time = lambda: moment
        asyncio.run(liveness.look())
        asyncio.run(liveness.take_over())
        return lost

    def unlock_other():
        other.release()
        wait_until(lambda: not asyncio.run(database.read(other.is_held_by, "other")))

    liveness = Liveness(publish(app_with(), database), SimpleNamespace(take_from=take_from))
    other = presence_of(database.engine, "other")
    asyncio.run(database.write(workers.beat, "other", other.hold()))
    assert lost_at(100) == []
    yield SimpleNamespace(liveness=liveness, lost_at=lost_at, unlock_other=unlock_other)
    other.release()
    asyncio.run(liveness.leave())


def test_the_time_to_reconnect_begins_when_the_lock_is_first_seen_gone(watching):
    watching.unlock_other()

    # This worker's own session was cut too, and it was five seconds in coming back.
    assert watching.lost_at(105) == []
    assert watching.lost_at(106.4) == []
    assert watching.lost_at(106.5) == ["other"]


def test_a_lock_that_went_with_an_earlier_run_of_the_database_counts_only_as_silence(watching, database):
    watching.unlock_other()
    asyncio.run(database.write(workers.beat, "other", "before the restart"))

    assert watching.lost_at(101) == watching.lost_at(130.9) == []
    assert watching.lost_at(131) == ["other"]


def test_a_worker_shows_that_it_lives_while_jobs_take_every_shared_thread(watching):
    async def beat_beside_a_long_job():
        loop, release = asyncio.get_running_loop(), Event()
        loop.set_default_executor(ThreadPoolExecutor(1))
        job = loop.run_in_executor(None, release.wait, 10)
        await watching.liveness.beat()
        release.set()
        return await job

    assert asyncio.run(beat_beside_a_long_job()), "the job timed out first"


def test_a_worker_that_got_its_lock_back_during_anothers_takeover_is_not_lost(database, monkeypatch):
    clock, lost = SimpleNamespace(time=lambda: 100), []
    monkeypatch.setattr("stanchion.maintenance.liveness.time", clock)
    cut_off = presence_of(database.engine, "b")

    async def slow_takeover(worker_id):
        lost.append(worker_id)
        cut_off.hold()
        clock.time = lambda: 110
        await liveness.look()

    async def scenario():
        await liveness.beat()
        for name, moment in ("a", 100), ("b", 102):
            await database.write(workers.beat, name, liveness._server_start)
            clock.time = lambda moment=moment: moment
            await liveness.look()
        await liveness.take_over()
        await liveness.leave()

    liveness = Liveness(publish(app_with(), database), SimpleNamespace(take_from=slow_takeover))
    asyncio.run(scenario())
    cut_off.release()

    assert lost == ["a"]
