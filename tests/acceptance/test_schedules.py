"""Recurring runs, on the real server's Schedules."""

import asyncio
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from threading import Event
from zoneinfo import ZoneInfo

import pytest
from temporalio.client import ScheduleBackfill, ScheduleOverlapPolicy, ScheduleSpec, ScheduleUpdate, WorkflowHandle
from temporalio.service import RPCError

from stanchion import ApiError, Flow, temporal_schedules
from stanchion.activities import firings
from stanchion.domain.errors import Overloaded
from stanchion.domain.steps import ScheduleRef
from stanchion.runtime import Runtime
from stanchion.store import definitions
from stanchion.store.db.database import Database
from stanchion.store.people.tokens import revoke_token
from stanchion.store.tables import ScheduleRow
from stanchion.testing import say
from tests.support.agent_runs import Run, app_with, echo, outcome, with_temporal
from tests.support.waiting import wait_until

ASK = {"agent": "helper", "text": "Any news?"}


@pytest.fixture
def start(start_stack):
    """A stack and its admin. Schedules would outlive the stack, so they are deleted."""
    admins = []

    def start(*arguments, **settings):
        stack = start_stack(*arguments, **settings)
        admins.append(stack.client("root", roles=["admin"]))
        return stack, admins[-1]

    yield start
    for admin in admins:
        for schedule in admin.list_schedules()["items"]:
            admin.delete_schedule(schedule["name"])


def in_temporal(address, stack, name):
    return with_temporal(
        address, lambda client: client.get_schedule_handle(f"{stack.settings.task_queue}.{name}").describe()
    )


def test_each_firing_starts_a_run_unless_the_last_still_goes(start):
    release = Event()
    stack, admin = start(app_with(), lambda _: say("No", "ne.").held_until(release))

    admin.put_schedule("news", every_seconds=1, **ASK)

    skipped = wait_until(lambda: (schedule := admin.get_schedule("news"))["last_error"] and schedule)
    assert (skipped["last_error"]["code"], skipped["owner"]) == ("still_running", "root")
    assert [each["title"] for each in admin.list_conversations()["items"]] == ["Scheduled: news"]
    release.set()
    assert outcome(admin.get_run(skipped["last_run_id"], wait=60)) == ("succeeded", "None.")
    assert [request.user_texts for request in stack.model.wait_for_requests(2)[:2]] == [["Any news?"]] * 2


def test_a_schedule_starts_a_flow_with_its_input(start):
    app = app_with(echo)
    node = {"tool": "echo", "input": {"text": "input.area"}, "output": "said"}
    app.add(Flow(name="digest", start="say", nodes={"say": node}, output="state.said"))
    _, admin = start(app)

    admin.put_schedule("digest", every_seconds=1, flow="digest", input={"area": "north"})

    run_id = wait_until(lambda: admin.get_schedule("digest")["last_run_id"])
    assert outcome(admin.get_run(run_id, wait=60)) == ("succeeded", "echo north")


def test_temporal_keeps_the_time_in_the_zone_and_follows_each_change(start, temporal_address):
    stack, admin = start(app_with(), worker=False)

    admin.put_schedule("news", cron="30 9 * * 1-5", time_zone="Asia/Kathmandu", **ASK)
    due = in_temporal(temporal_address, stack, "news").info.next_action_times
    local = [moment.astimezone(ZoneInfo("Asia/Kathmandu")) for moment in due]
    assert {(moment.hour, moment.minute, moment.weekday()) for moment in local} == {(9, 30, day) for day in range(5)}

    replaced = admin.put_schedule("news", cron="0 8 * * *", paused=True, **ASK)
    assert admin.list_schedules()["items"] == [replaced]
    wait_until(lambda: in_temporal(temporal_address, stack, "news").schedule.state.paused)

    admin.delete_schedule("news")
    assert admin.list_schedules()["items"] == []
    with pytest.raises(RPCError):
        in_temporal(temporal_address, stack, "news")


def test_a_bad_schedule_is_refused_with_its_cause_and_the_old_one_stands(start, temporal_address):
    stack, admin = start(app_with(), worker=False)
    good = {"cron": "0 9 * * *", **ASK}
    kept = admin.put_schedule("news", **good)
    cases = [
        ({"cron": "every morning"}, "invalid_schedule", "five fields"),
        ({"cron": "0 25 * * *"}, "invalid_schedule", "hour '25'"),
        ({"cron": "0 0 9 * * *"}, "invalid_schedule", "has 6 fields"),
        ({"cron": ""}, "invalid_schedule", "five fields"),
        ({"cron": "0 9 31 2 *"}, "invalid_schedule", "never"),
        ({"time_zone": "Europe/Berln"}, "invalid_time_zone", "Europe/Berlin"),
        ({"every_seconds": 60}, "invalid_request", "either cron or every_seconds"),
        ({"cron": None, "every_seconds": 0}, "invalid_request", "every_seconds"),
        ({"cron": None, "every_seconds": 10**12}, "invalid_request", "every_seconds"),
        ({"text": " "}, "invalid_request", "an agent and its text"),
        ({"input": {"area": "north"}}, "invalid_request", "a flow takes input"),
        ({"agent": "helpr"}, "unknown_agent", "helper"),
        ({"project": "elsewhere"}, "not_found", "elsewhere"),
    ]
    for changes, code, cause in cases:
        for name in ("news", "other"):
            with pytest.raises(ApiError, match=cause) as refusal:
                admin.put_schedule(name, **good | changes)
            assert refusal.value.code == code

    assert admin.list_schedules()["items"] == [kept]
    assert {moment.hour for moment in in_temporal(temporal_address, stack, "news").info.next_action_times} == {9}


def fired(runtime, admin, firing_id="first"):
    verdict = asyncio.run(firings.fire(runtime, ScheduleRef("news", firing_id)))
    error = admin.get_schedule("news")["last_error"]
    return verdict.next, len(admin.list_conversations()["items"]), error and error["code"]


def test_a_firing_waits_for_a_publisher_starts_one_run_and_reports_a_lost_agent(database_url, start):
    app = app_with()
    stack, admin = start(app, worker=False, database_url=database_url)
    admin.put_schedule("news", cron="0 0 29 2 *", **ASK)

    with closing(Database(database_url)) as database:
        host = Runtime(app, stack.settings, database, temporal=None)

        def fire(firing_id, **agent):
            with database.transaction() as db:
                for name, value in agent.items():
                    setattr(definitions.find(db, definitions.AGENT, "helper"), name, value)
            return fired(host, admin, firing_id)

        assert fire("first", switching_until=datetime.now(UTC) + timedelta(hours=1)) == ("wait", 0, None)
        assert fire("first", switching_until=None) == ("done", 1, None)
        admin.stop_run(admin.get_schedule("news")["last_run_id"])
        assert fire("first") == ("done", 1, None)
        assert fire("second", deleting=True) == ("done", 1, "deleting")


def test_a_firing_that_meets_a_full_queue_waits_for_room(start):
    app = app_with()
    stack, admin = start(app, worker=False, max_queued_runs=1)
    admin.put_schedule("news", cron="0 0 29 2 *", **ASK)
    ahead = Run(stack)

    with closing(Database(stack.settings.resolved_database_url)) as database:
        host = Runtime(app, stack.settings, database, temporal=None)

        assert fired(host, admin) == ("wait", 0, "too_many_queued")
        ahead.stop()
        assert fired(host, admin) == ("done", 1, None)


def test_a_firing_that_waits_long_continues_as_new_and_starts_one_run(start, temporal_address, monkeypatch):
    monkeypatch.setattr(Overloaded, "retry_seconds", 0)
    monkeypatch.setattr("stanchion.workflows.caller._LONGEST_HISTORY", 20)
    release = Event()
    stack, admin = start(app_with(), lambda _: say("None.").held_until(release), max_running_runs=1, max_queued_runs=1)
    admin.put_schedule("news", cron="0 0 29 2 *", **ASK)
    Run(stack)
    stack.model.wait_for_requests(1)
    Run(stack)

    schedule_id = f"{stack.settings.task_queue}.news"
    with_temporal(temporal_address, lambda client: client.get_schedule_handle(schedule_id).trigger())
    [firing] = wait_until(lambda: in_temporal(temporal_address, stack, "news").info.recent_actions)

    def of_its_workflow(ask):
        return with_temporal(
            temporal_address, lambda client: ask(client.get_workflow_handle(firing.action.workflow_id))
        )

    wait_until(lambda: of_its_workflow(WorkflowHandle.describe).run_id != firing.action.first_execution_run_id)
    release.set()
    of_its_workflow(WorkflowHandle.result)

    assert [each["title"] for each in admin.list_conversations()["items"]] == ["Scheduled: news"]
    assert outcome(admin.get_run(admin.get_schedule("news")["last_run_id"], wait=60)) == ("succeeded", "None.")


def test_a_firing_that_is_refused_for_good_says_why_and_leaves_nothing(start):
    app = app_with()
    stack, admin = start(app, worker=False, model_window=2000)
    admin.put_schedule("news", cron="0 0 29 2 *", agent="helper", text="Any news? " * 2000)

    with closing(Database(stack.settings.resolved_database_url)) as database:
        assert fired(Runtime(app, stack.settings, database, temporal=None), admin) == ("done", 0, "message_too_long")
    assert admin.get_schedule("news")["last_error"]["message"].endswith("Shorten the schedule's text.")


def test_of_temporals_wakeups_only_those_that_the_line_means_start_a_run(start, temporal_address):
    app = app_with()
    stack, admin = start(app, worker=False)
    admin.put_schedule("news", cron="30 2 * * *", time_zone="Europe/Berlin", **ASK)

    async def wakeups_on(client, day):
        handle = client.get_schedule_handle(f"{stack.settings.task_queue}.news")
        await handle.backfill(ScheduleBackfill(day, day + timedelta(hours=12), ScheduleOverlapPolicy.ALLOW_ALL))

    # The clocks go back, so it is 02:30 twice.
    with_temporal(temporal_address, lambda client: wakeups_on(client, datetime(2024, 10, 27, tzinfo=UTC)))
    wait_until(lambda: len(in_temporal(temporal_address, stack, "news").info.recent_actions) == 2)
    woken = in_temporal(temporal_address, stack, "news").info.recent_actions
    first, second = sorted(each.action.workflow_id for each in woken)

    def fire(firing_id, now):
        database = Database(stack.settings.resolved_database_url, lambda: datetime.fromisoformat(now))
        with closing(database):
            fired(Runtime(app, stack.settings, database, temporal=None), admin, firing_id)
        admin.stop_run(admin.get_schedule("news")["last_run_id"])
        return len(admin.list_conversations()["items"])

    assert fire(first, "2024-10-27T00:30:01Z") == 1
    assert fire(second, "2024-10-27T01:30:01Z") == 1
    # It waited for a worker until after the next firing, which Temporal therefore skipped.
    assert fire(second, "2024-10-28T01:45:00Z") == 2
    assert fire(second.replace("-27T", "-28T"), "2024-10-28T01:45:00Z") == 2


def test_stored_lines_get_crons_meaning_unless_that_would_add_days(start, temporal_address, caplog):
    app = app_with()
    stack, admin = start(app, worker=False)
    stored = {"nightly": "30 2 * * *", "first-monday": "0 9 1-7 * 1", "with-year": "0 9 * * * 2099"}

    async def store_as_before_and_refresh(client):
        for name, line in stored.items():
            spec = ScheduleSpec(cron_expressions=[line], time_zone_name="Europe/Berlin")
            handle = client.get_schedule_handle(f"{stack.settings.task_queue}.{name}")
            await handle.update(lambda old, spec=spec: ScheduleUpdate(replace(old.description.schedule, spec=spec)))
            with database.transaction() as db:
                row = db.get_one(ScheduleRow, name)
                row.schedule = row.schedule.model_copy(update={"cron": line})
        await temporal_schedules.refresh(Runtime(app, stack.settings, database, temporal=client))

    for name in stored:
        admin.put_schedule(name, cron="@yearly", time_zone="Europe/Berlin", paused=True, **ASK)
    with closing(Database(stack.settings.resolved_database_url)) as database:
        with_temporal(temporal_address, store_as_before_and_refresh)

    held = {name: in_temporal(temporal_address, stack, name).schedule for name in stored}
    assert [name for name in stored if held[name].spec.time_zone_name] == ["first-monday", "with-year"]
    assert held["nightly"].state.paused and held["nightly"].action.workflow == "ScheduledStart"
    assert {each["name"]: each["cron"] for each in admin.list_schedules()["items"]} == stored
    assert "first-monday fires only when both" in caplog.text and "with-year keeps Temporal's reading" in caplog.text


def test_revoking_a_token_pauses_its_schedules(start):
    stack, admin = start(app_with(), worker=False)
    admin.put_schedule("own", every_seconds=3600, **ASK)
    stack.client("leaver", roles=["admin"]).put_schedule("theirs", every_seconds=3600, **ASK)

    database = Database(stack.settings.resolved_database_url)
    with closing(database), database.transaction() as db:
        revoke_token(db, "leaver")

    assert {each["name"]: each["paused"] for each in admin.list_schedules()["items"]} == {"own": False, "theirs": True}


def test_deleting_an_agent_or_flow_takes_its_schedules_and_no_others(start, temporal_address):
    app = app_with(echo)
    app.add(Flow(name="helper", start="say", nodes={"say": {"tool": "echo", "input": {"text": "'hi'"}}}))
    stack, admin = start(app, lambda _: "The hour has just turned.")
    admin.put_schedule("of-the-agent", every_seconds=3600, **ASK)
    stack.client("other", roles=["admin"]).put_schedule("of-the-flow", every_seconds=3600, flow="helper")
    assert admin.preview_agent_deletion("helper")["schedules"] == {"total": 1, "others": 0}
    assert admin.preview_flow_deletion("helper")["schedules"] == {"total": 1, "others": 1}

    admin.delete_agent("helper")
    wait_until(lambda: [agent["name"] for agent in admin.list_agents()["items"]] == ["reviewer"])

    assert [each["name"] for each in admin.list_schedules()["items"]] == ["of-the-flow"]
    with pytest.raises(RPCError):
        in_temporal(temporal_address, stack, "of-the-agent")
    assert in_temporal(temporal_address, stack, "of-the-flow").info.next_action_times

    admin.delete_flow("helper")
    wait_until(lambda: admin.list_flows()["items"] == [])
    assert admin.list_schedules()["items"] == []
