"""Memory is scoped and versioned, and holds back the writes of a run that read an old version."""

import threading

import pytest

from stanchion.testing import call
from tests.support.agent_runs import outcome
from tests.support.refunds import Case, refund, refusal
from tests.support.waiting import wait_until

PAST = "2001-01-01T00:00:00Z"
CHANGED = ("failed", "memory_changed_or_expired")
RECALL = call("recall", {"key": "limit"})


def test_entries_are_scoped_and_no_version_is_used_twice(refunds):
    stack = refunds([])
    ana, ben, outsider = stack.client("ana"), stack.client("ben"), stack.client("olga", projects=["other"])

    assert [ana.put_memory("user", "a/b", value)["version"] for value in (1, {"n": None})] == [1, 2]
    ana.put_memory("project:default", "limit", 50)
    ana.put_memory("user", "old", 1, expires_at=PAST)

    assert [(each["key"], each["value"]) for each in ana.list_memory("user")["items"]] == [("a/b", {"n": None})]
    assert ben.get_memory("project:default", "limit")["value"] == 50
    assert refusal(ben.get_memory, "user", "a/b") == refusal(ana.get_memory, "user", "old") == (404, "not_found")
    for request in (outsider.get_memory, outsider.delete_memory):
        assert refusal(request, "project:default", "limit") == (404, "not_found")
    assert refusal(outsider.put_memory, "project:default", "limit", 1) == (404, "not_found")
    ana.delete_memory("user", "a/b")
    assert refusal(ana.delete_memory, "user", "a/b") == (404, "not_found")
    assert ana.put_memory("user", "a/b", 1)["version"] == 4


def test_bad_entries_are_refused(refunds):
    put = refunds([]).client().put_memory

    assert refusal(put, "user:ben", "key", 1) == (422, "invalid_scope")
    assert refusal(put, "user", "k" * 201, 1) == (422, "invalid_key")
    assert refusal(put, "user", "key", 1, expires_at="9999-12-31T23:59:59-05:00") == (422, "invalid_expiry")
    assert refusal(put, "user", "key", 1, expires_at="2030-01-01T00:00:00")[0] == 422


def test_only_valid_entries_of_the_callers_scopes_reach_the_model(refunds):
    stack = refunds([call("recall"), "done", "again"])
    own, ben = stack.client(), stack.client("ben", projects=["default", "other"])
    own.put_memory("user", "tone", "brisk")
    own.put_memory("user", "old", 1, expires_at=PAST)
    ben.put_memory("project:default", "limit", 50)
    ben.put_memory("project:other", "theirs", 1)
    ben.put_memory("user", "his", 1)
    case = Case(stack)

    case.ended()

    assert {each["key"]: each["value"] for each in case.told()[0]["entries"]} == {"tone": "brisk", "limit": 50}
    own.delete_memory("user", "tone")
    case.followed_by("And now?").ended()
    assert "brisk" not in str(stack.model.requests[-1].messages)


@pytest.mark.parametrize("edit", ["change", "forget"])
def test_an_edit_invalidates_the_approval_that_rests_on_it(database_url, refunds, ledger, edit):
    stack = refunds([RECALL, refund()], database_url)
    ben = stack.client("ben")
    ben.put_memory("project:default", "limit", 50)
    case = Case(stack)
    [approval] = case.pending()
    ben.put_memory("project:default", "unread", 1)
    assert case.status_of(approval) == "pending"

    if edit == "change":
        ben.put_memory("project:default", "limit", 5)
    else:
        ben.delete_memory("project:default", "limit")

    assert (case.status_of(approval), refusal(case.decide, approval)) == ("invalidated", (409, "invalidated"))
    assert (outcome(case.ended()), ledger.requests) == (CHANGED, [])


def test_another_runs_edit_invalidates_it_too(refunds, ledger):
    stack = refunds([RECALL, refund(), call("remember", {"key": "limit", "value": 5}), "noted"])
    stack.client().put_memory("user", "limit", 50)
    case = Case(stack)
    [approval] = case.pending()

    Case(stack).ended()

    wait_until(lambda: case.now()["finished_at"])
    assert (outcome(case.now()), case.status_of(approval), ledger.requests) == (CHANGED, "invalidated", [])


def test_an_edit_holds_back_an_ungated_write_and_the_runs_own_edit_cannot_hide_it(refunds, ledger):
    edited = threading.Event()
    overwrite = call("remember", {"key": "limit", "value": 50}) + RECALL + refund()
    stack = refunds([RECALL, overwrite.held_until(edited)], approval=None)
    stack.client().put_memory("user", "limit", 50)
    case = Case(stack)
    stack.model.wait_for_requests(2)

    case.client.put_memory("user", "limit", 5)
    edited.set()

    assert (outcome(case.ended()), ledger.requests) == (CHANGED, [])


def test_a_runs_own_edits_do_not_count(refunds, ledger):
    change, forget = call("remember", {"key": "limit", "value": 5}), call("forget", {"key": "limit"})
    stack = refunds([RECALL + change + refund("A") + forget + refund("B") + forget, "done"], approval=None)
    stack.client().put_memory("user", "limit", 50)
    case = Case(stack)

    assert (outcome(case.ended()), ledger.orders) == (("succeeded", "done"), ["A", "B"])
    assert (case.told()[1], case.told()[-1]["error"]["code"]) == ({"key": "limit", "version": 2}, "not_found")


def test_a_task_is_held_by_the_memory_that_its_run_had_read(refunds, ledger):
    edited = threading.Event()

    def script(request):
        if request.user_texts[0] == "Refund it":
            return refund().held_until(edited)
        return [RECALL, call("start_background_task", {"goal": "Refund it"}), "started"][len(request.tool_results)]

    stack = refunds(script, approval=None, tools=["refund", "recall", "start_background_task"])
    client = stack.client()
    client.put_memory("user", "limit", 50)
    conversation = Case(stack).ended()["conversation_id"]

    client.delete_memory("user", "limit")
    edited.set()

    error = wait_until(lambda: client.list_cards(conversation)["cards"][0]["task"]["error"])
    assert (error["code"], ledger.requests) == ("memory_changed_or_expired", [])
