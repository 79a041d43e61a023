"""What a format's reader yields."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from stanchion.domain.passages import Box
from stanchion.domain.text import shorten, storable

_MAX_LOCATION_LENGTH = 120
# In a block's text, where its author ended a line. `one_line` takes it for a space.
LINE_BREAK = "\u2028"

# Terminal colour codes, control characters, soft hyphens, zero-width spaces, byte order marks and direction overrides.
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]{0,20}m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\ufeff\u202a-\u202e\u2066-\u2069]"
)
_BOX = re.compile("[☐☑☒🗹🗷🗵]")
_RAISED = re.compile("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_LOWERED = str.maketrans("⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "+-0123456789")
_HAN_OR_KANA = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"
_BREAK_WITHOUT_SPACE = re.compile(f"[\n{LINE_BREAK}](?<={_HAN_OR_KANA}[\n{LINE_BREAK}])(?={_HAN_OR_KANA})")


@dataclass(slots=True)
class Block:
    """A paragraph, a heading or a table row, whole, before it is cut into passages."""

    text: str
    location: str = ""
    kind: Literal["paragraph", "heading", "row"] = "paragraph"
    # See `Passage.mark`.
    mark: str = ""
    page: int | None = None
    ocr: bool = False
    # Their offsets count in `text`, which must then be as `one_line` leaves it.
    boxes: Sequence[Box] = ()


Blocks = Iterable[Block]


def one_line(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)  # A quote typed as "é" must match "e" with a combining accent.
        text = _RAISED.sub(lambda raised: "^" + raised[0].translate(_LOWERED), _BOX.sub(_write_box, text))
    if text.isprintable():
        return " ".join(text.split()) if "  " in text else text.strip()
    return " ".join(storable(_INVISIBLE.sub("", _BREAK_WITHOUT_SPACE.sub("", text))).split())


def _write_box(box: re.Match[str]) -> str:
    return " [ ] " if box[0] == "☐" else " [x] "


def as_location(heading: str) -> str:
    return shorten(one_line(heading), _MAX_LOCATION_LENGTH)


def comment_mark(author: str) -> str:
    name = shorten(one_line(author), 60)
    return f"comment by {name}" if name else "comment"
