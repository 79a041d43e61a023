"""Hiding what derives from a file that was deleted or closed, and marking what rests on one that was replaced."""

import json
import re
from contextlib import closing
from itertools import islice, product
from threading import Event

import pytest
from sqlalchemy import select

from stanchion import Agent, App, Approval, Deny, Patch, ToolError
from stanchion.domain.hiding import HIDDEN
from stanchion.store.db.database import Database
from stanchion.store.tables import IdempotencyRow, Row
from stanchion.testing import call, http_error, say
from tests.support.desk import PLAN, Gate, checkpoint, finding, open_desk, signed_in
from tests.support.folders import paths_under
from tests.support.rights import described_routes
from tests.support.waiting import wait_until

MARK = "zebra"
SECRET = (f"{MARK}-name.md", f"# The {MARK} heading\n\nThe {MARK} launch is in spring.\n".encode())


def leaky_app():
    """Everything in it repeats what it is given."""
    app = App()

    @app.tool(effect="read")
    def repeat(text: str):
        """Fail with the text."""
        raise ToolError(text)

    @app.tool(effect="write", approval=Approval())
    def send(text: str, lose: bool = False):
        """Send the text."""
        if lose:
            raise ConnectionError
        return {"sent": text}

    @app.tool(effect="write", approval=Approval(allow_self=True))
    def sign(text: str):
        """Sign the text."""
        return text

    @app.hook("before_tool")
    def remark(call):
        text = call.arguments.get("text", "")
        return Deny(text) if text.startswith("deny") else Patch(context=text) if text else None

    tools = ["repeat", "send", "sign", "ask_user", "write_file"]
    app.add(Agent(name="leaky", tools=tools, hooks=["remark"]))
    executor = {"name": "worker", "instructions": "You execute."}
    app.add(Agent(name="planner", mode="plan", executors=[executor]))
    return app


@pytest.fixture(scope="module")
def desk(temporal_address):
    with open_desk(temporal_address, leaky_app()) as desk:
        desk.rita = desk.stack.client("rita", roles=["reviewer"])
        yield desk


def waiting_in(card, listing, **options):
    def found():
        return [each for each in listing(**options)["items"] if each["run_id"] == card["task"]["run_id"]]

    return wait_until(found)[0]


def running(desk, card):
    return desk.card_when(card, lambda task: task["run_id"])


def approve(desk, card, by=None, **options):
    approval = waiting_in(card, desk.rita.list_approvals, status="pending")
    return (by or desk.rita).decide_approval(approval["id"], "approve", approval["binding_hash"], **options)


def reply_to(text, client, conversation):
    return client.get_run(client.send_message(conversation, text)["run_id"], wait=60)


def spread(desk, file):
    """Let the marker reach every kind of record. Return the conversation, and POSTs that can be replayed."""
    ana, conversation = desk.client, desk.client.create_conversation("front", shared=True)["id"]
    here = {"files": [file], "conversation": conversation}
    noted = finding(MARK, f"The {MARK} launch is in spring.", impact=MARK, assumptions=MARK, kind="needs_user")
    corrected = finding(MARK, f"The {MARK} launch comes in spring.", corrects=MARK)
    calls = (
        checkpoint("c1", noted, focus=MARK, remaining=MARK, next_step=MARK, phase_id=MARK)
        + checkpoint("c2", corrected)
        + call(MARK, call_id=MARK)
        + call("repeat", {"text": MARK})
        + call("repeat", {"text": f"deny {MARK}"})
        + call("write_file", {"path": f"{MARK}.txt", "content": MARK})
        + call("ask_user", {"question": MARK, "options": [MARK, "other"]})
        + call("send", {"text": MARK})
        + call("send", {"text": MARK, "lose": True})
    )
    goal = desk.goal(calls, f"The {MARK} launch is in spring [s1.2].")

    def start():
        return ana.start_task(conversation, goal, files=[file], agent="leaky", idempotency_key=file)

    card = running(desk, start())
    question = waiting_in(card, ana.list_questions)

    def answer():
        return ana.answer_question(question["id"], MARK, idempotency_key=file)

    answer()
    approve(desk, card, reason=MARK)
    approval = approve(desk, card, reason=MARK, idempotency_key=file)
    effect = waiting_in(card, desk.rita.list_all_effects, status="reconciling")

    def resolve():
        return desk.rita.resolve_effect(effect["id"], "did_not_happen", MARK, idempotency_key=file)

    def decide():
        hashed = approval["binding_hash"]
        return desk.rita.decide_approval(approval["id"], "approve", hashed, reason=MARK, idempotency_key=file)

    resolve()
    assert desk.reported(card)["task"]["execution_state"] == "completed"
    plan = call("update_plan", {"steps": [MARK]}) + call("delegate", {"executor": "worker", "task": MARK})
    desk.review(plan, http_error(400, MARK), agent="planner", **here)

    # A task that is stopped in the queue has no run, and the file's name for a title.
    gate = Gate()
    holders = [desk.start(gate, conversation=conversation) for _ in range(3)]
    queued = ana.start_task(conversation, files=[file])
    assert ana.stop_card(queued["id"], idempotency_key=file)["task"]["run_id"] is None
    gate.open()
    for each in [queued, *holders]:
        desk.reported(each)

    for text in ("When is it?", "Say that again."):
        desk.chat.append(f"The {MARK} launch is in spring [s1.2].")
        assert MARK in reply_to(text, ana, conversation)["output"]
    return conversation, [start, answer, resolve, decide, lambda: ana.stop_card(queued["id"], idempotency_key=file)]


def parameters_in(desk, conversation, file):
    ana = desk.client
    runs = [run["id"] for run in ana.list_runs(conversation)["items"]]
    return {
        "conversation_id": [conversation],
        "file_id": [file],
        "number": [1],
        "project": ["default"],
        "scope": ["user", "project:default"],
        "run_id": runs,
        "role_id": [role["id"] for run in runs for role in ana.list_roles(run)["items"]],
        "card_id": [card["id"] for card in ana.list_cards(conversation)["cards"]],
        "version": [1],
        "question_id": [each["id"] for each in desk.client.list_questions(status="any")["items"]],
        "approval_id": [each["id"] for each in ana.list_approvals()["items"]],
        "effect_id": [each["id"] for each in ana.list_all_effects()["items"]],
        "path": [f"{MARK}.txt"],
        "name": ["leaky"],
        "key": ["none"],
    }


def read(http, url):
    """What the route shows, with a stream read as far as its events go."""
    if not url.endswith("/stream"):
        response = http.get(url)
        assert response.status_code < 500, url
        return response.text if response.is_success else ""
    events = http.get(url.removesuffix("stream") + "events").json().get("events", [])
    with http.stream("GET", url) as response:
        return "".join(islice((line for line in response.iter_lines() if line.startswith("data:")), len(events)))


def routes_with_marker(http, parameters):
    found = set()
    for (method, path), url in described_routes(http).items():
        names = re.findall(r"{(\w+)}", path)
        for values in product(*(parameters[name] for name in names)) if method == "GET" else ():
            if MARK in read(http, url.format(**dict(zip(names, values, strict=True)))).lower():
                found.add(path)
                break
    return found


@pytest.fixture(scope="module")
def closed(desk):
    """Bob's file was open to the project while Ana's agents worked on it, and then he closed it."""
    bob = desk.stack.client("bob")
    file = bob.upload_file(SECRET)["id"]
    bob.share_file(file, "default")
    conversation, replays = spread(desk, file)
    parameters = parameters_in(desk, conversation, file)
    with closing(signed_in(desk.stack)) as http:
        before = routes_with_marker(http, parameters)
        assert all(MARK in json.dumps(replay()) for replay in replays[1:])
        bob.share_file(file, None)
        after = routes_with_marker(http, parameters)
    return {"before": before, "after": after, "parameters": parameters, "replays": replays}


def test_no_route_or_stream_shows_a_word_of_a_closed_file(closed):
    reached = {path.rpartition("/")[2] for path in closed["before"]}
    assert reached >= {"cards", "export", "events", "stream", "messages", "runs", "roles", "context", "operations"}
    assert reached >= {"batches", "approvals", "effects", "passages", "content"}
    assert {path for path in closed["after"] if "workspace" not in path} == set()


def test_the_files_that_a_hidden_run_saved_are_hidden_too(closed):
    assert len({path for path in closed["before"] if "workspace" in path}) == 4
    assert {path for path in closed["after"] if "workspace" in path} == set()


def test_a_replayed_answer_and_an_answered_question_are_hidden(desk, closed):
    answers = [replay() for replay in closed["replays"]]
    [question] = desk.client.list_questions(status="answered")["items"]

    assert MARK not in json.dumps([answers, question])
    assert (question["question"], answers[0]["task"]["basis"]) == (HIDDEN, "unavailable")


def test_a_reviewer_is_shown_no_more_of_a_settled_action_than_its_requester(desk, closed):
    with closing(signed_in(desk.stack, "rita", roles=["reviewer"])) as http:
        assert routes_with_marker(http, closed["parameters"] | {"run_id": []}) == set()


def test_hidden_records_keep_their_ids_states_and_numbers_and_the_uploader_still_reads_them(desk, closed):
    [conversation], card_id = closed["parameters"]["conversation_id"], closed["parameters"]["card_id"][0]
    task, events = desk.client.get_card(card_id)["task"], desk.client.list_events(conversation)["events"]

    assert [(each["status"], each["sources"][0]["availability"]) for each in task["findings"]] == [
        ("corrected", "unavailable"),
        ("current", "unavailable"),
    ]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert {"notice", "context.changed", "workspace.changed", "role.updated"} <= {event["type"] for event in events}
    assert desk.client.get_run(task["run_id"])["hidden"]
    assert MARK in desk.stack.client("bob").get_card(card_id)["body"]


def test_a_later_run_is_given_nothing_of_a_closed_file_and_is_itself_shown(desk, closed):
    [conversation] = closed["parameters"]["conversation_id"]
    run = reply_to("And now?", desk.client, conversation)

    assert (run["output"], run["hidden"]) == ("Noted.", False)
    assert desk.stack.model.requests[-1].user_texts[-1] == "And now?"
    assert MARK not in json.dumps(desk.stack.model.requests[-1].json)


def test_a_live_stream_hides_from_the_moment_that_the_file_is_deleted(desk):
    file, gate = desk.upload(*SECRET), Gate(f"The {MARK} launch is in spring [s1.2].")
    card = desk.start(checkpoint("c1", finding(text=f"The {MARK} launch is in spring.")), gate, files=[file])
    with closing(desk.client.stream_events(card["task"]["conversation_id"])) as stream:
        next(event for event in stream if MARK in json.dumps(event))
        gate.wait()
        desk.client.delete_file(file)
        next(event for event in stream if event["type"] == "source.changed")
        gate.open()
        later = [next(stream)]
        while later[-1]["type"] != "message.created":
            later.append(next(stream))

    assert MARK not in json.dumps(later)
    assert later[-1]["data"]["message"]["text"] == HIDDEN


def test_whoever_must_decide_sees_the_whole_action_and_later_no_more_than_its_requester(desk):
    file = desk.upload(*SECRET)
    card = running(desk, desk.start(call("sign", {"text": MARK}), "Done.", files=[file], agent="leaky"))
    approval = waiting_in(card, desk.rita.list_approvals, status="pending")

    assert approval["action"]["arguments"] == {"text": MARK}
    approve(desk, card)
    desk.reported(card)
    desk.client.delete_file(file)
    for person in (desk.rita, desk.client):
        assert person.get_approval(approval["id"])["action"]["arguments"] == {}


def test_deleting_a_file_invalidates_an_approval_that_rests_on_it_and_hides_its_old_event(desk):
    rita = desk.rita
    file, conversation = rita.upload_file(SECRET)["id"], rita.create_conversation("front")["id"]
    rita.start_task(conversation, desk.goal(call("sign", {"text": MARK}), "Done."), files=[file], agent="leaky")
    card = wait_until(lambda: [each for each in rita.list_cards(conversation)["cards"] if each["task"]["run_id"]])[0]
    waiting_in(card, rita.list_approvals, status="pending")
    assert MARK in json.dumps(rita.list_events(conversation))

    rita.delete_file(file)

    assert rita.list_approvals(run_id=card["task"]["run_id"])["items"][0]["status"] == "invalidated"
    assert MARK not in json.dumps(rita.list_events(conversation))


def test_a_replaced_file_moves_its_findings_to_the_history_with_the_quote_that_was_read(desk):
    file = desk.upload("plan.md", PLAN)
    card = desk.review(checkpoint("c1", finding()), "Done.", files=[file])
    conversation, goal = card["task"]["conversation_id"], card["task"]["goal"]
    desk.client.replace_file(file, ("plan.md", PLAN.replace(b"3 March", b"9 June")))

    changed = desk.versions(card)[-1]
    [source] = changed["task"]["findings"][0]["sources"]
    assert changed == desk.client.get_card(card["id"])
    assert changed["version"] == card["version"] + 1
    assert (changed["task"]["basis"], source["availability"]) == ("changed", "changed")
    assert source["quote"] == "Launch is on 3 March 2027."
    assert "Start a new attempt" in changed["body"] and "3 March" not in changed["body"]

    again = desk.reported(desk.client.start_task(conversation, goal, files=[file]))
    assert again["id"] != card["id"] and again["task"]["basis"] == "current"
    assert "9 June" in desk.requests(again)[-1].user_texts[0]


@pytest.mark.parametrize("work", [[checkpoint("c1", finding())], []], ids=["findings", "none"])
def test_a_later_run_is_not_told_the_findings_or_the_result_that_rest_on_a_replaced_file(desk, work):
    file = desk.upload("plan.md", PLAN)
    card = desk.review(*work, "It is on 3 March 2027 [s1.2].", files=[file])
    desk.client.replace_file(file, ("plan.md", PLAN.replace(b"3 March", b"9 June")))

    reply_to("When is the launch?", desk.client, card["task"]["conversation_id"])

    *_, told = (each for each in desk.stack.model.requests if each.user_texts[-1] == "When is the launch?")
    assert "plan.md" in str(told.messages) and "3 March" not in str(told.messages)


def test_the_live_text_of_a_reply_is_hidden_once_its_source_is_deleted(desk):
    ana, file, rest = desk.client, desk.upload(*SECRET), Event()
    conversation = desk.review(files=[file])["task"]["conversation_id"]
    gate = Gate(say(f"The {MARK}", " launch.").held_until(rest))
    run_id, items = desk.ask(conversation, gate)["run_id"], []
    gate.wait()
    stream = ana.stream_run_events(run_id, deltas=True)
    items.append(next(stream))

    ana.delete_file(file)
    gate.open()
    # A reply in another conversation begins later. Once its text has come, this one's would have too.
    control = Gate(say("Other", " words.").held_until(rest))
    for item in ana.stream_run_events(desk.ask(desk.conversation(), control)["run_id"], deltas=True):
        control.open()
        if item["type"] == "text.delta":
            rest.set()

    assert MARK not in json.dumps([*items, *stream])
    assert ana.get_run(run_id)["hidden"]


def test_deleting_a_file_erases_what_runs_made_of_it_but_for_the_record_of_actions(temporal_address, database_url):
    with open_desk(temporal_address, leaky_app(), database_url=database_url) as desk:
        desk.rita = desk.stack.client("rita", roles=["reviewer"])
        file = desk.upload(*SECRET)
        conversation, replays = spread(desk, file)
        parameters = parameters_in(desk, conversation, file)

        desk.client.delete_file(file)

        with closing(Database(desk.stack.settings.resolved_database_url)) as database, database.snapshot() as db:
            left = {
                name: [row for row in db.execute(select(table)) if MARK in repr(tuple(row))]
                for name, table in Row.metadata.tables.items()
            }
        assert {row.name for row in left.pop("operations")} == {"send"}
        assert {row.type for row in left.pop("events")} == {"approval.updated", "effect.updated"}
        assert {row.answer["id"][:3] for row in left.pop(IdempotencyRow.__tablename__)} == {"apr", "eff"}
        assert {name for name, rows in left.items() if rows} == {"approvals", "effects", "workspace_files"}
        assert not paths_under(desk.stack.settings.data, f"{MARK}.txt")
        with closing(signed_in(desk.stack)) as http:
            assert routes_with_marker(http, parameters) == set()
        assert MARK not in json.dumps([replay() for replay in replays])
        assert reply_to("And now?", desk.client, conversation)["output"] == "Noted."
        assert desk.stack.model.requests[-1].user_texts[:2] == ["When is it?", "Say that again."]
