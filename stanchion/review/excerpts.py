"""Whole documents as the rules take them, and the stretches of them that the rules cite."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from stanchion.domain.material import Label
from stanchion.domain.passages import CELL_SEPARATOR, Passage
from stanchion.review.sentences import split_sentences, widened

Language = Literal["en", "zh"]
Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Excerpt:
    label: Label
    # Word for word from the passage.
    quote: str
    # The changed words, each as `quote[start:end]`.
    marks: tuple[Span, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Document:
    # The source's number in its labels.
    number: int
    name: str
    passages: Sequence[Passage]

    def excerpt(self, passage: Passage, start: int = 0, end: int | None = None) -> Excerpt:
        return Excerpt(Label(self.number, passage.index), passage.text[start:end].strip())

    def sentence_at(self, passage: Passage, start: int, end: int) -> Excerpt:
        """The whole sentences, or the row, around this span."""
        if CELL_SEPARATOR in passage.text:
            return self.excerpt(passage)
        return self.excerpt(passage, *widened(split_sentences(passage.text), start, end))


def cells_of(text: str) -> list[tuple[str, str]]:
    """Each cell of a row, as the name of its column, which may be empty, and its content."""
    return [(name, content) for name, _, content in (cell.rpartition(": ") for cell in text.split(CELL_SEPARATOR))]
