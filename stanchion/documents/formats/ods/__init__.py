"""OpenDocument spreadsheets."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import cache
from operator import itemgetter

from stanchion.documents.blocks import Blocks
from stanchion.documents.formats import odf
from stanchion.documents.formats.odf import DRAW, OFFICE, STYLE, TABLE, TEXT
from stanchion.documents.formats.ods.data_styles import DataStyles
from stanchion.documents.formats.ods.overlays import Overlays
from stanchion.documents.formats.office import Element
from stanchion.documents.runs import Run
from stanchion.documents.sheets.describing import describe_sheet
from stanchion.documents.sheets.number_formats import GENERAL, parse_format
from stanchion.documents.sheets.sheet import Cell, Look, Sheet
from stanchion.documents.sheets.values import Value
from stanchion.documents.source import Source

_ROW, _CELL, _COVERED_CELL = (TABLE + name for name in ("table-row", "table-cell", "covered-table-cell"))
_SPANS = (TABLE + "number-rows-spanned", TABLE + "number-columns-spanned")
_TYPE = OFFICE + "value-type"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_CURRENCY_SIGN = re.compile("[$¢-¥₠-⃀￥]")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_BYTES_PER_COPY = 200


def read(source: Source) -> Blocks:
    workbook = _Workbook(source)
    for table in workbook.document.body.iterchildren(TABLE + "table"):
        yield from describe_sheet(workbook.sheet(table))


class _Workbook:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.document = odf.open_document(source, "spreadsheet")
        self._styles = self.document.styles
        self._data_styles = DataStyles(self.document.shared, self.document.content)
        self._look = cache(self._read_look)

    def sheet(self, table: Element) -> Sheet:
        columns = _columns(table)
        cells: list[Cell] = []
        areas, overlaid, unsaved, hidden_rows = [], [], [], set[int]()
        for row, rows in _repeated(table.iter(_ROW), "rows"):
            before = len(cells)
            for cell, across in _repeated(row.iterchildren(_CELL, _COVERED_CELL), "columns"):
                if len(cell) or cell.get(_TYPE):
                    height, width = (int(cell.get(span, 1)) for span in _SPANS)
                    if height > 1 or width > 1:
                        areas.append((range(rows[0], rows[0] + height), range(across[0], across[0] + width)))
                    cells += self._cells(cell, rows, across, row, columns)
                    overlaid += [(rows.start, across.start, child) for child in cell if child.tag != TEXT + "p"]
                elif cell.get(TABLE + "formula"):
                    unsaved.append(rows.start)
            if len(cells) > before and _is_hidden(row):
                hidden_rows.update(rows)
        sheet = Sheet.with_room_for(self._source, table.get(TABLE + "name", ""), cells)
        shown = self._styles.properties("table", table.get(TABLE + "style-name", "")).get(TABLE + "display")
        sheet.is_hidden, sheet.hidden_rows = shown == "false", hidden_rows
        sheet.hidden_columns = {at for at in {cell.column for cell in cells} if _is_hidden(_column(columns, at, table))}
        sheet.is_painted = table.find(_CALC + "conditional-formats") is not None
        sheet.show(cells)
        sheet.merge(areas)
        if unsaved:
            sheet.warn_of_unsaved_results(unsaved)
        overlays = Overlays(sheet, table, self._styles)
        for place in [*((0, 0, shape) for shape in table.iterfind(f"{TABLE}shapes/{DRAW}*")), *overlaid]:
            overlays.add(*place)
        return sheet

    def _cells(
        self, cell: Element, rows: range, across: range, row: Element, columns: list[tuple[int, Element]]
    ) -> Iterator[Cell]:
        style = cell.get(TABLE + "style-name") or row.get(TABLE + "default-cell-style-name")
        if copies := len(rows) * len(across) - 1:
            if not cell.get(_TYPE) and not "".join(cell.itertext()).strip():
                return
            self._source.charge(copies * (_BYTES_PER_COPY + sum(map(len, cell.itertext()))))
        sign = found[0] if (found := _CURRENCY_SIGN.search("".join(cell.itertext()))) else ""
        for column in across:
            name = style or _column(columns, column, row).get(TABLE + "default-cell-style-name", "Default")
            look = self._look(name, cell.get(_TYPE), cell.get(OFFICE + "currency"), sign)
            if (value := self._value(cell, name)) not in ("", []):
                yield from (Cell(at, column, value, look) for at in rows)

    def _read_look(self, style: str, kind: str | None, currency: str | None, sign: str) -> Look:
        properties = self._styles.properties("table-cell", style)
        number_format = self._data_styles.format_of(
            properties.get(STYLE + "data-style-name", ""), sign or currency or ""
        )
        if number_format is GENERAL and kind in ("percentage", "currency"):
            number_format = parse_format("0%" if kind == "percentage" else f'General" {currency or ""}"')
        return Look(number_format, odf.styled("", properties), odf.is_shaded(properties))

    def _value(self, cell: Element, style: str) -> Value | list[Run]:
        kind = cell.get(_CALC + "value-type") or cell.get(_TYPE)
        if kind in ("float", "percentage", "currency"):
            # LibreOffice saves the truth values that it takes from Excel as numbers.
            shown = cell.findtext(TEXT + "p", "")
            return shown == "TRUE" if shown in ("TRUE", "FALSE") else float(cell.get(OFFICE + "value", ""))
        if kind == "boolean":
            return cell.get(OFFICE + "boolean-value") == "true"
        if kind == "date":
            return _moment(cell.get(OFFICE + "date-value", ""))
        if kind == "time" and (parts := _DURATION.fullmatch(cell.get(OFFICE + "time-value", ""))):
            days, hours, minutes, seconds = (float(part or 0) for part in parts.groups()[1:])
            span = timedelta(days, round(seconds), 0, 0, minutes, hours) * (-1 if parts[1] else 1)
            return (datetime.combine(date.min, time()) + span).time() if not span.days else span
        # Where a format changes a text, the paragraphs hold the result and this attribute holds the text.
        if text := cell.get(OFFICE + "string-value"):
            return text
        paragraphs = list(cell.iterchildren(TEXT + "p"))
        if len(paragraphs) == 1 and not len(paragraphs[0]):
            return paragraphs[0].text or ""
        return odf.paragraph_runs(paragraphs, self._styles, self._styles.properties("table-cell", style))


def _moment(text: str) -> date | str:
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None)
    except ValueError:
        return text  # A year outside 1 to 9999.


def _repeated(elements: Iterator[Element], axis: str) -> Iterator[tuple[Element, range]]:
    """Each with the rows or columns that it stands for, which may be millions of empty ones."""
    start, attribute = 0, f"{TABLE}number-{axis}-repeated"
    for element in elements:
        stop = start + max(int(element.get(attribute, 1)), 1)
        yield element, range(start, stop)
        start = stop


def _columns(table: Element) -> list[tuple[int, Element]]:
    return [(across.stop, column) for column, across in _repeated(table.iter(TABLE + "table-column"), "columns")]


def _column(columns: list[tuple[int, Element]], at: int, default: Element) -> Element:
    found = bisect_right(columns, at, key=itemgetter(0))
    return columns[found][1] if found < len(columns) else default


def _is_hidden(element: Element) -> bool:
    return element.get(TABLE + "visibility", "visible") != "visible"
