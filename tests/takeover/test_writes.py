"""A real worker dies or stalls on either side of a write. The ledger's count is the proof."""

import pytest

from tests.support import refunds as support
from tests.support import takeover as harness
from tests.support.agent_runs import outcome
from tests.support.refunds import Case, refund, refund_app
from tests.support.takeover import quick_on
from tests.support.waiting import wait_until

ledger, takeover = support.ledger, harness.takeover

pytestmark = pytest.mark.timeout(300)


@pytest.fixture
def lose_worker(takeover, ledger):
    """An approved refund whose worker has met the fault, and has been taken over."""

    def start(point, *, pause=False):
        scene = takeover(lambda request: "done" if request.tool_results else refund(), refund_app, ledger.url)
        worker = scene.start_worker(f"{point}:refund", pause=pause)
        case = Case(scene.stack)
        case.approve()
        worker.wait_for_fault()
        assert case.history_of("effect") == ["dispatching"]
        scene.start_successor()
        return case, worker

    return start


@quick_on("postgresql")
def test_killed_after_the_write_there_is_one_payment_and_its_receipt_is_looked_up(lose_worker, ledger):
    case, _ = lose_worker("after_send")

    effect = case.effect(status="confirmed")

    assert (effect["receipt"], effect["fresh_write"]) == ({"receipt": 1}, False)
    assert (outcome(case.ended()), case.told(), ledger.orders) == (("succeeded", "done"), [{"receipt": 1}], ["A1"])
    assert case.history_of("effect") == ["dispatching", "reconciling", "confirmed"]


@quick_on("sqlite")
def test_killed_before_the_write_nothing_is_sent_and_nothing_is_guessed(lose_worker, ledger):
    case, _ = lose_worker("before_send")

    wait_until(lambda: case.effect()["lookups"])

    assert (case.effect()["status"], case.now()["status"]) == ("reconciling", "reconciling")
    case.rita.resolve_effect(case.effect()["id"], "did_not_happen", "Not in the books.")
    case.ended()
    assert (case.told()[0]["error"]["code"], ledger.requests) == ("did_not_happen", [])


@quick_on("sqlite")
def test_paused_after_the_write_it_may_record_its_receipt_and_nothing_else(lose_worker, ledger):
    ledger.lookups = "blind"
    case, worker = lose_worker("after_send", pause=True)
    case.effect(status="reconciling")

    worker.wake()

    assert case.effect(status="confirmed")["receipt"] == {"receipt": 1}
    case.ended()
    worker.drain()
    assert (case.told(), ledger.orders, case.attempts("tool")) == ([{"receipt": 1}], ["A1"], [["unknown"]])
    assert case.history_of("effect") == ["dispatching", "reconciling", "confirmed"]


@quick_on("postgresql")
def test_paused_before_the_write_it_sends_nothing_once_it_has_been_given_up(lose_worker, ledger):
    case, worker = lose_worker("before_send", pause=True)
    case.rita.resolve_effect(case.effect(status="reconciling")["id"], "did_not_happen", "Not in the books.")
    case.ended()

    worker.wake()
    worker.drain()

    assert (ledger.requests, case.history_of("effect")) == ([], ["dispatching", "reconciling", "failed"])
