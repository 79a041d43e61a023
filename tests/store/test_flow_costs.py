"""What a flow's step reads, converts and writes, and how its state is rebuilt from a checkpoint."""

import asyncio

import pytest
from sqlalchemy import event, select
from temporalio.testing import ActivityEnvironment

from stanchion.activities.steps import Activities
from stanchion.activities.watcher import Watcher
from stanchion.domain.flows import expressions
from stanchion.domain.flows.stepper import Position
from stanchion.domain.schemas import as_text
from stanchion.domain.steps import FlowRef
from stanchion.engine import path
from stanchion.engine.deletion import erasure
from stanchion.engine.flows import flow_steps
from stanchion.engine.work import ToolAnswer
from stanchion.store.events import subscriptions
from stanchion.store.execution import flow_states, role_writes
from stanchion.store.tables import FlowStateRow
from stanchion.tools.user_code import running_user_code
from tests.support.by_hand import PlayedFlow, publish
from tests.support.flows import edge, fan_out, flow_app, flow_of, giving

PAGE = "x" * 2000


async def advance_in_one_activity(run, environment=None):
    async with running_user_code(None) as code:
        activities = Activities(run.host, code, Watcher(run.host.database))
        return await (environment or ActivityEnvironment()).run(activities.advance_flow, FlowRef(run.id))


def gathering(reducer):
    """A loop that adds a page at each step, until it has as many as its input says."""
    value = f"'{PAGE}'" if reducer == "append" else f"{{string(size(state.notes)): '{PAGE}'}}"
    again = edge("add", "add", when="size(state.notes) < input")
    return flow_of({"add": giving(value, "notes")}, again, reducers={"notes": reducer}, output="size(state.notes)")


@pytest.fixture
def costs(database, monkeypatch):
    """Runs a flow in one activity. Returns its output, its statements beside the fixed ones, and bytes converted."""
    monkeypatch.setattr("stanchion.activities.flows.SHARING_SECONDS", 1000)
    monkeypatch.setattr("stanchion.activities.flows.QUICK_SECONDS", 1000)
    monkeypatch.setattr(subscriptions, "_FRESH_SECONDS", 1000)
    monkeypatch.setattr("stanchion.stalls.seconds_since", lambda _: 0)
    statements, converted, to_cel = [], [], expressions._to_cel
    monkeypatch.setattr(expressions, "_to_cel", lambda *call: converted.append(call[1]) or to_cel(*call))
    event.listen(database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    def measure(flow, flow_input):
        run = PlayedFlow(publish(flow_app(flow), database), input=flow_input)
        statements.clear()
        converted.clear()
        asyncio.run(advance_in_one_activity(run))
        made = len(statements)
        return run.now().output, made, len(as_text(converted))

    return measure


@pytest.mark.parametrize("reducer", ["append", "merge"])
def test_a_step_of_a_loop_reads_nothing_and_converts_only_what_it_added(costs, reducer):
    (_, few, _), (steps, many, converted) = (costs(gathering(reducer), steps) for steps in (5, 50))

    assert (steps, many) == (50, few)
    assert converted < 51 * len(PAGE)


def test_a_lone_quick_visit_is_claimed_in_the_commit_of_its_step(costs, monkeypatch):
    commits, commit = [], role_writes.commit_unchanged
    monkeypatch.setattr(role_writes, "commit_unchanged", lambda *call: commits.append(call) or commit(*call))

    steps, _, _ = costs(gathering("append"), 20)

    assert (steps, len(commits)) == (20, 2 * 20)


def test_the_visits_of_a_fan_out_do_not_outdate_each_other(costs):
    output, statements, _ = costs(fan_out(giving("item")), list(range(300)))

    assert output == list(range(300))
    assert statements < 80


def test_a_stopping_worker_leaves_further_steps_and_visits_to_another(database, monkeypatch):
    monkeypatch.setattr("stanchion.activities.flows.SHARING_SECONDS", 1000)
    monkeypatch.setattr("stanchion.activities.flows.QUICK_SECONDS", 1000)
    run = PlayedFlow(publish(flow_app(fan_out(giving("item"), max_parallel=1)), database), input=[1, 2, 3])
    stopping, record = ActivityEnvironment(), path.record
    monkeypatch.setattr(path, "record", lambda *call: stopping.worker_shutdown() or record(*call))

    verdicts = [asyncio.run(advance_in_one_activity(run, each)) for each in (stopping, stopping, None)]

    assert [verdict.steps for verdict in verdicts] == [["split"], [], ["each"] * 3]
    assert run.now().output == [1, 2, 3]


def take_steps(run, *values):
    for value in values:
        run.record(run.claim(*run.advance()), ToolAnswer(value))


def test_a_step_writes_no_state_and_a_worker_reads_only_the_steps_that_it_missed(database, monkeypatch):
    run = PlayedFlow(publish(flow_app(gathering("append")), database), input=99)
    take_steps(run, *"abcd")
    known = run.look().state
    take_steps(run, *"ef")
    read, writers = [], flow_states._writers
    monkeypatch.setattr(flow_states, "_writers", lambda *call: read.extend(found := writers(*call)) or found)

    caught_up = run.write(flow_steps.look, FlowRef(run.id), known).state

    assert (caught_up.position.state, [visit.output for visit in read]) == ({"notes": list("abcde")}, ["d", "e"])
    assert run.write(lambda db: db.scalar(select(FlowStateRow.position))).state == {"notes": []}


def test_a_run_whose_state_was_stored_at_every_step_goes_on(database):
    run = PlayedFlow(publish(flow_app(gathering("append")), database), input=5)
    take_steps(run, *"abc")
    run.write(flow_states.save_checkpoint, run.id, Position(step=3, state={"notes": ["A", "B"]}))

    take_steps(run, *"de")
    assert run.graph().state == {"notes": list("ABcd")}
    run.advance()

    assert (run.now().output, run.graph().state) == (5, {"notes": list("ABcde")})


def test_a_key_that_is_replaced_is_rebuilt_from_its_last_write(database):
    nodes = {"a": giving("0", "first"), "b": giving("0", "second"), "c": giving("0", "first")}
    flow = flow_of(nodes, edge("a", "b"), edge("b", "c"), edge("c", "a", when="true"))
    run = PlayedFlow(publish(flow_app(flow), database))

    take_steps(run, *range(11))

    assert list(run.graph().state.items()) == [("first", 9), ("second", 7)]


def test_erasure_keeps_the_rest_of_a_state_that_had_no_last_checkpoint(database):
    nodes = {"a": giving("0", "early"), "write": {"agent": "writer", "output": "draft"}, "z": giving()}
    run = PlayedFlow(publish(flow_app(flow_of(nodes, edge("a", "write"), edge("write", "z")), tools=[]), database))
    take_steps(run, "kept")
    run.answer("zebra", run.advance()[0].role_id)
    run.advance()
    run.write(flow_steps.give_up, FlowRef(run.id))
    assert run.graph().state == {"early": "kept", "draft": "zebra"}

    run.write(erasure.erase, run.id, "writer")

    assert run.graph().state == {"early": "kept"}


def test_a_look_loads_no_more_visits_than_can_run_however_high_the_cap(database, monkeypatch):
    monkeypatch.setattr(flow_steps, "MOST_AT_ONCE", 5)
    monkeypatch.setattr(flow_steps, "_VISITS_AHEAD", 2)
    run = PlayedFlow(publish(flow_app(fan_out(giving("item"), max_parallel=10_000)), database))
    take_steps(run, list(range(20)))
    run.advance()

    assert len(run.look().visits) == 7
