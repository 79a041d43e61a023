"""What open streams and waiting requests cost the database."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import patch

import httpx2

from stanchion.api import following, pacing, runs, signing_in
from stanchion.store.db.wakeups import Wakeups, Watch
from stanchion.store.events import feeds, live
from stanchion.store.execution import audit
from stanchion.testing import call
from tests.support.agent_runs import Run, app_with, echo
from tests.support.desk import revoke, signed_in
from tests.support.takeover import takeover  # noqa: F401
from tests.support.waiting import wait_until

STREAMS = 40


def calls_of(monkeypatch, module, name):
    """The arguments of each call, after the transaction. The function still does its work."""
    calls, function = [], getattr(module, name)

    def counted(db, *arguments):
        calls.append(arguments)
        return function(db, *arguments)

    monkeypatch.setattr(module, name, counted)
    return calls


def opened(streams, http, conversation):
    response = streams.enter_context(http.stream("GET", f"/conversations/{conversation}/stream"))
    return iter(httpx2.EventSource(response))


def test_streams_share_their_reads_and_a_quiet_one_reads_no_feed(start_stack, database_url, monkeypatch):
    monkeypatch.setattr(signing_in, "_CHECK_SECONDS", 0.2)
    stack = start_stack(app_with(), worker=False, database_url=database_url)
    ana = stack.client("ana")
    conversation = ana.create_conversation("helper")["id"]
    with signed_in(stack) as http, ExitStack() as streams:
        readers = [opened(streams, http, conversation) for _ in range(STREAMS)]
        reads, checks = calls_of(monkeypatch, feeds, "read_feed"), calls_of(monkeypatch, live, "last_seqs")
        wait_until(lambda: len(checks) >= 32)
        reads.clear()
        checks.clear()
        wait_until(lambda: len(checks) >= 16)
        assert reads == []

        ana.send_message(conversation, "Hello.")

        assert all(any("Hello." in frame.data for frame in reader) for reader in readers)
        assert len(reads) < STREAMS / 2


def test_one_reader_losing_access_closes_only_that_readers_streams(start_stack):
    stack = start_stack(app_with(), worker=False)
    ana, ben = stack.client("ana"), stack.client("ben")
    kept, revoked = (person.create_conversation("helper")["id"] for person in (ana, ben))
    with signed_in(stack, "ana") as anas, signed_in(stack, "ben") as bens, ExitStack() as streams:
        hers, his = opened(streams, anas, kept), opened(streams, bens, revoked)

        revoke(stack, "ben")

        assert list(his) == []
        ana.send_message(kept, "Still here.")
        assert "Still here." in next(hers).data


def test_a_quiet_stream_notices_a_lost_notification_and_a_deletion(start_stack, monkeypatch):
    monkeypatch.setattr(signing_in, "_CHECK_SECONDS", 0.2)
    monkeypatch.setattr(Wakeups, "announce", lambda *_: None)
    stack = start_stack(app_with(), ["Done."])
    ana = stack.client("ana")
    conversation = ana.create_conversation("helper")["id"]
    checks = calls_of(monkeypatch, live, "last_seqs")
    with signed_in(stack) as http, ExitStack() as streams:
        reader = opened(streams, http, conversation)
        wait_until(lambda: len(checks) > 1)

        ana.send_message(conversation, "Unannounced.")
        assert any(frame.event == "run.finished" for frame in reader)
        ana.delete_conversation(conversation)

        assert list(reader) == []


def test_waiting_reads_a_busy_run_only_when_its_status_changes(takeover, monkeypatch):  # noqa: F811
    monkeypatch.setattr(runs, "_LOOK_AGAIN_SECONDS", 600)
    looks, reads = (calls_of(monkeypatch, audit, name) for name in ("owners_of_busy_runs", "get_run"))
    waiting = threading.Event()
    replies = [*(call("echo", {"text": str(turn)}) for turn in range(10)), "Done."]
    deployment = takeover(lambda request: waiting.wait(60) and replies[request.number - 1], echoing)
    deployment.start_worker(fault="")
    run = Run(deployment.stack)
    deployment.stack.model.wait_for_requests(1)

    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(run.client.get_run, run.id, wait=60)
        wait_until(lambda: looks)
        waiting.set()
        assert answer.result(timeout=50)["output"] == "Done."

    # A look at the start and a read at the end, and one more of each when PostgreSQL's listener connects.
    assert len(looks) <= 2 and len(reads) <= 2


def echoing():
    return app_with(echo)


def test_the_more_streams_read_in_a_round_the_later_the_next_begins(monkeypatch):
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=lambda: 0))
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: pauses.append(seconds) or sleep(0))

    async def rounds(*sizes):
        pace = pacing.Pacing()
        for size in sizes:
            await asyncio.gather(*(pace.wait_for_round(at_most=60) for _ in range(size)))

    asyncio.run(rounds(1, 100, 1000, 1, 1))

    assert pauses == [0, 0.01, 1, 2, 0.01]


def test_a_stream_that_waits_for_its_round_still_ends_with_its_token(start_stack, monkeypatch):
    waiting = threading.Event()

    async def never(_self, _moment):
        waiting.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(pacing.Pacing, "_begin_at", never)
    monkeypatch.setattr(signing_in, "_CHECK_SECONDS", 0.2)
    stack = start_stack(app_with(), worker=False)
    ben = stack.client("ben")
    conversation = ben.create_conversation("helper")["id"]
    with signed_in(stack, "ben") as http, ExitStack() as streams:
        reader = opened(streams, http, conversation)
        ben.send_message(conversation, "Hello.")
        assert any("Hello." in frame.data for frame in reader)
        wait_until(waiting.is_set)

        revoke(stack, "ben")

        assert all(frame.id for frame in reader)


def test_text_that_gathers_costs_a_reader_one_wakeup_and_one_frame_a_call():
    def delta(call, offset, text, attempt=1):
        return {"run_id": "run", "operation_id": call, "attempt": attempt, "offset": offset, "text": text}

    sent = [delta(call, offset, "x") for offset in range(100) for call in "ab"]
    after_a_gap, retried = delta("a", 150, "y"), delta("b", 100, "z", attempt=2)

    async def gather():
        watch, wakeups = Watch(deltas=True), []
        with patch.object(asyncio.get_running_loop(), "call_soon_threadsafe", wakeups.append):
            for each in (*sent, after_a_gap, retried):
                watch.offer(each)
        return len(wakeups), following._joined(watch.take_deltas())

    assert asyncio.run(gather()) == (1, [delta("a", 0, "x" * 100), delta("b", 0, "x" * 100), after_a_gap, retried])
    assert {each["text"] for each in sent} == {"x"}
