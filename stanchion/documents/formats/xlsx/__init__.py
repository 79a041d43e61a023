"""Excel workbooks. Calamine reads the values, and the modules here add what it does not tell."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from zipfile import ZipFile

from python_calamine import CalamineSheet, CalamineWorkbook

from stanchion.documents.blocks import Blocks
from stanchion.documents.formats.office import Element, open_main_part, parse_part, relationships
from stanchion.documents.formats.xlsx.looks import RichText, read_looks
from stanchion.documents.formats.xlsx.markup import Survey, survey
from stanchion.documents.formats.xlsx.overlays import Overlays
from stanchion.documents.sheets.describing import describe_sheet
from stanchion.documents.sheets.sheet import Cell, Look, Sheet
from stanchion.documents.sheets.values import Value, write_value
from stanchion.documents.source import Source


@dataclass(frozen=True)
class _Worksheet:
    name: str
    part: str
    is_hidden: bool
    survey: Survey


def read(source: Source) -> Blocks:
    package, part, workbook = open_main_part(source, "workbook", "an Excel workbook")
    links = relationships(package, part)
    parts = {link.kind: link.part for link in links}
    looks = read_looks(parse_part(package, parts["styles"])) if "styles" in parts else {}
    rich_text = RichText(package.read(parts["sharedStrings"]) if "sharedStrings" in parts else b"", looks)
    worksheet_parts = {link.id: link.part for link in links if link.kind == "worksheet"}
    awaits_calculation = _is_set(workbook, "calcPr", "fullCalcOnLoad")
    worksheets = []
    for entry in workbook.iterfind("{*}sheets/{*}sheet"):
        # Taken out, so that a part which many entries name is not read many times.
        if found := worksheet_parts.pop(next(value for key, value in entry.items() if key.endswith("}id")), None):
            facts = survey(source, package.read(found), looks, rich_text, awaits_calculation=awaits_calculation)
            worksheets.append(
                _Worksheet(entry.get("name", ""), found, entry.get("state", "visible") != "visible", facts)
            )
    rewritten = {sheet.part: sheet.survey.rewritten for sheet in worksheets if sheet.survey.rewritten}
    overlays = Overlays(package, parts.get("person"))
    with CalamineWorkbook.from_filelike(
        io.BytesIO(_repack(package, rewritten) if rewritten else source.content)
    ) as book:
        for worksheet in worksheets:
            values = book.get_sheet_by_name(worksheet.name)
            sheet = _fill(source, worksheet, values, looks, from_1904=_is_set(workbook, "workbookPr", "date1904"))
            overlays.add_to(sheet, worksheet.part)
            yield from describe_sheet(sheet)


def _is_set(workbook: Element, tag: str, attribute: str) -> bool:
    return any(element.get(attribute) in ("1", "true") for element in workbook.iterchildren(f"{{*}}{tag}"))


def _repack(package: ZipFile, rewritten: dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with ZipFile(content, "w") as copy:
        for part in package.namelist():
            copy.writestr(part, rewritten.get(part) or package.read(part))
    return content.getvalue()


def _fill(
    source: Source, worksheet: _Worksheet, cells: CalamineSheet, looks: dict[int, Look], *, from_1904: bool
) -> Sheet:
    facts = worksheet.survey
    values = cells.to_python(skip_empty_area=False)
    sheet = Sheet(source, worksheet.name, facts.axes, [list(map(write_value, row)) for row in values])
    sheet.is_hidden, sheet.is_painted, sheet.from_1904 = worksheet.is_hidden, facts.is_painted, from_1904
    sheet.hidden_rows, sheet.hidden_columns = facts.hidden_rows, facts.hidden_columns
    sheet.show(_styled_cells(sheet, facts, values, looks))
    if facts.unsaved:
        sheet.show(Cell(*cell, "", Look()) for cell in facts.unsaved if sheet.kept(*cell))
        sheet.warn_of_unsaved_results([row for row, _ in facts.unsaved])
    areas = cells.merged_cell_ranges or ()
    sheet.merge((range(top, bottom + 1), range(left, right + 1)) for (top, left), (bottom, right) in areas)
    return sheet


def _styled_cells(
    sheet: Sheet, facts: Survey, values: Sequence[Sequence[Value]], looks: dict[int, Look]
) -> Iterator[Cell]:
    for row, column, style in facts.styled:
        place = sheet.kept(row, column)
        if place and (value := values[place[0]][place[1]]) != "" and (row, column) not in facts.rich:
            yield Cell(row, column, value, looks[style])
    yield from (cell for cell in facts.rich.values() if sheet.kept(cell.row, cell.column))
