import threading
from datetime import datetime, timedelta
from itertools import pairwise

import httpx2
import pytest

from stanchion import Agent, App
from stanchion.domain.cards import Task, card_body
from stanchion.testing import RawReply, call, http_error, say
from tests.support.desk import Gate, checkpoint, finding, open_desk, revoke, signed_in
from tests.support.triggers import rejecting
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def desk(temporal_address):
    app = App()

    @app.tool(effect="read")
    def slow_lookup() -> str:
        """Outlast the interval between two activity updates."""
        threading.Event().wait(1.05)
        return "found"

    app.add(Agent(name="looker", tools=["slow_lookup"]))
    with open_desk(temporal_address, app, max_reply_bytes=50_000) as desk:
        yield desk


def messages(desk, conversation, kind):
    return [each for each in desk.client.list_messages(conversation)["items"] if each["kind"] == kind]


def test_a_message_with_files_starts_one_task_and_the_foreground_does_not_wait(desk):
    conversation, gate = desk.conversation(), Gate()

    sent = desk.client.send_message(conversation, desk.goal(gate), files=[desk.file(), desk.file()])

    gate.wait()
    assert desk.client.get_run(sent["run_id"], wait=30)["output"] == "Noted."
    [card] = desk.client.list_cards(conversation)["cards"]
    task = card["task"]
    assert (card["id"], task["execution_state"]) == (sent["card_id"], "running")
    assert (task["source_message_id"], task["parent_run_id"]) == (sent["message_id"], sent["run_id"])
    assert "No findings yet." in card["body"]
    gate.open()


def test_text_alone_starts_no_task_and_files_alone_start_one_during_a_run(desk):
    conversation, release = desk.conversation(), threading.Event()
    desk.chat.append(say("One ", "moment.").held_until(release))

    first = desk.client.send_message(conversation, "Hello")
    wait_until(lambda: not desk.chat)
    second = desk.client.send_message(conversation, files=[desk.file()])
    card = desk.reported({"id": second["card_id"]})
    release.set()

    assert first["card_id"] is None
    assert (second["disposition"], second["run_id"]) == ("supplement", first["run_id"])
    assert desk.client.list_cards(conversation)["cards"] == [card]
    assert (card["task"]["title"], card["task"]["execution_state"]) == ("Review plan.md", "completed")
    desk.client.get_run(first["run_id"], wait=30)


def test_a_card_acknowledged_with_no_worker_is_finished_later_under_the_same_id(temporal_address, database_url):
    settings = {"database_url": database_url, "task_queue": f"cards-{database_url}"}
    with open_desk(temporal_address, worker=False, **settings) as desk:
        queued = desk.start()
        assert desk.client.get_card(queued["id"]) == queued
        revoke(desk.stack, "ana")

    with open_desk(temporal_address, **settings) as desk:
        finished = desk.reported(queued)

    assert (queued["task"]["execution_state"], queued["task"]["run_id"]) == ("queued", None)
    assert "Nothing to show yet." in queued["body"]
    assert (finished["task"]["task_id"], finished["task"]["execution_state"]) == (
        queued["task"]["task_id"],
        "completed",
    )


def test_a_queued_task_has_no_run_and_stopping_it_calls_no_model(desk):
    conversation, gate = desk.conversation(), Gate()
    *running, queued = [desk.start(gate, conversation=conversation) for _ in range(4)]
    for card in running:
        desk.card_when(card, lambda task: task["run_id"])

    desk.client.stop_card(queued["id"])
    stopped = desk.reported(queued)
    gate.open()

    assert [each["task"]["run_id"] for each in desk.versions(queued)] == [None] * 3
    assert (stopped["task"]["execution_state"], desk.requests(queued)) == ("interrupted", [])
    assert "It ended with nothing to show." in stopped["body"]


def test_a_card_and_its_event_commit_together_or_not_at_all(temporal_address, database_url, caplog, monkeypatch):
    monkeypatch.setattr("stanchion.activities.walker._TRIES_TO_KEEP", 1000)  # However long the refusal lasts.
    with open_desk(temporal_address, database_url=database_url) as desk, signed_in(desk.stack) as http:
        conversation, gate = desk.conversation(), Gate(checkpoint("a", finding()))
        body = {"text": desk.goal(gate, "Done."), "files": [desk.file()]}

        def send():
            return http.post(f"/conversations/{conversation}/messages", json=body, headers={"Idempotency-Key": "k"})

        with rejecting(database_url, "events", "NEW.type = 'card.updated'"):
            assert send().json()["code"] == "internal_error"
        assert desk.client.list_cards(conversation) == {"cards": [], "replay_seq": 0}
        assert http.get(f"/conversations/{conversation}/runs").json()["items"] == []
        assert desk.stack.model.requests == []

        card_id = send().json()["card_id"]
        gate.wait()
        before = desk.client.get_card(card_id)
        with rejecting(database_url, "events", "NEW.type = 'card.updated'"):
            caplog.clear()
            gate.open()
            wait_until(lambda: any(record.levelname == "ERROR" for record in caplog.records))
            assert desk.client.get_card(card_id) == before == desk.versions(before)[-1]

        card = desk.reported(before)
        assert [each["key"] for each in card["task"]["findings"]] == ["launch"]
        assert [each["version"] for each in desk.versions(card)] == list(range(1, card["version"] + 1))


def test_a_report_that_fails_leaves_the_result_readable_and_is_then_posted_once(desk):
    with rejecting(desk.stack.settings.resolved_database_url, "messages", "NEW.kind = 'report'"):
        card = desk.card_when(desk.start("All is well."), lambda task: task["result"])
        conversation = card["task"]["conversation_id"]
        assert (card["task"]["delivery"], card["task"]["result"]["conclusion"]) == ("available", "All is well.")
        assert messages(desk, conversation, "report") == []

    card = desk.reported(card)

    [report] = messages(desk, conversation, "report")
    assert (report["card_id"], report["text"]) == (card["id"], card["body"])
    assert len(desk.requests(card)) == 1


def test_every_snapshot_and_its_later_events_give_the_present_state(desk):
    conversation, snapshots = desk.conversation(), []
    steps = [checkpoint(f"c{number}", finding(f"k{number}")) for number in range(3)]
    for _ in range(2):
        card = desk.start(*steps, "Done.", conversation=conversation)

    def all_reported():
        snapshots.append(desk.client.list_cards(conversation))
        return all(each["task"]["delivery"] == "reported" for each in snapshots[-1]["cards"])

    wait_until(all_reported)

    updates = desk.events(card, "card.updated")
    for snapshot in snapshots:
        earlier = {
            each["data"]["card"]["id"]: each["data"]["card"]
            for each in updates
            if each["seq"] <= snapshot["replay_seq"]
        }
        assert snapshot["cards"] == list(earlier.values())
    assert [event["seq"] for event in desk.events(card)] == list(range(1, snapshots[-1]["replay_seq"] + 1))
    for event in updates:
        shown = event["data"]["card"]
        assert shown["task"]["source_seq"] == event["seq"]
        assert shown["body"] == card_body(Task(**shown["task"]))


def test_a_reader_that_keeps_reconnecting_gets_every_event_once_and_causes_no_call(desk):
    card = desk.start(*(checkpoint(f"c{number}", finding(f"k{number}")) for number in range(3)), "Done.")
    seen = []

    with signed_in(desk.stack) as http:
        while not seen or seen[-1]["data"].get("card", {}).get("task", {}).get("delivery") != "reported":
            headers = {"Last-Event-ID": str(seen[-1]["seq"])} if seen else {}
            path = f"/conversations/{card['task']['conversation_id']}/stream?after=0"
            with http.stream("GET", path, headers=headers) as response:
                frame = next(iter(httpx2.EventSource(response)))
            seen.append(frame.json())
            assert (frame.id, frame.event) == (str(len(seen)), seen[-1]["type"])

    assert seen == desk.events(card)
    assert len(desk.requests(card)) == 4


def test_activity_comes_from_tools_at_most_once_a_second_and_every_call_is_recorded(desk):
    burst = sum([call("search_material", {"query": "launch"})] * 8, call("slow_lookup"))

    card = desk.review(say("I found that everything is late.") + burst, "Done.", agent="looker")

    phases = [each["task"]["phase"] for each in desk.versions(card) if each["task"]["phase"]]
    times = [datetime.fromisoformat(phase["observed_at"]) for phase in phases]
    assert "Called slow_lookup" in [phase["label"] for phase in phases]
    assert {phase["id"] for phase in phases} <= {"slow_lookup", "search_material"}
    assert all(later - earlier > timedelta(seconds=0.99) for earlier, later in pairwise(times))
    assert not any("late" in each["body"] or each["task"]["findings"] for each in desk.versions(card))
    assert len(desk.events(card, "operation.finished")) == 2 + 9


def test_a_result_has_a_conclusion_three_points_its_gaps_and_no_file_that_was_not_saved(desk):
    card = desk.review("I saved report.pdf.\n- one\n- two\n- three\nGap: the annex is missing.")

    result = card["task"]["result"]
    assert (result["conclusion"], result["points"]) == ("I saved report.pdf.", ["one", "two", "three"])
    assert (result["gaps"], result["files"]) == (["the annex is missing."], [])


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (http_error(500), "500"),
        (RawReply("<html>Welcome</html>", content_type="text/html"), ""),
        (RawReply("data: {nonsense\n\n"), ""),
        (say(""), "empty replies"),
        (say("It is ", "all fine").cut_after(1), ""),
        (say("x" * 60_000), "STANCHION_MAX_REPLY_BYTES"),
    ],
    ids=["error", "web page", "not JSON", "empty", "broken off", "past the limit"],
)
def test_a_task_whose_model_fails_keeps_its_findings_shows_why_and_promises_nothing(desk, reply, reason):
    published = checkpoint("a", finding(), remaining="The annex", next_step="Read the annex")
    card = desk.review(published, reply, agent="impatient")

    task = card["task"]
    assert (task["execution_state"], task["completeness"], task["error"]["code"]) == (
        "failed",
        "partial",
        "model_error",
    )
    assert reason in task["error"]["message"] and task["error"]["message"] in card["body"]
    assert [each["status"] for each in task["findings"]] == ["current"]
    assert (task["remaining"], task["next_step"], task["phase"], task["result"]) == ("", "", None, None)
    assert "annex" not in card["body"]


def test_an_unreachable_model_fails_the_task_and_names_the_setting(temporal_address):
    with open_desk(temporal_address) as desk:
        desk.stack.model.__exit__()

        task = desk.review(agent="impatient")["task"]

    assert (task["execution_state"], task["completeness"], task["error"]["code"]) == ("failed", "none", "model_error")
    assert "OPENAI_BASE_URL" in task["error"]["message"]


def test_a_long_wait_to_retry_shows_on_the_card_and_the_call_and_a_stop_ends_it(desk):
    card = desk.start(http_error(429, "Slow down", headers={"Retry-After": "100"}))

    task = desk.card_when(card, lambda task: task["phase"] and task["phase"]["id"] == "retrying")["task"]

    assert "Attempt 2 of 8" in task["phase"]["label"] and "Slow down" in task["phase"]["label"]
    [turn] = desk.client.list_operations(task["run_id"])["items"]
    assert turn["retry_at"] > turn["started_at"]
    desk.client.stop_card(card["id"])
    assert desk.reported(card)["task"]["error"]["code"] == "stopped"


def test_a_stopped_task_keeps_its_findings_and_takes_no_late_checkpoint(desk):
    gate = Gate(checkpoint("late", finding("late")))
    card = desk.start(checkpoint("a", finding()), gate)
    gate.wait()

    desk.client.stop_card(card["id"])
    stopped = desk.reported(card)
    gate.open()

    task = stopped["task"]
    assert (task["execution_state"], task["error"]["code"]) == ("interrupted", "stopped")
    assert [each["key"] for each in task["findings"]] == ["launch"]
    assert desk.client.stop_card(card["id"]) == stopped == desk.versions(card)[-1]


def test_pinning_and_dismissing_change_the_card_and_not_its_task(desk):
    card = desk.review()

    marked = desk.client.update_card(card["id"], pinned=True, dismissed=True)

    assert marked == {**card, "pinned": True, "dismissed": True, "version": card["version"] + 1}
    assert desk.client.update_card(card["id"], pinned=True) == marked == desk.versions(card)[-1]


def test_a_later_run_gets_current_findings_and_its_labels_become_quotes_or_marks(desk):
    published = checkpoint("a", finding(), finding("wrong", "Withdrawn words.", passage="s1.4"))
    card = desk.review(published, checkpoint("b", retract=["wrong"]), "Done.")
    desk.chat += [call("search_material", {"query": "budget"}), "In March [s1.2], for that sum [s1.3], see [s1.5]."]

    sent = desk.client.send_message(card["task"]["conversation_id"], "When, and for how much?")
    run = desk.client.get_run(sent["run_id"], wait=30)

    told = str(desk.stack.model.requests[-1].messages)
    assert "Launch is on 3 March 2027." in told and "Withdrawn words." not in told
    assert [(each["label"], each["given"], each["quote"]) for each in run["citations"]] == [
        ("s1.2", True, "Launch is on 3 March 2027."),
        ("s1.3", True, "The budget is $120,000."),
        ("s1.5", False, None),
    ]
