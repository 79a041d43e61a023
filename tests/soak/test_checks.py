"""Each of the soak's checks can fail, and fails alone."""

from random import Random

import pytest

from tests.soak import checks
from tests.soak.checks import CHECKS, Errand, Evidence
from tests.soak.disturbances import ACTIONS, PARTS, plan


def events(*numbers):
    return [{"seq": seq, "type": "card.updated", "data": {"card": {"id": "c", "version": seq}}} for seq in numbers]


def run(status, code=None):
    return {"status": status, "error": code and {"code": code}}


REFUND = {"order": "A1", "amount": 10}


def evidence(approved=(REFUND,), sent=(REFUND,), **changes):
    sound = {
        "heard": events(1, 2, 3),
        "stored": events(1, 2, 3),
        "runs": [run("succeeded")],
        "cards": [{"id": "c", "version": 3}],
        "effects": [{"status": "confirmed", "arguments": REFUND}],
    }
    return Evidence([Errand("errand", **sound | changes)], list(approved), list(sent))


BREACHES = [
    (checks.every_accepted_run_ends, evidence(runs=[])),
    (checks.every_accepted_run_ends, evidence(runs=[run("reconciling")])),
    (checks.every_accepted_run_ends, evidence(runs=[run("succeeded")] * 2)),
    (checks.only_a_call_lost_three_times_fails_a_run, evidence(runs=[run("interrupted", "interrupted")])),
    (checks.no_write_is_sent_twice, evidence(sent=[REFUND, REFUND])),
    (checks.no_write_is_sent_unapproved, evidence(approved=[])),
    (checks.no_write_is_sent_unapproved, evidence(sent=[REFUND | {"amount": 11}])),
    (checks.no_receipt_is_invented, evidence(sent=[])),
    (checks.streams_have_no_gap_or_repeat, evidence(heard=events(1, 3))),
    (checks.streams_have_no_gap_or_repeat, evidence(heard=events(1, 2, 2, 3))),
    (checks.streams_have_no_gap_or_repeat, evidence(heard=events(1, 2))),
    (checks.streams_have_no_gap_or_repeat, evidence(heard=events(1, 3), stored=events(1, 3))),
    (checks.cards_equal_their_events, evidence(cards=[{"id": "c", "version": 2}])),
    (checks.cards_equal_their_events, evidence(cards=[])),
]


def failing(found):
    return [check for check in CHECKS if list(check(found))]


def test_sound_evidence_passes_and_every_check_has_a_breach():
    assert failing(evidence()) == failing(evidence(runs=[run("failed", "worker_lost")])) == []
    assert {check for check, _ in BREACHES} == set(CHECKS)


@pytest.mark.parametrize(("check", "breach"), BREACHES)
def test_a_breach_fails_its_own_check(check, breach):
    assert failing(breach) == [check]


def test_a_seed_fixes_the_plan_and_the_smallest_plan_does_everything_to_every_part():
    smallest = plan(1, Random(7))

    assert smallest == plan(1, Random(7)) != plan(1, Random(8))
    assert {(each.part, each.action) for each in smallest} == {(part, action) for part in PARTS for action in ACTIONS}
