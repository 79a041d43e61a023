"""How a worker judges its room for new runs."""

from types import SimpleNamespace

import pytest

from stanchion.load import Load


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr("stanchion.load.time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def filled(load):
    for number in range(load.room):
        load.expect_run(f"run {number}")
    return load


def test_runs_that_went_to_other_workers_give_their_room_back(clock):
    load = filled(Load(1000))
    assert load.room == 0

    clock.now += 1.1

    assert load.room == 32


def test_a_slow_temporal_is_not_taken_for_room(clock):
    load = filled(Load(1000))
    clock.now += 0.9
    load.note_arrival(first_of="run 0")
    load.take()

    clock.now += 1.5
    assert load.room == 0
    clock.now += 0.5
    assert load.room == 31


@pytest.mark.parametrize(("finished", "room"), [(10, 32), (90, 90), (900, 128)])
def test_a_worker_takes_as_much_as_it_has_lately_finished(clock, finished, room):
    load = Load(1000)
    for _ in range(finished):
        load.note_finish()
    assert load.room == room

    clock.now += 2.1

    assert load.room == 32
