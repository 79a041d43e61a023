"""Interleavings of approvals and effects that need an exact order, or a clock that jumps."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from stanchion.domain.errors import Conflict
from stanchion.domain.failure import STOPPED, Failure
from stanchion.domain.hiding import HIDDEN
from stanchion.engine import endings
from stanchion.engine.deletion import erasure
from stanchion.engine.work import ToolAnswer, Work
from stanchion.store import definitions
from stanchion.store.actions import approvals, effects, memory
from stanchion.store.actions.notices import list_notices
from stanchion.store.actions.places import Place
from stanchion.store.db.pages import Paging
from stanchion.store.events import messages, streams
from stanchion.store.people.visibility import Visibility
from stanchion.store.tables import ApprovalRow, OperationRow, RoleRow, RunRow
from tests.support.by_hand import ANA, APPROVAL_SECONDS, RITA, PlayedRun, publish_payer


@pytest.fixture
def run(database):
    return PlayedRun(publish_payer(database))


def pending(run, tool="write"):
    [step] = run.calls((tool, {"amount": 5}))
    assert run.claim(step).next == "needs_approval"
    return step


def approved(run, tool="write"):
    step = pending(run, tool)
    run.decide(step)
    return step


def refused_with(run, step):
    assert not isinstance(run.claim(step), Work)
    return run.operation(step).error.code


def notices(run):
    return [notice["code"] for notice in run.records("notice")]


def test_after_a_crash_each_kind_of_effect_is_treated_as_declared(run):
    for tool in ("read", "idempotent"):
        step = approved(run, tool)
        assert [run.claim(step).job.operation_id for _ in range(2)] == [step.operation_id] * 2

    undeclared, write = approved(run, "undeclared"), approved(run)
    lost = [run.claim(undeclared), run.claim(write)]

    assert [work.job.arguments for work in lost] == [{"amount": 5}] * 2
    assert refused_with(run, undeclared) == "outcome_unknown"
    assert (run.claim(write).next, run.effects()[write.operation_id].status) == ("wait", "reconciling")


def test_an_idempotent_call_is_not_retried_once_its_approval_has_expired(run, clock):
    step = approved(run, "idempotent")
    run.claim(step)

    clock.advance(seconds=APPROVAL_SECONDS)

    assert refused_with(run, step) == "outcome_unknown"


def test_an_approval_is_checked_again_at_dispatch_and_is_listed_as_expired_before_that(run, clock):
    step = approved(run)

    clock.advance(seconds=APPROVAL_SECONDS)

    listed = [
        run.write(approvals.list_approvals, RITA, status, Place(), Paging()).items for status in ("approved", "expired")
    ]
    assert listed == [[], [run.approval(step)]]
    assert (refused_with(run, step), run.effects()) == ("approval_expired", {})


@pytest.mark.parametrize("bound", ["tool", "arguments", "project", "requester", "release", "memory"])
def test_a_change_to_anything_that_the_hash_binds_invalidates_the_approval(run, bound):
    step = approved(run)

    def change(db):
        streams.lock(db, run.scope)
        operation = db.get(OperationRow, step.operation_id)
        payer = definitions.find(db, definitions.AGENT, "payer")
        definitions.add_release(db, payer, definitions.load_release(db, payer.release_id))
        changes = {
            "tool": (operation, "name", "undeclared"),
            "arguments": (operation, "arguments", {"amount": 500}),
            "project": (db.get(RunRow, run.id), "project", "other"),
            "requester": (db.get(RunRow, run.id), "principal", RITA),
            "release": (db.get(RoleRow, run.root), "release_id", payer.release_id),
            "memory": (db.get(ApprovalRow, operation.approval_id), "memory", {"limit": 2}),
        }
        setattr(*changes[bound])

    run.write(change)

    assert (refused_with(run, step), run.effects()) == ("approval_invalidated", {})


def test_memory_that_an_earlier_run_recalled_holds_back_a_write_of_the_next(run):
    run.write(memory.put_entry, ANA, "user", "limit", 50, None)
    run.use_memory("recall")
    run.answer("The limit is 50.")
    following = PlayedRun(run.host, conversation=run.scope)
    [step] = following.calls(("ungated", {}))

    run.write(memory.put_entry, ANA, "user", "limit", 5, None)

    assert (refused_with(following, step), following.effects()) == ("memory_changed_or_expired", {})


def test_memory_that_changes_between_the_decision_and_the_dispatch_holds_the_write_back(run):
    run.write(memory.put_entry, ANA, "user", "limit", 50, None)
    run.use_memory("recall")
    step = approved(run)

    run.write(memory.forget_entry, ANA, "user", "limit")

    assert (refused_with(run, step), run.effects()) == ("memory_changed_or_expired", {})
    assert run.approval(step).status == "invalidated"


def test_an_approval_expires_with_the_memory_behind_it(run, clock):
    expiry = clock.now + timedelta(seconds=10)
    run.write(memory.put_entry, ANA, "user", "limit", 50, expiry)
    run.use_memory("recall")
    step = pending(run)

    clock.advance(seconds=10)

    assert (run.approval(step).expires_at, run.approval(step).status) == (expiry, "expired")
    with pytest.raises(Conflict, match="expired"):
        run.decide(step)
    assert refused_with(run, step) == "memory_changed_or_expired"


def test_a_run_cannot_hide_an_expiry_by_remembering_again(run, clock):
    run.write(memory.put_entry, ANA, "user", "limit", 50, clock.now + timedelta(seconds=10))
    run.use_memory("recall")
    clock.advance(seconds=10)

    run.use_memory("remember", key="limit", value=50)

    assert refused_with(run, *run.calls(("ungated", {}))) == "memory_changed_or_expired"


@pytest.mark.parametrize(
    ("said", "answer", "status", "notice", "told"),
    [
        ("did_not_happen", ToolAnswer(), "confirmed", "late_receipt", None),
        (
            "happened",
            ToolAnswer(failure=Failure(code="tool_error", message="No.")),
            "failed",
            "late_refusal",
            {"error": {"code": "tool_error", "message": "No."}},
        ),
    ],
)
def test_the_calls_own_late_answer_overrides_a_persons_word(run, said, answer, status, notice, told):
    step = approved(run)
    late, _ = run.claim(step), run.claim(step)
    run.resolve(run.operation(step).effect_id, said)

    run.record(late, answer)

    assert (run.effects()[step.operation_id].status, notices(run)) == (status, [notice])
    assert (run.claim(step).next, run.operation(step).effective) == ("done", told)


def test_a_look_up_that_fails_after_another_found_the_receipt_leaves_no_problem(run):
    step = approved(run)
    run.claim(step), run.claim(step)

    for receipt, problem in (({"paid": True}, None), (None, "It raised.")):
        run.write(effects.record_lookup, run.operation(step).effect_id, receipt, problem)

    effect = run.effects()[step.operation_id]
    assert (effect.status, effect.lookup_problem) == ("confirmed", None)


def test_look_ups_back_off_to_ten_minutes(run):
    step = approved(run)
    run.claim(step), run.claim(step)

    pauses = [run.write(effects.record_lookup, run.operation(step).effect_id, None, None).seconds for _ in range(12)]

    assert pauses == [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 600, 600]


def test_an_executor_that_runs_out_of_time_asks_to_cancel_only_its_own_write(run, clock):
    delegation, planners = run.calls(("delegate", {"executor": "clerk", "task": "Pay."}), ("ungated", {}))
    [clerks] = run.calls(("ungated", {}), role=run.claim(delegation).child_id)
    run.claim(planners), run.claim(clerks)

    clock.advance(seconds=APPROVAL_SECONDS)
    run.claim(clerks)

    marked = {operation: effect.cancel_requested_after_dispatch for operation, effect in run.effects().items()}
    assert marked == {planners.operation_id: False, clerks.operation_id: True}


def test_a_stop_that_races_a_dispatch_either_cancels_it_or_is_recorded_on_it(database):
    host, both_ready = publish_payer(database), threading.Barrier(2, timeout=60)

    def at_once(act, *arguments):
        both_ready.wait()
        return act(*arguments)

    with ThreadPoolExecutor(2) as pool:
        for _ in range(5):
            run = PlayedRun(host)
            step = approved(run)
            claiming = pool.submit(at_once, run.claim, step)
            pool.submit(at_once, run.write, endings.stop_run, run.id, STOPPED, "ana").result()

            was_sent = isinstance(claiming.result(), Work)
            seen = run.approval(step).status, [each.cancel_requested_after_dispatch for each in run.effects().values()]
            assert seen == (("approved", [True]) if was_sent else ("cancelled", []))


def test_news_of_a_write_reaches_both_people_though_its_run_is_hidden_and_goes_with_it(run):
    step = approved(run)
    late, _ = run.claim(step), run.claim(step)
    run.resolve(run.operation(step).effect_id, "did_not_happen")
    run.record(late, ToolAnswer())
    run.write(messages.notice, run.scope, run.id, "finding_corrected", "It quotes the file.")
    run.write(lambda db: setattr(db.get(RunRow, run.id), "basis", {"file_deleted": 1}))

    def inbox(db, person):
        page = Visibility(db, person).shown(list_notices(db, person, False, Place(), Paging()))
        return [notice.message for notice in page.items]

    [news] = run.write(inbox, RITA)
    assert "did take effect" in news
    assert run.write(inbox, ANA) == [news, HIDDEN]
    run.write(erasure.erase, run.scope, None)
    assert run.write(inbox, ANA) == run.write(inbox, RITA) == []
