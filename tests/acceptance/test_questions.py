"""`ask_user` waits for the owner of the conversation."""

from stanchion.testing import Stack, call
from tests.support.agent_runs import Run, app_with, outcome, wait_for_timer, with_temporal
from tests.support.refunds import refusal
from tests.support.waiting import wait_until

ASK = call("ask_user", {"question": "Which order?", "options": ["A1", "B2"]})


def asked(client):
    [question] = wait_until(lambda: client.list_questions()["items"])
    return question


def test_only_the_owner_answers_and_only_once(start_stack, temporal_address):
    run = Run(start_stack(app_with(tools=["ask_user"]), [ASK, "done"]))
    question, admin = asked(run.client), run.stack.client("root", roles=["admin", "reviewer"])
    wait_for_timer(temporal_address, run.id)

    waiting = with_temporal(temporal_address, lambda client: client.get_workflow_handle(run.id).describe())

    assert not waiting.raw_description.pending_activities
    assert (question["options"], run.now()["status"]) == (["A1", "B2"], "awaiting_user")
    assert admin.list_questions()["items"] == []
    assert refusal(admin.answer_question, question["id"], "A1") == (404, "not_found")
    assert refusal(run.client.answer_question, question["id"], " ") == (422, "empty_answer")
    answered = run.client.answer_question(question["id"], "Neither")
    assert run.client.answer_question(question["id"], "Neither") == answered
    assert refusal(run.client.answer_question, question["id"], "B2") == (409, "already_answered")
    assert outcome(run.ended()) == ("succeeded", "done")
    assert run.stack.model.requests[-1].tool_results == ['{"answer": "Neither"}']


def test_a_question_outlasts_its_worker(start_stack, temporal_address, tmp_path):
    app, shared = app_with(tools=["ask_user"]), {"database_url": f"sqlite:///{tmp_path / 'shared.db'}"}
    api = start_stack(app, worker=False, **shared)
    shared["task_queue"] = api.settings.task_queue
    run = Run(api)
    with Stack(app, [ASK], temporal_address=temporal_address, **shared):
        question = asked(run.client)

    run.client.answer_question(question["id"], "B2")
    successor = start_stack(app, ["done"], **shared)

    assert outcome(run.ended()) == ("succeeded", "done")
    assert [request.tool_results for request in successor.model.requests] == [['{"answer": "B2"}']]


def test_a_tasks_card_waits_and_a_stop_cancels_the_question(start_stack):
    client = start_stack(app_with(tools=["ask_user"]), [ASK]).client()
    card_id = client.start_task(client.create_conversation("helper")["id"], "Refund it.")["id"]
    question = asked(client)
    assert client.get_card(card_id)["task"]["execution_state"] == "awaiting_user"

    client.stop_card(card_id)

    assert refusal(client.answer_question, question["id"], "A1") == (409, "already_cancelled")
    assert client.get_run(question["run_id"], wait=60)["status"] == "stopped"
