"""A gated call is sent only as approved. The ledger's count is the proof."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from stanchion import ApiError, App, Approval, Deny, Patch
from tests.support.agent_runs import delegate, outcome, planning, wait_for_timer, with_temporal
from tests.support.refunds import Case, refund, refusal
from tests.support.waiting import wait_until


def test_what_runs_is_what_was_shown_after_the_hooks(refunds, ledger):
    app = App()
    app.hook("before_tool", name="cap")(lambda call: Patch(arguments={"amount": 50}))
    case = Case(refunds([refund(amount=900), "done"], app=app, hooks=["cap"]))

    [approval] = case.pending()

    assert approval["action"] == {"tool": "refund", "arguments": {"order": "A1", "amount": 50}}
    assert (approval["requester"], case.now()["status"], ledger.requests) == ("tester", "awaiting_user", [])
    assert case.decide(approval)["decided_by"] == "rita"
    assert outcome(case.ended()) == ("succeeded", "done")
    assert ledger.requests == [{"order": "A1", "amount": 50, "user": "tester", "approved_by": "rita"}]
    assert case.told() == [{"receipt": 1}]
    assert (case.history_of("approval"), case.history_of("effect")) == (
        ["pending", "approved"],
        ["dispatching", "succeeded"],
    )
    assert case.effect()["fresh_write"]


def test_only_another_member_with_the_role_and_the_right_hash_decides(refunds, ledger):
    stack = refunds(lambda request: "done" if request.tool_results else refund(request.user_texts[0]))
    case, other = Case(stack, "A1"), Case(stack, "B2")
    [approval], [another] = case.pending(), other.pending()
    strangers = [
        stack.client("viewer"),
        stack.client("root", roles=["admin"]),
        stack.client("outsider", roles=["reviewer"], projects=["other"]),
    ]

    for stranger in strangers:
        assert refusal(case.decide, approval, by=stranger) == (404, "not_found")
        assert refusal(stranger.get_approval, approval["id"]) == (404, "not_found")
        assert stranger.list_approvals()["items"] == []
    for decision in ("approve", "reject"):
        assert refusal(case.decide, approval, decision, by=case.client) == (403, "own_request")
    for wrong in ("", "sha256:0", another["binding_hash"]):
        assert refusal(case.decide, approval | {"binding_hash": wrong}) == (409, "hash_mismatch")
    assert refusal(case.decide, approval, "maybe")[0] == 422
    assert (case.history_of("approval"), ledger.requests) == (["pending"], [])


@pytest.mark.parametrize(
    ("allow_self", "roles", "refused"),
    [(False, ["reviewer", "admin"], "own_request"), (True, ["admin"], "forbidden"), (True, ["reviewer"], None)],
)
def test_the_requester_decides_only_with_allow_self_and_the_role(refunds, ledger, allow_self, roles, refused):
    ana = refunds([refund(), "done"], approval=Approval(allow_self=allow_self)).client("ana", roles=roles)
    run_id = ana.send_message(ana.create_conversation("helper")["id"], "Go.")["run_id"]
    [approval] = wait_until(lambda: ana.list_approvals()["items"])
    decision = approval["id"], "approve", approval["binding_hash"]

    if refused:
        assert (refusal(ana.decide_approval, *decision), ledger.orders) == ((403, refused), [])
    else:
        ana.decide_approval(*decision)
        assert (ana.get_run(run_id, wait=60)["status"], ledger.orders) == ("succeeded", ["A1"])


def test_one_approval_serves_one_call_however_often_it_is_repeated(refunds, ledger):
    case = Case(refunds([refund(), refund(), "done"]))
    first = case.approve()
    [second] = case.pending()

    assert case.decide(first) == case.decide(first, by=case.stack.client("rolf", roles=["reviewer"])) == first
    assert refusal(case.decide, first, "reject") == (409, "already_decided")
    assert (second["action"], case.status_of(second)) == (first["action"], "pending")
    case.decide(second, "reject", reason="Paid already.")
    assert refusal(case.decide, second) == (409, "already_decided")

    assert (outcome(case.ended()), ledger.orders) == (("succeeded", "done"), ["A1"])
    assert case.told()[1]["error"] == {
        "code": "approval_rejected",
        "message": "Nothing was sent: the approval was rejected. Reason: Paid already.",
    }


def test_of_two_racing_decisions_one_wins(database_url, refunds, ledger):
    calls = refund("A") + refund("B") + refund("C") + refund("D")
    case = Case(refunds([calls, "done"], database_url, parallel=True))
    deciders = {"approve": case.rita, "reject": case.stack.client("rolf", roles=["reviewer"])}
    both_ready = threading.Barrier(2, timeout=60)

    def decide(approval, decision):
        both_ready.wait()
        try:
            return case.decide(approval, decision, by=deciders[decision])["status"]
        except ApiError as error:
            return error.code

    approved = []
    with ThreadPoolExecutor(2) as pool:
        for approval in case.pending(4):
            answers = list(pool.map(decide, [approval] * 2, deciders))
            assert answers in (["approved", "already_decided"], ["already_decided", "rejected"])
            approved += [approval["action"]["arguments"]["order"]] * answers.count("approved")

    case.ended()
    assert sorted(ledger.orders) == approved


def test_each_decision_reaches_its_own_call_of_a_batch(refunds, ledger):
    case = Case(refunds([refund("A") + refund("B") + refund("C"), "done"], parallel=True))
    first, second, third = case.pending(3)

    case.decide(second)
    case.decide(first, "reject")
    case.effect(status="succeeded")

    assert (case.pending(), case.now()["status"], ledger.orders) == ([third], "awaiting_user", ["B"])
    case.decide(third)
    case.ended()
    rejected, *paid = case.told()
    assert (rejected["error"]["code"], paid) == ("approval_rejected", [{"receipt": 1}, {"receipt": 2}])
    assert ledger.orders == ["B", "C"]


def test_a_denied_call_asks_nobody_and_the_next_request_has_a_result_for_every_call(refunds, ledger):
    app = App()
    app.hook("before_tool", name="cap")(lambda call: Deny("Too much.") if call.arguments["amount"] > 500 else None)
    case = Case(refunds([refund("A", amount=900) + refund("B") + refund("C"), "done"], app=app, hooks=["cap"]))

    case.decide(*case.pending(), "reject")
    case.approve()

    case.ended()
    denied, rejected, paid = case.told()
    assert (denied["error"]["code"], rejected["error"]["code"], paid) == ("denied", "approval_rejected", {"receipt": 1})
    assert (ledger.orders, len(case.rita.list_approvals()["items"])) == (["C"], 2)


def test_an_executor_resumes_where_it_was_as_the_same_user(refunds, ledger):
    script = planning(delegate("A", "B"), lambda request: "ok" if request.tool_results else refund(*request.user_texts))
    executors = [{"name": "worker", "tools": ["refund"]}]
    case = Case(refunds(script, mode="plan", parallel=True, tools=[], executors=executors))
    approvals = {each["action"]["arguments"]["order"]: each for each in case.pending(2)}

    case.decide(approvals["B"])
    case.decide(approvals["A"], "reject")

    assert outcome(case.ended()) == ("succeeded", "done")
    assert ledger.requests == [{"order": "B", "amount": 10, "user": "tester", "approved_by": "rita"}]
    assert len(case.stack.model.requests) == 6


def test_a_tasks_card_shows_that_it_waits(refunds, ledger):
    stack = refunds([refund(), "done"])
    ana, rita = stack.client("ana"), stack.client("rita", roles=["reviewer"])
    card_id = ana.start_task(ana.create_conversation("helper")["id"], "Refund A1.")["id"]
    [approval] = wait_until(lambda: rita.list_approvals()["items"])

    waiting = ana.get_card(card_id)["task"]

    assert (waiting["execution_state"], waiting["approval_ids"]) == ("awaiting_user", [approval["id"]])
    assert ledger.orders == []
    rita.decide_approval(approval["id"], "approve", approval["binding_hash"])
    wait_until(lambda: ana.get_card(card_id)["task"]["execution_state"] == "completed")
    assert (ana.get_card(card_id)["task"]["approval_ids"], ledger.orders) == ([], ["A1"])


def test_an_approval_expires_by_timer_and_a_late_decision_is_refused(refunds, ledger):
    case = Case(refunds([refund(), "done"], approval=Approval(expires_seconds=1)))

    wait_until(lambda: case.now()["finished_at"])

    [approval] = case.rita.list_approvals(status="expired")["items"]
    assert refusal(case.decide, approval) == (409, "expired")
    assert (case.told()[0]["error"]["code"], case.history_of("approval")) == (
        "approval_expired",
        ["pending", "expired"],
    )
    assert ledger.requests == []


@pytest.mark.parametrize("ending", ["stop", "new release"])
def test_a_run_that_is_stopped_takes_its_approval_with_it(refunds, ledger, ending):
    case = Case(refunds([refund()]))
    [approval] = case.pending()
    assert approval["expires_at"] == case.now()["deadline"]

    if ending == "stop":
        case.stop()
    else:
        case.stack.client("root", roles=["admin"]).release_agent("helper", active_runs="stop")

    assert (case.ended()["status"], case.status_of(approval)) == ("stopped", "cancelled")
    assert (refusal(case.decide, approval), ledger.requests) == ((409, "already_decided"), [])


@pytest.mark.parametrize(("decision", "status"), [("approve", "approved"), ("reject", "rejected")])
def test_the_result_of_an_approvals_workflow_is_its_status(refunds, temporal_address, decision, status):
    case = Case(refunds([refund(), "done"]))
    [approval] = case.pending()
    case.decide(approval, decision)
    wait_until(lambda: case.now()["finished_at"])

    result = with_temporal(temporal_address, lambda client: client.get_workflow_handle(approval["id"]).result())

    assert result == {"status": status}


def test_terminating_the_approvals_workflow_grants_nothing(refunds, ledger, temporal_address):
    case = Case(refunds([refund(), "done"]))
    [approval] = case.pending()
    wait_for_timer(temporal_address, case.id)

    with_temporal(temporal_address, lambda client: client.get_workflow_handle(approval["id"]).terminate())

    wait_until(lambda: case.now()["finished_at"])
    assert (case.told()[0]["error"]["code"], ledger.requests) == ("approval_cancelled", [])
