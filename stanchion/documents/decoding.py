"""Bytes to text, for the formats that are text."""

from math import inf

from charset_normalizer import CharsetMatch, from_bytes

from stanchion.documents.blocks import Source
from stanchion.documents.refusals import damaged
from stanchion.domain.passages import ReadingWarning

# Given every code page, the library takes short French, German or Spanish files for a neighbouring one.
_ENCODINGS = [
    "ascii",
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_32",
    "cp1252",
    "cp1251",
    "gb18030",
    "big5",
    "cp932",
    "cp949",
]
# The library's usual limit. It would also hold UTF-8 to it, even with a byte order mark, and take "£5" for Big5.
_MOST_CHAOS = 0.2


def decode(source: Source) -> str:
    matches = from_bytes(source.content, cp_isolation=_ENCODINGS, threshold=inf)
    plausible = [match for match in matches if _is_certain(match) or match.chaos < _MOST_CHAOS]
    if not plausible:
        raise damaged(source.name, "it is not text in UTF-8 or another common encoding")
    best = max(plausible, key=_is_certain)
    if not _is_certain(best) and (len(plausible) > 1 or not (best.coherence or best.multi_byte_usage)):
        message = (
            f"{source.name} was read as {best.encoding}, but its encoding is uncertain, so letters and signs outside "
            "ASCII may be wrong. Save it as UTF-8."
        )
        source.warnings.append(ReadingWarning("uncertain_encoding", message))
    return str(best)


def _is_certain(match: CharsetMatch) -> bool:
    # UTF-16 without a byte order mark can be valid UTF-8, half of it NULs.
    return match.bom or (match.encoding in ("ascii", "utf_8") and b"\0" not in match.raw[:4])
