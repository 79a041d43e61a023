"""A run whose first worker is a real process that dies or stalls at a named point, and whose second finishes it."""

import signal
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.support.commands import Shell
from tests.support.waiting import wait_until

_ROOT = Path(__file__).parents[2]
_KILLED_AT_A_FAULT = 75


class Takeover:
    """`stack` has the API and the scripted model, and no worker.

    Every process makes its own app, as `make_app(*arguments, **options)`. So the function must be importable, and the
    arguments literals.
    """

    def __init__(self, start_stack, shell, database_url, script, make_app, *arguments, **options):
        self._start_stack, self._shell = start_stack, shell
        self._make_app = lambda: make_app(*arguments, **options)
        self.stack = start_stack(self._make_app(), script, worker=False, database_url=database_url)
        shared = ("database_url", "task_queue", "model", "openai_base_url")
        self._settings = {name: getattr(self.stack.settings, name) for name in shared}
        name = make_app.__name__
        source = f"from {make_app.__module__} import {name}\napp = {name}(*{arguments!r}, **{options!r})\n"
        (shell.folder / "app.py").write_text(source)

    def start_worker(self, fault, *, pause=False):
        """A real `stanchion worker`. `fault` is as in `stanchion.crash_points`."""
        settings = self._settings | {"allow_faults": "1", "fault": fault, "fault_action": "pause" if pause else "exit"}
        environment = {f"STANCHION_{name.upper()}": value for name, value in settings.items()}
        environment["OPENAI_BASE_URL"] = environment.pop("STANCHION_OPENAI_BASE_URL")
        return FaultyWorker(self._shell.start("worker", "app.py", **environment), pause)

    def start_successor(self):
        """A second worker. It runs in this process, which saves seconds, and shares no memory with the first."""
        return self._start_stack(self._make_app(), **self._settings)


class FaultyWorker:
    def __init__(self, started, pauses):
        self._started, self._pauses = started, pauses

    def wait_for_fault(self):
        process = self._started.process
        wait_until(lambda: process.poll() is not None or psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
        assert process.returncode == (None if self._pauses else _KILLED_AT_A_FAULT), self._started.stderr

    def wake(self):
        self._started.signal(signal.SIGCONT)

    def drain(self):
        """Once this returns, the worker has done all that it ever will."""
        assert self._started.signal(signal.SIGTERM).finish().status == 0


@pytest.fixture
def takeover(database_url, start_stack, temporal_address, tmp_path):
    """Takes a script, a function that makes the app, and its arguments. Runs on each kind of database."""
    with closing(Shell(tmp_path, TEMPORAL_ADDRESS=temporal_address, PYTHONPATH=str(_ROOT))) as shell:
        yield lambda *arguments, **options: Takeover(start_stack, shell, database_url, *arguments, **options)
