import pytest

from tests.documents.files import located, texts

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
        ("By,Ana\nItem,Due,Cost\nA,May,1", ["By: Ana", "Item: A | Due: May | Cost: 1"]),
        ("Item,Cost", ["Item: Cost"]),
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
