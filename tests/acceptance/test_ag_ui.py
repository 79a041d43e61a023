"""The AG-UI endpoint. Every stream here is also judged by `ag-ui-validate`."""

import json
from contextlib import closing
from threading import Event

import pytest
from ag_ui_validate.pytest_plugin import assert_valid_agui

from stanchion import App, Approval
from stanchion.testing import call, http_error, say
from tests.support.agent_runs import app_with, echo
from tests.support.desk import revoke, signed_in


def run_input(content="Go.", run_id="r1"):
    messages = [
        {"id": "1", "role": "user", "content": "An earlier question."},
        {"id": "2", "role": "assistant", "toolCalls": []},
        {"id": "3", "role": "user", "content": content},
    ]
    return {"threadId": "t1", "runId": run_id, "messages": messages, "state": {}, "tools": [], "context": []}


class FrontEnd:
    def __init__(self, stack):
        self.stack, self.client = stack, stack.client("ana")
        self.conversation = self.client.create_conversation("helper")["id"]
        self.path = f"/conversations/{self.conversation}/ag-ui"

    def run(self, on_frame=lambda _: None, **changes):
        frames = []
        with signed_in(self.stack) as http, http.sse(self.path, method="POST", json=run_input(**changes)) as source:
            for event in source:
                frames.append(json.loads(event.data))
                on_frame(frames[-1])
        assert_valid_agui(frames, max_warnings=0)
        return frames


def types(frames):
    return [frame["type"] for frame in frames]


def texts(frames):
    messages = {}
    for frame in frames:
        if frame["type"] == "TEXT_MESSAGE_CONTENT":
            messages[frame["messageId"]] = messages.get(frame["messageId"], "") + frame["delta"]
    return list(messages.values())


def test_a_run_shows_its_steps_and_streams_its_answer_once(start_stack):
    stepped, spoke = Event(), Event()

    def script(request):
        if not request.tool_results:
            return call("echo") + call("echo")
        assert stepped.wait(60)
        return say("It has ", "shipped.").held_until(spoke)

    def on_frame(frame):
        {"STEP_STARTED": stepped, "TEXT_MESSAGE_CONTENT": spoke}.get(frame["type"], Event()).set()

    front = FrontEnd(start_stack(app_with(echo, parallel=True), script))
    frames = front.run(on_frame, content=[{"type": "text", "text": "Where is it?"}])

    assert frames[0] == {"type": "RUN_STARTED", "threadId": "t1", "runId": "r1"}
    assert [each["stepName"].split()[0] for each in frames if each["type"] == "STEP_FINISHED"] == ["echo", "echo"]
    assert [each["delta"] for each in frames if "delta" in each] == ["It has ", "shipped."]
    assert texts(frames) == ["It has shipped."]
    assert frames[-1] == {"type": "RUN_FINISHED", "threadId": "t1", "runId": "r1", "result": "It has shipped."}
    assert front.stack.model.requests[0].user_texts == ["Where is it?"]


def test_the_same_run_id_follows_the_same_run_and_another_starts_the_next(start_stack):
    front = FrontEnd(start_stack(app_with(), ["First.", "Second."]))

    assert [texts(front.run(run_id=run_id)) for run_id in ("a", "a", "b")] == [["First."], ["First."], ["Second."]]
    assert len(front.client.list_runs(front.conversation)["items"]) == 2


def test_a_failed_run_ends_in_an_error_with_its_code(start_stack):
    frames = FrontEnd(start_stack(app_with(), [http_error(400, "No such model")])).run()

    assert (types(frames), frames[-1]["code"]) == (["RUN_STARTED", "RUN_ERROR"], "model_error")


@pytest.fixture
def gated(start_stack):
    app = App()
    app.tool(name="send", effect="write", approval=Approval())(echo)
    return FrontEnd(start_stack(app_with(app=app, tools=["send"]), [call("send"), "Sent."]))


def test_an_approval_is_a_custom_event_and_the_stream_goes_on_once_it_is_decided(gated):
    def approve(frame):
        if frame.get("name") == "approval.updated" and (approval := frame["value"])["status"] == "pending":
            rita = gated.stack.client("rita", roles=["reviewer"])
            rita.decide_approval(approval["id"], "approve", approval["binding_hash"])

    frames = gated.run(approve)

    approvals = [each["value"]["status"] for each in frames if each.get("name") == "approval.updated"]
    assert (approvals, texts(frames)) == (["pending", "approved"], ["Sent."])


def test_a_stream_that_is_closed_early_says_that_the_run_goes_on(gated):
    frames = gated.run(lambda frame: frame["type"] == "STEP_STARTED" and revoke(gated.stack, "ana"))

    assert (types(frames)[-2:], frames[-1]["code"]) == (["STEP_FINISHED", "RUN_ERROR"], "stream_closed")


def test_bad_input_is_refused_before_any_stream_and_posts_nothing(start_stack):
    front = FrontEnd(start_stack(app_with(), worker=False))
    cases = [
        ("ana", {"messages": []}, 422, "invalid_request"),
        ("ana", run_input() | {"messages": []}, 422, "empty_message"),
        ("ana", run_input([{"type": "image", "url": "cat.png"}]), 422, "unsupported_content"),
        ("otto", run_input(), 404, "not_found"),
    ]
    for person, body, *expected in cases:
        with closing(signed_in(front.stack, person)) as http:
            response = http.post(front.path, json=body)
        assert [response.status_code, response.json()["code"]] == expected

    assert front.client.list_messages(front.conversation)["items"] == []
