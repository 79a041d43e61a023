"""Observers and webhooks: at least once, after the commit, and apart from the run."""

import asyncio
import re
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from unittest.mock import AsyncMock, Mock

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from stanchion import App, worker
from stanchion.activities.notifications import notify
from stanchion.domain.steps import NotificationRef
from stanchion.runtime import Runtime
from stanchion.store.db.database import Database
from stanchion.testing import call
from stanchion.tools.observers import EVENT_TYPES
from tests.support.agent_runs import Run, app_with, closed_histories_from, echo, outcome, wait_for_timer
from tests.support.guides import DOCS
from tests.support.waiting import wait_until
from tests.support.webhooks import SECRET, receiver


def notification_of(run, name):
    [finished] = [event for event in run.events() if event["type"] == "run.finished"]
    return f"{run.conversation}.{finished['seq']}.{name}"


def test_each_observer_hears_the_events_that_it_named(start_stack, database_url):
    app, runs, messages = app_with(), {}, {}

    @app.on("run.*")
    async def of_runs(event):
        runs[event.seq] = event.model_dump(mode="json")

    @app.on("message.created", "notice")
    def of_messages(event):
        messages[event.seq] = event.data["message"]["text"]

    run = Run(start_stack(app, ["Hello."], database_url=database_url), "Hi.")
    run.ended()

    wanted = {event["seq"]: event for event in run.events() if event["type"].startswith("run.")}
    wait_until(lambda: len(runs) >= len(wanted) and len(messages) >= 2)
    assert runs == wanted
    assert [messages[seq] for seq in sorted(messages)] == ["Hi.", "Hello."]


def test_a_failing_observer_is_tried_again_after_longer_and_longer_pauses(start_stack, temporal_address, caplog):
    app, tries = app_with(), []

    @app.on("run.finished")
    def flaky(event):
        tries.append(time.monotonic())
        if len(tries) < 4:
            raise ConnectionError(event.data["run"]["output"])

    run = Run(start_stack(app, ["Confidential."]))
    assert outcome(run.ended()) == ("succeeded", "Confidential.")
    wait_until(lambda: tries)

    [history] = closed_histories_from(temporal_address, notification_of(run, "flaky"))

    timers = [event.timer_started_event_attributes for event in history.events]
    pauses = [timer.start_to_fire_timeout.ToMilliseconds() for timer in timers if timer.timer_id]
    assert (len(tries), len(pauses)) == (4, 3)
    assert pauses[0] >= 1000 and pauses[2] >= 2 * pauses[0]
    assert all(later - earlier >= 0.9 for earlier, later in pairwise(tries))
    assert "The observer flaky failed: ConnectionError" in caplog.text
    assert "Confidential" not in caplog.text


def test_observers_that_hang_leave_the_workers_slots_and_room_to_runs(start_stack, monkeypatch):
    monkeypatch.setattr(worker, "_SLOTS", 44)
    app, release, entered, heard = app_with(echo), threading.Event(), [], set()

    def hang(name, event):
        entered.append(event.seq)
        release.wait(100)
        heard.add((name, event.run_id, event.seq))

    @app.on("operation.*")
    def stuck(event):
        hang("stuck", event)

    @app.on("operation.*")
    def also_stuck(event):
        hang("also stuck", event)

    stack = start_stack(app, [sum([call("echo")] * 11, call("echo")), "One.", "Two."])
    first = Run(stack)
    first.ended()
    wait_until(lambda: len(entered) >= 40)

    second = Run(stack)

    assert (outcome(second.ended()), len(entered)) == (("succeeded", "Two."), 40)
    release.set()
    wait_until(lambda: len(heard) == 2 * 2 * 15)


def test_deliveries_end_once_the_app_is_published_without_the_observer(start_stack, temporal_address):
    app, tries = app_with(), []

    @app.on("run.finished")
    def broken(event):
        tries.append(event)
        raise ConnectionError

    stack = start_stack(app, ["Done."])
    run = Run(stack)
    wait_until(lambda: tries)
    notification = notification_of(run, "broken")
    wait_for_timer(temporal_address, notification)
    app._registry.observers.clear()

    start_stack(app, worker=False, database_url=stack.settings.resolved_database_url)

    [history] = closed_histories_from(temporal_address, notification)
    assert history.events[-1].HasField("workflow_execution_completed_event_attributes")


def test_a_webhook_is_signed_and_repeated_under_one_id_and_follows_no_redirect(start_stack, caplog):
    with receiver(500, 307) as (url, deliveries):
        app = app_with()
        app.webhook(f"{url}/hook?key=private", secret=SECRET, events=["run.finished"])
        run = Run(start_stack(app, ["完成 ✓"]))
        assert run.ended()["status"] == "succeeded"
        wait_until(lambda: len(deliveries) == 3)

    finished = run.events()[-1]
    assert [Webhook(SECRET).verify(body, headers) for _, headers, body in deliveries] == [finished] * 3
    assert {(path, headers["webhook-id"]) for path, headers, _ in deliveries} == {
        ("/hook?key=private", f"{run.conversation}-{finished['seq']}")
    }
    _, headers, body = deliveries[0]
    assert "It will be told again" in caplog.text and 'File "' not in caplog.text
    with pytest.raises(WebhookVerificationError):
        Webhook(b"another" * 4).verify(body, headers)
    assert "answered 500" in caplog.text
    assert "private" not in caplog.text


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"url": "shop.example/hook"}, "http:// or https://"),
        ({"url": "https://shop.example:port/hook"}, "http:// or https://"),
        ({"url": None}, "http:// or https://"),
        ({"secret": "whsec_c2hvcnQ="}, "at least 24 random bytes"),
        ({"secret": "correct horse battery staple, and some more"}, "whsec_"),
        ({"secret": None}, "whsec_"),
        ({"events": []}, "Name the event types"),
    ],
)
def test_a_bad_webhook_is_refused_when_it_is_declared(changes, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        App().webhook(**{"url": "https://shop.example/hook", "secret": SECRET, "events": ["notice"]} | changes)


def test_an_observer_must_name_its_events():
    with pytest.raises(TypeError, match="Name the event types"):
        App().on()(print)


def test_a_misspelt_event_type_warns_at_its_line_and_the_others_still_count():
    app = App()
    with pytest.warns(UserWarning, match="Nothing will be delivered") as caught:
        app.on("run.finshed", "run.*", "notice")(print)
        app.webhook("https://shop.example/hook", secret=SECRET, events=["approvals.*", "*"])

    observer, webhook = caught
    assert "Did you mean 'run.finished'?" in str(observer.message)
    assert "'approvals.*'" in str(webhook.message)
    assert {observer.filename, webhook.filename} == {__file__}
    assert app._registry.subscriptions["print"] == ["run.finshed", "run.*", "notice"]


def test_the_known_event_types_are_those_that_the_store_emits_and_the_manual_lists():
    package = DOCS.parent / "stanchion"
    sources = [*package.glob("store/**/*.py"), *package.glob("engine/**/*.py"), package / "tools" / "builtin.py"]
    emitted = re.findall(r'"(\w+\.\w+ed)"', "".join(path.read_text() for path in sources))
    table = (DOCS / "api.md").read_text().partition("| type | its record is |")[2]
    listed = re.findall(r"`([\w.]+)`", "".join(re.findall(r"^\|[^|]*", table, re.MULTILINE)))

    assert {*emitted, "notice"} == set(EVENT_TYPES) == set(listed) - {"erased"}


def test_a_second_webhook_to_one_address_is_told_to_join_the_first():
    app = App()
    app.webhook("https://shop.example/hook", secret=SECRET, events=["notice"])
    with pytest.raises(ValueError, match="address in one call"):
        app.webhook("https://shop.example/hook", secret=SECRET, events=["run.*"])


def test_a_hook_without_its_point_is_warned_of():
    with pytest.warns(UserWarning, match="Give its point"):
        App().hook(print)


@pytest.mark.parametrize(
    ("fails", "pauses"), [(True, {3: (900, 1800), 96: (0, 0)}), (False, {3: (15, 30), 96: (15, 30)})]
)
def test_a_delivery_that_finds_no_slot_backs_off_and_gives_up_only_while_others_fail(start_stack, fails, pauses):
    app, age = app_with(), timedelta()
    app.on("run.finished")(lambda event: None)
    run = Run(stack := start_stack(app, worker=False))
    code = Mock(call=AsyncMock(side_effect=TimeoutError if fails else None))
    with closing(Database(stack.settings.resolved_database_url, lambda: datetime.now(UTC) + age)) as database:
        runtime = Runtime(app, stack.settings, database, temporal=None)
        [(name, observer)] = runtime.registry.observers.items()
        delivery = NotificationRef(run.conversation, 1, name)
        asyncio.run(notify(runtime, code, delivery))
        while observer.slots.acquire(blocking=False):
            pass

        for hours, (shortest, longest) in pauses.items():
            age = timedelta(hours=hours)
            verdict = asyncio.run(notify(runtime, code, delivery))

            assert verdict.next == ("wait" if longest else "done")
            assert shortest <= verdict.seconds <= longest
