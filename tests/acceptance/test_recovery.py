"""Tasks through the loss of every process, of a workflow, of Temporal's data, and of the way to Temporal."""

import asyncio
import threading
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from types import SimpleNamespace

import psutil
import pytest
from temporalio.client import Client as Temporal

from stanchion import App, Client
from stanchion.maintenance.reconciler import Reconciler
from stanchion.relay import OutboxRelay
from stanchion.runtime import Runtime
from stanchion.settings import Settings
from stanchion.stack.temporal_server import TemporalServer, find_or_install_temporal
from stanchion.store.db.database import Database
from stanchion.store.tables import OutboxRow
from stanchion.testing import ScriptedModel, Stack, say
from tests.support.agent_runs import Run, app_with, outcome, start_queued_workflows, with_temporal
from tests.support.commands import Shell
from tests.support.desk import Desk, Gate, checkpoint, finding, open_desk
from tests.support.flows import FlowCase, edge, flow_app, flow_of
from tests.support.folders import paths_under
from tests.support.refunds import refund_app
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def program():
    return asyncio.run(find_or_install_temporal(Settings()))


def fill_lane(desk, conversation, reply):
    """Three tasks that have a finding and wait on `reply`, and a fourth in the queue."""
    cards = [desk.start(checkpoint("c1", finding()), reply, conversation=conversation) for _ in range(3)]
    queued = desk.start(conversation=conversation)
    for card in cards:
        wait_until(lambda card=card: len(desk.requests(card)) == 2)
    return [*cards, queued]


def unsent_messages(settings):
    with closing(Database(settings.resolved_database_url)) as database, database.snapshot() as db:
        return db.query(OutboxRow).count()


async def look(address, settings, *, namespace="default", once_connected=lambda: None, advanced=()):
    """One look, by a reconciler that holds none of the work."""
    temporal = await Temporal.connect(address, namespace=namespace)
    once_connected()
    with closing(Database(settings.resolved_database_url)) as database:
        await Reconciler(Runtime(App(), settings, database, temporal), lambda: advanced).look()


def fate(card):
    task = card["task"]
    return task["execution_state"], task["error"] and "never started" in task["error"]["message"], len(task["findings"])


def test_running_and_queued_tasks_outlive_the_killing_of_every_process(tmp_path):
    desk, revived = Desk(), threading.Event()
    with ScriptedModel(desk.answer) as model, closing(Shell(tmp_path)) as shell:
        desk.stack = SimpleNamespace(model=model)
        settings = {"OPENAI_BASE_URL": model.url, "STANCHION_MODEL": "openai-chat:scripted"}
        shell.dev(**settings)
        with Client(shell.dev_json()["url"], shell.dev_json()["token"]) as desk.client:
            conversation = desk.client.create_conversation("reviewer")["id"]
            cards = fill_lane(desk, conversation, say("Do", "ne.").held_until(revived))
        for process in shell.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        wait_until(lambda: not shell.processes())

        shell.dev(**settings)
        revived.set()
        with Client(shell.dev_json()["url"], shell.dev_json()["token"]) as desk.client:
            assert [fate(desk.reported(card)) for card in cards] == [("completed", None, 1)] * 3 + [
                ("completed", None, 0)
            ]
            assert len(desk.client.list_messages(conversation)["items"]) == 4
        # Only the request that was under way is sent again.
        assert [len(desk.requests(card)) for card in cards] == [3, 3, 3, 1]


def test_a_terminated_task_is_interrupted_frees_its_slot_and_input_and_never_resumes(temporal_address, database_url):
    with open_desk(temporal_address, database_url=database_url) as desk:
        conversation, gate = desk.conversation(), Gate()
        lost, *others, lost_in_queue = fill_lane(desk, conversation, gate)
        last = desk.start(conversation=conversation)
        wait_until(lambda: not unsent_messages(desk.stack.settings))

        async def terminate(temporal):
            for card in (lost_in_queue, lost):
                await temporal.get_workflow_handle(card["task"]["task_id"]).terminate()

        with_temporal(temporal_address, terminate)
        ended = [desk.reported(card) for card in (lost, lost_in_queue, last)]

        assert [fate(card) for card in ended] == [
            ("interrupted", False, 1),
            ("interrupted", True, 0),
            ("completed", None, 0),
        ]
        assert ended[0]["task"]["error"]["code"] == "interrupted"
        gate.open()
        again = desk.reported(desk.client.start_task(conversation, lost["task"]["goal"], files=[desk.file()]))
        assert (again["task"]["attempt"], fate(again)) == (2, ("completed", None, 1))
        assert [fate(desk.reported(card)) for card in others] == [("completed", None, 1)] * 2
        assert desk.client.get_card(lost["id"]) == ended[0]
        assert desk.requests(lost_in_queue) == []


def test_work_is_closed_when_temporals_data_is_lost_but_not_while_temporal_cannot_say(program, tmp_path, caplog):
    database_url = f"sqlite:///{tmp_path / 'stanchion.db'}"
    with ExitStack() as running:
        server = running.enter_context(TemporalServer(program, tmp_path))
        asyncio.run(server.connect())
        with open_desk(server.address, database_url=database_url) as desk:
            conversation, never = desk.conversation(), threading.Event()
            cards = fill_lane(desk, conversation, say("Do", "ne.").held_until(never))
            desk.chat.append(say("No", "ted.").held_until(never))
            run_id = desk.client.send_message(conversation, "Hello.")["run_id"]
            wait_until(lambda: not desk.chat and not unsent_messages(desk.stack.settings))
        settings, token = desk.stack.settings, desk.stack.token("ana")

        asyncio.run(look(server.address, settings))
        asyncio.run(look(server.address, settings, namespace="mistyped"))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("stanchion.maintenance.reconciler.RPC_TIMEOUT", timedelta(seconds=0.5))
            asyncio.run(look(server.address, settings, once_connected=running.close))
    assert caplog.text.count("Temporal cannot be asked") >= 2
    assert "is gone" not in caplog.text

    for file in tmp_path.glob("temporal.db*"):
        file.unlink()
    with ExitStack() as running:
        server = running.enter_context(TemporalServer(program, tmp_path))
        asyncio.run(server.connect())
        stack = running.enter_context(
            Stack(App(), desk.answer, temporal_address=server.address, database_url=database_url)
        )
        desk.client = running.enter_context(Client(stack.url, token))
        assert [fate(desk.reported(card)) for card in cards] == [("interrupted", False, 1)] * 3 + [
            ("interrupted", True, 0)
        ]
        assert desk.client.get_run(run_id, wait=60)["status"] == "interrupted"
        assert desk.client.send_message(conversation, "Again.")["disposition"] == "started"


def test_a_start_that_is_still_in_the_outbox_is_not_taken_for_lost(temporal_address, monkeypatch):
    monkeypatch.setattr(OutboxRelay, "send_soon", lambda *_: None)
    with open_desk(temporal_address, worker=False) as desk:
        card = desk.start(files=[])
        asyncio.run(look(temporal_address, desk.stack.settings))

        assert desk.client.get_card(card["id"]) == card


def test_a_terminated_flow_is_interrupted_and_leaves_no_approval_and_no_temporary_file(
    start_stack, ledger, temporal_address
):
    nodes = {
        "note": {"tool": "write_file", "input": {"path": "'tmp/note'", "content": "'x'"}},
        "pay": {"tool": "refund", "input": {"order": "'A1'"}},
    }
    stack = start_stack(flow_app(flow_of(nodes, edge("note", "pay")), app=refund_app(ledger.url)))
    run = FlowCase(stack)
    [approval] = run.pending()
    [note] = paths_under(stack.settings.data, "note")

    with_temporal(temporal_address, lambda temporal: temporal.get_workflow_handle(run.id).terminate())

    wait_until(lambda: not note.exists())
    assert outcome(run.now()) == ("interrupted", "interrupted")
    assert run.visits() == [("note", "succeeded"), ("pay", "interrupted")]
    assert (run.status_of(approval), ledger.requests) == ("cancelled", [])


def test_a_run_that_has_just_advanced_is_asked_about_at_a_later_look(temporal_address, start_stack):
    run = Run(start_stack(app_with(), worker=False))
    start_queued_workflows(run.stack, temporal_address)
    with_temporal(temporal_address, lambda temporal: temporal.get_workflow_handle(run.id).terminate())

    asyncio.run(look(temporal_address, run.stack.settings, advanced={run.id}))
    assert run.now()["status"] == "queued"
    asyncio.run(look(temporal_address, run.stack.settings))
    assert run.now()["status"] == "interrupted"
