"""Bytes to text, for the formats that are text."""

from charset_normalizer import from_bytes

from stanchion.documents.blocks import Source
from stanchion.documents.refusals import damaged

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


def decode(source: Source) -> str:
    match = from_bytes(source.content, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise damaged(source.name, "it is not text in UTF-8 or another common encoding")
    return str(match)
