import asyncio
import runpy
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

import pytest
from temporalio.client import Client, WorkflowFailureError
from temporalio.exceptions import CancelledError
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner, Worker

from stanchion import ApiError, AsyncClient
from stanchion.temporal import StanchionPlugin
from stanchion.testing import Stack
from tests.support.guides import Guide
from tests.support.own_workflows import Asking, Impatient, Registering

EXAMPLE = Path(__file__).parents[2] / "examples" / "onboarding"
pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def stack(temporal_address):
    app = runpy.run_path(EXAMPLE / "app.py")["app"]
    with Stack(app, lambda _: "Ask for a tax number.", temporal_address=temporal_address) as stack:
        yield stack


class Team:
    """One person, with a task queue of their own."""

    def __init__(self, stack, temporal):
        self.stack, self.temporal, self.name = stack, temporal, f"t{uuid4().hex}"
        self.token, self.api = stack.token(self.name), stack.client(self.name)

    def worker(self, *workflows, token=None, **options):
        plugins = [StanchionPlugin(self.stack.url, token or self.token)]
        options["sticky_queue_schedule_to_start_timeout"] = timedelta(seconds=1)
        return Worker(self.temporal, task_queue=self.name, workflows=workflows, plugins=plugins, **options)

    async def start(self, workflow, *arguments, **options):
        options |= {"id": uuid4().hex, "task_queue": self.name}
        return await self.temporal.start_workflow(workflow.run, args=arguments, **options)

    def statuses(self):
        return [run["status"] for run in self.api.list_flow_runs("registration")["items"]]

    async def approve(self):
        [approval] = await until(lambda: self.api.list_approvals(status="pending")["items"])
        reviewer = self.stack.client("rita", roles=["reviewer"])
        reviewer.decide_approval(approval["id"], "approve", approval["binding_hash"])


async def until(condition):
    async with asyncio.timeout(60):
        while not (value := await found if asyncio.iscoroutine(found := condition()) else found):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return value


async def has_looked(handle, times):
    pending = (await handle.describe()).raw_description.pending_activities
    return any(each.activity_type.name == "stanchion.await_run" and each.attempt > times for each in pending)


@pytest.fixture
async def team(stack, temporal_address):
    return Team(stack, await Client.connect(temporal_address))


async def test_each_call_starts_one_run_though_every_first_reply_is_lost(team, monkeypatch):
    send, answered = AsyncClient._send, set()

    async def losing(client, method, path, **options):
        answer = await send(client, method, path, **options)
        if path.endswith("messages") and path not in answered:
            answered.add(path)
            raise ApiError("unreachable", "The reply was lost.")
        return answer

    monkeypatch.setattr(AsyncClient, "_send", losing)
    async with team.worker(Asking, max_cached_workflows=0):
        runs = await (await team.start(Asking, "checker")).result()

    conversations = team.api.list_conversations()["items"]
    assert [team.api.list_runs(each["id"])["items"] for each in conversations] == [[run] for run in runs]
    assert [run["output"] for run in runs] == ["Ask for a tax number."] * len(answered) and len(answered) == 2


async def test_a_wait_holds_no_slot_adds_no_events_and_outlasts_its_worker_and_its_token(team):
    async with team.worker(Registering, Asking, max_concurrent_activities=1):
        handle = await team.start(Registering, ["Acme"])
        await until(lambda: has_looked(handle, 1))
        length = (await handle.describe()).history_length
        assert len(await (await team.start(Asking, "checker")).result()) == 2
    async with team.worker(Registering, token="stn_revoked"):

        async def was_refused():
            [pending] = (await handle.describe()).raw_description.pending_activities
            return pending.last_failure.application_failure_info.type == "unauthenticated"

        await until(was_refused)
    assert (await handle.describe()).history_length == length

    await team.approve()
    async with team.worker(Registering):
        [run] = await handle.result()

    assert (run["output"], team.statuses()) == ("SUP-ACME", ["succeeded"])
    history = await handle.fetch_history()
    stored = b"".join(event.SerializeToString() for event in history.events)
    assert b"SUP-ACME" in stored and team.token.encode() not in stored
    await Replayer(workflows=[Registering], plugins=[StanchionPlugin(team.stack.url)]).replay_workflow(history)


@pytest.mark.parametrize("while_starting", [False, True])
async def test_cancelling_stops_every_run(team, while_starting):
    async with team.worker(Registering, no_remote_activities=while_starting, max_concurrent_activities=1):
        # The worker that stops may take a task with it, which must then time out.
        handle = await team.start(Registering, ["A", "B", "C"], task_timeout=timedelta(seconds=3))
        if while_starting:

            async def is_starting():
                return (await handle.describe()).raw_description.pending_activities

            await until(is_starting)
        else:
            await until(lambda: team.statuses() == ["awaiting_user"] * 3)
        await handle.cancel()
    async with team.worker(Registering, max_concurrent_activities=1):
        with pytest.raises(WorkflowFailureError) as ending:
            await handle.result()

    assert isinstance(ending.value.cause, CancelledError)
    await until(lambda: team.statuses() == ["stopped"] * 3)


async def test_a_timeout_in_the_workflow_stops_the_run(team):
    async with team.worker(Impatient):
        assert await (await team.start(Impatient)).result() == "gave up"

    await until(lambda: team.statuses() == ["stopped"])


@pytest.mark.parametrize(
    ("agent", "token", "code"), [("nobody", None, "unknown_agent"), ("checker", "x", "unauthenticated")]
)
async def test_a_refused_start_fails_with_its_code(team, agent, token, code):
    async with team.worker(Asking, token=token):
        with pytest.raises(WorkflowFailureError) as ending:
            await (await team.start(Asking, agent)).result()

    assert ending.value.cause.cause.type == code


async def test_the_guide_and_the_example_run(team, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    from onboarding import Onboarding

    async with team.worker(Onboarding):
        handle = await team.start(Onboarding, "Acme")
        await team.approve()
        assert await handle.result() == "SUP-ACME: Ask for a tax number."

    guide = Guide("workflows.md").run()
    # The sandbox imports a workflow's module by name, which a page does not have.
    guide["worker"].__globals__["Worker"] = lambda *a, **k: Worker(*a, **k, workflow_runner=UnsandboxedWorkflowRunner())
    async with guide["worker"](team.temporal, team.stack.url, team.token):
        output = await team.temporal.execute_workflow("Onboarding", "Acme", id=uuid4().hex, task_queue="mine")
    assert output == "Ask for a tax number."


def test_the_examples_recorded_history_replays(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)

    runpy.run_path(EXAMPLE / "test_replay.py")["test_a_recorded_onboarding_replays"]()
