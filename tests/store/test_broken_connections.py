"""A connection that the server has ended is dropped without a traceback."""

import asyncio
from contextlib import closing
from secrets import token_hex

import pytest
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from stanchion.domain.errors import Unavailable
from stanchion.store.db.database import Database
from stanchion.store.events import streams
from tests.support.waiting import wait_until

IDLE_TIMEOUT = {"name": "idle_in_transaction_session_timeout"}


def test_a_connection_that_is_left_in_pipeline_mode_is_an_outage_and_is_replaced(postgres_url, caplog):
    with closing(Database(postgres_url)) as database:
        with pytest.raises(Unavailable, match="pipeline mode") as outage, database.transaction() as db:
            db.execute(text("SELECT 1"))
            # As psycopg leaves it when the server shuts down in the middle of a batch.
            (connection := db.connection().connection.driver_connection).pgconn.enter_pipeline_mode()
            db.execute(text("SELECT 2"))

        assert (outage.value.__cause__.connection_invalidated, connection.closed) == (True, True)
        with database.transaction() as db:
            assert db.scalar(text("SELECT 3")) == 3
    assert caplog.records == []


def test_a_transaction_that_the_server_ends_for_idling_is_an_outage(postgres_url):
    with closing(Database(postgres_url)) as database:

        def has_ended(pid):
            with database.snapshot() as other:
                return not other.scalar(text("SELECT count(*) FROM pg_stat_activity WHERE pid = :pid"), {"pid": pid})

        with pytest.raises(Unavailable, match="idle-in-transaction"), database.transaction() as db:
            pid = db.scalar(text("SELECT pg_backend_pid(), set_config(:name, '10ms', true)"), IDLE_TIMEOUT)
            wait_until(lambda: has_ended(pid))
            db.execute(text("SELECT 2"))


def test_a_value_past_one_of_the_servers_limits_is_no_outage(postgres_url):
    with closing(Database(postgres_url)) as database, pytest.raises(OperationalError, match="index row"):
        asyncio.run(database.write(streams.open_stream, token_hex(4000)))
