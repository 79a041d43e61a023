"""A row that may be names or data gets the same warning in every format, unless the page settles it."""

import pytest

from tests.documents.files import docx, paragraph, pdf, read
from tests.documents.test_odt import odt
from tests.documents.workbooks import workbook

DOUBTFUL = [("Item", "Cost"), ("Spare part", "Delivered"), ("Pump", "100"), ("Valve", "200"), ("Hose", "300")]


def marked_up(rows, row, cell):
    return "".join(row.format("".join(map(cell.format, each))) for each in rows)


def html(rows):
    return marked_up(rows, "<tr>{}", "<td>{}")


def word(rows, first=""):
    cells = marked_up(rows, "<w:tr>{}</w:tr>", f"<w:tc>{paragraph('{}')}</w:tc>")
    return docx(f"<w:tbl>{cells.replace('<w:tr>', f'<w:tr>{first}', 1)}</w:tbl>")


def aligned(rows):
    return "\n".join(f"{item:20}{cost}" for item, cost in rows)


def drawn(rows):
    # With two columns, a PDF's first row needs bold type or a column of figures alone to be a header.
    rows = [(*row, "Qty" if not at else str(at)) if at != 1 else row for at, row in enumerate(rows)]
    return pdf([[(72 + 150 * x, 72 + 16 * y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row)]])


ODT_CELL = "<table:table-cell><text:p>{}</text:p></table:table-cell>"
WRITERS = {
    "a.html": lambda rows: f"<table>{html(rows)}</table>",
    "a.docx": word,
    "a.odt": lambda rows: odt(
        f"<table:table>{marked_up(rows, '<table:table-row>{}</table:table-row>', ODT_CELL)}</table:table>"
    ),
    "a.rtf": lambda rows: (
        "{\\rtf1 " + marked_up(rows, "\\trowd\\cellx2000\\cellx4000 {}\\row ", "\\intbl {}\\cell ") + "}"
    ),
    "a.txt": aligned,
    "a.eml": lambda rows: f"Subject: Costs\n\n{aligned(rows)}",
    "a.pdf": drawn,
}


def codes(name, content):
    return [each.code for each in read(name, content).warnings]


@pytest.mark.parametrize("name", WRITERS)
def test_words_between_names_and_figures_are_read_as_data_with_a_warning(name):
    reading = read(name, WRITERS[name](DOUBTFUL))

    assert "Item: Spare part | Cost: Delivered" in [each.text for each in reading.passages]
    assert [each.code for each in reading.warnings] == ["uncertain_header"]
    assert codes(name, WRITERS[name]([DOUBTFUL[0], *DOUBTFUL[2:]])) == []


def test_a_header_that_the_format_marks_is_in_no_doubt():
    assert codes("a.html", f"<table><thead>{html(DOUBTFUL[:1])}<tbody>{html(DOUBTFUL[1:])}</table>") == []
    assert codes("a.docx", word(DOUBTFUL, "<w:trPr><w:tblHeader/></w:trPr>")) == []


def test_a_bold_second_row_of_names_casts_doubt_on_a_markdown_header():
    assert codes("a.md", "Item|Cost\n-|-\n**Spare part**|**Delivered**\nPump|100\nValve|200") == ["uncertain_header"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("Supplier", "Contact"), ("Company", "Person"), ("Acme", "Ana"), ("Beta", "Ben")], ["uncertain_header"]),
        ([("Stock", "Budget"), ("Spare part", 2027), ("Pump", 100), ("Valve", 200)], ["uncertain_header"]),
        ([("Stock", "Budget"), ("All parts", 300), ("Pump", 100), ("Valve", 200)], []),
    ],
)
def test_a_second_bold_row_of_a_sheet_casts_doubt_unless_it_has_an_amount(rows, expected):
    def fill(book, sheet):
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row, book.add_format({"bold": at < 2}))

    assert codes("a.xlsx", workbook(fill)) == expected
