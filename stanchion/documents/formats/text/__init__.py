"""Plain text: hard-wrapped lines are rejoined, aligned columns become rows, and other lines stay apart."""

from collections.abc import Iterator

from stanchion.documents.blocks import Block, Blocks
from stanchion.documents.decoding import decode
from stanchion.documents.formats.text.columns import read_columns
from stanchion.documents.formats.text.furniture import find_furniture
from stanchion.documents.formats.text.wrapping import Paragraph
from stanchion.documents.source import Source


def read(source: Source) -> Blocks:
    return read_plain(source, decode(source))


def read_plain(source: Source, text: str) -> Iterator[Block]:
    """A page number or running header within a sentence comes after that sentence's paragraph."""
    pages = [page.splitlines() for page in text.split("\f")]
    lines = [line.rstrip() for page in pages for line in (*page, "")]
    furniture = find_furniture(lines, pages)
    rows = read_columns(source, lines)
    paragraph: Paragraph | None = None
    set_aside: list[Block] = []
    after_blank = after_page = False
    for number, line in enumerate(lines):
        if not line:
            after_blank = True
            continue
        if number in furniture:
            set_aside.append(Block(line))
            after_blank = after_page = True
            continue
        is_row = number in rows
        if paragraph and not is_row and paragraph.goes_on_in(line, after_blank=after_blank, after_page=after_page):
            paragraph.add(line)
        else:
            if paragraph:
                yield Block(paragraph.text())
            if set_aside:
                yield from set_aside
                set_aside = []
            if is_row:
                yield from rows[number]
            paragraph = None if is_row else Paragraph(line)
        after_blank = after_page = False
    if paragraph:
        yield Block(paragraph.text())
    yield from set_aside
