"""Children of this process that stay, as those of a tool's process pool do."""

import os
import signal
import time
from contextlib import ExitStack

import pytest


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
