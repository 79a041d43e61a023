"""The cells of a binary workbook. xlrd reads it, because calamine tells nothing of formats or hidden rows."""

import io
from collections.abc import Iterator
from itertools import compress, count, pairwise

import xlrd
from xlrd.biffh import XLRDError
from xlrd.book import Book
from xlrd.formatting import XF, Font

from stanchion.documents.blocks import Blocks
from stanchion.documents.formats.xls.overlays import add_overlays, is_painted, sheet_records
from stanchion.documents.refusals import locked
from stanchion.documents.runs import Run, is_white
from stanchion.documents.sheets.axes import BYTES_PER_CELL
from stanchion.documents.sheets.describing import describe_sheet
from stanchion.documents.sheets.number_formats import BUILT_IN_FORMATS, parse_format
from stanchion.documents.sheets.sheet import Cell, Look, Sheet
from stanchion.documents.sheets.values import Value
from stanchion.documents.source import Source

_SUPERSCRIPT = 1
_BOLD_WEIGHT = 700

# xlrd supplies these where the file defines none, but gives some of the time formats the wrong number.
_XLRD_OWN = xlrd.formatting.std_format_strings


def read_workbook(source: Source) -> Blocks:
    book = _open(source)
    looks = [_look(book, style) for style in book.xf_list]
    records = sheet_records(book)
    for index in range(book.nsheets):
        table = book.sheet_by_index(index)
        # xlrd makes room for every row above the last, and every cell left of a row's last.
        source.charge(sum(1 + table.row_len(row) for row in range(table.nrows)) * BYTES_PER_CELL)
        cells = list(_cells(book, table, looks))
        sheet = Sheet.with_room_for(source, table.name, cells)
        sheet.is_hidden, sheet.from_1904 = bool(table.visibility), bool(book.datemode)
        sheet.hidden_rows = {row for row, facts in table.rowinfo_map.items() if facts.hidden}
        sheet.hidden_columns = {
            column for column, facts in table.colinfo_map.items() if facts.hidden or not facts.width
        }
        drawn = next(records, [])
        sheet.is_painted = is_painted(drawn)
        sheet.show(cells)
        sheet.merge((range(top, bottom), range(left, right)) for top, bottom, left, right in table.merged_cells)
        for (row, _), note in sorted(table.cell_note_map.items()):
            sheet.add_comment(row, note.author, note.text)
        add_overlays(sheet, drawn)
        book.unload_sheet(index)
        yield from describe_sheet(sheet)


def _open(source: Source) -> Book:
    try:
        return xlrd.open_workbook(
            file_contents=source.content, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
        )
    except XLRDError as error:
        # A locked .xlsx has the same container, and may have been given this extension.
        if "encrypted" in str(error) or "EncryptedPackage".encode("utf-16-le") in source.content:
            raise locked(source.name) from error
        raise


def _look(book: Book, style: XF) -> Look:
    key = style.format_key
    code = book.format_map[key].format_str if key in book.format_map else None
    if not code or code == _XLRD_OWN.get(key):
        code = BUILT_IN_FORMATS.get(key, "")
    fill = style.background
    is_shaded = bool(fill and fill.fill_pattern and not _is_white(book, fill.pattern_colour_index))
    return Look(parse_format(code), _in_font(book, "", book.font_list[style.font_index]), is_shaded)


def _is_white(book: Book, colour: int) -> bool:
    return is_white(bytes(book.colour_map.get(colour) or ()).hex())


def _in_font(book: Book, text: str, font: Font) -> Run:
    return Run(
        text,
        struck=bool(font.struck_out),
        raised=font.escapement == _SUPERSCRIPT,
        white=_is_white(book, font.colour_index),
        bold=font.weight >= _BOLD_WEIGHT,
    )


def _cells(book: Book, table: xlrd.sheet.Sheet, looks: list[Look]) -> Iterator[Cell]:
    for row in range(table.nrows):
        kinds, values = table.row_types(row), table.row_values(row)
        for column in compress(count(), kinds):
            if values[column] == "":
                continue
            look = looks[table.cell_xf_index(row, column)]
            if changes := table.rich_text_runlist_map.get((row, column)):
                yield Cell(row, column, _runs(book, str(values[column]), changes, look), look)
            else:
                yield Cell(row, column, _value(kinds[column], values[column]), look)


def _value(kind: int, value: str | float) -> Value:
    if kind == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code.get(int(value), "#N/A")
    return bool(value) if kind == xlrd.XL_CELL_BOOLEAN else value


def _runs(book: Book, text: str, changes: list[tuple[int, int]], look: Look) -> list[Run]:
    """`changes` are where each font begins, in UTF-16 units. Before the first, the cell's font applies."""
    units = text.encode("utf-16-le", "surrogatepass")
    starts = [0, *(2 * start for start, _ in changes), len(units)]
    first, *pieces = (units[start:stop].decode("utf-16-le", "replace") for start, stop in pairwise(starts))
    fonts = (book.font_list[font] for _, font in changes)
    return [look.font._replace(text=first), *(_in_font(book, *piece) for piece in zip(pieces, fonts, strict=True))]
