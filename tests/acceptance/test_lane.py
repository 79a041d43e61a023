"""The three slots of a conversation's background tasks, and the queue behind them."""

from datetime import UTC, datetime, timedelta

from tests.support.desk import Gate, checkpoint, finding, open_desk
from tests.support.waiting import wait_until


def held(desk, conversation, count):
    gates = [Gate() for _ in range(count)]
    return gates, [desk.start(gate, conversation=conversation) for gate in gates]


def states(desk, conversation):
    return [card["task"]["execution_state"] for card in desk.client.list_cards(conversation)["cards"]]


def finish(desk, gates, cards):
    for gate in gates:
        gate.open()
    return [desk.reported(card) for card in cards]


def test_three_tasks_run_beside_the_foreground_and_the_rest_start_in_order(temporal_address, database_url):
    with open_desk(temporal_address, database_url=database_url) as desk:
        conversation = desk.conversation()
        gates, cards = held(desk, conversation, 5)
        for gate in gates[:3]:
            gate.wait()
        run = desk.client.get_run(desk.client.send_message(conversation, "Still there?")["run_id"], wait=60)

        assert run["output"] == "Noted."
        assert desk.review()["task"]["execution_state"] == "completed", "another conversation has its own lane"
        assert states(desk, conversation) == ["running"] * 3 + ["queued"] * 2

        gates[1].open()
        gates[3].wait()
        assert states(desk, conversation) == ["running", "completed", "running", "running", "queued"]
        finish(desk, gates, cards)

        at_once, running = [], set()
        for card in (event["data"]["card"] for event in desk.events(cards[0], "card.updated")):
            (running.add if card["task"]["execution_state"] == "running" else running.discard)(card["id"])
            at_once.append(len(running))
        assert max(at_once) == 3
        assert [len(desk.requests(card)) for card in cards] == [1] * 5


def test_a_deadline_starts_with_the_slot_and_a_stopped_task_gives_its_slot_up(desk):
    conversation = desk.conversation()
    gates, cards = held(desk, conversation, 3)
    gates[0].wait()
    fourth = desk.start(conversation=conversation, seconds=500)

    freed_at = datetime.now(UTC)
    desk.client.stop_card(cards[0]["id"])
    run = desk.client.get_run(desk.reported(fourth)["task"]["run_id"])

    started_at = datetime.fromisoformat(run["deadline"]) - timedelta(seconds=500)
    assert (
        datetime.fromisoformat(run["created_at"]) < freed_at < started_at < datetime.fromisoformat(run["finished_at"])
    )
    assert finish(desk, gates, cards)[0]["task"]["error"]["code"] == "stopped"


def test_stopping_a_task_in_the_queue_lets_no_other_past_the_three(desk):
    conversation = desk.conversation()
    gates, cards = held(desk, conversation, 5)
    wait_until(lambda: states(desk, conversation).count("running") == 3)

    desk.client.stop_card(cards[3]["id"])
    desk.reported(cards[3])

    assert states(desk, conversation) == ["running"] * 3 + ["interrupted", "queued"]
    assert finish(desk, gates, cards)[4]["task"]["execution_state"] == "completed"


def test_pin_and_dismissal_survive_updates_and_stop_nothing(desk):
    gate = Gate(checkpoint("c1", finding()))
    card = desk.start(gate, "Done.")
    gate.wait()
    marked = desk.client.update_card(card["id"], pinned=True, dismissed=True)
    [done] = finish(desk, [gate], [card])

    later = [each for each in desk.versions(card) if each["version"] > marked["version"]]
    assert {(each["pinned"], each["dismissed"]) for each in later} == {(True, True)}
    assert (done["task"]["execution_state"], len(done["task"]["findings"])) == ("completed", 1)
