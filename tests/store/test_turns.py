"""What goes into a turn's request, and what a turn costs."""

from dataclasses import replace

import pytest
from sqlalchemy import event

from stanchion.domain.context import Context
from stanchion.domain.messages import ModelFailure
from stanchion.engine.work import ModelAnswer, ToolAnswer, Work
from stanchion.store.tables import OutboxRow
from tests.support.agent_runs import app_with, echo, planner_with
from tests.support.by_hand import PlayedRun, publish, reply

ECHO = ("echo", {})


def take_turn(run, result):
    run.record(run.claim(*run.calls(ECHO)), ToolAnswer(result))


def test_a_late_turn_reads_no_more_of_the_context_than_an_early_one(database, monkeypatch):
    run = PlayedRun(
        publish(app_with(echo, limits={"loops": 300, "repeats": 300}), database, model_window=10**7), "helper"
    )
    folded, extended = [], Context.extended

    def counting(context, entries):
        folded.extend(entries := list(entries))
        return extended(context, entries)

    def cost_of_a_turn():
        statements = []
        event.listen(database.engine, "before_cursor_execute", note := lambda *_: statements.append(1))
        folded.clear()
        take_turn(run, "A large result. " * 1000)
        event.remove(database.engine, "before_cursor_execute", note)
        return len(statements), len(folded)

    monkeypatch.setattr(Context, "extended", counting)
    costs = [cost_of_a_turn() for _ in range(200)]

    # The least of ten, since a cache that lapses adds a statement now and then.
    for measure in zip(*costs, strict=True):
        assert min(measure[-10:]) <= min(measure[:10]) and measure[0] > 0
    assert all(entries > 0 for _, entries in costs)


@pytest.mark.parametrize("limit", [{"tokens": 5000}, {"cost_usd": 0.05}], ids=["tokens", "cost"])
def test_a_role_waits_for_what_another_has_reserved_until_that_call_commits(database, limit):
    run = PlayedRun(publish(planner_with(parallel=True, model="openai-chat:gpt-4o", limits=limit), database), "helper")
    delegations = run.calls(*[("delegate", {"executor": "worker", "task": "Go."})] * 2)
    first, second = (run.next_turn(run.claim(step).child_id) for step in delegations)
    holder = run.claim(first)

    assert run.claim(second).next == "wait"
    run.record(holder, reply("Done."))

    assert isinstance(run.claim(second), Work)
    assert (run.now().usage.loops, run.role(second.role_id).usage.loops) == (3, 1)


def test_the_end_of_a_reservation_wakes_no_call_that_waits_to_retry(database):
    run = PlayedRun(publish(planner_with(parallel=True, limits={"tokens": 10**6}), database), "helper")
    delegations = run.calls(*[("delegate", {"executor": "worker", "task": "Go."})] * 2)
    first, second = (replace(run.next_turn(run.claim(step).child_id), workflow_id="its") for step in delegations)
    busy = ModelAnswer(ModelFailure("Busy.", retryable=True, retry_after=30), had_output=False)
    assert run.record(run.claim(first), busy).next == "wait"

    run.record(run.claim(second), reply("Done."))

    assert not run.write(lambda db: db.query(OutboxRow).filter_by(workflow_id="its").count())
