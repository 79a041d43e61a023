"""Bytes to text, for the formats that are text."""

from charset_normalizer import from_bytes

from stanchion.documents.blocks import Source
from stanchion.documents.refusals import damaged


def decode(source: Source) -> str:
    match = from_bytes(source.content).best()
    if match is None:
        raise damaged(source.name, "it is not text in any known encoding")
    return str(match)
