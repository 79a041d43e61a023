"""A stopping worker begins nothing that it would have to cut off."""

import asyncio
import threading
from contextlib import asynccontextmanager

from stanchion import worker
from stanchion.testing import Stack, call, say
from tests.support.agent_runs import Run, app_with, echo, finished, outcome


def test_calls_are_not_cut_off_while_the_worker_still_takes_them(temporal_address, monkeypatch):
    is_stopping, ended = threading.Event(), []

    @asynccontextmanager
    async def slow_to_stop(_):
        yield
        is_stopping.set()
        ended.append(await asyncio.to_thread(finished, run))

    def script(request):
        return say("done") if request.tool_results else call("echo").held_until(is_stopping)

    monkeypatch.setattr(worker, "_reading_worker", slow_to_stop)
    with Stack(app := app_with(echo), script, temporal_address=temporal_address, worker=False) as api:
        shared = {"database_url": api.settings.resolved_database_url, "task_queue": api.settings.task_queue}
        with Stack(app, script, temporal_address=temporal_address, **shared) as working:
            run = Run(api)
            working.model.wait_for_requests(1)

        assert (outcome(ended[0]), run.attempts()) == (("succeeded", "done"), [["succeeded"]] * 2)
