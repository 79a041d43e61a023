"""A worker goes on from the rows that it kept, and must notice when they are out of date."""

import pytest
from sqlalchemy import event, select

from stanchion.store import audit
from stanchion.store.operations import path
from stanchion.store.operations.work import Superseded, ToolAnswer
from stanchion.store.tables import OperationRow
from tests.support.agent_runs import app_with, echo
from tests.support.by_hand import ANA, PlayedRun, publish

ECHO = ("echo", {})


@pytest.fixture
def run(database):
    return PlayedRun(publish(app_with(echo), database), "helper")


def test_a_call_that_nobody_came_between_reads_nothing(run, database):
    steps, statements = run.calls(ECHO), []
    event.listen(database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    run.record(run.claim(*steps), ToolAnswer("flour"))

    assert [each for each in statements if each.startswith("SELECT")] == []
    assert run.operation(*steps).raw == "flour" and statements[-1].startswith("SELECT")


def test_a_message_that_came_between_reaches_the_model_and_every_event_is_stored_once(run):
    work = run.claim(*run.calls(ECHO), run.next_turn())
    run.send("In euros.")

    asked = run.record(work, ToolAnswer("flour")).job.request

    assert [message.content for message in asked.messages[-2:]] == ["flour", "In euros."]
    events = run.events()
    assert [each.seq for each in events] == list(range(1, len(events) + 1))
    assert len(run.records("operation.finished")) == 2


def test_a_stop_that_came_between_is_obeyed(run):
    [step] = run.calls(ECHO)
    run.write(audit.stop_run, ANA, run.id)

    assert run.claim(step, run.next_turn()).next == "ended"
    assert (run.now().status, run.operation(step).attempts) == ("stopped", [])


def test_a_worker_that_was_taken_over_writes_nothing_from_what_it_kept(run):
    steps = *run.calls(ECHO), run.next_turn()
    lost, paused = run.claim(*steps), run.host
    run.take_over(steps[0])
    run.host, before = paused, (run.events(), run.now())

    with pytest.raises(Superseded):
        run.record(lost, ToolAnswer("too late"))

    assert (run.events(), run.now()) == before
    assert run.operation(steps[0]).raw is None


def test_a_query_sees_what_a_presuming_transaction_has_done_so_far(run):
    [step] = run.calls(ECHO)

    def claim_and_ask(db):
        path.claim(db, run.host, step)
        was_presuming = db.presumed is not None
        return was_presuming, db.scalar(select(OperationRow.status).filter_by(id=step.operation_id)), db.presumed

    assert run.write(claim_and_ask) == (True, "running", None)
    assert [each["id"] for each in run.records("operation.started")].count(step.operation_id) == 1
