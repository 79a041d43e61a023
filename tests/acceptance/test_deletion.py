"""Deleting conversations, agents and flows: what goes, what stays, and what holds a deletion up."""

import threading
from contextlib import ExitStack, closing

import pytest

from stanchion import Agent, ApiError, App, Approval, Flow
from stanchion.api import deletion as deletion_routes
from stanchion.engine.deletion import erasure, preparation
from stanchion.maintenance import reconciler
from stanchion.store.db.database import Database
from stanchion.testing import call, say
from tests.support.agent_runs import start_queued_workflows, with_temporal
from tests.support.desk import PLAN, checkpoint, finding, open_desk
from tests.support.folders import content_of, paths_under
from tests.support.refunds import refusal
from tests.support.stored import text_of_tables
from tests.support.waiting import wait_until

MARK = "zebra"
SAVE = call("write_file", {"path": f"{MARK}.txt", "content": MARK})
DELETING = {"status": "deleting"}


@pytest.fixture(autouse=True)
def _answer_at_once(monkeypatch):
    monkeypatch.setattr(deletion_routes, "_PATIENCE_SECONDS", 0)


def unending():
    return say(MARK, ".").held_until(threading.Event())


def doomed_app():
    app = App()

    @app.tool(effect="write", approval=Approval(), lookup=lambda _ctx: None)
    def pay(note: str):
        """Pay, and lose the answer."""
        raise ConnectionError

    app.add(Agent(name="doomed", instructions=f"You are a {MARK}.", tools=["pay", "write_file", "ask_user"]))
    save = {"tool": "write_file", "input": {"path": "'kept.txt'", "content": "'kept'"}}
    nodes = {"save": save, "ask": {"agent": "doomed", "input": "input.goal"}}
    app.add(Flow(name="errand", start="save", nodes=nodes, edges=[{"from": "save", "to": "ask"}]))
    return app


@pytest.fixture
def open_doomed(temporal_address, tmp_path):
    def opened(database_url=None):
        (folder := tmp_path / "workspaces").mkdir()
        desk = desks.enter_context(
            open_desk(temporal_address, doomed_app(), database_url=database_url, workspaces=folder)
        )
        desk.root, desk.rita = desk.stack.client("root", roles=["admin"]), desk.stack.client("rita", roles=["reviewer"])
        return desk

    with ExitStack() as desks:
        yield opened


def traces(desk, *words):
    """The tables and workspace files that hold the marker or one of these words."""
    settings, words, found = desk.stack.settings, (MARK, *words), text_of_tables(desk.stack)
    for path in paths_under(settings.workspaces):
        found[path.name] = f"{path.relative_to(settings.workspaces)} {content_of(path).decode()}"
    return {place for place, text in found.items() if any(word in text for word in words)}


def wait_until_gone(get, name):
    def is_gone():
        try:
            get(name)
        except ApiError as error:
            return error.status == 404

    wait_until(is_gone)


def question_from(desk, count=1):
    return wait_until(lambda: len(found := desk.client.list_questions()["items"]) == count and found)[-1]


def deletion_workflows(desk, temporal_address, then):
    """What `then` gives for each that runs."""

    async def each(temporal):
        queue = desk.stack.settings.task_queue
        query = f"TaskQueue = '{queue}' AND WorkflowType = 'Deletion' AND ExecutionStatus = 'Running'"
        handles = [temporal.get_workflow_handle(found.id) async for found in temporal.list_workflows(query)]
        return [await then(handle) for handle in handles]

    return with_temporal(temporal_address, each)


def wait_for_a_pass(desk, temporal_address):
    """Until a deletion has tried, met an obstacle, and begun to wait."""

    async def has_waited(handle):
        return any(event.HasField("timer_started_event_attributes") for event in (await handle.fetch_history()).events)

    wait_until(lambda: any(deletion_workflows(desk, temporal_address, has_waited)))


def test_deleting_a_conversation_stops_its_work_and_leaves_no_trace_of_it(open_doomed, database_url):
    desk = open_doomed(database_url)
    ana, kept = desk.client, desk.review("Kept.")
    conversation = ana.create_conversation("front", shared=True)["id"]
    here = {"conversation": conversation, "agent": "doomed"}
    desk.review(checkpoint("c1", finding(impact=MARK)) + SAVE, MARK, idempotency_key="once", **here)
    desk.start(call("ask_user", {"question": MARK}), **here)
    desk.start(call("pay", {"note": MARK}), **here)
    desk.start(unending(), **here)
    queued = desk.start(**here)
    desk.chat.append(unending())
    ana.send_message(conversation, MARK)
    question_from(desk)
    wait_until(lambda: desk.rita.list_approvals()["items"] and not desk.chat)
    tables = {"cards", "events", "entries", "operations", "approvals", "questions"}
    assert traces(desk) >= {*tables, f"{MARK}.txt"}

    ana.delete_conversation(conversation)
    wait_until_gone(ana.get_conversation, conversation)

    assert traces(desk) == {"definitions", "releases"}, "the agent's own instructions"
    assert traces(desk, conversation) == {"definitions", "releases", "events"}, "and the project's empty references"
    assert desk.requests(queued) == []
    assert (ana.get_card(kept["id"]), ana.download_file(desk.file())) == (kept, PLAN)


def test_deleting_an_agent_takes_it_out_of_other_conversations_and_flows(open_doomed, database_url):
    desk = open_doomed(database_url)
    ana = desk.client
    own = ana.create_conversation("doomed")["id"]
    ana.get_run(ana.send_message(own, desk.goal(SAVE, MARK))["run_id"], wait=60)
    host = ana.create_conversation("front", shared=True)["id"]
    greeting = ana.send_message(host, "Hello.", idempotency_key="hello")
    ana.get_run(greeting["run_id"], wait=60)
    kept = desk.review("Kept.", conversation=host)
    guest = {"files": [], "conversation": host, "agent": "doomed"}
    desk.review(MARK, **guest)
    desk.start(call("ask_user", {"question": MARK}), unending(), **guest)
    ana.answer_question(question_from(desk)["id"], "Yes.", idempotency_key="yes")
    flow = ana.start_flow("errand", {"goal": desk.goal(SAVE + call("ask_user", {"question": MARK}))})["run_id"]
    question_from(desk)
    ana.put_memory("user", "colour", "blue")
    assert traces(desk) >= {"idempotency_keys", "workspace_files", "messages", "events", f"{MARK}.txt"}

    desk.root.delete_agent("doomed")
    wait_until_gone(desk.root.get_agent, "doomed")

    assert traces(desk, own) == set()
    assert ana.list_cards(host)["cards"] == ana.list_project_cards("default")["cards"] == [kept]
    events = ana.list_events(host)["events"]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert [event["type"] for event in events].count("card.removed") == 2
    assert {event["type"] for event in ana.list_project_events("default")["events"]} == {"card.updated", "card.removed"}
    assert ana.send_message(host, "Hello.", idempotency_key="hello") == greeting
    assert ana.get_run(flow)["status"] == "stopped"
    assert [visit["node"] for visit in ana.get_graph(flow)["visits"]] == ["save"]
    assert (ana.download_run_workspace_file(flow, "kept.txt"), ana.get_memory("user", "colour")["value"]) == (
        b"kept",
        "blue",
    )
    assert refusal(ana.start_flow, "errand") == (409, "agent_deleted")
    assert ana.get_run(ana.send_message(host, "And now?")["run_id"], wait=60)["output"] == "Noted."


def test_deleting_a_flow_removes_its_runs_and_keeps_its_agent(open_doomed):
    desk = open_doomed()
    run_id = desk.client.start_flow("errand", {"goal": desk.goal(SAVE + call("ask_user", {"question": MARK}))})[
        "run_id"
    ]
    question_from(desk)

    desk.root.delete_flow("errand")
    wait_until_gone(desk.root.get_flow, "errand")

    assert traces(desk, run_id) - {"outbox"} == {"definitions", "releases"}
    assert desk.root.get_agent("doomed")["status"] == "published"
    assert refusal(desk.root.delete_agent, "reviewer") == (409, "built_in")


def test_an_unresolved_effect_keeps_a_conversation_deleting_until_it_is_resolved(open_doomed, temporal_address):
    desk = open_doomed()
    ana, rita = desk.client, desk.rita
    conversation = desk.start(call("pay", {"note": MARK}), files=[], agent="doomed")["task"]["conversation_id"]
    [approval] = wait_until(lambda: rita.list_approvals()["items"])
    rita.decide_approval(approval["id"], "approve", approval["binding_hash"], idempotency_key="yes")
    [effect] = wait_until(lambda: rita.list_all_effects(status="reconciling")["items"])
    rita.reconcile_effect(effect["id"], idempotency_key="look")

    assert ana.delete_conversation(conversation) == DELETING
    wait_until(lambda: ana.get_run(effect["run_id"])["finished_at"])
    wait_for_a_pass(desk, temporal_address)
    assert ana.get_conversation(conversation)["status"] == "deleting"
    assert refusal(ana.send_message, conversation, "Hello?") == (409, "deleting")

    rita.resolve_effect(effect["id"], "happened", "It is in the ledger.")
    wait_until_gone(ana.get_conversation, conversation)
    assert traces(desk) == {"definitions", "releases"}


def test_a_deletion_waits_for_storage_that_is_away_and_outlives_its_workflow(
    open_doomed, temporal_address, monkeypatch
):
    monkeypatch.setattr(reconciler, "_LOOKS_BETWEEN_DELETIONS", 1)
    desk = open_doomed()
    ana, folder = desk.client, desk.stack.settings.workspaces
    conversation = ana.create_conversation("doomed")["id"]
    ana.get_run(ana.send_message(conversation, desk.goal(SAVE, "Saved."))["run_id"], wait=60)
    away = folder.rename(folder.with_name("away"))

    assert desk.root.delete_agent("doomed") == DELETING
    wait_for_a_pass(desk, temporal_address)
    assert desk.root.get_agent("doomed")["status"] == "deleting"
    assert refusal(ana.create_conversation, "doomed") == (409, "deleting")
    assert refusal(desk.start, files=[], agent="doomed") == (409, "deleting")
    assert "workspace_files" in traces(desk)

    deletion_workflows(desk, temporal_address, lambda handle: handle.terminate())
    away.rename(folder)
    wait_until_gone(desk.root.get_agent, "doomed")
    assert traces(desk, conversation) == set()


def test_the_workflow_of_an_erased_task_ends(temporal_address, start_stack):
    """The task is erased after its workflow has started, and before any worker has seen it."""
    with open_desk(temporal_address, doomed_app(), worker=False) as desk:
        card, settings = desk.start(files=[], agent="doomed"), desk.stack.settings
        start_queued_workflows(desk.stack, temporal_address)
        with closing(Database(settings.resolved_database_url)) as database, database.transaction() as db:
            assert preparation.wind_down(db, card["task"]["conversation_id"], "doomed") is None
            erasure.erase(db, card["task"]["conversation_id"], "doomed")
        start_stack(doomed_app(), database_url=settings.resolved_database_url, task_queue=settings.task_queue)

        async def completed(temporal):
            query = f"WorkflowId = '{card['task']['task_id']}' AND ExecutionStatus = 'Completed'"
            return (await temporal.count_workflows(query)).count

        assert wait_until(lambda: with_temporal(temporal_address, completed), 20) == 1
