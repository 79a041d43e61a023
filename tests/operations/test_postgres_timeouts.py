"""How soon a connection that the network has dropped is given up."""

import os
import socket
from contextlib import closing

import pytest

from stanchion.store.db.database import Database


@pytest.mark.parametrize(("query", "milliseconds"), [("", 25_000), ("?tcp_user_timeout=90000", 90_000)])
def test_the_kernel_is_told_when_to_give_a_connection_up(postgres_url, query, milliseconds):
    with (
        closing(Database(postgres_url + query)) as database,
        closing(database.engine.raw_connection()) as pooled,
        socket.socket(fileno=os.dup(pooled.driver_connection.fileno())) as line,
    ):
        options = [line.getsockopt(socket.IPPROTO_TCP, name) for name in (socket.TCP_KEEPIDLE, socket.TCP_USER_TIMEOUT)]

    assert options == [10, milliseconds]
