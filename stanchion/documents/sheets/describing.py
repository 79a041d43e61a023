"""Turns a sheet into blocks. What is hidden is kept, but marked and apart from what is visible."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from operator import itemgetter

from stanchion.documents.blocks import Block
from stanchion.documents.sheets.sheet import Sheet
from stanchion.documents.tables import SPANNED, Emphasis, Row, describe_rows
from stanchion.domain.passages import CELL_SEPARATOR

# A position among the sheet's kept rows, a text and a mark.
_Line = tuple[int, str, str]


def describe_sheet(sheet: Sheet) -> Iterator[Block]:
    sheet_mark = "hidden sheet" if sheet.is_hidden else ""
    lines: Iterable[_Line]
    if sheet.is_hidden or not (sheet.hidden_rows or sheet.hidden_columns):
        rows = describe_rows(sheet.rows, emphasis=sheet.emphasis, on_doubt=sheet.warn_of_uncertain_header)
        lines = ((position, text, sheet_mark) for position, text in rows)
    else:
        lines = _partly_hidden_lines(sheet)
    # Each follows its row, so they are taken from the end of this list.
    remarks = sorted(sheet.remarks, key=itemgetter(0))[::-1]

    def next_remark() -> Block:
        row, text, mark = remarks.pop()
        return Block(text, sheet.location(row), mark=", ".join(filter(None, (sheet_mark, mark))))

    numbers = sheet.axes.rows
    for position, text, mark in lines:
        while remarks and remarks[-1].row < numbers[position]:
            yield next_remark()
        yield Block(text, sheet.location(numbers[position]), "row", mark)
    while remarks:
        yield next_remark()


def _partly_hidden_lines(sheet: Sheet) -> Iterator[_Line]:
    rows = sheet.rows
    columns = range(max(map(len, rows), default=0))
    hidden_rows, hidden = sheet.hidden_positions()
    visible = _select(rows, [column for column in columns if column not in hidden]) if hidden else rows
    # Hidden rows are taken out first, so that no visible row gets its column names from one.
    shown = [position for position in range(len(rows)) if position not in hidden_rows]
    lines = describe_rows(
        [visible[position] for position in shown],
        emphasis=lambda at: sheet.emphasis(shown[at]),
        on_doubt=lambda at: sheet.warn_of_uncertain_header(shown[at]),
    )
    parts: list[Iterable[_Line]] = [((shown[at], text, "") for at, text in lines)]
    if hidden_rows:
        parts.append(_hidden_row_lines(visible, hidden_rows, sheet.emphasis))
    if hidden:
        lines = describe_rows(rows, emphasis=sheet.emphasis, only=hidden)
        parts.append((position, text, "hidden column") for position, text in lines)
    return merge(*parts, key=itemgetter(0))


def _hidden_row_lines(rows: Sequence[Row], hidden: set[int], emphasis: Emphasis) -> Iterator[_Line]:
    lines = [line for line in describe_rows(rows, emphasis=emphasis) if line[0] in hidden]
    # A hidden header would otherwise appear nowhere.
    for position in hidden - {position for position, _ in lines}:
        lines.append((position, CELL_SEPARATOR.join(cell for cell in rows[position] if cell not in ("", SPANNED))))
    return ((position, text, "hidden row") for position, text in sorted(lines, key=itemgetter(0)) if text)


def _select(rows: Sequence[Row], columns: list[int]) -> list[Row]:
    return [_select_merged(row, columns) if SPANNED in row else [row[column] for column in columns] for row in rows]


def _select_merged(row: Row, columns: list[int]) -> Row:
    """A merged cell shows in whichever of its columns remain."""
    cells = []
    previous = -1
    for column in columns:
        start = column
        while start > previous and start > 0 and row[start] == SPANNED:
            start -= 1
        cells.append(SPANNED if start == previous else row[start])
        previous = column
    return cells
