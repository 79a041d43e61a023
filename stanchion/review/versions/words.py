"""A document as one run of words, which is the same in every format and however it is numbered."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate

from stanchion.domain.passages import CELL_SEPARATOR, Passage
from stanchion.review.clauses import Heading, Number, Reference, find_headings, find_references
from stanchion.review.excerpts import Document, Span
from stanchion.review.furniture import page_numbers, without_page
from stanchion.review.sentences import split_sentences
from stanchion.review.terms import CJK, LETTER

_WORD = re.compile(
    r"(?<![\w.])\.\d+|\d+(?:[.,]\d+)*"
    rf"|{LETTER}(?:{LETTER}|[\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e])*|[{CJK}]"
    r"|\[[ x]\]|\*{3,}|[$¢-¥₠-⃀＄￥￡%％‰<>≤≥=≠±+×&@☐☑☒✓✔✗✘\U0001f300-\U0001faff]|(?<![^\s($€£¥:：为])[-−](?=[$€£¥]?\d)"
)
_GROUPED = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_COLUMN = re.compile(r"(?:^|(?<= \| ))([^|:]{1,120}): ")
# Every reference has this key, so that one which was renumbered still lines up.
REFERENCE = "§"


@dataclass(slots=True)
class Word:
    key: str
    passage: Passage
    start: int
    end: int
    # Its position in `Text.sentences`.
    sentence: int
    # The clause and the item of a list that it stands in.
    place: tuple[Number, str]
    reference: Reference | None = None
    # Where the name of its column stands in the passage.
    column: Span | None = None
    # The keys of what was left out just before it: numbering, page furniture and the names of columns.
    skipped: frozenset[str] = frozenset()

    @property
    def written(self) -> str:
        return self.passage.text[self.start : self.end]

    @property
    def column_keys(self) -> tuple[str, ...]:
        return tuple(keys_of(self.passage.text[slice(*self.column)])) if self.column else ()


@dataclass(slots=True)
class Sentence:
    """A sentence or a table row, with where it stands in its passage."""

    passage: Passage
    start: int
    end: int
    words: range


@dataclass(slots=True)
class Text:
    document: Document
    words: list[Word] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)

    def keys(self, positions: range | list[int]) -> tuple[str, ...]:
        return tuple(self.words[at].key for at in positions)


@lru_cache(maxsize=1 << 14)
def _key(written: str) -> str:
    key = unicodedata.normalize("NFKC", written).casefold().replace("−", "-")
    if key.startswith("***"):
        return "***"
    # A sheet's 4,200.00 is a CSV's 4200.
    return (key.replace(",", "") if _GROUPED.fullmatch(key) else key).removesuffix(".00") or key


def keys_of(text: str) -> list[str]:
    return list(map(_key, _WORD.findall(text)))


def read_text(document: Document, running: Set[str], contents: Mapping[int, list[Span]]) -> Text:
    """`running` are the headers and footers to leave out, and `contents` the entries of the table of contents."""
    texts = [passage.text for passage in document.passages]
    numbers = page_numbers(texts)
    reader = _Reader(Text(document))
    for at, (passage, headings) in enumerate(zip(document.passages, find_headings(texts), strict=True)):
        if numbers.get(at) == (0, len(passage.text)) or without_page(passage.text) in running:
            reader.skipped.update(keys_of(passage.text))
        else:
            joined = [span for line in running for span in _spans(passage.text, line)]
            reader.read(passage, headings, [*joined, *contents.get(at, ()), numbers.get(at, (0, 0))])
    return reader.text


def _spans(text: str, line: str) -> Iterator[Span]:
    """Where a long running line was joined to the text around it. A short one could be the text's own words."""
    if len(line) > 25 and (start := text.find(line)) >= 0:
        yield start, start + len(line)


class _Reader:
    def __init__(self, text: Text) -> None:
        self.text = text
        self.skipped: set[str] = set()
        self._place: tuple[Number, str] = ((), "")

    def read(self, passage: Passage, headings: list[Heading], furniture: list[Span]) -> None:
        text, words, sentences = passage.text, self.text.words, self.text.sentences
        is_row = CELL_SEPARATOR in text
        columns = [match.span(1) for match in _COLUMN.finditer(text)] if is_row else []
        self.skipped.update(key for start, end in columns for key in keys_of(text[start:end]))
        left_out = {at for start, end in (*columns, *furniture) for at in range(start, end)}
        numbering = {at: heading for heading in headings for at in range(heading.start, heading.end)}
        references = {each.start: each for each in find_references(text) if each.start not in numbering}
        edges = [0, *accumulate(map(len, [text] if is_row else split_sentences(text)))]
        names = dict(columns)
        column, sentence_end, taken = None, 0, 0
        for match in _WORD.finditer(text):
            start, end = match.span()
            if start < taken:
                continue
            if start in numbering:
                heading = numbering[start]
                self._place = (heading.number or self._place[0], heading.item)
            if start in numbering or start in left_out:
                self.skipped.add(_key(match[0]))
                continue
            if start >= sentence_end:
                edge = bisect_right(edges, start)
                # A number that was taken for a sentence of its own belongs to this one.
                sentences.append(Sentence(passage, sentence_end, edges[edge], range(len(words), len(words))))
                sentence_end = edges[edge]
            if is_row and (not taken or CELL_SEPARATOR in text[taken:start]):
                cell = text.rfind(CELL_SEPARATOR, 0, start)
                cell = 0 if cell < 0 else cell + len(CELL_SEPARATOR)
                column = (cell, names[cell]) if cell in names else None
            reference = references.get(start)
            key, taken = (REFERENCE, reference.end) if reference else (_key(match[0]), end)
            word = Word(key, passage, start, taken, len(sentences) - 1, self._place, reference, column)
            if self.skipped:
                word.skipped, self.skipped = frozenset(self.skipped), set()
            words.append(word)
            sentences[-1].words = range(sentences[-1].words.start, len(words))
