"""Paragraphs, tables and page furniture, and where each passage stands."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stanchion.documents.layout import read_scans
from stanchion.documents.layout.page import Fragment, Scan
from stanchion.documents.source import Source
from tests.documents.drawn import Page, drawn, line, lines, rectangle, table, text
from tests.documents.files import LIMIT, read, texts

FULL = "The supplier shall deliver the pumps to the site no later than the date agreed with"
XS = (72, 200, 300, 400)


def reads(*pages):
    return texts("a.pdf", drawn(*pages))


def test_justified_typewriting_is_prose():
    typed = [
        "This   Agreement   shall  be  governed  by  the  laws",
        "regarding      bankruptcy,     insolvency,      fraud",
        "receivership     or     other     similar     matters",
        "of the State of New York.",
    ]
    words = [(72 + 6 * at, 100 + 12 * y, letter) for y, each in enumerate(typed) for at, letter in enumerate(each)]

    page = "".join(text(*each, 10, "M") for each in words if each[2] != " ")

    assert reads(page) == [" ".join(" ".join(typed).split())]


def test_hanging_numbers_and_definitions_are_prose():
    clauses = [("12.1", FULL), ("", "Acme."), ("12.2", "Payment is due in 30 days.")]
    terms = [
        ('"Fee"', "means the sum that is set out in the order"),
        ("", "form."),
        ('"Site"', "means the works at Hull."),
    ]

    assert reads(table((72, 130), 100, clauses) + table((72, 200), 300, terms)) == [
        f"12.1 {FULL} Acme.",
        "12.2 Payment is due in 30 days.",
        '"Fee" means the sum that is set out in the order form.',
        '"Site" means the works at Hull.',
    ]


def furnished(number, body, invoice=7):
    return (
        text(72, 40, f"Invoice {invoice}")
        + body
        + text(72, 750, f"Acme Ltd, page {number} of 3")
        + text(300, 775, str(number))
    )


@pytest.mark.parametrize("ending", ["the buyer in writing.", "Acme in writing."])
def test_a_sentence_runs_on_past_footers_and_headers_which_are_kept_once(ending):
    pages = [
        furnished(1, text(72, 700, FULL)),
        furnished(2, text(72, 100, ending)),
        furnished(3, text(72, 100, "End."), 8),
    ]

    passages = read("a.pdf", drawn(*pages)).passages

    assert [each.text for each in passages] == [
        "Invoice 7",
        f"{FULL} {ending}",
        "Acme Ltd, page 1 of 3",
        "Invoice 8",
        "End.",
    ]
    assert [(box.page, passages[1].text[box.start : box.end]) for box in passages[1].boxes] == [(1, FULL), (2, ending)]


def test_a_sentence_runs_on_past_a_footnote():
    first = text(72, 660, FULL) + text(72, 700, "* Prices exclude tax.", 8)

    assert reads(first, text(72, 100, "the buyer.")) == [f"{FULL} the buyer.", "* Prices exclude tax."]


@pytest.mark.parametrize(
    ("head", "tail", "word"),
    [("manu-", "facturers", "manufacturers"), ("non-", "members", "non-members"), ("site-", "agreed", "site-agreed")],
)
def test_a_hyphen_at_the_end_of_a_line_stays_only_if_it_is_the_words_own(head, tail, word):
    assert reads(lines(72, 100, [f"{FULL} {head}", f"{tail} only."])) == [f"{FULL} {word} only."]


def test_the_items_of_one_sentence_stay_together():
    parts = ["The buyer shall not:", "(a) resell the pumps; or", "(b) copy them."]

    assert reads(lines(72, 100, parts, step=24)) == [" ".join(parts)]


@pytest.mark.parametrize("is_repeated", [False, True])
def test_a_table_keeps_its_names_on_the_next_page(is_repeated):
    header = ("Item", "Owner", "Out", "In")
    first = table(XS, 660, [header, ("Pumps", "Ana", "10", ""), ("Pipes", "Eve", "", "20")])
    second = table(XS, 60, [header] * is_repeated + [("Valves", "Ben", "", "30"), ("Seals", "Ben", "40", "")])

    assert reads(first, second)[2:] == ["Item: Valves | Owner: Ben | In: 30", "Item: Seals | Owner: Ben | Out: 40"]


def test_tables_side_by_side_are_read_one_after_the_other():
    rows = [("Item", "Cost", "Item", "Cost"), ("Pumps", "10", "Seals", "30"), ("Pipes", "20", "Tanks", "40")]

    assert reads(table((72, 160, 330, 420), 100, rows)) == [
        f"Item: {item} | Cost: {cost}" for item, cost in (("Pumps", 10), ("Pipes", 20), ("Seals", 30), ("Tanks", 40))
    ]


@pytest.mark.parametrize("starts", [(200, 360), (230, 390)], ids=["set left", "centred"])
def test_a_header_of_two_rows_names_each_column_with_its_group(starts):
    rows = [("Team", "Q1", "Q2", "Q1", "Q2"), ("North", "100", "110", "140", "155"), ("South", "1", "2", "3", "4")]

    page = table(starts, 100, [("Budget", "Actual")]) + table((72, 200, 280, 360, 440), 114, rows)

    assert reads(page)[0] == "Team: North | Budget / Q1: 100 | Budget / Q2: 110 | Actual / Q1: 140 | Actual / Q2: 155"


def test_a_wrapped_cell_stays_in_its_row():
    rows = [("Item", "Owner", "Cost"), ("Pumps for the", "Ana", "10"), ("North site", "", ""), ("Pipes", "Eve", "20")]
    rules = "".join(line(70, y, 350, y) for y in (89, 103, 131, 145))

    assert reads(table(XS[:3], 100, rows) + rules) == [
        "Item: Pumps for the North site | Owner: Ana | Cost: 10",
        "Item: Pipes | Owner: Eve | Cost: 20",
    ]


def test_labelled_values_have_no_header():
    assert reads(table(XS[:2], 100, [("Name", "Ana"), ("City", "Rome"), ("Age", "41")])) == [
        "Name | Ana",
        "City | Rome",
        "Age: 41",
    ]


@pytest.mark.parametrize(
    ("page", "corner"),
    [
        (Page(text(153, 198, "Paid")), (0.25, 0.24)),
        (Page(text(153, 198, "Paid"), entries="/CropBox[153 396 459 792]"), (0, 0.48)),
        (Page(text(153, 198, "Paid"), entries="/Rotate 90"), (0.75, 0.25)),
        (Page("0 1 -1 0 792 0 cm " + text(198, 153, "Paid"), entries="/Rotate 90"), (0.25, 0.24)),
    ],
    ids=["plain", "cropped", "turned on its side", "turned upright"],
)
def test_boxes_are_fractions_of_the_page_as_it_is_drawn(page, corner):
    (passage,) = read("a.pdf", drawn(page)).passages

    assert passage.text == "Paid"
    assert (passage.boxes[0].left, passage.boxes[0].top) == pytest.approx(corner, abs=0.01)


def test_each_passage_of_a_long_paragraph_has_its_own_page_and_boxes():
    sentences = [f"{FULL} Acme. The buyer pays for"] + ["them. " + FULL + " Acme and pays for"] * 5

    passages = read("a.pdf", drawn(lines(30, 650, sentences), lines(30, 90, [*sentences[1:] * 2, "them."]))).passages

    assert (passages[0].location, passages[-1].location, passages[-1].page) == ("page 1", "page 2", 2)
    for passage in passages:
        assert " ".join(passage.text[box.start : box.end] for box in passage.boxes) == passage.text
    assert passages[0].boxes[-1].right < passages[1].boxes[0].left < passages[0].boxes[-2].right


def test_the_boxes_of_a_turned_scan_are_turned_back():
    # Turning counter-clockwise brings the picture's top right corner to the top left.
    scan = Scan(200, 100, [Fragment("Paid", 0, 0, 50, 10)], 90, False, 100, 200)
    source = Source("a.png", b"", LIMIT)

    (block,) = read_scans(source, [None, scan, Scan(9, 9, [], 0, True, 9, 9)])

    (box,) = block.boxes
    assert (block.ocr, box.page, box.left, box.top, box.right, box.bottom) == (True, 2, 0.9, 0, 1, 0.25)
    assert [warning.code for warning in source.warnings.all()] == ["barely_legible", "no_text"]


@pytest.mark.parametrize(
    ("number", "top", "expected"),
    [
        ("7", 940, "[perhaps a page number] 7"),
        ("- 12 -", 40, "[perhaps a page number] - 12 -"),
        ("420", 600, "420"),
        ("2027", 940, "2027"),
    ],
)
def test_a_lone_pages_number_is_marked_as_no_part_of_its_text(number, top, expected):
    fragments = [Fragment("The fee is due.", 100, 300, 400, 320), Fragment(number, 480, top, 520, top + 20)]
    scan = Scan(1000, 1000, fragments, 0, True, 1000, 1000)

    blocks = read_scans(Source("a.png", b"", LIMIT), [scan])

    assert [f"[{each.mark}] {each.text}".removeprefix("[] ") for each in blocks] == ["The fee is due.", expected]


WORDS = st.sampled_from(["Total", "1,200", "the pumps", "Name:", "(a)", "12.1", "Paid.", "2027", "[x]", "水泵", FULL])
PLACED = st.tuples(WORDS, st.integers(0, 5), st.integers(0, 12), st.sampled_from([8, 10, 11, 20]))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(PLACED, min_size=1, max_size=40))
def test_no_layout_loses_a_word(placed):
    fragments = [
        Fragment(f"{word}q{n}z" if n % 3 else word, 100 * x, 200 + 13 * y, 100 * x + 5 * len(word), 200 + 13 * y + size)
        for n, (word, x, y, size) in enumerate(placed)
    ]

    blocks = read_scans(Source("a.png", b"", LIMIT), [Scan(1000, 1000, fragments, 0, True, 1000, 1000)])

    found = " ".join(block.text for block in blocks)
    assert [n for n in range(len(placed)) if n % 3 and f"q{n}z" not in found] == []


def test_an_address_beside_labelled_values_has_no_header():
    rows = [("Acme Ltd", "Customer", "Bolt plc"), ("Dock Road", "Date", "7 March 2027"), ("Hull", "Terms", "Net 30")]

    assert reads(table(XS[:3], 100, rows)) == [" | ".join(row) for row in rows]


def test_accounts_keep_each_currency_sign_with_its_figure_under_its_year():
    rows = [("", "", "2026", "", "2025"), ("Cash", "$", "1,200", "$", "900"), ("Stock", "", "300", "", "(250)")]

    assert reads(table((72, 300, 330, 400, 430), 100, rows)) == [
        "Cash | 2026: $1,200 | 2025: $900",
        "Stock | 2026: 300 | 2025: (250)",
    ]


def test_boxes_in_a_table_are_its_cells():
    names = table(XS[:3], 100, [("Item", "Yes", "No"), ("Pumps", "", ""), ("Pipes", "", "")])
    boxes = "".join(rectangle(x, y, 9, 9, "S") for x in XS[1:3] for y in (106, 120))

    assert reads(names + boxes + line(200, 106, 209, 115) + line(300, 120, 309, 129)) == [
        "Item: Pumps | Yes: [x] | No: [ ]",
        "Item: Pipes | Yes: [ ] | No: [x]",
    ]


@pytest.mark.parametrize(("x", "every", "last"), [(40, 1, 15), (40, 5, 15), (560, 5, 15), (40, 1, 45)])
def test_line_numbers_in_the_margin_are_left_out(x, every, last):
    prose = [FULL, *[FULL.lower()] * 13, "the buyer."]
    numbers = "".join(text(x, 87 + 13 * number, str(number)) for number in range(every, last + 1, every))

    assert " ".join(reads(numbers + lines(72, 100, prose))) == " ".join(prose)


@pytest.mark.parametrize("ending", [";", ""])
def test_the_numbers_of_items_are_kept(ending):
    items = [(str(number), FULL.lower() + ending) for number in range(1, 5)]

    assert " ".join(reads(table((40, 72), 100, items))) == " ".join(map(" ".join, items))


@pytest.mark.parametrize(("title", "font"), [("Bill to", "B"), ("Bill to:", "F")])
def test_an_address_is_read_apart_from_the_labelled_values_beside_it(title, font):
    address = text(72, 100, title, font=font) + lines(72, 114, ["Acme Ltd", "Leeds"], 14)
    labelled = table((350, 470), 100, [("Invoice", "INV-2041"), ("Terms", "Net monthly"), ("Buyer", "Ana")])

    assert reads(address + labelled) == [
        f"{title} Acme Ltd Leeds",
        "Invoice | INV-2041",
        "Terms | Net monthly",
        "Buyer | Ana",
    ]


def test_bold_labels_between_their_values_name_no_columns():
    labels = table((72, 300), 100, [("Name", "Team"), ("Manager", "Site"), ("Status", "Grade")], font="B")
    values = table((180, 400), 100, [("Ana", "Sales"), ("Ben", "Leeds"), ("Active", "Senior")])

    assert reads(labels + values)[:2] == ["Name | Ana | Team | Sales", "Manager | Ben | Site | Leeds"]


def test_groups_of_columns_with_the_same_names_are_one_table_apart_from_the_one_above():
    above = table((72, 200), 40, [("Holder", "Ana"), ("Cover", "Full")])
    header = text(185, 100, "2025", font="B") + text(345, 100, "2026", font="B") + text(72, 110, "Region", font="B")
    names = table((150, 220, 310, 380), 120, [("Plan", "Actual") * 2], font="B")
    rows = table((72, 150, 220, 310, 380), 138, [("North", "10", "12", "14", "16"), ("South", "20", "22", "24", "26")])

    assert reads(above + header + names + rows)[2] == (
        "Region: North | 2025 / Plan: 10 | 2025 / Actual: 12 | 2026 / Plan: 14 | 2026 / Actual: 16"
    )


@pytest.mark.parametrize("stray", ["32", "E - 12", "-" * 60])
def test_a_number_or_a_rule_at_a_page_break_opens_no_sentence(stray):
    pages = text(72, 300, f"{FULL} Acme") + text(200, 340, stray), text(72, 100, "in writing.")

    assert reads(*pages) == [f"{FULL} Acme in writing.", stray]


def test_a_sentence_does_not_run_on_past_the_opening_of_another_item():
    following = text(72, 90, "2) For goods in Schedule B:") + lines(72, 130, [f"{FULL} them", "in writing."])

    assert reads(lines(72, 600, [FULL, f"{FULL} Acme"]), following)[1:] == [
        "2) For goods in Schedule B:",
        f"{FULL} them in writing.",
    ]


def test_lines_at_the_top_of_a_page_keep_their_order():
    parties = ["Northern Pumps and Valves, Inc.,", "Acme Trading, LLC.", "and", "Hull Works, Ltd."]

    assert reads(lines(72, 80, parties) + text(72, 300, FULL))[:4] == parties


def test_words_that_are_drawn_twice_are_read_once():
    written = ["The fee is 4,200 a year,", *["and is paid"] * 5, "in May."]
    page = lines(72, 300, written) + text(72.3, 300, written[0])

    assert " ".join(reads(page)) == " ".join(written)


def test_the_same_narrow_letter_twice_is_no_overprint():
    assert reads(text(72, 300, "a") + text(78.1, 300, "l", font="B") + text(80.6, 300, "l")) == ["all"]


@pytest.mark.parametrize(("mark", "expected"), [("th", "5th"), ("2", "5^2")])
def test_a_raised_mark_that_is_drawn_last_stands_in_its_gap(mark, expected):
    parts = [(72, 300, "Pay by the 5"), (149, 300, " day of each month, or on the"), (72, 313, "next working day.")]
    body = "".join(text(*each, 10, "M") for each in parts)

    assert reads(body + text(144, 296, mark, 4.5, "M")) == [
        f"Pay by the {expected} day of each month, or on the next working day."
    ]
