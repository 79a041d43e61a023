"""Steps that are ready at the same time share a commit, and each stands or falls alone."""

import asyncio
from contextlib import closing
from types import SimpleNamespace

import pytest

from stanchion.engine import endings, path
from stanchion.engine.commit_delay import CommitDelay
from stanchion.engine.work import ToolAnswer
from stanchion.store.db.database import Database
from stanchion.store.db.gathering import Gathering
from stanchion.store.events import streams
from stanchion.store.execution import role_writes
from tests.support.agent_runs import app_with, echo
from tests.support.by_hand import ANA, PlayedRun, publish


class Calling(PlayedRun):
    """A run whose tool has been called."""

    def __init__(self, host):
        super().__init__(host, "helper")
        self.claim_held = self.claim(*self.batch(("echo", {}))).claim

    def finish(self, result):
        def record(db, state):
            return path.record(db, self.host, state, self.claim_held, ToolAnswer(result))

        return self.host.commit_step(self.claim_held.step, record)

    def result(self):
        numbers = [event.seq for event in self.events()]
        assert numbers == list(range(1, self.write(streams.last_seq, self.scope) + 1))
        return self.operation(self.claim_held.step).raw


@pytest.fixture
def runs(database):
    host = publish(app_with(echo), database)
    return [Calling(host) for _ in range(3)]


@pytest.fixture
def groups(runs, monkeypatch):
    """For each commit by the fixed statements, how many steps it was given and how many it wrote."""
    groups, commit = [], role_writes.commit_unchanged

    def counting(engine, commits):
        groups.append((len(commits), len(passed := commit(engine, commits))))
        return passed

    monkeypatch.setattr(role_writes, "commit_unchanged", counting)
    return groups


def together(*steps):
    async def all_of_them():
        return await asyncio.gather(*steps, return_exceptions=True)

    return asyncio.run(all_of_them())


def test_each_run_gets_its_own_result_from_one_commit(runs, groups):
    asking = together(*(run.finish(run.id) for run in runs))

    assert groups == [(3, 3)]
    assert [work.job.request.messages[-1].content for work in asking] == [run.id for run in runs]
    assert [run.result() for run in runs] == [run.id for run in runs]


def test_steps_that_come_apart_during_the_delay_share_the_next_commit(runs, groups, monkeypatch):
    monkeypatch.setattr(CommitDelay, "seconds", 0.5)

    async def one_by_one():
        await runs[0].finish("first")
        second = asyncio.create_task(runs[1].finish("second"))
        for _ in range(10):  # Without the delay, its commit would have begun by then.
            await asyncio.sleep(0)
        await asyncio.gather(second, runs[2].finish("third"))

    asyncio.run(one_by_one())

    assert groups == [(1, 1), (2, 2)]
    assert [run.result() for run in runs] == ["first", "second", "third"]


def test_commits_wait_only_while_many_runs_are_taking_steps(monkeypatch):
    delay, clock = CommitDelay(), SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("stanchion.engine.commit_delay.time", clock)

    def after_steps_in(streams):
        for stream in streams:
            delay.note_step(str(stream))
        return delay.seconds

    assert after_steps_in([*range(8)] * 100) == 0
    assert after_steps_in(range(48)) == 0.02
    assert after_steps_in(range(1000)) == 0.06
    clock.monotonic = lambda: 2.1
    assert after_steps_in([0]) == 0


def test_runs_that_come_one_after_another_wait_for_no_commit(database, monkeypatch):
    monkeypatch.setattr("stanchion.engine.commit_delay.time", SimpleNamespace(monotonic=lambda: 0))
    host, delays, write = publish(app_with(), database), [], Gathering.write

    async def noting_the_delay(*arguments, delay):
        delays.append(delay)
        return await write(*arguments, delay=delay)

    monkeypatch.setattr(Gathering, "write", noting_the_delay)
    for _ in range(12):
        PlayedRun(host, "helper").answer("Done.")

    assert len(delays) >= 12 and not any(delays)


def test_a_step_that_is_out_of_date_writes_nothing_and_costs_the_others_nothing(runs, groups):
    runs[1].write(endings.stop_own_run, ANA, runs[1].id)

    together(*(run.finish("salt") for run in runs))

    assert groups == [(3, 2)]
    assert [run.now().status for run in runs] == ["running", "stopped", "running"]
    assert [len(run.records("operation.started")) for run in runs] == [3, 2, 3]
    assert [run.result() for run in runs] == ["salt"] * 3


def test_an_error_in_one_step_reaches_only_its_own_caller(runs, groups):
    def broken(db, state):
        state.run.status = "failed"
        raise ZeroDivisionError

    first, _, last = runs
    outcomes = together(first.finish("salt"), first.host.commit_step(runs[1].claim_held.step, broken), last.finish(1))

    assert [isinstance(each, ZeroDivisionError) for each in outcomes] == [False, True, False]
    assert (groups, runs[1].now().status) == ([(2, 2)], "running")
    assert [run.result() for run in runs] == ["salt", None, 1]


def test_a_locked_conversation_holds_up_no_other_however_many_of_its_steps_wait(postgres_url):
    async def finish_both():
        with database.transaction() as db:
            streams.lock(db, locked.scope)
            idle = [host.commit_step(locked.claim_held.step, lambda db, state: None) for _ in range(30)]
            waiting = [asyncio.create_task(step) for step in (locked.finish("late"), *idle)]
            await asyncio.wait_for(asyncio.create_task(free.finish("salt")), 10)
            assert not any(step.done() for step in waiting)
        await asyncio.gather(*waiting)

    with closing(Database(postgres_url)) as database:
        host = publish(app_with(echo), database)
        locked, free = Calling(host), Calling(host)

        asyncio.run(finish_both())

        assert (locked.result(), free.result()) == ("late", "salt")


def test_a_value_that_the_database_refuses_fails_only_its_own_step(runs):
    def too_large(db, state):
        state.role.undercount = 2**70

    first, refused, last = runs
    step = refused.claim_held.step
    outcomes = together(first.finish("salt"), refused.host.commit_step(step, too_large), last.finish(1))

    assert [isinstance(each, Exception) for each in outcomes] == [False, True, False]
    assert [run.result() for run in runs] == ["salt", None, 1]
