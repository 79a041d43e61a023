"""An ended run's operations and events are compressed, and nobody can tell from outside."""

import asyncio
import json
import re

import pytest

from stanchion.cli.evaluate import evaluate
from stanchion.store import packs
from stanchion.store.tables import EventRow, OperationRow, PackRow, RunRow
from stanchion.testing import call
from tests.compatibility.record import answers_of
from tests.compatibility.scene import play, scene_app, script
from tests.support.agent_runs import Run, app_with, echo, error_in
from tests.support.desk import checkpoint, finding, open_desk
from tests.support.refunds import Case
from tests.support.stored import count_rows, pack
from tests.support.waiting import wait_until


@pytest.fixture
def _small_packs(monkeypatch):
    monkeypatch.setattr(packs, "_ENOUGH_CHARACTERS", 1500)


def pages_of(list_page, run_id, **options):
    pages = [list_page(run_id, **options)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(list_page(run_id, cursor=cursor, **options))
    return pages


@pytest.mark.usefixtures("_small_packs")
def test_every_kind_of_run_reads_the_same_once_packed(start_stack, database_url):
    stack = start_stack(scene_app(), script, database_url=database_url)
    paths = play(stack)
    paths += [path.replace("/operations", "/batches") for path in paths if path.endswith("/operations")]
    before = answers_of(stack, paths, stack.token())

    pack(stack)

    assert (count_rows(stack, RunRow, is_packed=True), count_rows(stack, PackRow) > 10) == (3, True)
    assert answers_of(stack, paths, stack.token()) == before


@pytest.mark.usefixtures("_small_packs")
def test_every_page_and_cursor_stays_the_same(start_stack, database_url):
    turns = [call("echo", {"text": "盐\0"}), call("echo") + call("missing") + call("echo"), call("echo")] * 2
    run = Run(start_stack(app_with(echo), [*turns, "One.", *turns[:2], "Two."], database_url=database_url))
    run.ended()
    later = run.followed_by("Again.")
    later.ended()
    client, count = run.client, len(run.events())

    def everything():
        lists = [
            pages_of(list_page, run.id, limit=limit, order=order)
            for list_page in (client.list_operations, client.list_batches)
            for limit in (1, 4, 100)
            for order in ("oldest", "newest")
        ]
        feeds = (client.list_events, run.conversation), (client.list_run_events, later.id)
        return lists, [feed(name, after=after, limit=5) for feed, name in feeds for after in range(0, count + 3, 3)]

    before = everything()
    pack(run.stack)

    assert count_rows(run.stack, OperationRow) == count_rows(run.stack, EventRow) == 0
    assert everything() == before
    assert [len(pages) for pages in before[0]] == [17, 17, 5, 5, 1, 1, 6, 6, 2, 2, 1, 1]


def test_a_worker_packs_by_itself_and_the_conversation_goes_on(start_stack, database_url):
    script = [call("echo", {"text": "flour"}), "One.", "Two."]
    run = Run(start_stack(app_with(echo), script, database_url=database_url, pack_after_seconds=0))
    run.ended()
    wait_until(lambda: count_rows(run.stack, RunRow, is_packed=True))

    later = run.followed_by("Again.")

    streamed = []
    for event in run.client.stream_events(run.conversation):
        streamed += [event] if "seq" in event else []
        if (event["type"], event.get("run_id")) == ("run.finished", later.id):
            break
    assert [event["seq"] for event in streamed] == list(range(1, len(streamed) + 1))
    assert (streamed, run.model.requests[-1].tool_results) == (run.events(), ["echo flour"])


def test_a_packed_result_can_be_read_on_in_its_own_conversation_only(start_stack):
    def page() -> str:
        """A long page."""
        return "a" * 200_000 + "the end"

    def script(request):
        if request.number == 1:
            return call("page")
        if request.number == 2:
            onward.update(json.loads(re.search(r"\{.*\}", request.tool_results[0])[0]), offset=200_000)
        return {3: call("read_result", onward), 5: call("page"), 6: call("read_result", onward)}.get(
            request.number, "."
        )

    onward = {}
    run = Run(start_stack(app_with(page), script))
    run.ended()
    pack(run.stack)
    assert count_rows(run.stack, OperationRow) == 0

    run.followed_by("Read on.").ended()
    Run(run.stack).ended()

    assert run.model.requests[3].tool_results[-1] == "the end"
    assert error_in(run.model.requests[6].tool_results[-1])["code"] == "unknown_result"


def test_a_write_in_doubt_can_be_resolved_after_its_run_is_packed(start_stack):
    case = Case(start_stack(scene_app(), script), agent="sender")
    effect = case.effect(status="reconciling")
    case.stop()
    pack(case.stack)
    assert count_rows(case.stack, RunRow, is_packed=True) == count_rows(case.stack, OperationRow) == 1

    case.stack.client("root", roles=["reviewer", "admin"]).resolve_effect(effect["id"], "happened", "Checked.")

    assert case.records("effect.updated")[-1]["status"] == "confirmed"
    assert [each["kind"] for each in case.operations()] == ["model", "tool"]


def test_a_project_still_shows_the_cards_that_its_events_refer_to(temporal_address):
    with open_desk(temporal_address) as desk:
        conversation = desk.client.create_conversation("front", shared=True)["id"]
        desk.review(checkpoint("c1", finding()), "Done.", conversation=conversation)
        before = desk.client.list_project_events("default")["events"]

        pack(desk.stack)

        assert count_rows(desk.stack, EventRow, stream_id=conversation) == 0
        assert desk.client.list_project_events("default")["events"] == before
        assert before[-1]["data"]["card"]["task"]["findings"]


def test_a_packed_run_passes_evaluation(start_stack, monkeypatch, capsys):
    run = Run(start_stack(app_with(echo), [call("echo"), "Done."]))
    run.ended()
    monkeypatch.setenv("STANCHION_DATA", str(run.stack.settings.data))
    before = asyncio.run(evaluate(run.id, as_json=True)), capsys.readouterr().out

    pack(run.stack)

    assert (asyncio.run(evaluate(run.id, as_json=True)), capsys.readouterr().out) == before
    assert before[0] == 0
