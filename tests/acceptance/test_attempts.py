"""Which attempts may claim a call, which count against it, and what ends one."""

import asyncio
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from threading import Event
from typing import Annotated

import pytest
from pydantic import AfterValidator
from temporalio import activity

from stanchion import App
from stanchion.activities import guard
from stanchion.engine import path
from stanchion.engine.work import StillRunning
from stanchion.store.db.database import Database
from stanchion.store.events import streams
from stanchion.store.execution import runs
from stanchion.store.tables import RunRow
from stanchion.testing import call, say
from tests.support.agent_runs import Run, app_with, outcome
from tests.support.waiting import wait_until


def failing_claims(monkeypatch, *errors):
    left, claim = list(errors), path.claim

    def fail_first(db, *arguments):
        db.session  # noqa: B018 - so that each attempt comes here once, in a transaction
        if left:
            raise left.pop(0)
        return claim(db, *arguments)

    monkeypatch.setattr(path, "claim", fail_first)
    monkeypatch.setattr(guard, "_TRIES_AFTER_A_BUG", 3)
    return left


def test_attempts_that_only_waited_use_up_no_tries(start_stack, monkeypatch):
    left = failing_claims(monkeypatch, StillRunning(), StillRunning(), KeyError(), KeyError())

    assert (outcome(Run(start_stack(app_with(), ["done"])).ended()), left) == (("succeeded", "done"), [])


def test_a_bug_that_keeps_coming_ends_the_run(start_stack, monkeypatch):
    left = failing_claims(monkeypatch, *[KeyError() for _ in range(4)])

    assert (outcome(Run(start_stack(app_with(), ["done"])).ended()), len(left)) == (("failed", "internal_error"), 1)


def test_an_attempt_that_expired_before_it_began_claims_nothing(start_stack, monkeypatch):
    require, claim, retried = guard._require_current_attempt, path.claim, asyncio.Event()
    first_has_looked, claimants = asyncio.Event(), []

    async def after_a_stall(info):
        """The first attempt stands still until Temporal has given up on it, and the second until it has woken."""
        if info.attempt > 1:
            retried.set()
            await first_has_looked.wait()
            return await require(info)
        with suppress(asyncio.CancelledError):
            await retried.wait()
        try:
            return await require(info)
        finally:
            first_has_looked.set()

    def note_claim(*arguments):
        claimants.append(activity.info().attempt)
        return claim(*arguments)

    monkeypatch.setattr(guard, "_require_current_attempt", after_a_stall)
    monkeypatch.setattr(guard, "_beat", lambda _: asyncio.sleep(0))
    monkeypatch.setattr(path, "claim", note_claim)
    run = Run(start_stack(app_with(), ["done"], heartbeat_seconds=1))

    assert outcome(run.ended()) == ("succeeded", "done")
    assert claimants and 1 not in claimants


def test_a_call_goes_on_when_another_worker_has_moved_its_deadline(start_stack):
    release = Event()
    stack = start_stack(app_with(limits={"seconds": 8}), [say("do", "ne").held_until(release)])
    run = Run(stack)
    stack.model.wait_for_requests(1)
    deadline = datetime.fromisoformat(run.now()["deadline"])
    with closing(Database(stack.settings.resolved_database_url)) as database, database.transaction() as db:
        streams.lock(db, run.conversation)
        runs.extend_deadline(db.get_one(RunRow, run.id), 100)

    wait_until(lambda: datetime.now(UTC) > deadline + timedelta(seconds=0.5))
    release.set()

    assert outcome(run.ended()) == ("succeeded", "done")


class Unprintable(Exception):
    def __str__(self):
        return None


def test_an_error_that_cannot_be_printed_still_fails_its_call_at_once(start_stack):
    def in_a_thread():
        raise Unprintable

    async def on_a_loop():
        raise Unprintable

    run = Run(start_stack(app_with(in_a_thread, on_a_loop), [call("in_a_thread") + call("on_a_loop"), "done"]))

    assert (outcome(run.ended()), run.attempts("tool")) == (("succeeded", "done"), [["failed"], ["failed"]])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_validator_that_hangs_times_its_call_out_and_holds_up_no_worker(start_stack, is_async):
    app, release = App(), Event()
    Key = Annotated[str, AfterValidator(lambda key: release.wait(60) and key)]  # noqa: N806

    def in_a_thread(key: Key): ...

    async def on_a_loop(key: Key): ...

    app.tool(name="find", effect="read", timeout=0.5)(on_a_loop if is_async else in_a_thread)
    run = Run(start_stack(app_with(app=app, tools=["find"]), [call("find", {"key": "a"}), "done"]))
    try:
        assert outcome(run.client.get_run(run.id, wait=30)) == ("succeeded", "done")
    finally:
        release.set()
    assert run.operations("tool")[0]["error"]["code"] == "tool_timeout"
