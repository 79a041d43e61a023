"""Counts the items of a list that has several levels."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from stanchion.documents.numbering import write_list_number
from stanchion.documents.source import Source
from stanchion.documents.symbols import bullet_label

_PLACEHOLDER = re.compile(r"%(10|[1-9])")
_MAX_TEMPLATE_LENGTH = 255
_NUMBER_FIELDS = ("LISTNUM", "AUTONUM")


class Level(NamedTuple):
    style: str = "none"
    # As in "%1.%2", where %1 is the number of the outermost level. For a bullet, its character.
    template: str = ""
    start: int = 1
    # It starts again after an item of this many outermost levels. None means any outer level.
    restarts_after: int | None = None
    # Legal numbering writes every level in digits: "Section 1.01" under "Article I".
    legal: bool = False


class Counter:
    """Depths count from 0."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}

    def next_label(self, levels: Mapping[int, Level], depth: int, restart_at: int | None = None) -> str:
        level = levels.get(depth, Level())
        for other, definition in levels.items():
            if other < depth:
                self._numbers.setdefault(other, definition.start)
            elif other > depth and (definition.restarts_after is None or depth < definition.restarts_after):
                self._numbers.pop(other, None)
        self._numbers[depth] = self._numbers.get(depth, level.start - 1) + 1 if restart_at is None else restart_at
        if level.style == "bullet":
            return bullet_label(level.template)

        def write(placeholder: re.Match[str]) -> str:
            shown = int(placeholder[1]) - 1
            style = levels.get(shown, Level()).style
            style = "decimal" if level.legal and style != "decimalZero" else style
            return write_list_number(self._numbers[shown], style) if shown in self._numbers else ""

        return _PLACEHOLDER.sub(write, level.template[:_MAX_TEMPLATE_LENGTH]).strip()


def report_number_fields(codes: Iterable[str], source: Source) -> None:
    """Word saves the result of every field but these."""
    if any(code.lstrip().upper().startswith(_NUMBER_FIELDS) for code in codes):
        source.warn("unread_numbers")
