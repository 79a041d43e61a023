"""Finds the rows that hold a table's column names. A wrong name is worse than none, so each row needs evidence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from stanchion.documents.tables.cells import (
    COLONS,
    LOOKAHEAD,
    SPANNED,
    Row,
    cell_at,
    filled_columns,
    first_value,
    has_year,
    is_box,
    is_figure,
    is_period,
    is_placeholder,
    is_unit,
    is_words,
    width,
)
from stanchion.documents.tables.evidence import SAMPLE_ROWS, Emphasis, Weights, is_name, names_columns, stands_out
from stanchion.documents.tables.names import is_unit_row, places_groups

_DIGITS = re.compile(r"\d[\d.,]*")
_MAX_TIERS = 4


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty, and where each stood. Only `merged` has `SPANNED` cells."""

    rows: Sequence[Row]
    merged: Sequence[Row]
    positions: Sequence[int]
    emphasis: Emphasis | None

    def weights(self, index: int) -> Weights:
        return self.emphasis(self.positions[index]) if self.emphasis else ()

    def below(self, index: int) -> Sequence[Row]:
        return self.rows[index + 1 : index + 1 + LOOKAHEAD]

    def follows_gap(self, index: int) -> bool:
        return index > 0 and self.positions[index] > self.positions[index - 1] + 1

    def stub(self, index: int) -> int:
        """The leftmost column that is used from this row on, where the rows' own labels stand."""
        return min(next(filled_columns(row)) for row in (self.rows[index], *self.below(index)))


def find_headers(grid: Grid, marked: int) -> Iterator[range]:
    """The first header may stand below titles. `marked` is how many top rows the format calls the header."""
    start = next((index for index in range(marked) if not _is_caption(grid, index)), marked)
    last = _with_rows_below(grid, range(start, marked)) if start < marked else range(0)
    if last:
        yield last
    searching, stub, dated = not last, *_traits(grid, last)
    previous = -1
    for index, (position, row) in enumerate(zip(grid.positions[:-1], grid.rows, strict=False)):
        searching |= position > previous + 1
        previous = position
        if index < last.stop:
            searching = False
            continue
        found = False
        if searching and not _is_title(row, below := grid.below(index)):
            found = _holds_names(row, below) and (not last or _starts_table(row, below, grid.rows[last[-1]]))
            searching = not last and index < LOOKAHEAD and width(row) < width(below[0])
        floor = last.stop
        if last and not found and (dated or len(row) <= stub or not row[stub]):
            found = _renames_columns(grid, index, stub, dated=dated)
            if found and cell_at(grid.rows[index - 1], stub):
                floor = index  # The row above has a label, so it is the last of the old body.
        if not found:
            continue
        header = _with_rows_below(grid, _with_rows_above(grid, index, floor))
        if last or len(header) > 1 or _is_evident(grid, index):
            last = _with_second_names(grid, header)
            searching, stub, dated = False, *_traits(grid, last)
            yield last
        elif _holds_second_names(grid, index + 1):
            searching = True  # This row was a label and its value, such as "Customer | Acme".


def _is_evident(grid: Grid, index: int) -> bool:
    stop = min(index + 1 + SAMPLE_ROWS, len(grid.rows))
    # Another table may follow an empty row, and says nothing about this one.
    stop = next((at for at in range(index + 2, stop) if grid.follows_gap(at)), stop)
    body = grid.rows[index + 1 : stop]
    return not grid.emphasis or names_columns(grid.rows[index], body, grid.weights(index), grid.weights(index + 1))


def _traits(grid: Grid, header: range) -> tuple[int, bool]:
    """Its stub, and whether it names years."""
    if not header:
        return 0, False
    return grid.stub(header[-1]), any(has_year(cell) for index in header for cell in grid.rows[index])


def _is_caption(grid: Grid, index: int) -> bool:
    row = grid.rows[index]
    return width(row) == 1 and bool(row[grid.stub(index)]) and any(width(later) > 1 for later in grid.below(index))


def _is_title(row: Row, below: Sequence[Row]) -> bool:
    if width(row) == 1 or 2 * width(row) <= max(map(width, below)):
        return True
    # It has gaps above the real names: words, with figures under them. A header's corner may be empty, though.
    columns = [column for column in filled_columns(below[0]) if row[0] or not cell_at(row, column)]
    under = [first_value(below[1:], column) for column in columns]
    if width(row) < width(below[0]) and any(map(is_figure, under)) and all(map(is_words, filter(None, below[0]))):
        return True
    # "Prepared by | Ana" is nearly as wide as a small table, but the real names reach further right.
    reach = max(filled_columns(row)) + 1
    return len(below) > 1 and any(below[0][reach:]) and not any(map(is_figure, below[0]))


def _holds_names(row: Row, below: Sequence[Row]) -> bool:
    periods = []
    for column, cell in enumerate(row):
        if is_period(cell):
            # Years and months name columns, unless more of them follow underneath.
            if is_period(first_value(below, column)):
                return False
            periods.append(cell)
        elif _is_value(cell) or _same_measure(cell, cell_at(below[0], column)):
            return False
    if len(periods) > 1:
        return True
    # "Start | 2027-03-14" is a value with its label.
    return not row[0].endswith(COLONS) and all(cell.isdigit() or cell == row[0] for cell in periods)


def _is_value(cell: str) -> bool:
    return (is_figure(cell) and not is_unit(cell)) or is_box(cell) or cell in COLONS


def _same_measure(cell: str, under: str) -> bool:
    """Such as "12 pallets" above "7 pallets"."""
    return cell[:1].isdigit() and _DIGITS.sub("0", cell) == _DIGITS.sub("0", under)


def _starts_table(row: Row, below: Sequence[Row], last_header: Row) -> bool:
    """Empty rows also stand inside tables, so names above figures are needed as evidence of a new one."""
    if any(map(is_placeholder, row)):
        return False
    return width(row) > width(last_header) or any(
        cell and is_figure(under) for cell, under in zip(row, below[0], strict=False)
    )


def _renames_columns(grid: Grid, index: int, stub: int, *, dated: bool) -> bool:
    """Whether other years, or other names, take over in the middle of a table with no empty row before them."""
    row = grid.rows[index]
    names = list(filter(None, row[stub + 1 :]))
    if not names or not (has_year(names[-1]) or not cell_at(row, stub)):
        return False
    if dated and all(map(has_year, names)):
        evident = len(names) > 1 or SPANNED in grid.merged[index]
    else:
        evident = not cell_at(row, stub) and len(set(names)) > 1 and all(map(is_words, names))
        evident = evident and _are_figures([grid.rows[index - 1]], filled_columns(row))
    below = grid.below(index)
    return evident and _holds_names(row, below) and _are_figures(below, (c for c in filled_columns(row) if c > stub))


def _are_figures(below: Sequence[Row], columns: Iterable[int]) -> bool:
    values = [first_value(below, column) for column in columns]
    return any(values) and all(is_figure(value) and not is_period(value) for value in values if value)


def _with_rows_above(grid: Grid, index: int, floor: int) -> range:
    start = index
    while start > max(floor, index - _MAX_TIERS) and not grid.follows_gap(start) and _names_groups(grid, start - 1):
        start -= 1
    return range(start, index + 1)


def _names_groups(grid: Grid, index: int) -> bool:
    """Whether a row above column names belongs with them, and is no title or "Customer | Acme"."""
    upper, lower, stub = grid.rows[index], grid.rows[index + 1], grid.stub(index + 1)
    labels = [column for column in filled_columns(upper) if column > stub]
    merges = sum(cell_at(grid.merged[index], column + 1) == SPANNED for column in filled_columns(upper))
    if not labels or not (merges or (len(labels) > 1 and places_groups(upper, lower, stub))):
        return False
    if any(cell.endswith(COLONS) or ": " in cell or (is_figure(cell) and not is_period(cell)) for cell in upper):
        return False
    corner, under = cell_at(upper, stub), cell_at(lower, stub)
    return not corner or under in ("", corner) or _repeats_names(lower) or merges == width(upper)


def _repeats_names(row: Row) -> bool:
    return len(set(row) - {""}) < width(row)


def _with_rows_below(grid: Grid, header: range) -> range:
    stop = header.stop
    while stop < min(len(grid.rows) - 1, header.stop + _MAX_TIERS) and _continues_header(grid, stop):
        stop += 1
    return range(header.start, stop)


def _with_second_names(grid: Grid, header: range) -> range:
    """No merge or repetition ties the second row to the first, so its looks and words have to."""
    if len(header) == 1 and _holds_second_names(grid, header.stop):
        return _with_rows_below(grid, range(header.start, header.stop + 1))
    return header


def _holds_second_names(grid: Grid, index: int) -> bool:
    """Any one sign is also found in a row of data, such as "Pump | included" above prices. Two are needed."""
    if index + 1 >= len(grid.rows) or grid.follows_gap(index):
        return False
    upper, row, below, stub = grid.rows[index - 1], grid.rows[index], grid.below(index), grid.stub(index - 1)
    if not any(row[stub + 1 :]) or any(map(is_placeholder, row)) or any(map(_is_number, row)):
        return False
    corner, labels = cell_at(row, stub), [cell_at(each, stub) for each in below]
    if corner in ("", cell_at(upper, stub)):
        covers = all(cell_at(row, column) for column in filled_columns(upper) if column > stub)
        is_worded = all(labels) and corner not in labels and (covers or all(map(is_name, filter(None, row))))
    else:
        # In a form, the names run down the side.
        are_names = all(is_name(cell) or is_unit(cell) for cell in row[stub + 1 :] if cell)
        is_worded = are_names and is_name(corner) and not all(map(is_name, labels))
    is_set_apart = stands_out(grid.weights(index), grid.weights(index + 1))
    return is_worded + is_set_apart + _heads_figures(grid, index) >= 2


def _is_number(cell: str) -> bool:
    return _is_value(cell) and not (len(cell) == 4 and is_period(cell))


def _heads_figures(grid: Grid, index: int) -> bool:
    """Whether the row has words or a year in a column that otherwise holds only figures."""
    row, below = grid.rows[index], grid.below(index)
    return any(
        first_value(below, column) and all(_is_number(cell) for each in below if (cell := first_value([each], column)))
        for column in filled_columns(row)
        if not (is_period(row[column]) and cell_at(row, grid.stub(index)))
    )


def may_go_on(grid: Grid, header: range, marked: int) -> bool:
    """Whether the row under the header, which is read as data, could as well hold more names."""
    index = header.stop
    if len(header) > 1 or not grid.below(index) or grid.follows_gap(index):
        return False
    cells, own = list(filter(None, grid.rows[index])), grid.weights(index)
    if len(cells) < 2 or any(map(_is_number, cells)) or any(map(is_placeholder, cells)):
        return False
    if stands_out(own, grid.weights(index + 1)):
        return True
    # Where the format or the type shows that the header ends, words above figures are data.
    if index == marked or stands_out(grid.weights(header.start), own):
        return False
    return len(grid.below(index)) > 1 and all(map(is_words, cells)) and _heads_figures(grid, index)


def _continues_header(grid: Grid, index: int) -> bool:
    upper, row, below, stub = grid.rows[index - 1], grid.rows[index], grid.below(index), grid.stub(index - 1)
    if grid.follows_gap(index):
        return False
    if is_unit_row(grid.merged[index], upper, stub):
        return any(is_figure(first_value(below, column)) for column in filled_columns(row))
    names = [column for column in filled_columns(row) if column > stub and row[column] != cell_at(upper, column)]
    if len(names) < 2 or any(map(is_placeholder, row)) or not _holds_names(row, below):
        return False
    corner = cell_at(row, stub)
    unlabelled = corner in ("", cell_at(upper, stub)) or is_unit(corner)
    merged = grid.merged[index - 1]
    grouped = all(SPANNED in merged[column : column + 2] for column in names)
    if grouped and (unlabelled or not cell_at(upper, stub) or cell_at(merged, stub + 1) == SPANNED):
        return True
    fills_gaps = _repeats_names(row) and not all(cell_at(upper, column) for column in names)
    return (unlabelled or fills_gaps) and _are_figures(below, names)
