"""Losses whose outcome differs from a calm run's, losses of the API, and how a process starts and ends."""

import os
import signal
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice
from subprocess import TimeoutExpired
from threading import Event

import httpx2
import pytest
from sqlalchemy import func, select, text

from stanchion import Client
from stanchion.stack.ports import LOOPBACK
from stanchion.store.db.database import Database
from stanchion.store.reviews.blobs import collect_abandoned_blobs
from stanchion.store.tables import BlobPartRow, BlobRow, OutboxRow
from stanchion.testing import call, say
from tests.support.agent_runs import Run, app_with, closed_histories_from, echo, error_in, outcome
from tests.support.desk import PLAN
from tests.support.folders import paths_under
from tests.support.ports import reserved_port
from tests.support.refunds import refusal
from tests.support.takeover import quick_on
from tests.support.waiting import wait_until
from tests.takeover.traces import Loss, Trace

pytestmark = pytest.mark.timeout(300)


def echo_app():
    return app_with(echo)


def forking_app():
    def fork() -> int:
        """As a process pool does, whose children stay."""
        if (pid := os.fork()) == 0:
            time.sleep(300)
            os._exit(0)
        return pid

    return app_with(fork)


def count(database_url, table):
    with closing(Database(database_url)) as database, database.snapshot() as db:
        return db.scalar(select(func.count()).select_from(table))


def client_of(port, scene):
    return Client(f"http://{LOOPBACK}:{port}", scene.stack.token())


@quick_on(quick="postgresql")
def test_a_message_that_temporal_never_heard_of_is_delivered_once(
    scene, database_url, journal, calm_trace, temporal_address
):
    run = Run(scene.stack, agent="hooked")
    scene.start_worker("before_delivery").wait_for_fault()
    assert count(database_url, OutboxRow) == 1

    scene.start_successor()

    trace, calm = Trace(run, journal), calm_trace("hooked")
    assert (trace.records, trace.loss_against(calm)) == (calm.records, Loss())
    assert len(closed_histories_from(temporal_address, run.id)) == 1
    wait_until(lambda: count(database_url, OutboxRow) == 0)


@quick_on("postgresql")
def test_a_child_that_a_tool_forked_does_not_pass_for_its_killed_worker(takeover):
    scene = takeover([call("fork"), say("do", "ne").held_until(Event()), "done"], forking_app)
    scene.shorten_silence(600)
    worker = scene.start_worker().ready()
    run = Run(scene.stack)
    scene.stack.model.wait_for_requests(2)
    child = int(scene.stack.model.requests[1].tool_results[0])
    try:
        worker.started.process.kill()  # It alone, and not its group.
        scene.start_successor()

        assert outcome(run.client.get_run(run.id, wait=30)) == ("succeeded", "done")
    finally:
        os.kill(child, signal.SIGKILL)


@quick_on()
def test_a_blob_without_its_file_is_invisible_and_is_collected_later(scene, database_url):
    port = reserved_port()
    api = scene.start_api(port, "after_blob").ready()
    client = scene.stack.client()
    kept = client.upload_file(("kept.md", PLAN))

    with client_of(port, scene) as dying:
        assert refusal(dying.upload_file, ("lost.md", PLAN)) == (None, "unreachable")
    api.wait_for_fault()

    def blobs_after(delay):
        with closing(Database(database_url, lambda: datetime.now(UTC) + delay)) as later, later.transaction() as db:
            collect_abandoned_blobs(db)
        return count(database_url, BlobRow), count(database_url, BlobPartRow)

    assert client.list_files()["items"] == [kept]
    assert (blobs_after(timedelta(minutes=1)), blobs_after(timedelta(hours=2))) == ((2, 2), (1, 1))
    assert client.download_file(kept["id"]) == PLAN


@quick_on()
def test_a_stream_resumes_and_work_goes_on_when_the_api_is_killed(takeover):
    release, port = Event(), reserved_port()
    scene = takeover([call("echo").held_until(release), "done"], echo_app)
    api = scene.start_api(port).ready()
    scene.start_successor()
    run = Run(scene.stack)
    with client_of(port, scene) as reader, closing(reader.stream_events(run.conversation)) as stream:
        heard = [next(stream)]

        api.kill()
        release.set()
        assert outcome(run.ended()) == ("succeeded", "done")
        scene.start_api(port).ready()

        assert heard + list(islice(stream, len(run.events()) - 1)) == run.events()
    assert run.attempts() == [["succeeded"], ["succeeded"]]


@quick_on()
def test_a_required_hook_that_was_lost_runs_again_and_its_patch_holds(scene, journal):
    worker = scene.start_worker("after_hook:screen")
    run = Run(scene.stack, agent="hooked")
    worker.wait_for_fault()

    scene.start_successor()

    assert outcome(run.ended()) == ("succeeded", "done")
    screened = run.operations("tool")[0]["hooks"][0]
    assert (screened["outcome"], screened["losses"]) == ("patched", 1)
    lines = [line for line in journal.read_text().splitlines() if "flour" in line]
    assert lines == ["screen flour", "screen flour", "look flour in kg"]


@quick_on()
def test_a_call_that_is_lost_three_times_fails_and_the_model_is_told(scene, journal):
    run = Run(scene.stack, agent="hooked")
    for _ in range(3):
        scene.start_worker("after_send:look").wait_for_fault()

    scene.start_successor()

    assert outcome(run.ended()) == ("succeeded", "done")
    lost, _ = run.operations("tool")
    assert (lost["status"], lost["error"]["code"]) == ("failed", "worker_lost")
    assert (run.attempts("tool")[0], journal.read_text().count("look flour")) == (["unknown"] * 3, 3)
    assert error_in(scene.stack.model.requests[-1].tool_results[0])["code"] == "worker_lost"


@quick_on()
def test_a_deletion_resumes_between_its_files_and_its_records(takeover, tmp_path):
    scene = takeover([call("write_file", {"path": "note.txt", "content": "x"}), "done"], app_with, tools=["write_file"])
    (volume := tmp_path / "volume").mkdir()
    worker = scene.start_worker("in_deletion", workspaces=volume)
    run = Run(scene.stack)
    run.ended()
    assert len(paths_under(volume, "note.txt")) == 1

    run.client.delete_conversation(run.conversation)
    worker.wait_for_fault()
    assert run.client.get_conversation(run.conversation)["status"] == "deleting"
    assert paths_under(volume, "note.txt") == []
    scene.start_successor()

    wait_until(lambda: not run.client.list_conversations()["items"])
    assert refusal(run.client.get_conversation, run.conversation)[0] == refusal(run.now)[0] == 404


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_fault_point_does_nothing_unless_faults_are_allowed(takeover):
    scene = takeover(["done"], echo_app)
    worker = scene.start_worker("before_send", allow_faults="")
    run = Run(scene.stack)

    assert (outcome(run.ended()), run.attempts()) == (("succeeded", "done"), [["succeeded"]])
    worker.drain()


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_allowing_faults_adds_no_route_and_no_parameter(takeover):
    scene, port = takeover([], echo_app), reserved_port()
    scene.start_api(port, "before_delivery").ready()

    with_faults, without = (
        httpx2.get(f"{url}/openapi.json", trust_env=False, timeout=60).raise_for_status().json()
        for url in (f"http://{LOOPBACK}:{port}", scene.stack.url)
    )

    assert with_faults == without


@quick_on()
@pytest.mark.parametrize("is_in_time", [True, False], ids=["in_time", "too_slow"])
def test_sigterm_lets_a_call_finish_within_the_drain_and_else_hands_it_over(takeover, is_in_time):
    release = Event()
    scene = takeover([say("first ", "answer").held_until(release), "second answer"], echo_app)
    worker = scene.start_worker(drain_seconds=60 if is_in_time else 0.1).ready()
    run = Run(scene.stack)
    scene.stack.model.wait_for_requests(1)

    worker.started.signal(signal.SIGTERM)
    if is_in_time:
        with pytest.raises(TimeoutExpired):
            worker.started.process.wait(2)
        release.set()
    assert worker.started.finish().status == 0
    scene.start_successor()

    expected = ("first answer", ["succeeded"]) if is_in_time else ("second answer", ["unknown", "succeeded"])
    assert (run.ended()["output"], *run.attempts()) == expected


@quick_on()
def test_a_process_that_meets_a_newer_schema_refuses_to_start(scene, database_url):
    with closing(Database(database_url)) as database, database.transaction() as db:
        db.execute(text("UPDATE stanchion_version SET version_num = '9999'"))

    for process in (scene.start_worker(), scene.start_api(0)):
        refused = process.started.finish()
        assert (refused.status, refused.stdout) == (1, "")
        assert "schema (9999) is newer" in refused.stderr and "Upgrade Stanchion" in refused.stderr
