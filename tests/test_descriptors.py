"""A forked child holds none of the locks, ports and tethers of its parent."""

import os
import signal
import sys
import time
from contextlib import ExitStack

import pytest

from stanchion.locks import try_lock
from stanchion.stack.ports import listen
from stanchion.stack.processes import tethered

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture
def fork():
    def start():
        ready, its_end = os.pipe()
        if (pid := os.fork()) == 0:
            os.write(its_end, b".")
            time.sleep(300)
            os._exit(0)
        children.callback(os.waitpid, pid, 0)
        children.callback(os.kill, pid, signal.SIGKILL)
        os.read(ready, 1)
        os.close(ready), os.close(its_end)

    with ExitStack() as children:
        yield start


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
