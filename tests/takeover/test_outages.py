"""PostgreSQL or Temporal goes away under a worker and an API that stay up."""

import time
from contextlib import closing
from itertools import islice
from threading import Event

import pytest
from sqlalchemy import func, select

from stanchion.store.db.database import Database
from stanchion.store.tables import OutboxRow
from stanchion.testing import Stack, call
from tests.support.agent_runs import Run, app_with, attempts_at, echo, outcome
from tests.support.desk import signed_in
from tests.support.ledger import running_ledger
from tests.support.refunds import Case, refund, refund_app
from tests.support.servers import private_postgres, private_temporal
from tests.support.takeover import on_each_database
from tests.support.waiting import wait_until

pytestmark = pytest.mark.timeout(300)
both_databases = pytest.mark.parametrize("database_url", on_each_database(), indirect=True)

# Longer than a heartbeat, a workflow task, and the ten seconds for which Temporal's client retries by itself.
LONG_OUTAGE_SECONDS = 12


@pytest.fixture
def temporal(tmp_path):
    with private_temporal(tmp_path) as server:
        yield server


def readiness(stack):
    with signed_in(stack) as http:
        return http.get(f"{stack.url}/readyz").json().get("code", "ready")


def assert_goes_on_to_the_end(stream, heard, run):
    stored = run.events()
    assert heard + list(islice(stream, len(stored) - len(heard))) == stored


def test_while_postgresql_is_away_the_api_says_when_to_retry_and_nothing_is_done_twice(temporal_address, caplog):
    release = Event()
    script = [call("echo").held_until(release), "done"]
    with (
        private_postgres() as postgres,
        Stack(app_with(echo), script, temporal_address=temporal_address, database_url=postgres.address) as stack,
        signed_in(stack, "tester") as http,
    ):
        run = Run(stack)
        stream = run.client.stream_events(run.conversation)
        heard = [next(stream)]
        stack.model.wait_for_requests(1)

        postgres.kill()
        release.set()
        answers = http.get(f"/runs/{run.id}"), http.post("/conversations", json={"agent": "helper"})
        assert {(each.status_code, each.headers["Retry-After"], each.json()["code"]) for each in answers} == {
            (503, "2", "database_unavailable")
        }
        assert http.get(f"{stack.url}/readyz").json()["code"] == "database_unavailable"
        assert http.get(f"{stack.url}/healthz").status_code == 200
        wait_until(lambda: "cannot be used" in caplog.text)
        postgres.start()

        assert (outcome(run.ended()), run.attempts()) == (("succeeded", "done"), [["succeeded"], ["succeeded"]])
        assert_goes_on_to_the_end(stream, heard, run)
        assert len(run.client.list_conversations()["items"]) == 1
        wait_until(lambda: readiness(stack) == "ready")


@both_databases
def test_while_temporal_is_away_accepted_work_waits_in_the_outbox(temporal, database_url, caplog):
    release = Event()

    def script(request):
        if request.tool_results:
            return "done"
        return call("echo").held_until(release)

    with (
        Stack(app_with(echo), script, temporal_address=temporal.address, database_url=database_url) as stack,
        closing(Database(database_url)) as database,
    ):

        def messages():
            with database.snapshot() as db:
                return db.scalar(select(func.count()).select_from(OutboxRow))

        early = Run(stack)
        stream = early.client.stream_events(early.conversation)
        heard = [next(stream)]
        stack.model.wait_for_requests(1)
        wait_until(lambda: messages() == 0)

        temporal.kill()
        late = Run(stack)
        release.set()
        wait_until(lambda: "Accepted work waits in the outbox" in caplog.text)
        assert (messages(), late.operations(), readiness(stack)) == (1, [], "temporal_unavailable")
        temporal.start()

        for run in (early, late):
            assert outcome(run.ended()) == ("succeeded", "done")
            assert (run.attempts(), run.attempts("tool")) == ([["succeeded"], ["succeeded"]], [["succeeded"]])
        assert_goes_on_to_the_end(stream, heard, early)
        wait_until(lambda: messages() == 0)


@both_databases
def test_a_write_that_outlasts_an_outage_of_temporal_is_sent_once_and_keeps_its_receipt(
    temporal, database_url, tmp_path
):
    settings = {"temporal_address": temporal.address, "database_url": database_url, "heartbeat_seconds": 2}
    with running_ledger(tmp_path) as ledger, Stack(refund_app(ledger.url), [refund(), "done"], **settings) as stack:
        ledger.mishaps.append("hold")
        ledger.lookups = "blind"
        case = Case(stack)
        case.approve()
        ledger.wait_for_requests(1)

        temporal.kill()
        time.sleep(LONG_OUTAGE_SECONDS)
        temporal.start()
        # Temporal has given the call to a new attempt, which waits for the first.
        wait_until(lambda: max(attempts_at(temporal.address, case.id), default=0) > 1)
        ledger.release()

        assert case.effect(status="succeeded")["receipt"] == {"receipt": 1}
        assert case.history_of("effect") == ["dispatching", "succeeded"]
        assert (outcome(case.ended()), case.told(), ledger.orders) == (("succeeded", "done"), [{"receipt": 1}], ["A1"])
