"""One sheet, which a format fills with cells, merges, boxes and comments."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from stanchion.documents.blocks import as_location, comment_mark
from stanchion.documents.refusals import damaged
from stanchion.documents.runs import Run, is_plain, join_runs
from stanchion.documents.sheets.axes import Axes, fit_axes
from stanchion.documents.sheets.number_formats import GENERAL, NumberFormat
from stanchion.documents.sheets.values import Value, from_serial, write_value
from stanchion.documents.source import Source
from stanchion.documents.symbols import box
from stanchion.documents.tables import SPANNED
from stanchion.documents.warnings import LARGE_PICTURE_SQUARE_POINTS

# Those of a cell that has not been resized, in points.
ROW_HEIGHT, COLUMN_WIDTH = 15, 48
_NO_FONT = Run("")


class Look(NamedTuple):
    number_format: NumberFormat = GENERAL
    # An empty run in the cell's font.
    font: Run = _NO_FONT
    is_shaded: bool = False
    is_box: bool = False


class Cell(NamedTuple):
    row: int
    column: int
    value: Value | list[Run]
    look: Look


class Remark(NamedTuple):
    """Text that lies over a sheet: a comment or a text box."""

    row: int
    text: str
    mark: str = ""


class Sheet:
    """Rows and columns are given in the sheet's own numbers, counted from 0. Merge after the cells are shown."""

    def __init__(self, source: Source, name: str, axes: Axes, rows: list[list[str]]) -> None:
        self.source, self.name, self.axes, self.rows = source, as_location(name), axes, rows
        self._width = len(rows[0]) if rows else 0
        self.remarks: list[Remark] = []
        # Positions in `rows`.
        self._bold: set[tuple[int, int]] = set()
        self.is_hidden = False
        self.hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()
        self.from_1904 = False
        # Table styles and conditional formats can put a colour behind white letters.
        self.is_painted = False

    @classmethod
    def with_room_for(cls, source: Source, name: str, cells: Sequence[Cell]) -> "Sheet":
        rows, columns = {cell.row for cell in cells}, {cell.column for cell in cells}
        axes = fit_axes(source, rows, columns)
        last_row, last_column = axes.position(max(rows, default=0), max(columns, default=0))
        return cls(source, name, axes, [[""] * (last_column + 1) for _ in range(last_row + 1)])

    def location(self, row: int) -> str:
        return f"{self.name}, row {row + 1}"

    def kept(self, row: int, column: int) -> tuple[int, int] | None:
        """Where a cell is in `rows`."""
        at, across = self.axes.position(row, column)
        inside = at < len(self.rows) and across < self._width
        return (at, across) if inside and self.axes.rows[at] == row and self.axes.columns[across] == column else None

    def hidden_positions(self) -> tuple[set[int], set[int]]:
        """Those of the hidden rows and of the hidden columns in `rows`."""
        return (
            {at for at in range(len(self.rows)) if self.axes.rows[at] in self.hidden_rows},
            {at for at in range(self._width) if self.axes.columns[at] in self.hidden_columns},
        )

    def show(self, cells: Iterable[Cell]) -> None:
        for row, column, value, look in cells:
            at, across = self.axes.position(row, column)
            self.rows[at][across] = self._shown(row, value, look)
            if look.font.bold:
                self._bold.add((at, across))

    def emphasis(self, at: int) -> list[bool]:
        cells = enumerate(self.rows[at] if self._bold else ())
        return [(at, across) in self._bold for across, cell in cells if cell and cell != SPANNED]

    def _shown(self, row: int, value: Value | list[Run], look: Look) -> str:
        if isinstance(value, list):
            text = self._joined(row, value, look)
            return self._formatted(row, text, look) if text else ""
        text = self._formatted(row, value, look)
        return text if is_plain(look.font) else self._joined(row, [look.font._replace(text=text)], look)

    def _joined(self, row: int, runs: list[Run], look: Look) -> str:
        if not (look.is_shaded or self.is_painted):
            runs = [run._replace(hidden=True) if run.white else run for run in runs]
        return join_runs(runs, self.source, self.location(row)).strip()

    def _formatted(self, row: int, value: Value, look: Look) -> str:
        number_format = look.number_format
        if isinstance(value, bool) and look.is_box:
            return box(ticked=value)
        if number_format is GENERAL or isinstance(value, bool) or not isinstance(value, str | int | float):
            return write_value(value)
        if isinstance(value, str):
            text = number_format.write_text(value).strip()
        elif number_format.calendar:
            text = write_value(from_serial(value, number_format.calendar, from_1904=self.from_1904))
        else:
            text = number_format.write_number(value)
        # Many formats show nothing for zero, and hide nothing by it.
        if not text and value and str(value).strip():
            self.source.warn("hidden_text", self.location(row))
        return text

    def merge(self, areas: Iterable[tuple[range, range]]) -> None:
        """Each area is its rows and its columns. A cell merged downwards belongs to each of its rows."""
        room = sum(map(len, self.rows))
        for rows, columns in areas:
            if not (corner := self.kept(rows.start, columns.start)):
                continue
            top, left = corner
            bottom, right = self.axes.position(rows.stop, columns.stop)
            bottom, right = min(bottom, len(self.rows)), min(right, len(self.rows[top]))
            if bottom <= top or right <= left:
                continue
            if (room := room - (bottom - top) * (right - left)) < -len(self.rows) * len(self.rows[top]):
                raise damaged(self.source.name, "its merged cells overlap")
            text = self.rows[top][left]
            for at, cells in enumerate(self.rows[top:bottom], top):
                if set(cells[left:right]) - {"", text, SPANNED}:
                    self.source.warn("hidden_text", self.location(self.axes.rows[at]))
                is_shown = text and any(cells)
                cells[left:right] = [text, *[SPANNED] * (right - left - 1)] if is_shown else [""] * (right - left)

    def add_box(self, row: int, column: int, label: str, *, is_ticked: bool) -> None:
        """A check box or option button goes into the cell that it lies over."""
        text = f"{box(ticked=is_ticked)} {label}".strip()
        if not (start := self.kept(row, self.axes.columns[0])):
            self.remarks.append(Remark(row, text))
            return
        cells = self.rows[start[0]]
        if place := self.kept(row, column):
            across = place[1]
        else:
            # Boxes beside all the cells share one more column, which has no name.
            if len(cells) == self._width:
                for each in self.rows:
                    each.append("")
            across = self._width
        under = cells[across]
        if under in ("", SPANNED, "TRUE", "FALSE"):  # A box is often laid over the cell that holds its state.
            cells[across] = text
        else:
            cells[across] = f"{under} {text}" if label else f"{text} {under}"

    def add_comment(self, row: int, author: str, text: str) -> None:
        # Excel begins a note with its author's name.
        self.remarks.append(Remark(row, text.removeprefix(f"{author}:") if author else text, comment_mark(author)))

    def add_text_box(self, row: int, runs: list[Run]) -> None:
        self.remarks.append(Remark(row, join_runs(runs, self.source, self.location(row))))

    def add_picture(self, row: int, square_points: float) -> None:
        if square_points >= LARGE_PICTURE_SQUARE_POINTS:
            self.source.warn("unread_picture", self.location(row))

    def warn_of_unsaved_results(self, rows: list[int]) -> None:
        self.source.warnings.add_worded(
            "no_saved_result",
            f"{self.source.name} has formulas with no saved result ({self.location(min(rows))}"
            f"{f' and {len(rows) - 1:,} more' if len(rows) > 1 else ''}), so those cells read as empty. "
            "Open it in a spreadsheet program, and save it again.",
        )

    def warn_of_uncertain_header(self, position: int) -> None:
        self.source.warn("uncertain_header", self.location(self.axes.rows[position]))
