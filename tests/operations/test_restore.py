"""One store or both are put back to a time before a write was sent."""

import sqlite3
from contextlib import ExitStack, closing, contextmanager

import pytest

from stanchion import Client
from stanchion.domain.steps import WAKE
from stanchion.testing import Stack
from tests.support.agent_runs import outcome, wait_for_timer, with_temporal
from tests.support.postgres import dump_into, fresh_database
from tests.support.refunds import Case, refund, refund_app
from tests.support.servers import private_temporal
from tests.support.waiting import wait_until

TWO_REFUNDS = [refund("A1"), refund("B2"), "done"]


def copy(source, target):
    with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
        reading.backup(writing)


@contextmanager
def moved_to(stack, case):
    """The same people, with the same tokens."""
    tester, rita = case.stack.token(), case.stack.token("rita", roles=["reviewer"])
    with Client(stack.url, tester) as case.client, Client(stack.url, rita) as case.rita:
        yield


def ending_of(case):
    # The API's own wait returns at once for a run that awaits a person.
    wait_until(lambda: case.now()["finished_at"])
    return outcome(case.now())


def approve_and_await_the_next(case, first):
    case.decide(first)
    case.effect(status="succeeded")
    return case.pending()[0]


@pytest.fixture
def back_up(database_url, request, tmp_path):
    """Copies the database as it is now, and returns the URL of the copy."""
    with ExitStack() as copies:

        def back_up():
            if database_url.startswith("sqlite"):
                copy(database_url.removeprefix("sqlite:///"), tmp_path / "backup.db")
                return f"sqlite:///{tmp_path / 'backup.db'}"
            target = copies.enter_context(fresh_database(request.getfixturevalue("postgres_server_url")))
            dump_into(database_url, target)
            return target

        yield back_up


def back_up_temporal(temporal, case, folder):
    """Copies the server's file once the run is waiting, and returns what puts the copy back."""
    wait_for_timer(temporal.address, case.id)
    copy(folder / "temporal.db", folder / "older.db")

    def restore():
        temporal.kill()
        copy(folder / "older.db", folder / "temporal.db")
        temporal.start()

    return restore


def check_that_the_write_is_forgotten_but_not_repeated(case, approval, ledger, older_sql, address):
    with_temporal(address, lambda client: client.get_workflow_handle(case.id).terminate())
    restored = {"database_url": older_sql, "temporal_address": address, "task_queue": case.stack.settings.task_queue}

    with Stack(refund_app(ledger.url), **restored) as stack, moved_to(stack, case):
        assert ending_of(case) == ("interrupted", "interrupted")
        assert case.status_of(approval) == "cancelled"
        assert (case.effects(), ledger.orders) == ([], ["A1"])


def test_on_older_sql_a_terminated_run_is_interrupted(temporal_address, database_url, back_up, ledger):
    where = {"temporal_address": temporal_address, "database_url": database_url}
    with Stack(refund_app(ledger.url), TWO_REFUNDS, **where) as stack:
        case = Case(stack)
        [first] = case.pending()
        older_sql = back_up()
        approve_and_await_the_next(case, first)

    check_that_the_write_is_forgotten_but_not_repeated(case, first, ledger, older_sql, temporal_address)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_with_both_stores_older_a_terminated_run_is_interrupted(database_url, back_up, ledger, tmp_path):
    with private_temporal(tmp_path) as temporal:
        where = {"temporal_address": temporal.address, "database_url": database_url}
        with Stack(refund_app(ledger.url), TWO_REFUNDS, **where) as stack:
            case = Case(stack)
            [first] = case.pending()
            restore_temporal = back_up_temporal(temporal, case, tmp_path)
            older_sql = back_up()
            approve_and_await_the_next(case, first)
        restore_temporal()

        check_that_the_write_is_forgotten_but_not_repeated(case, first, ledger, older_sql, temporal.address)


def test_on_older_temporal_a_woken_run_catches_up_and_repeats_nothing(ledger, tmp_path):
    database = {"database_url": f"sqlite:///{tmp_path / 'stanchion.db'}"}
    with private_temporal(tmp_path) as temporal:
        where = {"temporal_address": temporal.address, "task_queue": "restored", **database}
        with Stack(refund_app(ledger.url), TWO_REFUNDS, **where) as stack:
            case = Case(stack)
            [first] = case.pending()
            restore_temporal = back_up_temporal(temporal, case, tmp_path)
            second = approve_and_await_the_next(case, first)
        restore_temporal()

        with Stack(refund_app(ledger.url), ["done"], **where) as stack, moved_to(stack, case):
            with_temporal(temporal.address, lambda client: client.get_workflow_handle(first["id"]).signal(WAKE))
            case.decide(second)

            assert ending_of(case) == ("succeeded", "done")
            assert (len(stack.model.requests), ledger.orders) == (1, ["A1", "B2"])
