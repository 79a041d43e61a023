import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stanchion.documents.tables import SPANNED, describe_rows
from tests.documents.files import located, read_whole, texts
from tests.documents.workbooks import workbook

ROWS = ["Item: Pumps | Cost: 1,5", "Item: Valves | Cost: 3,5"]


@pytest.mark.parametrize(
    "source",
    [
        'Item,Cost\nPumps,"1,5"\nValves,"3,5"',
        'Item, Cost\r\nPumps, "1,5"\r\nValves, "3,5"\r\n',
        "Item;Cost\rPumps;1,5\rValves;3,5\r",
        "\ufeffItem\tCost\nPumps\t1,5\nValves\t3,5\n",
        "sep=|\nItem|Cost\nPumps|1,5\nValves|3,5\n",
        "\n;Item;Cost;\n\n;Pumps;1,5;\n;;;\n;Valves;3,5;\n\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(source):
    assert texts("a.csv", source) == ROWS


def test_a_tsv_file_is_split_at_its_tabs():
    assert texts("a.tsv", "Item\tCost\nPumps\t1,5\nValves\t3,5\n") == ROWS


def test_titles_above_the_header_are_kept_and_rows_keep_their_numbers():
    source = "Budget, final\nPrinted:;2027-01-05\n\nItem;Cost\nPumps;1,5\n\nValves;3,5\n"

    assert located("a.csv", source) == [
        ("row 1", "Budget, final"),
        ("row 2", "Printed: 2027-01-05"),
        ("row 5", ROWS[0]),
        ("row 7", ROWS[1]),
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Item,2026,2027\nPumps,1,2", ["Item: Pumps | 2026: 1 | 2027: 2"]),
        ("Fee,100\nStart,14 March 2027", ["Fee: 100", "Start: 14 March 2027"]),
        ("Start,2027-03-14\nFee,100", ["Start: 2027-03-14", "Fee: 100"]),
        ("By,Ana\nItem,Due,Cost\nA,May,1", ["By | Ana", "Item: A | Due: May | Cost: 1"]),
        ("Club,,Wins\nTeam,Town,Cups\nBlues,STL,1", ["Club | Wins", "Team: Blues | Town: STL | Cups: 1"]),
        ("Item,Cost", ["Item | Cost"]),
        ("Item,Cost,Note\nPumps,1,", ["Item | Cost | Note", "Item: Pumps | Cost: 1"]),
        ("Item,Cost\nPumps,1,extra", ["Item: Pumps | Cost: 1 | extra"]),
        ('Item,Note\nPumps,"two\nlines"', ["Item: Pumps | Note: two lines"]),
        ("Item,Cost\nA,1\n\nStaff\nName,Days\nAna,2", ["Item: A | Cost: 1", "Staff", "Name: Ana | Days: 2"]),
        ("Item,Cost\nA,1\n\nB,TBD\nC,2", ["Item: A | Cost: 1", "Item: B | Cost: TBD", "Item: C | Cost: 2"]),
    ],
)
def test_column_names_are_taken_only_from_a_header(source, expected):
    assert texts("a.csv", source) == expected


def test_a_very_wide_row_is_cut_between_cells():
    columns = range(200)
    source = ",".join(f"name {n}" for n in columns) + "\n" + ",".join(f"value {n}" for n in columns)

    parts = texts("a.csv", source)

    assert len(parts) > 1
    assert " | ".join(parts) == " | ".join(f"name {n}: value {n}" for n in columns)


def described(table, **options):
    """`table` has a semicolon between rows, a comma between cells, and < in a cell that is merged from its left."""
    rows = [[SPANNED if cell == "<" else cell for cell in row.split(",")] for row in table.split(";")]
    return [text for _, text in describe_rows(rows, **options)]


@pytest.mark.parametrize(
    "header",
    [
        "Depot,Budget,<,Actual,<;Depot,Q1,Q2,Q1,Q2",
        "Depot,Budget,,Actual,;,Q1,Q2,Q1,Q2",
        ",Budget,,Actual,;Depot,Q1,Q2,Q1,Q2",
        ",,Budget,,Actual;Depot,Q1,Q2,Q1,Q2",
        "Depot,Budget,Budget,Actual,Actual;Depot,Q1,Q2,Q1,Q2",
    ],
)
@pytest.mark.parametrize("header_rows", [0, 2])
def test_a_header_of_two_rows_names_each_column_with_both(header, header_rows):
    assert described(f"{header};North,1,2,3,4", header_rows=header_rows) == [
        "Depot: North | Budget / Q1: 1 | Budget / Q2: 2 | Actual / Q1: 3 | Actual / Q2: 4"
    ]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (",Plan,<;,2027,<;,Q1,Q2;A,1,2", ["A | Plan / 2027 / Q1: 1 | Plan / 2027 / Q2: 2"]),
        (",X,,Y,,;,Q1,Q2,Q1,Q2,Note;A,1,2,3,4,ok", ["A | X / Q1: 1 | X / Q2: 2 | Y / Q1: 3 | Y / Q2: 4 | Note: ok"]),
        (
            ",,Year,,Change,;,2027,2026,2025,Sum,Rate;A,1,2,3,4,5",
            ["Year | Change", "A | 2027: 1 | 2026: 2 | 2025: 3 | Sum: 4 | Rate: 5"],
        ),
        ("Customer,Acme,<;Item,Due,Cost;A,May,1", ["Customer | Acme", "Item: A | Due: May | Cost: 1"]),
        (",2027,2026;Rating,AA,BB;Sales,1,2", ["Rating | 2027: AA | 2026: BB", "Sales | 2027: 1 | 2026: 2"]),
        (
            "Item,Colour,Size;Hat,red,big;,blue,small;Cap,1,2",
            ["Item: Hat | Colour: red | Size: big", "Colour: blue | Size: small", "Item: Cap | Colour: 1 | Size: 2"],
        ),
        ("Details,,Values;Item,Due,Cost;A,2027-03-14,1", ["Details | Values", "Item: A | Due: 2027-03-14 | Cost: 1"]),
        ("Customer,:,Acme;Fee,:,100", ["Customer: Acme", "Fee: 100"]),
        ("A,12 pallets;B,7 pallets", ["A: 12 pallets", "B: 7 pallets"]),
    ],
)
def test_a_name_is_put_only_on_the_columns_that_it_is_known_to_cover(table, expected):
    assert described(table) == expected


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("Item,Weight,Price;,kg,EUR;Pump,12,300", "Item: Pump | Weight (kg): 12 | Price (EUR): 300"),
        ("Item,Weight,Count;-,[kg],-;Pump,12,3", "Item: Pump | Weight (kg): 12 | Count: 3"),
        ("Weight,Length;kg,m;12,3", "Weight (kg): 12 | Length (m): 3"),
        (",2027,2026;,£000,£000;Fees,1,2", "Fees | 2027 (£000): 1 | 2026 (£000): 2"),
    ],
)
def test_a_row_of_units_joins_the_names(table, expected):
    assert described(table) == [expected]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Item,Unit\nDescription,Price", ["Item / Description: Pump | Unit / Price: 100"]),
        ("Invoice,Amount\nNo.,Net", ["Invoice / No.: Pump | Amount / Net: 100"]),
        ("Item,Budget\n,Phase one", ["Item: Pump | Budget / Phase one: 100"]),
        ("Item,Cost\n,2027", ["Item: Pump | Cost / 2027: 100"]),
        ("Customer,Acme\nItem,Cost", ["Customer | Acme", "Item: Pump | Cost: 100"]),
    ],
)
def test_two_columns_take_their_names_from_two_unmerged_rows(header, expected):
    reading = read_whole("a.csv", f"{header}\nPump,100\nValve,200".encode())

    assert ([each.text for each in reading.passages[:-1]], reading.warnings) == (expected, [])


def test_one_column_of_several_may_have_a_second_name():
    assert described("Item,Qty,Unit;,,Price;Pump,2,50") == ["Item: Pump | Qty: 2 | Unit / Price: 50"]


def test_the_first_row_of_a_form_is_no_second_header():
    assert described("Field,Value;Status,Due;Amount,100;Fee,5")[0] == "Field: Status | Value: Due"


@pytest.mark.parametrize(
    ("bold_rows", "first", "warnings"),
    [
        (2, "Item / Spare part: Pump | Cost / Delivered: 100", []),
        (1, "Item: Spare part | Cost: Delivered", []),
        (0, "Item: Spare part | Cost: Delivered", ["uncertain_header"]),
    ],
)
def test_bold_type_tells_a_second_row_of_names_from_data_or_else_there_is_a_warning(bold_rows, first, warnings):
    rows = [("Item", "Cost"), ("Spare part", "Delivered"), ("Pump", 100), ("Valve", 200)]

    def fill(book, sheet):
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row, book.add_format({"bold": at < bold_rows}))

    reading = read_whole("a.xlsx", workbook(fill))

    assert (reading.passages[0].text, [each.code for each in reading.warnings]) == (first, warnings)


def test_a_csv_file_names_the_row_that_may_be_names_or_data():
    (warning,) = read_whole("a.csv", b"Item,Cost\nHose,included\nPump,100\nValve,200").warnings

    assert (warning.code, "(row 2)" in warning.message) == ("uncertain_header", True)


def test_a_note_of_scale_is_not_given_to_the_column_that_it_stands_in():
    assert described(",2027,2026;,,(in millions);Fees,1,2") == ["(in millions)", "Fees | 2027: 1 | 2026: 2"]


def test_tables_side_by_side_have_rows_of_their_own():
    assert located("a.csv", "Item,Cost,,Name,Days\nPump,1,,Ana,2\nValve,3,,Bob,4") == [
        ("row 2", "Item: Pump | Cost: 1"),
        ("row 3", "Item: Valve | Cost: 3"),
        ("row 2", "Name: Ana | Days: 2"),
        ("row 3", "Name: Bob | Days: 4"),
    ]


def test_a_table_may_begin_beside_the_rows_of_another():
    assert described("Item,Cost,,,;A,1,,Low,High;B,2,,3,4") == [
        "Item: A | Cost: 1",
        "Item: B | Cost: 2",
        "Low: 3 | High: 4",
    ]


@pytest.mark.parametrize(
    "table",
    [
        "Item,Q1,Q2,,Q3,Q4;Pump,1,2,,3,4;Valve,3,4,,5,6",
        "Item,Cost,,Note;Pump,1,,new;Valve,3,,old",
        "Item,,Qty,Cost;Pump,,1,2;Valve,,3,4",
        "Item,Qty,,Unit,Price;Pump,1,,each,2;Valve,3,,each,4;,,,Total,6",
        "Item,Owner,,State,Cost;Pump,Ana,,open,2;Valve,Bo,,done,4;,,,Total,6",
    ],
)
def test_a_spacer_column_changes_nothing(table):
    assert described(table) == described(re.sub(r"(^|;)(,?[^;]*?),,", r"\1\2,", table))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (",,Total due,42", "Total due | Amount: 42"),
        (",,VAT 20%,7", "VAT 20% | Amount: 7"),
        (",Carried forward,,42", "Carried forward | Amount: 42"),
        ("Amount to pay,<,<,42", "Amount to pay | Amount: 42"),
        ("Total,,,42", "Item: Total | Amount: 42"),
        ("Valve,3,<,9", "Item: Valve | Qty, Unit: 3 | Amount: 9"),
        (";Terms:,30 days,,", "Terms: 30 days"),
        (";Thank you.,,,", "Thank you."),
    ],
)
def test_a_label_does_not_take_the_name_of_a_column_that_it_strays_into(row, expected):
    assert described(f"Item,Qty,Unit,Amount;Pump,2,each,42;{row}")[-1] == expected


def test_a_repeated_header_is_no_row():
    header = "Item,Weight;,kg"

    assert described(f"{header};A,1;{header};B,2;;{header};C,3") == [
        f"Item: {item} | Weight (kg): {weight}" for item, weight in zip("ABC", "123", strict=True)
    ]


def test_other_years_take_over_in_the_middle_of_a_table():
    assert described(",2027,2026;Sales,1,2;,2025,2024;Sales,3,4")[-1] == "Sales | 2025: 3 | 2024: 4"


def test_a_title_among_the_marked_rows_names_no_column():
    assert described("Staff,<;Name,Role;Ana,Chief", header_rows=2) == ["Staff", "Name: Ana | Role: Chief"]


CELLS = ["", "", "", SPANNED, "Alpha", "Beta", "Gamma", "Total", "kg", "2026", "2027", "17", "3.5", "n/a", "Terms:"]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=7), max_size=9), st.integers(0, 3))
def test_no_cell_is_lost_whatever_the_table(rows, header_rows):
    lines = list(describe_rows(rows, header_rows=header_rows))
    text = " ".join(line for _, line in lines)

    assert SPANNED not in text
    assert all(line and any(rows[position]) for position, line in lines)
    assert {cell for row in rows for cell in row if cell.strip(f":{SPANNED}") not in text} == set()
