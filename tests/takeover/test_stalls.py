"""A worker that is slow is not taken for dead."""

import ctypes
import re
import time
from contextlib import closing
from http.client import HTTPConnection
from threading import Event

import psycopg
import pytest

from stanchion import Agent, App, Deny
from stanchion.stack.ports import LOOPBACK
from stanchion.store.db.database import Database
from stanchion.store.tables import WorkerRow
from stanchion.testing import Stack, call, say
from tests.support.agent_runs import Run, app_with, attempts_at, echo, outcome
from tests.support.ports import reserved_port
from tests.support.servers import private_temporal
from tests.support.takeover import quick_on
from tests.support.waiting import wait_until

pytestmark = pytest.mark.timeout(300)

STALL_SECONDS = 10


def stalling_app():
    app = App()

    @app.tool(effect="read", timeout=60)
    def sort_floats() -> str:
        """Hold the GIL."""
        ctypes.PyDLL(None).sleep(STALL_SECONDS)
        return "sorted"

    @app.tool(timeout=STALL_SECONDS - 2)
    def wait_for_the_stall() -> str:
        """Answer a moment after the process has stood still."""
        while (began := time.monotonic()) and (time.sleep(0.05) or time.monotonic() - began < STALL_SECONDS - 1):
            pass
        return "woke"

    app.add(Agent(name="sorter", tools=["sort_floats"]))
    short = {"limits": {"seconds": STALL_SECONDS - 1}, "timeouts": {"first_output_seconds": STALL_SECONDS - 2}}
    app.add(Agent(name="helper", tools=["wait_for_the_stall"], **short))
    return app


def echo_app():
    return app_with(echo)


def worker_ids(database_url):
    with closing(Database(database_url)) as database, database.snapshot() as db:
        return {row.id for row in db.query(WorkerRow)}


@quick_on("postgresql")
def test_a_tool_that_holds_the_gil_costs_other_runs_no_call_no_timeout_and_no_deadline(takeover):
    sorted_them, may_sort = Event(), Event()

    def script(request):
        if request.tool_results:
            sorted_them.set()
            return "done"
        if "sort_floats" in request.tool_names:
            return call("sort_floats").held_until(may_sort)
        return call("wait_for_the_stall") if request.user_texts == ["Call."] else sorted_them.wait(60) and "done"

    scene = takeover(script, stalling_app)
    worker = scene.start_worker().ready()
    sorter = Run(scene.stack, agent="sorter")
    scene.stack.model.wait_for_requests(1)
    asking, calling = Run(scene.stack), Run(scene.stack, "Call.")
    wait_until(lambda: asking.attempts() == calling.attempts("tool") == [["running"]])

    may_sort.set()

    assert {outcome(run.ended()) for run in (sorter, asking, calling)} == {("succeeded", "done")}
    assert asking.attempts() == calling.attempts("tool") == [["succeeded"]]
    assert len(scene.stack.model.requests) == 5
    assert re.search(r"This worker stood still for \d+ seconds", worker.started.stderr)


@quick_on("sqlite")
def test_a_retry_in_another_worker_waits_for_the_call_that_is_still_running(takeover, temporal_address):
    release = Event()
    scene = takeover([say("do", "ne").held_until(release)], echo_app)
    scene.shorten_silence(1)
    first = scene.start_worker().ready()
    run = Run(scene.stack)
    scene.stack.model.wait_for_requests(1)
    scene.shorten_silence(60)
    scene.start_successor()

    first.pause()
    wait_until(lambda: max(attempts_at(temporal_address, run.id)) > 3)
    first.wake()
    release.set()

    assert (outcome(run.ended()), run.attempts()) == (("succeeded", "done"), [["succeeded"]])


@quick_on("sqlite")
def test_a_retry_that_a_lost_workers_open_poll_takes_does_not_wait_for_a_heartbeat(takeover):
    scene = takeover([say("do", "ne").held_until(Event()), "done"], echo_app)
    scene.shorten_silence(600)
    frozen = scene.start_worker().ready()
    run = Run(scene.stack)
    scene.stack.model.wait_for_requests(1)
    frozen.pause()

    scene.shorten_silence(1)
    scene.start_successor()

    assert (outcome(run.ended()), run.attempts()) == (("succeeded", "done"), [["unknown", "succeeded"]])


@quick_on("sqlite")
def test_the_log_names_a_lost_worker_as_it_named_itself_and_has_no_terminal_codes(takeover, caplog):
    release = Event()
    scene = takeover(lambda _: say("do", "ne").held_until(release), echo_app)
    scene.shorten_silence(1)
    first = scene.start_worker().ready()
    run = Run(scene.stack)
    scene.stack.model.wait_for_requests(1)
    first.pause()
    scene.start_successor()
    scene.stack.model.wait_for_requests(2)
    release.set()
    run.ended()

    first.wake()

    first.started.wait_for("Activity not found")  # From Temporal's core.
    assert "\x1b" not in first.started.stdout + first.started.stderr
    assert re.search(r"The worker (\S+) is lost", caplog.text)[1] in first.started.stdout


@quick_on("sqlite")
def test_a_request_that_reaches_a_stalled_api_on_an_open_connection_is_answered(takeover):
    port = reserved_port()
    api = takeover([], echo_app).start_api(port).ready()
    with closing(HTTPConnection(LOOPBACK, port, timeout=60)) as connection:
        connection.request("GET", "/healthz")
        connection.getresponse().read()
        api.pause()
        connection.request("GET", "/healthz")
        time.sleep(5.5)  # Longer than uvicorn keeps an idle connection by default.
        api.wake()

        assert connection.getresponse().status == 200


def test_a_pause_of_temporal_loses_no_hooks_decision(tmp_path):
    app, asked, release, sent = App(), Event(), Event(), []

    @app.hook("before_tool", timeout=60)
    def cap(_):
        asked.set()
        return release.wait(60) and Deny("Too much.")

    def pay() -> None:
        sent.append("payment")

    app_with(pay, app=app, effect="write", hooks=["cap"])
    with (
        private_temporal(tmp_path) as temporal,
        Stack(app, [call("pay"), "done"], temporal_address=temporal.address, heartbeat_seconds=1) as stack,
    ):
        run = Run(stack)
        assert asked.wait(30)
        temporal.pause()
        time.sleep(2)  # Twice the heartbeat timeout.
        temporal.wake()
        release.set()

        assert outcome(run.ended()) == ("succeeded", "done")
        assert ([hook["outcome"] for hook in run.operations("tool")[0]["hooks"]], sent) == (["denied"], [])


def test_workers_whose_database_sessions_are_cut_keep_their_calls(start_stack, postgres_url):
    release = Event()
    first = start_stack(app_with(), [say("do", "ne").held_until(release)], database_url=postgres_url)
    run = Run(first)
    first.model.wait_for_requests(1)
    start_stack(app_with(), database_url=postgres_url, task_queue=first.settings.task_queue)
    both = worker_ids(postgres_url)
    locks = "FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory'"
    locks += " AND mode = 'ExclusiveLock' AND datname = current_database()"

    with psycopg.connect(postgres_url, autocommit=True) as db:
        cut = {pid for pid, _ in db.execute(f"SELECT pid, pg_terminate_backend(pid) {locks}")}
        wait_until(lambda: len({pid for [pid] in db.execute(f"SELECT pid {locks}")} - cut) == 2)
    release.set()

    assert (len(cut), worker_ids(postgres_url)) == (2, both)
    assert (outcome(run.ended()), run.attempts()) == (("succeeded", "done"), [["succeeded"]])
