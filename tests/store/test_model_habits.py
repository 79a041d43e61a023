"""Repeated calls, calls written as text, and the settings of a request."""

import pytest
from pydantic import BaseModel

from stanchion import App
from stanchion.domain import prompts
from stanchion.engine.work import ToolAnswer, Work
from tests.support.agent_runs import app_with, echo, planner_with
from tests.support.by_hand import PlayedRun, publish, reply


class Triage(BaseModel):
    urgent: bool


@pytest.fixture
def begin(database):
    return lambda **agent: PlayedRun(publish(app_with(echo, **agent), database), "helper")


def requests_until_the_end(run, answer, results=None):
    """The model always gives this answer, and its call gets each result in turn."""
    requests, results = [], iter(results or [])
    while isinstance(asking := run.claim(run.next_turn()), Work):
        requests.append(asking.job.request)
        batch = run.record(asking, answer).batch
        if batch and batch.calls:
            run.record(run.claim(batch.next_step), ToolAnswer(next(results)))
    return requests


@pytest.mark.parametrize("result", ["pending", "long " * 1000], ids=["short", "cut"])
def test_the_same_call_with_the_same_result_is_pointed_out_after_three_and_ends_the_role(database, result):
    run = PlayedRun(publish(app_with(echo), database, max_shown_result_bytes=1000), "helper")

    requests = requests_until_the_end(run, reply("", ("echo", {})), [result] * 8)

    assert [each.messages[-1].content == prompts.REPEATING for each in requests] == [False] * 3 + [True] + [False] * 4
    assert run.now().error.code == "model_stuck"


def test_polling_whose_results_change_is_not_stuck_and_the_cap_can_be_raised(begin):
    run = begin(limits={"repeats": 12})

    requests = requests_until_the_end(run, reply("", ("echo", {})), [*range(13), *["done"] * 12])

    assert len(requests) == 25


def test_the_same_invalid_answer_is_held_to_the_schema_and_then_ends_the_role(begin):
    run = begin(output_schema=Triage)

    requests = requests_until_the_end(run, reply('{"urgent": "yes"}'))

    assert (len(requests), run.now().error.code) == (8, "model_stuck")
    assert [len(each.tools) for each in requests] == [1, 1] + [0] * 6
    assert requests[0].output_schema == Triage.model_json_schema()


def test_a_call_that_keeps_coming_as_text_fails_the_run(begin):
    run = begin()

    requests = requests_until_the_end(run, reply('<tool_call>{"name": "echo", "arguments": {}}</tool_call>'))

    assert [each.messages[-1].content for each in requests[1:]] == [prompts.NOT_A_CALL] * 2
    assert (run.now().status, "Nothing ran" in run.now().error.message) == ("failed", True)


@pytest.mark.parametrize(("executor", "temperature"), [({}, 0.5), ({"model": "openai:other"}, None)])
def test_an_executor_inherits_the_settings_only_with_the_model(database, executor, temperature):
    own = {**executor, "model_settings": {"reasoning_effort": "low"}}
    app = planner_with(app=App(), executor=own, model_settings={"temperature": 0.5, "max_output_tokens": 900})
    run = PlayedRun(publish(app, database), "helper")
    planning = run.claim(run.next_turn())
    batch = run.record(planning, reply("", ("delegate", {"executor": "worker", "task": "Count."}))).batch

    working = run.claim(run.next_turn(run.claim(batch.next_step).child_id)).job.request

    assert (planning.job.request.temperature, planning.job.request.max_output_tokens) == (0.5, 900)
    assert (working.temperature, working.reasoning_effort) == (temperature, "low")
