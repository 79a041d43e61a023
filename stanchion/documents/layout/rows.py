"""Writes a table's rows, under the names of its columns."""

import re
from collections.abc import Iterator

from stanchion.documents.blocks import Block, one_line
from stanchion.documents.layout.cells import Columns, Row, find_rows, lines_of_names
from stanchion.documents.layout.grids import Grid
from stanchion.documents.layout.lines import Line, find_lines, rules_between
from stanchion.documents.layout.page import location_of
from stanchion.documents.layout.wording import Wording
from stanchion.documents.source import Source
from stanchion.documents.tables import SPANNED, describe_rows, is_figure
from stanchion.domain.passages import CELL_SEPARATOR, Box

_MOST_LABELS = 8
# As in INV-2041. No column has such a name.
_REFERENCE = re.compile(r"[A-Z][-/]?\d{3}|\d{5}")
_FORM_LABEL = re.compile(r"^[^\W\d]+(?:: |:$|：)|^/s/|___")


def as_definitions(grid: Grid) -> list[list[Line]]:
    """The paragraphs of a list of terms, each with a sentence beside it. Empty if the grid is a real table."""
    if any(len(line.fragments) > 3 for line in grid.lines) or len(columns := Columns(grid.lines)) != 2:
        return []
    rows = find_rows(grid.lines, columns)
    meanings = [row.cells[1] for row in rows if 1 in row.cells]
    running_on = sum(cell[0].text[0].islower() and cell[0].text.count(" ") > 2 for cell in meanings)
    long = sum(sum(len(line.text) for line in cell) > 50 for cell in meanings)
    has_names = len(rows[0].cells) == 2 and rows[0].cells[1][0].text.count(" ") < 3
    if 2 * running_on <= len(meanings) and (has_names or 2 * long <= len(meanings)):
        return []
    return [[line for column in sorted(row.cells) for line in row.cells[column]] for row in rows]


def address_beside(grid: Grid) -> tuple[list[Line], Grid] | None:
    """An invoice sets "Bill to" and an address on the left, and its labelled number and dates on the right."""
    if any(len(line.fragments) > 3 for line in grid.lines) or len(columns := Columns(grid.lines)) != 3:
        return None
    page, fragments = grid.lines[0].page, [each for line in grid.lines for each in line.fragments]
    left, right = (
        find_lines(page, (each for each in fragments if (columns.of(each) > 0) == is_right))
        for is_right in (False, True)
    )
    if (
        len(left) < 2
        or not right
        or any(len(line.fragments) < 2 or is_figure(line.fragments[0].text) for line in right)
    ):
        return None
    title, *address = left
    is_titled = title.is_bold and not right[0].is_bold and not any(line.is_bold for line in address[1:])
    is_introduced = title.text.endswith((":", "：")) and not any(line.text.endswith((":", "：")) for line in address)
    is_ruled = rules_between(page.level_rules, title.top, address[-1].top, (columns.rights[0] + columns.lefts[1]) / 2)
    return (left, Grid(right)) if (is_titled or is_introduced) and not is_ruled else None


def row_blocks(source: Source, grid: Grid, wording: Wording) -> Iterator[Block]:
    groups = grid.lines[0] if _names_groups(grid.lines) else None
    lines = grid.lines[bool(groups) :]
    columns = Columns(lines)
    rows = find_rows(lines, columns)
    texts = [[wording.join(row.cells.get(column, []))[0] for column in range(len(columns))] for row in rows]

    def warn(position: int) -> None:
        above, line = rows[position - 1].lines[0], rows[position].lines[0]
        if line.is_bold or not above.is_bold:
            source.warn("uncertain_header", location_of(line.page.number))

    if groups:
        rows.insert(0, Row([groups], {}))
        described = describe_rows([_spread(groups, columns), *texts], header_rows=2)
    elif _may_have_header(rows, texts):
        described = describe_rows(texts, on_doubt=warn)
    else:
        described = enumerate(map(_unnamed, texts))
    for position, written in described:
        text, page = one_line(written), rows[position].lines[0].page
        boxes = _boxes(rows[position], text)
        yield Block(text, location_of(page.number), "row", page=page.number, ocr=page.ocr, boxes=boxes)


def _names_groups(lines: list[Line]) -> bool:
    """Whether the first line names groups of the columns that are named below it, as Budget does Q1 and Q2."""
    top, *others = lines_of_names(lines) or lines[:1]
    below = max(others, key=lambda line: len(line.fragments), default=top)
    upper, lower = top.fragments, below.fragments
    # A name that wraps, in a row whose cells are centred in height, stands half a line above the others.
    if len(upper) >= len(lower) or ":" in top.text or below.top < top.bottom - top.height / 5:
        return False
    covered = [sum(each.left < name.right and name.left < each.right for name in lower) for each in upper]
    is_between = any(
        count != 1 and lower[0].left < each.centre < lower[-1].right for each, count in zip(upper, covered, strict=True)
    )
    return is_between or (len(upper) > 1 and len({name.text for name in lower}) < len(lower))


def _spread(groups: Line, columns: Columns) -> list[str]:
    """Each group's name in the first of its columns, and `SPANNED` in the rest."""
    names = [""] * len(columns)
    free = 0
    for position, group in enumerate(groups.fragments):
        following = groups.fragments[position + 1 :]
        limit = max(columns.of(following[0]), free + 1) if following else len(columns)
        own = range(free, min(limit + 1, len(columns)))
        rules = groups.page.upright_rules
        walls = [rule.at for rule in rules_between(rules, columns.lefts[0], columns.rights[-1], group.middle)]
        if walls:
            span = [at for at in own if not any((wall < group.centre) != (wall < columns.centre(at)) for wall in walls)]
        elif columns.of(group) == 0:
            span = [0]
        else:
            span = _centred_span(group.centre, groups.height, columns, range(max(free, 1), own.stop))
            span = span or list(range(max(columns.of(group), free), min(limit, len(columns))))
        for at in span:
            names[at] = SPANNED
        first = span[0] if span else columns.of(group)
        names[first] = group.text if span or names[first] is SPANNED else f"{names[first]} {group.text}".strip()
        free = span[-1] + 1 if span else free
    return names


def _centred_span(centre: float, height: float, columns: Columns, among: range) -> list[int]:
    """The columns, from the first that is still free, over which a name is centred."""
    for last in among[1:]:
        if abs((columns.lefts[among[0]] + columns.rights[last]) / 2 - centre) < 1.5 * height:
            return list(range(among[0], last + 1))
    return []


def _may_have_header(rows: list[Row], texts: list[list[str]]) -> bool:
    """Addresses, signatures and labelled values stand in columns too, and their first line names nothing."""
    first = next((position for position, row in enumerate(rows) if len(row.cells) > 1), len(rows))
    if first >= len(rows) - 1 or any(":" in text or "：" in text for text in texts[first]):
        return False
    if any(_FORM_LABEL.search(text) for text in texts[first + 1]):
        return False
    # Bold labels take turns with their values.
    if [cell[0].is_bold for cell in rows[first].cells.values()][:4] == [True, False, True, False]:
        return False
    if rows[first].lines[0].is_bold and not rows[first + 1].lines[0].is_bold:
        return True
    below = [[is_figure(cell) for cell in column if cell] for column in zip(*texts[first + 1 :], strict=True)]
    has_figure_column = any(column and all(column) for column in below)
    if len(rows[first].cells) > 2:
        # Figures among words, in every column that has them, are the values of different labels.
        is_all_words = not any(map(any, below)) and not _REFERENCE.search(" ".join(texts[first]))
        return has_figure_column or is_all_words or len(rows) > _MOST_LABELS
    is_named = not texts[first][0] or not any(map(str.isdigit, "".join(texts[first])))
    return has_figure_column and is_named and len(rows) > first + 2


def _unnamed(row: list[str]) -> str:
    text = ""
    cells = list(filter(None, row))
    for cell in cells:
        if text.endswith((":", "：")) and not cell.endswith((":", "：")):
            text += " "
        elif text:
            text += ": " if len(cells) == 2 and is_figure(cell) and not is_figure(text) else CELL_SEPARATOR
        text += cell
    return text


def _boxes(row: Row, text: str) -> list[Box]:
    """Where cells wrap, the text does not run along the row's lines, so each line of each cell has its box."""
    if len(row.lines) == 1:
        return [row.lines[0].box(0, len(text))]
    boxes, start = [], 0
    for column in sorted(row.cells):
        for line in row.cells[column]:
            words = one_line(line.text).removesuffix("-")
            if (found := text.find(words, start)) >= 0:
                start = found + len(words)
                boxes.append(line.box(found, start))
    return boxes or [line.box(0, len(text)) for line in row.lines]
