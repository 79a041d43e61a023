"""Scans are read in the background, and tasks wait for them."""

import io

import pytest
from PIL import Image

from stanchion.activities.reading import FileReader
from stanchion.client import ApiError
from stanchion.documents import isolated
from stanchion.domain.errors import Unavailable
from stanchion.engine.reviews.task_slots import SLOTS
from tests.support.agent_runs import with_temporal
from tests.support.desk import PLAN, checkpoint, finding, signed_in
from tests.support.scans import once_read, scan
from tests.support.waiting import wait_until

INVOICE = scan("The total due is 4,200.00 EUR.", "Payment is due on 7 April 2027.")
SHARED = {"database_url", "task_queue"}


def refusal(request, *arguments, **options):
    with pytest.raises(ApiError) as raised:
        request(*arguments, **options)
    return raised.value.status, raised.value.code


@pytest.fixture
def unmanned(start_stack, database_url):
    """A client of a stack that has no worker, and a way to start one."""
    stack = start_stack(worker=False, database_url=database_url)
    return stack.client(), lambda **more: start_stack(
        script=lambda _: "Done.", **stack.settings.model_dump(include=SHARED), **more
    )


def ended(client, card):
    return wait_until(lambda: (task := client.get_card(card["id"])["task"])["delivery"] == "reported" and task, 90)


def test_a_task_waits_for_its_scan_and_says_that_its_quotes_were_recognised(desk):
    file = desk.client.upload_file(("invoice.tif", INVOICE))
    found = checkpoint("due", finding("due", "Payment is due on 7 April 2027.", passage="s1.2"))

    card = desk.review(found, "It is due on 7 April 2027 [s1.2].", files=[file["id"]])

    assert (file["status"], file["scans"], file["passages"]) == ("reading", 2, 0)
    [source], [citation] = card["task"]["findings"][0]["sources"], card["task"]["result"]["citations"]
    assert (source["quote"], source["page"]) == ("Payment is due on 7 April 2027.", 2)
    assert (source["ocr"], citation["ocr"], card["task"]["completeness"]) == (True, True, "complete")
    shown = [card["body"], desk.client.export_card(card["id"]).decode(), desk.requests(card)[0].user_texts[0]]
    assert all("page 2, recognised from a picture" in text for text in shown)
    waiting = [
        each["body"].splitlines()[-1] for each in desk.versions(card) if each["task"]["execution_state"] == "queued"
    ]
    assert "Reading invoice.tif: scanned page 2 of 2" in waiting


def test_passages_are_a_conflict_until_the_file_is_read_and_the_wait_counts_against_no_deadline(unmanned):
    client, start_worker = unmanned
    file = client.upload_file(("invoice.tif", INVOICE))
    card = client.start_task(client.create_conversation("reviewer")["id"], files=[file["id"]])
    assert refusal(client.list_passages, file["id"]) == (409, "still_reading")

    start_worker()

    task, ready = ended(client, card), client.get_file(file["id"])
    assert (ready["status"], ready["scans_done"], ready["passages"]) == ("ready", 2, 2)
    assert "2 of 2" in task["coverage"] or "all 2" in task["coverage"]
    first = client.list_passages(file["id"])["items"][0]
    [box] = first["boxes"]
    assert (first["text"], first["ocr"], first["page"], box["page"]) == ("The total due is 4,200.00 EUR.", True, 1, 1)
    assert 0.03 < box["left"] < 0.09 and box["top"] < 0.5 < box["bottom"] < 0.7


def test_tasks_that_wait_for_a_scan_hold_no_slot_and_end_when_it_is_deleted(start_stack, monkeypatch):
    monkeypatch.setattr("stanchion.worker.reading_queue", lambda queue: f"{queue}-elsewhere")
    client = start_stack(script=lambda _: "Done.").client()
    conversation, file = client.create_conversation("reviewer")["id"], client.upload_file(("a.tif", INVOICE))["id"]
    waiting = [client.start_task(conversation, f"Check {number}", files=[file], seconds=5) for number in range(SLOTS)]

    quick = client.start_task(conversation, files=[client.upload_file(("plan.md", PLAN))["id"]])

    assert ended(client, quick)["execution_state"] == "completed"
    assert {client.get_card(card["id"])["task"]["execution_state"] for card in waiting} == {"queued"}
    client.delete_file(file)
    assert {ended(client, card)["basis"] for card in waiting} == {"unavailable"}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_file_that_fails_is_a_gap_and_can_be_sent_again(unmanned, monkeypatch):
    client, start_worker = unmanned
    file, plan = client.upload_file(("invoice.tif", INVOICE)), client.upload_file(("plan.md", PLAN))
    card = client.start_task(client.create_conversation("reviewer")["id"], files=[file["id"], plan["id"]])
    with monkeypatch.context() as patch:
        patch.setattr("stanchion.documents.isolated.MAX_SECONDS", 0.001)
        start_worker()
        task = ended(client, card)

    failed = client.get_file(file["id"])
    assert (failed["status"], failed["error"]["code"]) == ("failed", "too_large")
    assert (task["completeness"], task["result"]["gaps"]) == ("partial", [failed["error"]["message"]])
    assert refusal(client.list_passages, file["id"]) == (409, "reading_failed")
    assert once_read(client, client.replace_file(file["id"], ("invoice.tif", INVOICE)))["status"] == "ready"


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_reading_whose_workflow_is_lost_is_started_again(start_stack, database_url, temporal_address):
    stack = start_stack(worker=False, database_url=database_url)
    file = stack.client().upload_file(("invoice.tif", INVOICE))

    async def terminate(temporal):
        found = [each.id async for each in temporal.list_workflows(f"TaskQueue = '{stack.settings.task_queue}'")]
        return [await temporal.get_workflow_handle(each).terminate() or each for each in found]

    wait_until(lambda: with_temporal(temporal_address, terminate))
    start_stack(**stack.settings.model_dump(include=SHARED))

    assert once_read(stack.client(), file)["passages"] == 2


def test_a_page_is_an_image_for_those_who_can_read_the_file_and_for_no_one_else(desk):
    file = desk.upload("one.png", scan("First.", kind="PNG"))
    first_hash = desk.client.get_file(file)["content_hash"]
    desk.client.replace_file(file, ("two.tif", INVOICE))
    ben = desk.stack.client("ben")

    with signed_in(desk.stack) as http:
        page = http.get(f"/files/{file}/pages/2")

    assert Image.open(io.BytesIO(page.content)).size == (640, 160)
    assert [page.headers[name] for name in ("content-type", "page-count", "cache-control")] == [
        "image/jpeg",
        "2",
        "no-store",
    ]
    assert refusal(desk.client.get_page, file, 2, content_hash=first_hash) == (404, "not_found")
    assert {refusal(desk.client.get_page, file, number) for number in (0, 3)} == {(404, "not_found")}
    assert refusal(desk.client.get_page, desk.file(), 1) == refusal(ben.get_page, file, 1) == (404, "not_found")
    desk.client.share_file(file, "default")
    assert ben.get_page(file, 2) == page.content
    desk.client.delete_file(file)
    assert refusal(desk.client.get_page, file, 1) == (404, "not_found")


def test_an_outage_uses_up_no_tries_of_a_reader_that_is_killed(start_stack, monkeypatch):
    errors = [Unavailable("database_unavailable", "It is down.")] * 2 + [isolated.ReaderCrashed("damaged", "Killed.")]
    recognise = FileReader._recognise

    async def recognise_after_trouble(*arguments):
        if errors:
            raise errors.pop(0)
        return await recognise(*arguments)

    monkeypatch.setattr(FileReader, "_recognise", recognise_after_trouble)
    client = start_stack().client()

    assert once_read(client, client.upload_file(("a.tiff", INVOICE)))["status"] == "ready"
