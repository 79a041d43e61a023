"""The first worker is a real process, which is paused or killed while it has the workspace."""

import signal
from contextlib import closing
from pathlib import Path

import pytest

from stanchion.testing import call
from tests.support.agent_runs import Run, app_with, error_in, outcome
from tests.support.commands import Shell
from tests.support.sandbox import Sleepers, ensure_bubblewrap
from tests.support.takeover import Takeover
from tests.support.waiting import wait_until


def make_app():
    return app_with(tools=["write_file", "run_script"], timeouts={"tool_seconds": 90})


@pytest.fixture
def begin(start_stack, temporal_address, tmp_path):
    ensure_bubblewrap()
    (volume := tmp_path / "volume").mkdir()
    environment = {"TEMPORAL_ADDRESS": temporal_address, "PYTHONPATH": str(Path(__file__).parents[2])}

    def start_on_the_volume(*arguments, **settings):
        return start_stack(*arguments, workspaces=volume, **settings)

    with closing(Shell(tmp_path, STANCHION_WORKSPACES=str(volume), **environment)) as shell:
        yield lambda script: Takeover(start_on_the_volume, shell, f"sqlite:///{tmp_path}/db", script, make_app)


def write(content):
    return call("write_file", {"path": "log", "content": content})


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL], ids=["paused", "killed"])
def test_the_next_writer_comes_after_the_last_process_of_a_lost_workers_script(begin, fate):
    sleepers = Sleepers()
    command = f"setsid sh -c 'while sleep 0.05; do echo stale >> log; done' & {sleepers.command}"
    scene = begin([call("run_script", {"command": command}), write("successor"), "done"])
    worker = scene.start_worker("")
    run = Run(scene.stack)
    [sleeper] = wait_until(sleepers.alive)
    processes = sleeper.parent().children(recursive=True)

    worker._started.signal(fate)
    scene.start_successor()

    *_, after_the_write = scene.stack.model.wait_for_requests(3)
    assert [each for each in processes if each.is_running()] == []
    assert error_in(after_the_write.tool_results[0])["code"] == "outcome_unknown"
    assert outcome(run.ended()) == ("succeeded", "done")
    assert run.client.download_workspace_file(run.conversation, "log") == b"successor"


def test_a_worker_that_wakes_after_its_takeover_does_not_write(begin):
    scene = begin([write("old"), write("new"), "done"])
    worker = scene.start_worker("before_send:write_file", pause=True)
    run = Run(scene.stack)
    worker.wait_for_fault()
    scene.start_successor()
    assert outcome(run.ended()) == ("succeeded", "done")

    worker.wake()
    worker.drain()

    assert run.attempts("tool") == [["unknown", "succeeded"], ["succeeded"]]
    assert run.client.download_workspace_file(run.conversation, "log") == b"new"
