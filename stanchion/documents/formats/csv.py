"""CSV and TSV, with whichever separator the file really uses."""

import csv
import io
import re
from collections import Counter

from stanchion.documents.blocks import Block, Blocks
from stanchion.documents.decoding import decode
from stanchion.documents.refusals import damaged
from stanchion.documents.source import Source
from stanchion.documents.tables import describe_rows, no_emphasis

# In order of preference: a comma is the likeliest to be part of a value.
_SEPARATORS = "\t;,|"
_DECLARED_SEPARATOR = re.compile(r"sep=(.)\r?\n", re.IGNORECASE)
_SAMPLE_LENGTH = 32_000


def read(source: Source) -> Blocks:
    text = decode(source)
    if declared := _DECLARED_SEPARATOR.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _regularity(text[:_SAMPLE_LENGTH], candidate))
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 2))
    # The extra line comes back as an empty row, unless a quotation mark was left open and swallowed it.
    *rows, last = _parse(text + "\n\n", separator)
    if last:
        raise damaged(source.name, f"a quotation mark in row {len(rows) + 1} is never closed")
    lines = describe_rows(
        rows, emphasis=no_emphasis, on_doubt=lambda at: source.warn("uncertain_header", f"row {at + 1}")
    )
    for position, row in lines:
        yield Block(row, f"row {position + 1}", "row")


def _parse(text: str, separator: str) -> list[tuple[str, ...]]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return [tuple(map(str.strip, row)) for row in rows]


def _regularity(sample: str, separator: str) -> int:
    """How many rows have the commonest width. `csv.Sniffer` fails on a title above the header."""
    widths = Counter(len(row) for row in _parse(sample, separator) if len(row) > 1)
    return max(widths.values(), default=0)
