"""A connection that the server has ended is dropped without a traceback."""

from contextlib import closing

import pytest
from sqlalchemy import text

from stanchion.domain.errors import Unavailable
from stanchion.store.db.database import Database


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
