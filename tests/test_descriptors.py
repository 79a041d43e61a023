"""A forked child holds none of the locks, ports and tethers of its parent."""

import os
import signal
import sys
from contextlib import closing

import psutil
import pytest
from sqlalchemy import text

from stanchion.locks import try_lock
from stanchion.stack.ports import listen
from stanchion.stack.processes import tethered
from stanchion.store.db.database import Database
from tests.support.waiting import wait_until

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def test_a_lock_lasts_as_long_as_its_holder_and_no_longer(fork, tmp_path):
    with (tmp_path / "lock").open("ab") as other:
        with (tmp_path / "lock").open("ab") as held:
            assert try_lock(held)
            fork()
            assert not try_lock(other)
        assert try_lock(other)


def test_a_port_is_free_once_its_server_has_closed_it(fork):
    with listen(0) as first:
        port = first.getsockname()[1]
        fork()

    with listen(port) as second:
        assert second.getsockname()[1] == port


@pytest.mark.timeout(30)
def test_a_tethered_program_ends_with_its_block(fork, tmp_path):
    with tethered([sys.executable, "-c", "import time; time.sleep(300)"], tmp_path / "log") as process:
        fork()

    assert process.returncode == -signal.SIGKILL


def test_no_database_session_stays_open_in_a_fork(fork, postgres_url):
    with closing(Database(postgres_url)) as database:
        with database.transaction() as db:
            pid = db.scalar(text("SELECT pg_backend_pid()"))
            fork()
            # As when this process is killed: its socket goes, and nothing is said.
            with open(os.devnull) as nothing:  # noqa: PTH123
                os.dup2(nothing.fileno(), db.connection().connection.driver_connection.fileno())
            db.invalidate()

        wait_until(lambda: not psutil.pid_exists(pid), 10)
