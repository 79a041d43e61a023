"""The help that the host gives a task's model, and what it keeps of a poor reply."""

import json

import pytest

from stanchion import Agent, App
from stanchion.testing import call, say
from tests.support.desk import checkpoint, finding, open_desk

QUOTE = b"Launch is on 9 March 2027.\n\nThe price excludes delivery.\n"


@pytest.fixture(scope="module")
def desk(temporal_address):
    app = App()
    app.add(Agent(name="clerk", output_schema={"type": "object"}))
    with open_desk(temporal_address, app) as desk:
        yield desk


def leads_in(request):
    return json.loads(request.user_texts[0].partition("# Leads")[2].split("\n\n")[2])["arguments"]["findings"]


def test_leads_pass_the_hosts_checks_as_they_stand(desk):
    files = [desk.file(), desk.file("quote.md", QUOTE)]

    card = desk.review(lambda request: checkpoint("a", *leads_in(request)), "Done.", files=files)

    findings = card["task"]["findings"]
    assert [[source["quote"] for source in each["sources"]] for each in findings] == [
        ["Launch is on 3 March 2027.", "Launch is on 9 March 2027."],
        ["The extra hire is not yet approved."],
        ["The price excludes delivery."],
    ]
    assert not any(each["unsupported"] for each in findings)


def test_a_lead_that_the_model_drops_is_not_on_the_card(desk):
    card = desk.review("Nothing matters.")

    assert len(leads_in(desk.requests(card)[0])) == 1
    assert "hire" not in card["body"]


def test_the_task_is_said_again_after_the_material_and_asks_for_no_checkpoint_without_leads(desk):
    card = desk.review(files=[desk.file("note.md", b"The door is blue.")])

    after = desk.requests(card)[0].user_texts[0].partition("The door is blue.")[2]
    assert card["task"]["goal"] in after
    assert "Leads" not in after and "checkpoint" not in after


def test_a_checkpoint_that_changes_nothing_is_told_to_answer(desk):
    card = desk.review(checkpoint("a", finding()), checkpoint("b", finding()), "Done.")

    first, second = (result["next"] for result in desk.results(card))
    assert "Answer in plain words" in first and "Do not send it again" not in first
    assert "Do not send it again" in second


def test_an_answer_that_goes_round_in_a_circle_is_kept_up_to_there(desk):
    card = desk.review(say("Launch is on 3 March 2027 [s1.2].\n" + "- Ask Ana.\n" * 90 + "- As").truncated())

    result = card["task"]["result"]
    assert (result["conclusion"], result["points"]) == ("Launch is on 3 March 2027 [s1.2].", ["Ask Ana."])
    assert (card["task"]["completeness"], len(desk.requests(card))) == ("partial", 1)
    assert "repeat itself" in result["gaps"][0]


def test_an_answer_that_is_cut_off_three_times_is_kept_and_marked(desk):
    card = desk.review(say("Launch is on 3 March 2027 [s1.2], and").truncated())

    result = card["task"]["result"]
    assert (card["task"]["execution_state"], len(desk.requests(card))) == ("completed", 3)
    assert result["citations"][0]["quote"] == "Launch is on 3 March 2027."
    assert "cut off" in result["gaps"][0]


def test_an_answer_that_must_fit_a_schema_is_never_kept_unfinished(desk):
    card = desk.review(say('{"a": [\n' + "1,\n" * 90).truncated(), agent="clerk")

    assert (card["task"]["execution_state"], card["task"]["error"]["code"]) == ("failed", "model_error")


def test_a_search_for_a_label_gives_that_passage(desk):
    card = desk.review(call("search_material", {"query": "[s1.2]"}), "Done.")

    assert "[s1.2] Launch is on 3 March 2027." in desk.requests(card)[-1].tool_results[0]


@pytest.mark.parametrize("written", ["`publish_work_checkpoint`", 'So: {"name": "read_material", "arguments": {}}'])
def test_a_call_that_is_written_as_text_is_no_answer(desk, written):
    card = desk.review(written, "Done.")

    assert "called no tool" in desk.requests(card)[-1].user_texts[-1]
    assert card["task"]["result"]["conclusion"] == "Done."


def test_a_call_that_is_written_in_the_last_turn_is_left_out_of_the_result(desk):
    searches = [call("search_material", {"query": "launch"})] * 7
    card = desk.review(*searches, 'It is in March. <tool_call>[{"name": "search_material", "arguments": {}}]')

    result = card["task"]["result"]
    assert result["conclusion"] == "It is in March."
    assert "The model wrote a tool call in place of its answer." in result["gaps"]
