"""Finds the lines of plain text that stand in columns."""

import re
from bisect import bisect_right
from itertools import groupby
from unicodedata import east_asian_width

from stanchion.documents.blocks import Block
from stanchion.documents.source import Source
from stanchion.documents.tables import describe_rows
from stanchion.domain.passages import CELL_SEPARATOR

# Typists put two spaces after a sentence, so those part no cells.
_CELL = re.compile(r"\S+(?:(?: |(?<=[a-z][.?!;,])  (?=[^\W\d])|(?<=[$€£¥]) +(?=[\d(])| +(?=: ))\S+)*")
_MARKER = re.compile(r"[-*•·o]|\(?\w{1,4}\)|\w{1,3}\.|\d+(?:\.\d+)+\.?|(?:Section|Article) [\d.]+", re.IGNORECASE)
_RULE = re.compile(r"[-=_ \t]{3,}")
_WIDE_GAP = re.compile(r"\S(?: {4}|\t)")
_WIDEST_ROW = 250
_MOST_WORDS_IN_A_CELL = 8

_Cell = tuple[int, int, str]
"""Where it starts and ends on a screen, and its text."""


def width_of(text: str) -> int:
    return (
        len(text) if text.isascii() else len(text) + sum(east_asian_width(each) in "WF" for each in text[:_WIDEST_ROW])
    )


def read_columns(source: Source, lines: list[str]) -> dict[int, list[Block]]:
    """By the position of each line that is not prose. A table's first line has all its rows."""
    found: dict[int, list[Block]] = {}
    candidates: list[tuple[int, list[_Cell]]] = []
    for position, line in enumerate(lines):
        if not 0 < len(line) <= _WIDEST_ROW:
            continue
        # One character is found many times as fast as several.
        if "|" in line and CELL_SEPARATOR in line:
            found[position] = [Block(line.strip("| \t"), kind="row")]
        elif "  " in line or "\t" in line or ("-" in line and "---" in line) or ("=" in line and "===" in line):
            if _RULE.fullmatch(line):
                candidates.append((position, []))
            elif cells := _cells(line):
                candidates.append((position, cells))
    for _, group in groupby(enumerate(candidates), lambda each: each[1][0] - each[0]):
        run = dict(candidate for _, candidate in group)
        if rows := _aligned([lines[position] for position in run if run[position]], [*filter(None, run.values())]):
            found |= {position: [] for position in run}
            found[min(run)] = _described(source, rows, is_underlined=_is_underlined(run))
            continue
        for position, cells in run.items():
            if cells and _WIDE_GAP.search(lines[position]) and _stand_apart(cells):
                found[position] = _described(source, [[text for _, _, text in cells]], is_underlined=False)
    return found


def _described(source: Source, rows: list[list[str]], *, is_underlined: bool) -> list[Block]:
    lines = describe_rows(
        rows, emphasis=lambda at: [is_underlined and not at], on_doubt=lambda _: source.warn("uncertain_header")
    )
    return [Block(text, kind="row") for _, text in lines]


def _cells(line: str) -> list[_Cell]:
    """Empty unless there are several, not counting the number that hangs before a clause."""
    matches = list(_CELL.finditer(line))
    if len(matches) < 2 or (len(matches) == 2 and _MARKER.fullmatch(matches[0][0])):
        return []
    starts = [width_of(line[: match.start()].expandtabs()) for match in matches]
    return [
        (start, start + width_of(match[0]), " ".join(match[0].split()))
        for start, match in zip(starts, matches, strict=True)
    ]


def _is_underlined(run: dict[int, list[_Cell]]) -> bool:
    """Whether a rule follows the first line of text. One above a total does not make a header."""
    first = next(position for position, cells in run.items() if cells)
    return run.get(first + 1) == []


def _are_short(cells: list[_Cell]) -> bool:
    return all(text.count(" ") < _MOST_WORDS_IN_A_CELL for _, _, text in cells)


def _stand_apart(cells: list[_Cell]) -> bool:
    """Whether the gaps of a single line part its cells, and do not just stretch a sentence or indent a clause."""
    first, *others = (text for _, _, text in cells)
    is_clause = _MARKER.fullmatch(first) or (first.isdigit() and len(others) == 1)
    return _are_short(cells) and not is_clause and not any(text[0].islower() for text in others)


def _aligned(lines: list[str], rows: list[list[_Cell]]) -> list[list[str]]:
    """Empty unless every gap runs through all the lines. The gaps of justified prose do not."""
    if len(rows) < 2:
        return []
    tabs = {line.strip().count("\t") for line in lines}
    if len(tabs) == 1 and tabs != {0}:
        return [[cell.strip() for cell in line.strip().split("\t")] for line in lines]
    starts: list[int] = []
    reach = -2
    for start, end in sorted({(start, end) for row in rows for start, end, _ in row}):
        if start > reach:
            starts.append(start)
        reach = max(reach, end)
    grid = []
    for row in rows:
        placed = {bisect_right(starts, start) - 1: text for start, _, text in row}
        if len(placed) < len(row):
            return []
        grid.append([placed.get(column, "") for column in range(len(starts))])
    if all(_MARKER.fullmatch(row[0][2]) for row in rows) and any(row[-1][2][0].islower() for row in rows):
        return []
    # Two lines of prose may have a double space at the same place by chance.
    is_chance = len(rows) == 2 and not any("   " in line.strip() or "\t" in line for line in lines)
    return [] if is_chance and not all(map(_are_short, rows)) else grid
