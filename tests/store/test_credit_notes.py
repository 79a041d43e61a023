"""What the gate does with an amount from a credit note, and what its approver is shown."""

import pytest

from tests.support.by_hand import upload
from tests.support.payments import MONA, Payment


def with_credit_note(database, sourced):
    run = Payment.start(database, sourced=sourced)
    run.send("And this.", upload(database, "CREDIT NOTE", "Total 730.00", name="scan.md"))
    return run


def test_it_sources_no_payment_even_where_nobody_would_be_asked(database):
    run = Payment.start(database, sourced={"amount": "files"}, approval=None)
    run.send("And this.", upload(database, "CREDIT NOTE", "Total 730.00", name="scan.md"))

    step, fate = run.ask(amount=730)

    assert fate == "unsourced_argument"
    assert "'credit notes'" in run.operation(step).error.message
    assert run.ask(amount=4200)[1] == "sent"


@pytest.mark.parametrize("sourced", [{"amount": "credit notes"}, {"iban": "find_supplier"}])
def test_an_approver_is_told_that_the_amount_stands_in_a_credit_note(database, sourced):
    run = with_credit_note(database, sourced)

    shown = run.shown_to(MONA, run.approval(run.pending(amount=730)).id)

    [seen] = [each for each in shown.evidence if each.argument == "amount"]
    assert (seen.origin, seen.quote, seen.location) == ("files", "Total 730.00", "in a credit note, not a bill")


def test_a_file_argument_says_that_it_is_a_credit_note(database):
    run = with_credit_note(database, None)
    [step] = run.calls(("archive", {"invoice": "s2", "more": ["s1"]}))
    run.fate(step)

    assert [each.location for each in run.approval(step).evidence] == ["which holds a credit note", None]
