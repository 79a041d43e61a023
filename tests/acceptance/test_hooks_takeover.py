"""Workers are played by hand against the real store, so that one can be lost at an exact point."""

from contextlib import closing
from dataclasses import replace

import pytest

from stanchion import Agent, App
from stanchion.domain.messages import Message, Reply, ToolCall
from stanchion.domain.steps import Step, Verdict, model_operation_id
from stanchion.runtime import Runtime
from stanchion.store.database import Database
from stanchion.store.operations import path
from stanchion.store.operations.work import HookAnswer, ModelAnswer, Superseded, ToolAnswer
from tests.support.dialogue import Dialogue, hook_outcomes


class Scene:
    """A run that no real worker serves. Every claim is made by a new worker, which remembers nothing."""

    def __init__(self, app, stack, database):
        self._app, self._database, self.chat = app, database, Dialogue(stack)
        self.chat.send()
        self._role_id = self.chat.client.list_roles(self.chat.run_id)["items"][0]["id"]

    def turn(self, number):
        return Step(self.chat.id, self._role_id, model_operation_id(self._role_id, number), number, self.chat.run_id)

    def claim(self, step):
        self._worker = Runtime(self._app, self.chat.stack.settings, self._database, temporal=None)
        with self._database.transaction() as db:
            return path.claim(db, self._worker, step)

    def record(self, work, outcome):
        with self._database.transaction() as db:
            return path.record(db, self._worker, work.claim, outcome)

    def call_in_turn(self, number):
        """Let the model call the tool, and return that call's step."""
        calls = [ToolCall(id=f"c{number}", name="pay", arguments='{"amount": 100}')]
        [planned] = self.record(self.claim(self.turn(number)), reply(tool_calls=calls)).batch.calls
        return replace(self.turn(number), operation_id=planned.operation_id)


def reply(**message):
    return ModelAnswer(Reply(message=Message(role="assistant", **message)), had_output=True)


@pytest.fixture
def begin(start_stack, database_url):
    app = App()

    @app.tool(effect="write")
    def pay(amount: int): ...

    for name in ("first", "second"):
        app.hook("before_tool", name=name)(lambda call: None)
    app.hook("after_tool", name="mask", required=True)(lambda call: None)

    def begin(*hooks):
        app.add(Agent(name="agent", tools=["pay"], hooks=list(hooks)))
        return Scene(app, start_stack(app, worker=False, database_url=database_url, model_window=2000), database)

    with closing(Database(database_url)) as database:
        yield begin


def test_a_committed_decision_is_reused_and_one_in_flight_is_not_run_again(begin):
    scene = begin("first", "second")
    step = scene.call_in_turn(1)
    patch = HookAnswer("patched", patch={"arguments": {"amount": 5}, "context": "Euros."})
    lost = scene.record(scene.claim(step), patch)
    assert lost.job.hook.name == "second"

    taken = scene.claim(step)

    assert taken.job.arguments == {"amount": 5}
    with pytest.raises(Superseded):
        scene.record(lost, HookAnswer("denied", "too late"))
    assert scene.record(taken, ToolAnswer("paid")) == scene.claim(step) == Verdict("done")
    assert hook_outcomes(scene.chat.operations("tool")[0]) == [("first", "patched"), ("second", "indeterminate")]
    *_, asked, result, note = scene.claim(scene.turn(2)).job.request.messages
    assert (asked.tool_calls[0].arguments.replace(" ", ""), result.content) == ('{"amount":5}', "paid")
    assert note.content == "Euros."
    assert [change["kind"] for change in scene.chat.events("context.changed")] == ["note", "edit"]


def test_a_required_hook_that_was_in_flight_denies_and_the_tool_is_not_run_again(begin):
    scene = begin("mask")
    step = scene.call_in_turn(1)
    assert scene.record(scene.claim(step), ToolAnswer("card 4242")).job.call.result == "card 4242"

    assert scene.claim(step) == Verdict("done")

    [payment] = scene.chat.operations("tool")
    assert (payment["status"], payment["raw"], len(payment["attempts"])) == ("denied", "card 4242", 1)
    assert hook_outcomes(payment) == [("mask", "indeterminate")]
    assert "mask gave no usable decision" in scene.claim(scene.turn(2)).job.request.messages[-1].content


def test_a_half_done_compaction_resumes_and_the_lost_workers_summary_is_refused(begin):
    scene = begin()
    for turn in range(1, 5):
        scene.record(scene.claim(scene.call_in_turn(turn)), ToolAnswer(f"result {turn} " + "x" * 1600))
    verdict = scene.claim(scene.turn(5))
    step = replace(scene.turn(5), operation_id=verdict.child_id)
    lost = scene.claim(step)

    assert scene.claim(scene.turn(5)) == verdict
    taken = scene.claim(step)
    assert taken.job.request == lost.job.request
    scene.record(taken, reply(content="The new summary."))
    with pytest.raises(Superseded):
        scene.record(lost, reply(content="The old summary."))

    assert scene.claim(step) == Verdict("done")
    texts = [message.content for message in scene.claim(scene.turn(5)).job.request.messages]
    assert [text for text in texts if "summary" in text] == ["# Summary of earlier work\n\nThe new summary."]
    [compaction] = scene.chat.operations("compaction")
    assert [attempt["status"] for attempt in compaction["attempts"]] == ["unknown", "succeeded"]
    assert scene.chat.client.get_run(scene.chat.run_id)["usage"]["loops"] == 5
