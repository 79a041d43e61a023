"""Writes each row with the names of its columns."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence, Set
from itertools import chain, compress, zip_longest
from operator import add, itemgetter

from stanchion.documents.tables.cells import (
    COLONS,
    LOOKAHEAD,
    SPANNED,
    Row,
    cell_at,
    filled_columns,
    first_value,
    is_box,
    is_figure,
    is_total,
    is_unit,
    is_words,
    width,
    without_spans,
)
from stanchion.documents.tables.evidence import Emphasis, Weights, sets_label_apart
from stanchion.documents.tables.headers import Grid, find_headers, may_go_on
from stanchion.documents.tables.names import column_names
from stanchion.documents.tables.sides import find_regions
from stanchion.domain.passages import CELL_SEPARATOR
from stanchion.domain.text import shorten

_MAX_NAME_LENGTH = 120


def describe_rows(
    rows: Sequence[Row],
    *,
    header_rows: int = 0,
    emphasis: Emphasis | None = None,
    only: Set[int] | None = None,
    on_doubt: Callable[[int], None] = lambda _position: None,
) -> Iterator[tuple[int, str]]:
    """Yield each row's position and text. `header_rows` is how many top rows the format marks as the header.

    With `emphasis`, other column names need evidence in their looks or words. Leave it out if the table is known to
    have a header somewhere.
    Tables that stand side by side are given one after the other, so a position may come more than once.
    `only` limits the text to those columns, after the cell that says what the row is about.
    `on_doubt` is given the position of a row that is read as data, but may belong to the header.
    """
    plain = list(map(without_spans, rows)) if SPANNED in chain.from_iterable(rows) else rows
    for region, gaps in find_regions(plain):
        for start, stop in zip([0, *(gap + 1 for gap in gaps)], [*gaps, None], strict=True):
            part = _columns(plain[region.start : region.stop], start, stop)
            is_filled = list(map(any, part))
            positions, cells = list(compress(region, is_filled)), list(compress(part, is_filled))
            merged = cells if plain is rows else _columns([rows[at] for at in positions], start, stop)
            written = cells if only is None else [_limited(row, only, start) for row in cells]
            grid = Grid(cells, merged, positions, emphasis)
            lines = _describe(grid, written, bisect_left(positions, header_rows), on_doubt)
            yield from lines if only is None else filter(itemgetter(1), lines)


def _columns(rows: Sequence[Row], start: int, stop: int | None) -> Sequence[Row]:
    return rows if not start and stop is None else [row[start:stop] for row in rows]


def _limited(row: Row, columns: Set[int], offset: int) -> Row:
    cells = [cell if column in columns else "" for column, cell in enumerate(row, offset)]
    if any(cells):
        label = next(filled_columns(row))
        cells[label] = row[label]
    return cells


def _describe(
    grid: Grid, written: Sequence[Row], marked: int, on_doubt: Callable[[int], None]
) -> Iterator[tuple[int, str]]:
    def unnamed(start: int, stop: int) -> Iterator[tuple[int, str]]:
        return ((grid.positions[at], _unnamed(written[at], grid.weights(at))) for at in range(start, stop))

    headers = list(find_headers(grid, marked))
    yield from unnamed(0, headers[0].start if headers else len(grid.rows))
    for header, following in zip_longest(headers, headers[1:]):
        if may_go_on(grid, header, marked):
            on_doubt(grid.positions[header.stop])
        stop = end = following.start if following else len(grid.rows)
        while end > header.stop and _is_note(grid.rows[end - 1]):
            end -= 1
        # Titles may stand right above the next table, but notes under the last are set apart by an empty row.
        while end < stop and not grid.follows_gap(end) and not (following and width(grid.rows[end]) == 1):
            end += 1
        yield from _Table(grid, header, range(header.stop, end)).describe(written)
        yield from unnamed(end, stop)


def _is_note(row: Row) -> bool:
    """A lone cell, or one such as "Terms:" with its value."""
    first = next(filter(None, row))
    return width(row) == 1 or (width(row) == 2 and first.endswith(COLONS) and not is_total(first))


def _unnamed(row: Row, weights: Weights = ()) -> str:
    """Two cells may be two addresses or two names, so a colon joins them only if the first is shown to be a label."""
    cells: list[str] = []
    for cell in filter(None, row):
        if cells and cell in COLONS:
            cells[-1] += cell
        elif cells and cells[-1].endswith(COLONS) and not cell.endswith(COLONS):
            cells[-1] = f"{cells[-1].rstrip(':： ')}: {cell}"
        else:
            cells.append(cell)
    if not width(row) == len(cells) == 2 or is_figure(cells[0]) or is_box(cells[0]) or ":" in cells[0]:
        return CELL_SEPARATOR.join(cells)
    label, value = cells
    is_measure = value[0].isdigit() and not label[0].isdigit()
    is_labelled = is_measure or is_figure(value) or is_box(value) or sets_label_apart(weights)
    return (": " if is_labelled else CELL_SEPARATOR).join(cells)


def _label(name: str) -> str:
    return f"{shorten(name, _MAX_NAME_LENGTH).rstrip(':：')}: " if name else ""


def _may_label(cell: str) -> bool:
    return bool(is_total(cell)) or (is_words(cell) and (cell.startswith("(") or not is_unit(cell)))


class _Table:
    def __init__(self, grid: Grid, header: range, body: range) -> None:
        self._grid, self._header, self._body = grid, header, body
        self._stub = grid.stub(header[-1])
        self._names = column_names(grid.merged[header.start : header.stop], self._stub)
        self._labels = list(map(_label, self._names))
        sample = grid.rows[body.start : body.stop][:LOOKAHEAD]
        self._of_figures = {column for column in range(len(self._names)) if is_figure(first_value(sample, column))}

    def describe(self, written: Sequence[Row]) -> Iterator[tuple[int, str]]:
        grid, labels = self._grid, self._labels
        top, body = (slice(rows.start, rows.stop) for rows in (self._header, self._body))
        header, numbered = grid.rows[top], self._stub in self._of_figures
        if self._would_lose_names(written):
            kept = {column for row in written[top] for column in filled_columns(row)}
            names = [name if column in kept else "" for column, name in enumerate(self._names)]
            yield grid.positions[top.start], _unnamed(names)
        rows = zip(grid.positions[body], grid.rows[body], grid.merged[body], written[body], strict=True)
        for position, row, merged, cells in rows:
            if row in header:  # Repeated at the top of a page.
                continue
            if len(row) > len(labels):
                labels += [""] * (len(row) - len(labels))
            if all(cells) and not (numbered and is_total(row[0])):
                yield position, CELL_SEPARATOR.join(map(add, labels, cells))
            else:
                yield position, CELL_SEPARATOR.join(compress(map(add, self._labels_of(row, merged), cells), cells))

    def _would_lose_names(self, written: Sequence[Row]) -> bool:
        rows, header = self._grid.rows, self._grid.rows[self._header.start : self._header.stop]
        unused = {column for index in self._header for column in filled_columns(written[index])}
        for index in self._body:
            if unused.isdisjoint(filled_columns(written[index])) or rows[index] in header:
                continue
            labels = self._labels_of(rows[index], self._grid.merged[index])
            unused.difference_update(column for column in filled_columns(written[index]) if cell_at(labels, column))
            if not unused:
                return any(len(name) > _MAX_NAME_LENGTH for name in self._names)
        return True

    def _labels_of(self, row: Row, merged: Row) -> list[str]:
        if merged is row and cell_at(row, self._stub) and not any(map(is_total, row)):
            return self._labels
        labels = [cell_at(self._labels, column) for column in range(len(row))]
        columns = list(filled_columns(row))
        # The label of a total or a section is the row's last cell of words, with only figures after it.
        label = next((column for column in reversed(columns) if _may_label(row[column])), None)
        for column in columns:
            names = self._names_covered(merged, column)
            if column == label and self._is_stray(row, column, columns, straddles=len(names) > 1):
                labels[column] = ""
            elif len(names) > 1:
                labels[column] = _label(", ".join(names))
        return labels

    def _names_covered(self, merged: Row, column: int) -> list[str]:
        stop = column + 1
        while cell_at(merged, stop) == SPANNED:
            stop += 1
        return [name for name in dict.fromkeys(self._names[column:stop]) if name]

    def _is_stray(self, row: Row, column: int, columns: list[int], *, straddles: bool) -> bool:
        """Whether words label their row, and have nothing to do with the column that they stand in."""
        leads, among_figures = column == columns[0], column in self._of_figures
        indented = leads and column > self._stub
        if is_total(row[column]) and column < columns[-1] and (among_figures or indented):
            return True
        return (leads and straddles) or (indented and among_figures)
