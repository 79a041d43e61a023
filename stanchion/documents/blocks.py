"""What a format's reader takes and yields, and how a block of text is cut into passages."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from stanchion.domain.passages import CELL_SEPARATOR, ReadingWarning
from stanchion.domain.text import shorten, storable

MAX_PASSAGE_LENGTH = 800
SENTENCE_MARKS = tuple(".!?:。！？：")
_PREFERRED_LENGTH = 500
_MAX_LOCATION_LENGTH = 120

# Terminal colour codes, control characters, soft hyphens, zero-width spaces, byte order marks and direction overrides.
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]{0,20}m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\ufeff\u202a-\u202e\u2066-\u2069]"
)
_HAN_OR_KANA = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"
_BREAK_WITHOUT_SPACE = re.compile(f"\n(?<={_HAN_OR_KANA}\n)(?={_HAN_OR_KANA})")
# A full stop before a small letter or a digit, or after an initial or a title, is usually an abbreviation.
_SENTENCE_END = re.compile(
    r"""[.!?](?<!\b[A-Z]\.)(?<!\b[DM][rs]\.)["'”’)]? (?=[^a-z\d])|[。！？][”’」』）]?(?=[^”’」』）])"""
)
_CLAUSE_ENDS = ("; ", "；", ", ", "，", " ")


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    content: bytes
    max_unpacked_bytes: int
    # A reader adds what it had to guess.
    warnings: list[ReadingWarning] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class BlankPage:
    location: str


Block = tuple[str, str]
"""The text of a paragraph or a table row, and its location."""

Blocks = Iterable[Block | BlankPage]


def one_line(text: str) -> str:
    text = unicodedata.normalize("NFC", text)  # A quote typed as "é" must match "e" with a combining accent.
    if text.isprintable():
        return " ".join(text.split()) if "  " in text else text.strip()
    return " ".join(storable(_INVISIBLE.sub("", _BREAK_WITHOUT_SPACE.sub("", text))).split())


def as_location(heading: str) -> str:
    return shorten(one_line(heading), _MAX_LOCATION_LENGTH)


def split(text: str) -> list[str]:
    text = one_line(text)
    if len(text) <= _PREFERRED_LENGTH:
        return [text] if text else []
    parts = []
    start = 0
    is_row = CELL_SEPARATOR in text
    while len(text) - start > (MAX_PASSAGE_LENGTH if is_row else _PREFERRED_LENGTH):
        end = _end_of_passage(text, start)
        parts.append(text[start:end].removesuffix(CELL_SEPARATOR).strip())
        start = end
    parts.append(text[start:].strip())
    return [part for part in parts if part]


def _end_of_passage(text: str, start: int) -> int:
    limit = start + MAX_PASSAGE_LENGTH
    if (cell_end := text.rfind(CELL_SEPARATOR, start, limit)) > start:
        return cell_end + len(CELL_SEPARATOR)
    if sentence := _SENTENCE_END.search(text, start + _PREFERRED_LENGTH - 100, limit):
        return sentence.end()
    if len(text) <= limit:
        return len(text)
    if sentences := list(_SENTENCE_END.finditer(text, start, limit)):
        return sentences[-1].end()
    for mark in _CLAUSE_ENDS:
        if (found := text.rfind(mark, start + _PREFERRED_LENGTH, limit)) >= 0:
            return found + len(mark)
    return limit
