"""What counts as having seen a value, and who fills which place of an approval."""

from datetime import UTC, datetime
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stanchion import Approval
from stanchion.domain.approvals import applying
from stanchion.domain.matching import Value, bare
from stanchion.domain.signatures import Signature, SignerMatching
from stanchion.domain.value_index import ValueIndex
from tests.documents.drawn import drawn, table
from tests.documents.files import texts as texts_of

IBAN, PRINTED = "DE89370400440532013000", "DE89 3704 0044 0532 0130 00"


def stands_in(value, text):
    sought = Value(value)
    stands = sought.needle in bare(text) and sought.span_in(text) is not None
    assert is_indexed(sought, text) or not stands
    return stands


def is_indexed(value, field):
    index = ValueIndex()
    for item, fields in enumerate([["?"], [field], ["!"]]):
        index.add(item, fields)
    return 1 in index.candidates(value)


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        (4200, ["4,200.00", "Total: $4200.", "EUR4200", "4.200,00 €", "4'200.00", "共4200元", "4,200^1"]),
        (4200, ["(see 4200 above)", "4200EUR", "a | Sum: 4200 | b", "forty-two dollars ($4,200)"]),
        (-4200, ["-4,200.00", "−4200", "(4,200.00)", "$(4,200)", "-$4,200", "€ -4200", "4,200.00-", "4,200.00 CR"]),
        (4200, ["4.200,-", "4.200,-- €", "4.200 €", "4.200 Euro", "CHF 4'200.–", "Rs.4,200/-", "$4,200/month"]),
        (4200, ["Total.......4200", "Total.....4,200.00", "Total-----4200-----", "4200zł", "R$ 4.200,00", "Bakr 4200"]),
        (-4200, ["-R$ 4.200,00", "-A$4,200", "(NZ$4,200)", "-ZAR 4,200", "-₩4200", "(4 200,00 zł)", "Sum: 4 200 kr-"]),
        (-4200, ["Sum: - 4.200,00", "a | - $4,200", "− 4200", "( 4,200.00 )", "-€\u00a04.200,00", "-4.200,-"]),
        (-4200, ["Total ‒4,200", "Total ﹣4,200"]),
        (2206, ["Total due: 2 206.00", "The total is 2 206,00 €.", "Widget $2 206.00", "Widget 2\u202f206,00"]),
        (2050, ["Widget 2 050.00"]),
        (500, ["Debit: - | Credit: 500", "Amount: 500 | Tax: -", "- 500 for rent", "500 - thanks", "- | Rent | 500"]),
        (4200, ["Sum: 4 200,00", "4.200 € | 3,50 €", "4,200 of 1,000,000"]),
        ("123456789", ["Customer 123 456 789"]),
        (4.25, ["4.25 €", "4,25 €", "€4.250", "4.250"]),
        (0.5, ["0.50", "at .5 each", "0,5"]),
        (0, ["0", "0.00"]),
        (123456, ["1,23,456"]),
        (IBAN, [f"Pay to {PRINTED}.", f"IBAN:{IBAN}", f"IBAN {PRINTED} BIC COBADEFF", f"{PRINTED} 4,200.00"]),
        (PRINTED, [IBAN]),
        ("Acme Ltd", ["From Acme\u00a0 Ltd, London"]),
        ("4200", ["order 4200."]),
    ],
)
def test_a_value_is_seen_however_it_is_spaced_or_grouped(value, texts):
    assert [text for text in texts if not stands_in(value, text)] == []


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        (420, ["4,200.00", "4200", "0420", "420.5"]),
        (200, ["4,200.00", "4 200", "4.200", "100-200", "1,200^200", "200k", "200 million"]),
        (4200, ["-4,200.00", "(4,200.00)", "INV-4200", "INV4200", "4200-B", "42.00", "4,200.01", "14200", "a/4200"]),
        (-4200, ["4200", "INV-4200", "100-4200"]),
        (4200, ["-R$ 4.200,00", "Sum: - 4.200,00", "( 4,200.00 )", "4,200.00 Cr", "-CHF\u00a04200", "4200/b"]),
        (4.2, ["4.200,-", "4.200 €", "4.2 Cr"]),
        (0.42, ["Total.......4200"]),
        (2026, ["2026-03-04", "04.03.2026", "3/4/2026"]),
        (3704, [PRINTED]),
        (True, ["true", "1"]),
        ("", ["", "anything"]),
        (IBAN, [f"{IBAN}1", f"X{IBAN}", IBAN.lower(), IBAN.replace("0", "O")]),
        ("DE8937040044", [PRINTED, IBAN, PRINTED.replace(" ", "\u00a0")]),
        ("044053201300", [PRINTED]),
        ("bob@acme.example", ["jim.bob@acme.example", "bob@acme.example.test"]),
        ("INV-42", ["INV-420", "INV-42-B"]),
        ("4200", ["-4200", "4200.50", "1,4200"]),
    ],
)
def test_a_part_or_another_sign_is_not_the_value(value, texts):
    assert [text for text in texts if stands_in(value, text)] == []


@pytest.mark.parametrize(
    ("readings", "texts"),
    [
        ([2206, 2, 206, "2206.00"], ["2 206.00", "Widget 2 206.00", "Widget: 2 206,00 €", "Total 2 206.00"]),
        ([2206, 2, 206], ["Qty Amount: 2 206.00", "Total: 5 | Widget | 2 206.00", "Total:\nWidget 2 206.00"]),
        ([500, -500, "500.00"], ["Discount | - | 500.00", "Item: Discount | − | Amount: 500.00", "-: 500.00"]),
        ([500, -500], ["Amount: - | 500", "Sign: - | Amount: 500", "a | - | $ | 500", "a | -$ | 500", "- 500.00"]),
        ([500, -500], ["Amount: 500 | -", "Discount: 500 -", "a | ( | 500 | )", "Sum: 500 | Side: CR", "Rebate - 500"]),
        ([4200, -4200], ["Total - 4,200", "Amount due – $4,200.00", "Balance EUR - 4.200,00", "Total - 4 200"]),
        ([4200, -4200], ["Total — 4,200", "Total: —4,200", "Total ‒ 4,200", "Total -\u00a04,200", "Total- 4,200"]),
        ([1250, 1.25], ["Menge: 1,250 | Preis: 3,50", "Menge: 1.250 | Preis: 3,50"]),
    ],
)
def test_a_figure_that_can_be_read_in_two_ways_shows_neither(readings, texts):
    assert [(value, text) for value in readings for text in texts if stands_in(value, text)] == []
    assert all(Value(readings[0]).is_used_in([text]) for text in texts if "1.250" not in text)


@pytest.mark.parametrize("sign_at", [300, 380, 392])
@pytest.mark.parametrize("above", [[], [["Item", "", "Amount"], ["Widget", "", "900.00"]]])
def test_a_minus_in_a_cell_of_its_own_in_a_pdf_does_not_show_the_positive_amount(above, sign_at):
    *_, row = texts_of("credit.pdf", drawn(table([72, sign_at, 400], 100, [*above, ["Discount", "-", "500.00"]])))

    assert ("500.00" in row, stands_in(500, row)) == (True, False)


@given(st.integers(-(10**12), 10**12), st.integers(-(10**12), 10**12))
def test_a_printed_amount_shows_itself_and_no_other(cents, other):
    english = f"{cents / 100:,.2f}"
    for printed in english, english.translate(str.maketrans(",.", ".,")), english.replace(",", " "):
        assert stands_in(cents / 100, f"Total: {printed} EUR")
        assert stands_in(other / 100, f"Total: {printed} EUR") == (other == cents)
        assert Value(cents / 100).is_used_in({"note": f"Pay {printed}."})


FIELDS = st.text("0012., -aÉ", max_size=12) | st.integers() | st.floats(allow_nan=False, allow_infinity=False)


@given(FIELDS | st.booleans(), st.text("01., a", max_size=3), FIELDS)
def test_the_index_leaves_out_nothing_that_shows_or_uses_a_value(value, gap, other):
    for sought in Value(value), Value(value, may_be_number=True):
        for field in value, other, f"{other}{gap}{value}", f"{value}{gap}{other}":
            if sought.is_field(field) or sought.is_used_in([field]):
                assert is_indexed(sought, field)


def test_a_field_counts_only_whole():
    assert all(map(Value(4200).is_field, [4200, 4200.0, "4,200.00", "$4200", "4 200", "4.200,00\u00a0€"]))
    assert not any(map(Value(4200).is_field, [-4200, "about 4200", "4200 or 5", True]))
    assert not any([Value(1).is_field(True), Value(True).is_field(1), Value(IBAN).is_field(f"Pay to {IBAN}")])
    assert Value("4200.00", may_be_number=True).is_field(4200)


@pytest.mark.parametrize("arguments", [{"a": PRINTED.lower()}, {"a": IBAN[:9], "b": IBAN[9:]}, {IBAN: 1}, [f"x{IBAN}"]])
def test_a_disguised_use_is_still_a_use(arguments):
    assert Value(IBAN).is_used_in(arguments)
    assert not Value("GB29NWBK60161331926819").is_used_in(arguments)


@pytest.mark.parametrize(
    ("amount", "applies"),
    [
        (100, False),
        (99.5, False),
        (100.0, False),
        (100.01, True),
        (101, True),
        ("5", True),
        (None, True),
        (2**70, True),
    ],
)
def test_a_rule_applies_unless_its_condition_is_plainly_false(amount, applies):
    tier, odd = Approval(when="arguments.amount > 100"), [Approval(when="arguments.other > 1"), Approval(when="0")]

    assert applying([tier, *odd], {"amount": amount}, []) == [tier] * applies + odd


ROLES = st.sampled_from("abc")


@given(
    st.lists(st.builds(Approval, role=ROLES, count=st.integers(1, 2)), min_size=1, max_size=3),
    st.lists(st.lists(ROLES, min_size=1, unique=True), max_size=5),
)
def test_rules_are_met_exactly_when_different_people_can_fill_every_place(rules, people):
    at, places = datetime(2027, 1, 1, tzinfo=UTC), [rule.role for rule in rules for _ in range(rule.count)]
    signed = [
        Signature(by=f"p{number}", role=roles[0], roles=roles, decision="approve", reason=None, at=at)
        for number, roles in enumerate(people)
    ]

    matching = SignerMatching(rules, signed, "ana")

    assignments = permutations(people, len(places))
    assert matching.is_complete == any(all(map(list.__contains__, each, places)) for each in assignments)
    assert sorted(by for rule in matching.tallies for by in rule.signed_by) == [each.by for each in matching.signatures]
    for rule in matching.tallies:
        another = Signature(by="new", role=rule.role, roles=[rule.role], decision="approve", reason=None, at=at)
        assert rule.wanted == (
            len(SignerMatching(rules, [*signed, another], "ana").signatures) > len(matching.signatures)
        )
