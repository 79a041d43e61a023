"""A project shows the cards of its shared conversations, by reference."""

import json
from contextlib import closing
from uuid import uuid4

import pytest

from tests.support.desk import PLAN, checkpoint, finding
from tests.support.refunds import refusal


class Project:
    """A new project, in which `owner` has a shared conversation."""

    def __init__(self, desk):
        self.desk, self.name = desk, uuid4().hex
        self.owner, self.member = (
            desk.stack.client(f"{person}-{self.name}", projects=[self.name]) for person in ("owner", "member")
        )
        self.conversation = self.owner.create_conversation("front", shared=True)["id"]

    def review(self, *replies, conversation=None, files=()):
        conversation = conversation or self.conversation
        card = self.owner.start_task(conversation, self.desk.goal(*replies), files=files, agent="reviewer")
        with closing(self.owner.stream_events(conversation)) as stream:
            cards = (event["data"]["card"] for event in stream if event["type"] == "card.updated")
            return next(each for each in cards if each["id"] == card["id"] and each["task"]["delivery"] == "reported")

    def cards(self):
        return self.member.list_project_cards(self.name)["cards"]

    def events(self, after=0):
        return self.member.list_project_events(self.name, after=after)["events"]


@pytest.fixture
def project(desk):
    return Project(desk)


def test_a_project_has_the_same_cards_under_its_own_numbers_and_runs_nothing_twice(desk, project):
    first = project.review()
    snapshot = project.member.list_project_cards(project.name)
    private = project.review(conversation=project.owner.create_conversation("front")["id"])
    second = project.review(conversation=project.owner.create_conversation("front", shared=True)["id"])

    events = project.events()
    assert (snapshot["cards"], project.cards()) == ([first], [first, second])
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    later = [event["data"]["card"] for event in project.events(snapshot["replay_seq"])]
    assert [card["version"] for card in later] == list(range(1, second["version"] + 1)) and later[-1] == second
    with closing(project.member.stream_project_events(project.name)) as stream:
        assert [next(stream) for _ in events] == events
    assert refusal(project.member.get_card, private["id"]) == (404, "not_found")
    assert [len(desk.requests(card)) for card in (first, second)] == [1, 1]


def test_a_shared_card_gives_no_access_to_its_source_until_the_file_is_opened_too(project):
    file = project.owner.upload_file(("plan.md", PLAN))["id"]
    card = project.review(checkpoint("c1", finding()), "Done.", files=[file])

    def shown():
        return json.dumps([project.cards(), project.events(), project.member.export_card(card["id"]).decode()])

    assert "3 March" not in shown() and "plan.md" not in shown()
    assert refusal(project.member.list_passages, file) == (404, "not_found")
    with closing(project.member.stream_project_events(project.name, after=len(project.events()))) as stream:
        project.owner.share_file(file, project.name)
        assert "3 March" in next(stream)["data"]["card"]["body"]
    assert project.member.download_file(file) == PLAN
    assert refusal(project.member.delete_file, file) == (403, "forbidden")


@pytest.mark.parametrize("how", ["unshared", "deleted"])
def test_a_card_that_leaves_the_project_leaves_its_old_events_too(project, how):
    card = project.review("The secret result.")
    before = project.events()
    assert "secret" in json.dumps(before)

    with closing(project.member.stream_project_events(project.name, after=len(before))) as stream:
        if how == "deleted":
            project.owner.delete_conversation(project.conversation)
        else:
            project.owner.update_conversation(project.conversation, shared=False)
        assert next(stream)["type"] == "card.removed"

    assert [event["data"] for event in project.events()] == [{"card": {"id": card["id"], "removed": True}}] * (
        len(before) + 1
    )
    assert project.cards() == []
    assert refusal(project.member.get_card, card["id"]) == (404, "not_found")


def test_sharing_a_conversation_later_announces_the_cards_that_it_has(project):
    conversation = project.owner.create_conversation("front")["id"]
    card = project.review(conversation=conversation)
    project.owner.update_conversation(conversation, shared=True)

    [event] = project.events()
    assert [event["data"]["card"]] == project.cards() == [project.owner.get_card(card["id"])]
