"""A body of plain text, in which `>` marks what is quoted from earlier messages."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from stanchion.documents.blocks import Block
from stanchion.documents.formats.html.page import QUOTED
from stanchion.documents.formats.text import read_plain
from stanchion.documents.source import Source

# ">5 units" and ">= 5" are comparisons.
_QUOTE_MARKS = re.compile(r"(?:>(?![=\d$€£]) ?)*+")
_SIGNATURE_LINE = "-- "

_Line = tuple[int, str]
"""How deeply a line is quoted, and its text."""


def read_plain_body(source: Source, text: str, *, flowed: bool = False, delete_space: bool = False) -> Iterator[Block]:
    lines: Iterable[_Line] = map(_unquoted, text.splitlines())
    if flowed:
        lines = _unflowed(lines, delete_space=delete_space)
    for depth, run in groupby(lines, itemgetter(0)):
        for block in read_plain(source, "\n".join(line for _, line in run)):
            block.location = QUOTED if depth else ""
            yield block


def _unquoted(line: str) -> _Line:
    text = _QUOTE_MARKS.sub("", line, count=1)
    return line.count(">", 0, len(line) - len(text)), text


def _unflowed(lines: Iterable[_Line], *, delete_space: bool) -> Iterator[_Line]:
    """RFC 3676: a line that ends in a space goes on in the next, and a space at the start is stuffing."""
    for depth, run in groupby(lines, itemgetter(0)):
        parts: list[str] = []
        for _, line in run:
            text = line if depth else line.removeprefix(" ")
            goes_on = text.endswith(" ") and text != _SIGNATURE_LINE
            parts.append(text[:-1] if goes_on and delete_space else text)
            if not goes_on:
                parts.append("\n")
        yield depth, "".join(parts)
