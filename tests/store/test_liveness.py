"""When a worker takes another for lost."""

import asyncio
from types import SimpleNamespace

from stanchion.maintenance.liveness import Liveness
from stanchion.store.db.presence import presence_of
from stanchion.store.execution import workers
from tests.support.agent_runs import app_with
from tests.support.by_hand import publish
from tests.support.waiting import wait_until


def test_the_time_to_reconnect_begins_when_the_lock_is_first_seen_gone(database, monkeypatch):
    clock, lost = SimpleNamespace(), []
    monkeypatch.setattr("stanchion.maintenance.liveness.time", clock)

    async def take_from(worker_id):
        lost.append(worker_id)

    liveness = Liveness(publish(app_with(), database), SimpleNamespace(take_from=take_from))

    def lost_at(moment):
        clock.time = lambda: moment
        asyncio.run(liveness.look())
        asyncio.run(liveness.take_over())
        return lost

    other = presence_of(database.engine, "other")
    asyncio.run(database.write(workers.beat, "other", other.hold()))
    assert lost_at(100) == []
    other.release()
    wait_until(lambda: not asyncio.run(database.read(other.is_held_by, "other")))

    # This worker's own session was cut too, and it was five seconds in coming back.
    assert lost_at(105) == []
    assert lost_at(106.4) == []
    assert lost_at(106.5) == ["other"]
    asyncio.run(liveness.leave())
