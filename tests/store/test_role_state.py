"""A worker goes on from the state that it loaded, and must notice when that is out of date."""

import re
from contextlib import nullcontext

import pytest
from sqlalchemy import event

from stanchion.engine import endings
from stanchion.engine.work import Superseded, ToolAnswer
from stanchion.store.db.pages import Paging
from stanchion.store.events import messages, subscriptions
from stanchion.store.execution import audit
from tests.support.agent_runs import app_with, echo
from tests.support.by_hand import ANA, PlayedRun, publish, reply

ECHO = ("echo", {})


@pytest.fixture
def run(database):
    return PlayedRun(publish(app_with(echo), database), "helper")


def test_turns_that_nobody_came_between_read_nothing(run, database, monkeypatch):
    monkeypatch.setattr(subscriptions, "_FRESH_SECONDS", 3600)
    asking, statements = run.record(run.claim(*run.batch(ECHO)), ToolAnswer("salt")), []
    event.listen(database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    calling = run.record(asking, reply("", ECHO))
    ending = run.record(run.record(calling, ToolAnswer("flour")), reply("Done."))

    assert statements == [] and ending.ended_run_id == run.id
    assert run.operation(calling.claim.step).raw == "flour" and statements[-1].startswith("SELECT")


@pytest.mark.parametrize(
    "result", ["", "text", "盐\u2028'\\", "12", 12, None, {"a": [1.5, 2**70, "\\u0000"]}], ids=repr
)
def test_fixed_statements_store_what_a_transaction_does_and_a_result_is_stored_once(database, clock, result):
    host, stored = publish(app_with(echo), database), []
    for forgets in (False, True):
        run = PlayedRun(host, "helper")
        [step] = run.calls(ECHO)
        work = run.claim(step)
        if forgets:
            host.role_states.drop(run.root)
        run.record(work, ToolAnswer(result))
        views = [run.now(), *run.events(), *run.write(audit.list_operations, ANA, run.id, Paging()).items]
        stored.append([re.sub(r"_[0-9a-f]{8,}", "", view.model_dump_json()) for view in views])
        assert (run.operation(step).raw, run.operation(step).saved) == (
            result,
            {"is_json": not isinstance(result, str)},
        )

    assert stored[0] == stored[1]


def test_fixed_statements_end_a_run_as_a_transaction_does(database, clock):
    host, stored = publish(app_with(echo), database), []
    for forgets in (False, True):
        run = PlayedRun(host, "helper")
        work = run.claim(run.next_turn())
        if forgets:
            host.role_states.drop(run.root)
        run.record(work, reply("盐 'and' \\ flour."))
        views = [run.now(), *run.events(), *run.write(messages.list_messages, ANA, run.scope, Paging()).items]
        stored.append([re.sub(r"_[0-9a-f]{8,}", "", view.model_dump_json()) for view in views])
        assert (run.now().status, views[-1].text) == ("succeeded", "盐 'and' \\ flour.")

    assert stored[0] == stored[1]


def test_a_first_turn_reads_nothing_and_stores_what_a_transaction_does(database, clock):
    host, seen, statements = publish(app_with(echo), database), [], []
    event.listen(database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    for is_worker in (True, False):
        with host.relay.admitting(host.load) if is_worker else nullcontext():
            run = PlayedRun(host, "helper")
        statements.clear()
        asked = run.claim(first := run.next_turn()).job.request
        assert is_worker != any("streams" in each for each in statements)
        views = [run.now(), *run.events(), *run.write(audit.list_roles, ANA, run.id, Paging()).items]
        assert run.take_over(first).job.request == asked
        seen.append([asked, *(re.sub(r"_[0-9a-f]{8,}", "", view.model_dump_json()) for view in views)])

    assert seen[0] == seen[1]


def test_a_message_that_came_before_the_first_turn_reaches_the_model(database):
    host = publish(app_with(echo), database)
    with host.relay.admitting(host.load):
        run = PlayedRun(host, "helper")
        run.send("In euros.")

    asked = run.claim(run.next_turn()).job.request

    assert [message.content for message in asked.messages[1:]] == ["Pay.", "In euros."]


def test_a_message_that_came_between_reaches_the_model_and_every_event_is_stored_once(run):
    work = run.claim(*run.batch(ECHO))
    run.send("In euros.")

    asked = run.record(work, ToolAnswer("flour")).job.request

    assert [message.content for message in asked.messages[-2:]] == ["flour", "In euros."]
    events = run.events()
    assert [each.seq for each in events] == list(range(1, len(events) + 1))
    assert len(run.records("operation.finished")) == 2


def test_a_stop_that_came_between_is_obeyed(run):
    step, batch = run.batch(ECHO)
    run.write(endings.stop_own_run, ANA, run.id)

    assert run.claim(run.claim(step, batch)).next == "ended"
    assert (run.now().status, run.operation(step).attempts) == ("stopped", [])


def test_a_worker_that_was_taken_over_writes_nothing_from_what_it_kept(run):
    steps = run.batch(ECHO)
    lost, paused = run.claim(*steps), run.host
    run.take_over(steps[0])
    run.host, before = paused, (run.events(), run.now())

    with pytest.raises(Superseded):
        run.record(lost, ToolAnswer("too late"))

    assert (run.events(), run.now()) == before
    assert run.operation(steps[0]).raw is None


def test_a_state_that_is_put_back_late_does_not_cost_a_finished_result(run):
    first, second = run.calls(ECHO, ECHO)
    states = run.host.role_states
    run.claim(first)
    late = states.take(run.root)
    work = run.claim(second)
    states.put(run.root, late)

    assert run.record(work, ToolAnswer("flour")).next == "done"
    assert run.operation(second).raw == "flour"
