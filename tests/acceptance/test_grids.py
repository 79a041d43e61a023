"""Grids: their rows, what people teach them, and who sees what."""

import csv
import io
import json
import re
import sqlite3
import threading
from contextlib import closing

import pytest
from python_calamine import CalamineWorkbook

from stanchion import Agent, ApiError, App, Deny, Limits, Patch
from stanchion.testing import http_error, say
from tests.support.desk import Gate, open_desk
from tests.support.scans import scan
from tests.support.waiting import wait_until

LAW = {"key": "law", "ask": "Which law governs the lease?"}
RENT = {"key": "rent", "ask": "What is the monthly rent?"}
PETS = {"key": "pets", "ask": "Are pets allowed?", "choices": ["Yes", "No", "Not mentioned"]}
CODE = {"key": "code", "ask": "What opens it?"}
PRICES = {"openai-chat:scripted": {"window": 32000, "input_price": 1, "output_price": 2}}


def lease(state, rent="$2,400", more=""):
    return f"The monthly rent is {rent}.\n\nThis lease is governed by the laws of {state}.\n\n{more}\n".encode()


@pytest.fixture(scope="module")
def desk(temporal_address):
    app = App()

    @app.hook("before_tool")
    def no_secrets(call):
        return Deny("It is secret.") if "secret" in call.arguments["file_name"] else None

    @app.hook("after_tool")
    def mask_sums(call):
        return Patch(result=call.result.replace("2,400", "***"))

    app.add(Agent(name="rules", model="offline"))
    app.add(Agent(name="guarded", hooks=["no_secrets", "mask_sums"]))
    app.add(Agent(name="thrifty", limits=Limits(loops=2)))
    app.add(Agent(name="metered", limits=Limits(tokens=1000)))
    with open_desk(temporal_address, app, model_catalog=PRICES) as desk:
        desk.ben = desk.stack.client("ben")
        yield desk


@pytest.fixture(autouse=True)
def _no_script(desk):
    desk.answer_with = None


def leases(desk, *states):
    """Shared between tests. One that deletes or opens a file takes its `own_lease`."""
    return [desk.file(f"{state}.txt", lease(state)) for state in states]


def own_lease(desk, state):
    return desk.upload(f"{state}.txt", lease(state))


def start(desk, files, agent="rules", conversation=None, client=None, **grid):
    client = client or desk.client
    return client.start_grid(conversation or client.create_conversation(agent, shared=True)["id"], files, **grid)


def filled(desk, *arguments, **options):
    card = desk.reported(start(desk, *arguments, **options))
    return card, (options.get("client") or desk.client).list_rows(card["id"])["items"]


def column(rows, key, field="answer"):
    return [row["cells"][key][field] for row in rows]


def refusal(call, *arguments, **options):
    with pytest.raises(ApiError) as raised:
        call(*arguments, **options)
    return raised.value


def stored(desk):
    with closing(sqlite3.connect(desk.stack.settings.data / "stanchion.db")) as database:
        return "\n".join(database.iterdump())


def citing(words, answer):
    def reply(request):
        label = re.search(rf"\[(s\d+\.\d+)\][^\n]*{words}", request.user_texts[0])
        return json.dumps({"passage": label[1] if label else "none", "answer": answer})

    return reply


def test_rows_come_in_order_with_quotes_and_a_bad_file_fails_alone(desk):
    files = [desk.upload("b.txt", lease("Ohio", more="Pets are not allowed.")), *leases(desk, "Texas")]
    bad = {"name": "bad.pdf", "reason": "It is damaged.", "position": 1}

    card, rows = filled(desk, files, questions=[LAW, RENT, PETS, CODE], unreadable=[bad])

    assert [row["file_name"] for row in rows] == ["b.txt", "bad.pdf", "Texas.txt"]
    assert column(rows, "rent") == ["$2,400", None, "$2,400"]
    assert column(rows, "pets") == ["No", None, "Not mentioned"]
    assert column(rows, "code", "status") == ["not_found", "failed", "not_found"]
    assert rows[2]["cells"]["law"]["sources"][0]["quote"] == "This lease is governed by the laws of Texas."
    task = card["task"]
    assert (task["execution_state"], task["completeness"]) == ("completed", "partial")
    assert task["coverage"] == "Filled 2 of 3 rows, and 1 failed."
    assert desk.client.list_rows(card["id"], changed_after=task["source_seq"])["items"] == []


@pytest.mark.parametrize(
    ("grid", "status", "code"),
    [
        ({"files": [f"file_{n}" for n in range(1001)], "questions": [LAW]}, 413, "too_many_files"),
        ({"questions": [LAW | {"key": f"k{n}"} for n in range(51)]}, 413, "too_many_questions"),
        ({"questions": [LAW, LAW]}, 422, "duplicate_key"),
        ({"questions": [LAW], "checklist": "both"}, 422, "no_questions"),
        ({"checklist": "unknown"}, 404, "not_found"),
        ({"files": [], "questions": [LAW]}, 422, "no_files"),
    ],
)
def test_a_wrong_grid_is_refused(desk, grid, status, code):
    error = refusal(start, desk, **{"files": [desk.file()], **grid})

    assert (error.status, error.code) == (status, code)


def test_a_grid_waits_for_a_scan_and_searches_a_huge_file(desk, monkeypatch):
    monkeypatch.setattr("stanchion.store.reviews.search._PREPARED_TOKENS", 100)
    huge = desk.upload("huge.txt", b"The porter sweeps the hall.\n\n" * 200 + lease("Ohio"))

    card, rows = filled(desk, [huge, desk.upload("scan.tif", scan("The monthly rent is $975."))], questions=[RENT])

    assert column(rows, "rent") == ["$2,400", "$975"]
    assert "scan.tif" not in str(desk.events(card))
    assert desk.client.put_cell(card["id"], huge, "rent", "Ohio", ["laws of Ohio"])["sources"][0]["passage"] == 202


def test_corrections_outlast_filling_again_and_teach_the_other_rows(desk):
    files = [desk.upload(f"{n}.txt", lease("Ohio", more=f"The gate answers to the word w{n}x.")) for n in range(5)]
    card, rows = filled(desk, files, questions=[CODE, LAW])
    conversation = card["task"]["conversation_id"]
    assert column(rows, "code") == [None] * 5
    for n in range(4):
        cell = desk.client.put_cell(card["id"], files[n], "code", None, [f"The gate  answers to\nthe word w{n}x."])
    assert (cell["status"], cell["confirmed_by"]) == ("answered", "ana")

    desk.client.put_checklist("gates", [CODE, LAW])
    card, rows = filled(desk, files, conversation=conversation, checklist="gates")

    assert column(rows, "code", "confirmed_by") == ["ana"] * 4 + [None]
    assert "w4x" in rows[4]["cells"]["code"]["sources"][0]["quote"]
    assert 0 < rows[4]["cells"]["code"]["confidence"] < 1
    assert card["task"]["grid"]["learnt"] == {"code": 1}
    assert filled(desk, files, checklist="gates")[0]["task"]["grid"]["learnt"] == {"code": 1}

    desk.client.delete_file(files[0])

    checklist = desk.client.get_checklist("gates")
    assert (checklist["examples"], checklist["learnt"], "w0x" in stored(desk)) == (3, [], False)
    assert [row["hidden"] for row in desk.client.list_rows(card["id"])["items"]] == [True] + [False] * 4
    assert filled(desk, files[1:], checklist="gates")[0]["task"]["grid"]["learnt"] == {"code": 2}


def test_learning_prunes_the_versions_that_no_grid_records(desk):
    desk.client.put_checklist("pruned", [LAW])

    def taught(state):
        [file] = leases(desk, state)
        desk.client.add_examples("pruned", [{"file_id": file, "key": "law", "answer": state, "quotes": [state]}])
        return filled(desk, leases(desk, "Utah"), checklist="pruned")[0]["task"]["conversation_id"]

    taught("Ohio")
    desk.client.delete_conversation(taught("Iowa"))
    taught("Maine")

    assert [each["version"] for each in desk.client.get_checklist("pruned")["learnt"]] == [1, 3]


def test_a_correction_in_an_earlier_grid_reaches_the_later_ones_that_ask_the_same(desk):
    files = leases(desk, "Ohio")
    desk.client.put_checklist("followed", [LAW])
    first, _ = filled(desk, files, checklist="followed")
    place = first["task"]["conversation_id"]
    again, _ = filled(desk, files, conversation=place, checklist="followed")
    other, _ = filled(desk, files, conversation=place, questions=[RENT | {"key": "law"}])

    desk.client.put_cell(first["id"], files[0], "law", "The state of Ohio")

    answers = [column(desk.client.list_rows(each["id"])["items"], "law") for each in (again, other)]
    assert answers == [["The state of Ohio"], ["$2,400"]]
    assert desk.client.get_card(first["id"])["task"]["grid"]["followed_by"] == again["id"]


@pytest.mark.parametrize("corrected", range(3))
def test_a_correction_in_any_grid_that_shows_a_slip_replaces_its_example(desk, corrected):
    [file], name = leases(desk, "Ohio"), f"slip{corrected}"
    desk.client.put_checklist(name, [LAW])
    cards = [filled(desk, [file], questions=[LAW])[0]]
    desk.client.put_cell(cards[0]["id"], file, "law", "Slip", ["The monthly rent"])
    for asked in ({"checklist": name}, {"questions": [LAW]}):
        cards.append(filled(desk, [file], conversation=cards[0]["task"]["conversation_id"], **asked)[0])

    desk.client.put_cell(cards[corrected]["id"], file, "law", "Ohio", ["laws of Ohio"])

    examples = desk.client.list_examples(name)["items"]
    assert [(each["answer"], each["quotes"]) for each in examples] == [("Ohio", ["laws of Ohio"])]
    assert [column(desk.client.list_rows(each["id"])["items"], "law") for each in cards] == [["Ohio"]] * 3


def test_a_correction_on_another_upload_of_the_document_overrules_the_slip(desk):
    (first, other), again = leases(desk, "Ohio", "Iowa"), own_lease(desk, "Ohio")
    desk.client.put_checklist("twice", [LAW])
    for file, answer, quote in [(first, "Slip", "The monthly rent"), (again, "Ohio", "laws of Ohio")]:
        desk.client.add_examples("twice", [{"file_id": file, "key": "law", "answer": answer, "quotes": [quote]}])
    desk.answer_with = citing("governed", "Iowa")

    filled(desk, [other], "front", checklist="twice")

    prompt = desk.stack.model.requests[-1].user_texts[0]
    assert ("Ohio" in prompt, "Slip" in prompt) == (True, False)
    assert [each["examples"] for each in desk.client.get_checklist("twice")["learnt"]] == [1]


def test_a_row_and_its_export_say_what_was_not_read_but_only_to_its_readers(desk):
    file = desk.upload("struck.html", b"<p>The porter sweeps.</p><p><s>The monthly rent is $900.</s></p>")

    card, [row] = filled(desk, [file], questions=[RENT])

    assert "struck.html has struck-out text" in row["warnings"][0]
    lines = list(csv.reader(io.StringIO(desk.client.export_card(card["id"], "csv").decode())))
    assert [line[-1] for line in lines] == ["Warnings", *row["warnings"]]
    assert "struck" not in str([desk.ben.list_rows(card["id"]), desk.ben.export_card(card["id"], "csv")])


def test_examples_are_checked_and_saved_all_or_none(desk):
    [file] = leases(desk, "Iowa")
    desk.client.put_checklist("checked", [LAW, PETS])
    good = {"file_id": file, "key": "law", "answer": "Iowa", "quotes": ["$2,400. This lease is governed", " "]}

    for wrong, words in [
        ({"quotes": ["laws of Mars"]}, "laws of Mars"),
        ({"key": "colour"}, "colour"),
        ({"key": "pets", "answer": "Maybe"}, "Maybe"),
    ]:
        error = refusal(desk.client.add_examples, "checked", [good, good | wrong])
        assert (error.status, words in error.message) == (422, True)
    assert desk.client.list_examples("checked")["items"] == []
    assert desk.client.add_examples("checked", [good, good])["examples"] == 1
    assert refusal(desk.ben.get_checklist, "checked").status == 404
    desk.client.delete_checklist("checked")
    assert "checked" not in [each["name"] for each in desk.client.list_checklists()["items"]]


def test_a_colleague_sees_exports_and_corrects_only_the_rows_that_they_can_read(desk):
    opened, [closed] = own_lease(desk, "Utah"), leases(desk, "Narnia")
    desk.client.share_file(opened, "default")
    card, _ = filled(desk, [opened, closed], questions=[LAW], unreadable=[{"name": "Narnia.pdf", "reason": "No."}])

    rows = desk.ben.list_rows(card["id"])["items"]
    seen = [rows, desk.ben.list_project_events("default"), desk.ben.export_card(card["id"], "csv")]

    assert ([row["hidden"] for row in rows], "Narnia" in str(seen)) == ([False, True, True], False)
    assert refusal(desk.ben.put_cell, card["id"], closed, "law", "Oz").status == 404
    assert desk.ben.put_cell(card["id"], opened, "law", "Utah")["confirmed_by"] == "ben"
    before = desk.client.get_card(card["id"])["task"]["source_seq"]
    desk.client.share_file(opened, None)
    assert [row["hidden"] for row in desk.ben.list_rows(card["id"], changed_after=before)["items"]] == [True]


def test_an_example_reaches_only_the_prompts_of_those_who_can_read_its_file(desk):
    taught, [own] = own_lease(desk, "Gondor"), leases(desk, "Maine")
    desk.client.put_checklist("team", [LAW], project="default")
    desk.client.add_examples("team", [{"file_id": taught, "key": "law", "answer": "Gondor", "quotes": ["of Gondor"]}])
    desk.answer_with = citing("governed", "As in Gondor")
    bens = desk.ben.upload_file(("ben.txt", lease("Idaho")))["id"]

    card, _ = filled(desk, [bens], "front", client=desk.ben, checklist="team")
    assert ("Gondor" in desk.stack.model.requests[-1].user_texts[0], card["task"]["grid"]["learnt"]) == (False, {})
    assert (desk.ben.list_examples("team")["items"], desk.ben.get_checklist("team")["examples"]) == ([], 0)
    assert refusal(desk.ben.delete_checklist, "team").status == 403
    desk.ben.delete_file(bens)

    card, rows = filled(desk, [own], "front", checklist="team")
    assert "Gondor" in desk.stack.model.requests[-1].user_texts[0]
    assert column(rows, "law") == ["This lease is governed by the laws of Maine."]
    desk.client.delete_file(taught)
    assert "Gondor" not in stored(desk)


@pytest.mark.parametrize(
    ("question", "reply", "status", "answer"),
    [
        (RENT, citing("rent", "$2,400"), "answered", "$2,400"),
        (RENT, citing("rent", "$9,999"), "failed", None),
        (RENT, citing("nowhere", "$2,400"), "failed", None),
        (RENT, citing("nowhere", "not found"), "not_found", None),
        (RENT, "Sure!", "failed", None),
        (PETS, citing("rent", "Perhaps"), "failed", None),
        (PETS, citing("nowhere", "Not mentioned"), "answered", "Not mentioned"),
    ],
)
def test_a_models_answer_passes_the_hosts_checks(desk, question, reply, status, answer):
    desk.answer_with = reply

    _, [row] = filled(desk, [desk.file("a.txt", lease("Ohio"))], "front", questions=[question])

    assert (row["cells"][question["key"]]["status"], row["cells"][question["key"]]["answer"]) == (status, answer)


def test_the_cost_is_known_beforehand_and_a_limit_leaves_the_rest_for_a_later_grid(desk):
    files, conversation = leases(desk, "Ohio", "Iowa", "Utah"), desk.client.create_conversation("thrifty")["id"]
    desk.answer_with, asked = citing("rent", "$2,400"), len(desk.stack.model.requests)

    estimate = desk.client.estimate_grid(conversation, files, questions=[RENT])
    assert (estimate["requests"], len(desk.stack.model.requests)) == (3, asked)
    assert estimate["cost_usd"] == pytest.approx((estimate["input_tokens"] + 2 * estimate["output_tokens"]) / 1e6, 0.02)
    card, rows = filled(desk, files, conversation=conversation, questions=[RENT])
    assert card["task"]["error"]["code"] == "loop_exhausted"
    assert column(rows, "rent", "status") == ["answered", "answered", "pending"]

    card, rows = filled(desk, files, conversation=conversation, questions=[RENT], keep=card["id"])
    assert (column(rows, "rent"), len(desk.stack.model.requests) - asked) == (["$2,400"] * 3, 3)


def rents(count):
    return [RENT | {"key": f"k{n}", "ask": f"What is the monthly rent? ({n})"} for n in range(count)]


def statuses(row):
    return sorted(cell["status"] for cell in row["cells"].values())


def test_ten_cells_of_a_row_are_asked_at_once(desk):
    ten, finished = threading.Barrier(11, timeout=30), Gate()

    def reply(request):
        if not int(re.search(r"rent\? \((\d+)", request.user_texts[0])[1]) // 10:
            ten.wait()
            finished(request)
        return citing("rent", "$2,400")(request)

    desk.answer_with = reply
    card = start(desk, leases(desk, "Ohio"), "front", questions=rents(12))
    ten.wait()
    cells = desk.client.list_operations(desk.client.get_card(card["id"])["task"]["run_id"])["items"][1:]
    finished.open()

    assert [len(each["attempts"]) for each in cells] == [1] * 10 + [0] * 2
    assert desk.reported(card)["task"]["completeness"] == "complete"


def test_a_limit_within_a_row_keeps_every_answer_that_was_paid_for(desk):
    desk.answer_with = citing("rent", "$2,400")

    card, rows = filled(desk, leases(desk, "Ohio", "Iowa"), "thrifty", questions=rents(3))

    assert list(map(statuses, rows)) == [["answered", "answered", "pending"], ["pending"] * 3]
    assert card["task"]["error"]["code"] == "loop_exhausted"


def test_cells_take_turns_under_a_budget_that_one_reserves(desk):
    desk.answer_with = citing("rent", "$2,400")

    _, [row] = filled(desk, leases(desk, "Ohio"), "metered", questions=rents(3))

    assert statuses(row) == ["answered"] * 3


def test_a_question_after_a_grid_is_told_of_only_as_many_files_as_fit(desk, monkeypatch):
    monkeypatch.setattr("stanchion.engine.openings._LISTING_SHARE", 25 / 32000)
    card, _ = filled(desk, leases(desk, "Ohio", "Iowa", "Utah", "Maine"), "front", questions=[LAW], use_model=False)

    desk.client.get_run(desk.ask(card["task"]["conversation_id"], "Noted.")["run_id"], wait=30)

    notes = next(text for text in desk.stack.model.requests[-1].user_texts if "File s4: Maine.txt" in text)
    assert ("Earlier files, not listed: 2." in notes, "Iowa" in notes) == (True, False)


@pytest.mark.parametrize("use_model", [False, True])
def test_hooks_deny_one_row_and_mask_the_others(desk, use_model):
    desk.answer_with, asked = citing("rent", "The monthly rent"), len(desk.stack.model.requests)

    card, rows = filled(desk, leases(desk, "secret", "Ohio"), "guarded", questions=[RENT], use_model=use_model)

    assert (card["task"]["execution_state"], column(rows, "rent", "status")) == ("completed", ["failed", "answered"])
    assert rows[0]["cells"]["rent"]["error"] == {"code": "denied", "message": "It is secret."}
    assert "2,400" not in str([rows, desk.stack.model.requests[asked:]])


@pytest.mark.parametrize(("reply", "remedy"), [(http_error(401), "API_KEY"), (say("").truncated(), "reasoning_effort")])
def test_a_model_that_keeps_failing_ends_the_grid_after_three_rows(desk, reply, remedy):
    desk.answer_with = reply

    card, rows = filled(desk, leases(desk, "Ohio", "Iowa", "Utah", "Maine"), "front", questions=[RENT, LAW])

    assert (card["task"]["execution_state"], column(rows, "law", "status")) == ("failed", ["failed"] * 3 + ["pending"])
    assert remedy in rows[0]["cells"]["law"]["error"]["message"]


def test_what_the_server_refused_is_not_asked_for_the_rest_of_that_row_alone(desk):
    desk.answer_with, asked = http_error(401), len(desk.stack.model.requests)
    questions = [RENT | {"key": f"rent{number}"} for number in range(14)]

    _, rows = filled(desk, leases(desk, "Ohio", "Utah"), "front", questions=questions)

    assert {cell["status"] for row in rows for cell in row["cells"].values()} == {"failed"}
    requests = [str(each) for each in desk.stack.model.requests[asked:]]
    assert all(1 <= sum(place in each for each in requests) <= 10 for place in ("Ohio", "Utah"))


def test_deleting_a_file_under_way_costs_its_row_and_stopping_keeps_what_is_done(desk):
    files, first, third = [own_lease(desk, "Mordor"), *leases(desk, "Ohio", "Iowa", "Utah")], Gate(), Gate()
    desk.answer_with = lambda request: (
        first
        if "Mordor" in request.user_texts[0]
        else third
        if "Iowa" in request.user_texts[0]
        else citing("laws", "Ohio")
    )(request)
    card = start(desk, files, "front", questions=[LAW])
    first.wait()
    desk.client.delete_file(files[0])
    first.open()
    third.wait()

    desk.client.stop_card(card["id"])

    assert desk.reported(card)["task"]["error"]["code"] == "stopped"
    third.open()
    rows = desk.client.list_rows(card["id"])["items"]
    assert column(rows, "law", "status") == ["failed", "answered", "pending", "pending"]
    wait_until(lambda: "Mordor" not in stored(desk))


def test_exports_hold_answer_quote_place_and_person_and_no_formula(desk):
    file = desk.upload("=sum(1).md", b"# Rent\n\nThe monthly rent is $2,400.\n")
    card, _ = filled(desk, [file], questions=[RENT, LAW])
    desk.client.put_cell(card["id"], file, "rent", "=cmd()", ["The monthly rent"])

    sheet = CalamineWorkbook.from_filelike(io.BytesIO(desk.client.export_card(card["id"], "xlsx"))).get_sheet_by_index(
        0
    )
    lines = list(csv.reader(io.StringIO(desk.client.export_card(card["id"], "csv").decode("utf-8-sig"))))

    assert sheet.to_python()[1][:7] == ["=sum(1).md", "=cmd()", "The monthly rent", "Rent", "", "ana", "Not found"]
    assert lines[1][:7] == ["'=sum(1).md", "'=cmd()", "The monthly rent", "Rent", "", "ana", "Not found"]
    assert lines[0][:3] == ["File", RENT["ask"], "rent: quote"]
    assert refusal(desk.client.export_card, desk.review()["id"], "csv").code == "not_a_grid"
