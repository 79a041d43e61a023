"""Tells a table of data from one that only lays out a page, and reads each as what it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, takewhile

from stanchion.documents.blocks import Block
from stanchion.documents.formats.html.grid import Cell, as_grid
from stanchion.documents.source import Source
from stanchion.documents.tables import describe_rows, is_figure

# A clause number, a bullet, a footnote's mark or a tick box.
_MARKER = re.compile(
    r"(?:(?:section|article|clause) )?\^?\(?(?:\d{1,3}(?:\.\d{1,3})*|[a-z]|[ivx]{1,6}|[a-z]{2}(?=\)))[.)]?"
    r"|\^?[^\w\s$€£¥]{1,3}|\[[x ]\]|第\w{1,6}条",
    re.IGNORECASE,
)
_LONGEST_VALUE = 300


@dataclass(slots=True)
class Row:
    # "thead", "tbody" or "tfoot".
    section: str
    cells: list[Cell] = field(default_factory=list)


@dataclass(slots=True)
class Table:
    source: Source
    location: str
    is_presentation: bool
    rows: list[Row] = field(default_factory=list)

    def blocks(self) -> Iterator[Block]:
        rows = sorted(self.rows, key=lambda row: row.section == "tfoot")
        header_rows = 0 if self.is_presentation else _count_header_rows(rows)
        if header_rows:
            yield from self._described(rows, header_rows)
            return
        is_one_column = all(len(_filled(row)) <= 1 for row in rows)
        for is_layout, run in groupby(rows, lambda row: is_one_column or _lays_out_prose(_filled(row))):
            yield from (_prose if is_layout else self._described)(list(run))

    def _described(self, rows: list[Row], header_rows: int = 0) -> Iterator[Block]:
        grid = as_grid([row.cells for row in rows])
        kept = [position for position, row in enumerate(grid) if position < header_rows or any(row)]

        def emphasis(at: int) -> list[int]:
            return [cell.is_bold + cell.is_header for cell in _filled(rows[kept[at]])]

        def warn(_position: int) -> None:
            self.source.warn("uncertain_header", self.location)

        filled = [grid[position] for position in kept]
        for _, text in describe_rows(filled, header_rows=header_rows, emphasis=emphasis, on_doubt=warn):
            yield Block(text, self.location, "row")


def _filled(row: Row) -> list[Cell]:
    return [cell for cell in row.cells if cell.blocks]


def _count_header_rows(rows: list[Row]) -> int:
    def is_header(row: Row) -> bool:
        return row.section == "thead" or all(cell.is_header for cell in _filled(row))

    header = list(takewhile(is_header, rows))
    # Some frameworks for e-mail lay out their columns with `th`.
    if len(header) == len(rows) or any(_holds_page(cell) for row in header for cell in row.cells):
        return 0
    # A lone cell across the table is its title, or below the names a section's.
    while header and len(_filled(header[-1])) <= 1 and not _names_one_column(header[-1]):
        header.pop()
    return len(header)


def _names_one_column(row: Row) -> bool:
    return len(row.cells) > 1 and any(cell.blocks for cell in row.cells[1:])


def _holds_page(cell: Cell) -> bool:
    blocks = cell.blocks
    if len(blocks) <= 1:
        return bool(blocks) and blocks[0].kind == "heading"
    length = rows = 0
    for block in blocks:
        length += len(block.text)
        rows += block.kind == "row"
        if length > _LONGEST_VALUE or rows > 1 or block.kind == "heading":
            return True
    return False


def _lays_out_prose(cells: list[Cell]) -> bool:
    if any(map(_holds_page, cells)):
        return True
    if len(cells) == 1:
        return len(cells[0].text) > _LONGEST_VALUE
    return bool(cells) and all(map(_is_marker, cells[:-1])) and not is_figure(cells[-1].text)


def _is_marker(cell: Cell) -> bool:
    return len(cell.blocks) == 1 and bool(_MARKER.fullmatch(cell.text))


def _prose(rows: list[Row]) -> Iterator[Block]:
    for cells in map(_filled, rows):
        markers = [cell.text for cell in takewhile(_is_marker, cells[:-1])]
        blocks = [block for cell in cells[len(markers) :] for block in cell.blocks]
        if markers:
            blocks[0].text = " ".join((*markers, blocks[0].text))
        yield from blocks
