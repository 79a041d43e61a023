"""Which of a sheet's rows and columns are kept, so that one far-away cell cannot cost gigabytes."""

import sys
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from stanchion.documents.refusals import unpacks_too_large
from stanchion.documents.source import Source

BYTES_PER_CELL = 32
_HARMLESS_CELLS = 100_000
_EVERY = range(sys.maxsize)


class Axes(NamedTuple):
    """The sheet's own numbers, counted from 0, of the rows and columns that are kept."""

    rows: Sequence[int] = _EVERY
    columns: Sequence[int] = _EVERY

    @property
    def has_gaps_closed(self) -> bool:
        return self.rows is not _EVERY

    def position(self, row: int, column: int) -> tuple[int, int]:
        """Where a cell is kept, or else the next one that is."""
        if self.rows is _EVERY:
            return row, column
        return bisect_left(self.rows, row), bisect_left(self.columns, column)


def fit_axes(source: Source, rows: set[int], columns: set[int]) -> Axes:
    """`rows` and `columns` are those in use. Refuses a sheet that would be too large even with its gaps closed."""
    axes = Axes()
    area = (max(rows, default=0) + 1) * (max(columns, default=0) + 1)
    if area > max(_HARMLESS_CELLS, 2 * len(rows) * len(columns)):
        # One empty row or column of each gap stays, because it may separate two tables.
        axes = Axes(*(sorted(used | {at + 1 for at in used})[:-1] for used in (rows, columns)))
        area = len(axes.rows) * len(axes.columns)
    if area * BYTES_PER_CELL > source.max_unpacked_bytes:
        raise unpacks_too_large(source.name, area * BYTES_PER_CELL, source.max_unpacked_bytes)
    return axes
