"""Nothing of a sandbox outlives its supervisor, also while bubblewrap is still starting."""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict

import psutil
import pytest

from stanchion.tools.workspace.script import Script
from tests.support.sandbox import Sleepers, ensure_bubblewrap
from tests.support.waiting import wait_until

# The real supervisor, which is killed just after its fork, or just after bubblewrap has made the first process.
DYING = """
import os, signal, sys
from stanchion.tools.workspace import supervisor
setattr(supervisor.{}, "{}", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
supervisor.main(sys.argv[1], int(sys.argv[2]))
"""


def processes_of(command):
    named = psutil.process_iter(["cmdline"])
    return [each for each in named if command in " ".join(each.info["cmdline"] or ())]


@pytest.mark.parametrize("moment", [("psutil", "Process"), ("linux", "pidfd_open")])
def test_a_supervisor_that_is_killed_while_the_sandbox_starts_leaves_nothing(tmp_path, moment):
    ensure_bubblewrap()
    command = Sleepers().command
    script = Script(command, 60, *(tempfile.mkdtemp(dir=tmp_path) for _ in range(2)))
    try:
        with tempfile.TemporaryFile() as lock:
            ended = subprocess.run(
                [sys.executable, "-c", DYING.format(*moment), shutil.which("bwrap"), str(lock.fileno())],
                input=json.dumps(asdict(script)).encode() + b"\n",
                capture_output=True,
                pass_fds=[lock.fileno()],
                timeout=30,
            )

        assert ended.returncode == -9
        wait_until(lambda: not processes_of(command), seconds=5)
    finally:
        for process in processes_of(command):
            with suppress(psutil.NoSuchProcess):
                process.kill()
