"""How passages are labelled and shown to a model."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from stanchion.domain.passages import Passage, place_of
from stanchion.domain.text import estimate_tokens

MATERIAL_HEADING = "# Material"
LABEL = re.compile(r"\bs(\d{1,6})\.(\d{1,9})\b", re.ASCII)


class Label(NamedTuple):
    """`s2.14` is source 2 of the conversation, passage 14."""

    source: int
    passage: int

    def __str__(self) -> str:
        return f"s{self.source}.{self.passage}"

    @classmethod
    def parse(cls, text: str) -> "Label | None":
        match = LABEL.fullmatch(text.strip().strip("[]"))
        return cls(int(match[1]), int(match[2])) if match else None


def labels_in(text: str) -> list[str]:
    """In order, and once each."""
    return list(dict.fromkeys(match[0] for match in LABEL.finditer(text)))


def show_passages(source: int, file_name: str, passages: Iterable[Passage]) -> str:
    lines = [f"## {' '.join(file_name.split())}"]
    last_place = ""
    for passage in passages:
        if (place := place_of(passage)) != last_place:
            last_place = place
            lines.append(f"### {place}")
        lines.append(f"[{Label(source, passage.index)}] {passage.text}")
    return "\n".join(lines)


def passage_tokens(passage: Passage) -> int:
    """What a passage takes up when shown, with its label and at worst its place."""
    return estimate_tokens(passage.text + place_of(passage)) + 5


def take_passages(passages: Iterable[Passage], tokens: int) -> list[Passage]:
    """As many of the first as fit."""
    taken = []
    for passage in passages:
        if (tokens := tokens - passage_tokens(passage)) < 0:
            break
        taken.append(passage)
    return taken
