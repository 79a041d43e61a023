"""Reads pages in order, and rejoins the paragraphs and tables that a page or column break has parted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from stanchion.documents.blocks import Block, one_line
from stanchion.documents.layout.columns import find_columns
from stanchion.documents.layout.furniture import PAGE_COUNT, separate_furniture
from stanchion.documents.layout.grids import Grid, find_grids, fits
from stanchion.documents.layout.line_numbers import unnumbered_lines
from stanchion.documents.layout.lines import MARKER, Line, line_of
from stanchion.documents.layout.page import Page, location_of
from stanchion.documents.layout.paragraphs import (
    Paragraph,
    differ_in_size,
    ends_item,
    ends_open,
    ends_sentence,
    find_paragraphs,
)
from stanchion.documents.layout.rows import address_beside, as_definitions, row_blocks
from stanchion.documents.layout.wording import Wording
from stanchion.documents.source import Source
from stanchion.documents.tables import is_figure

# How many footnotes, captions and stray lines may stand between two parts of a sentence.
_MOST_INTERRUPTIONS = 6
_WORD = re.compile(r"[^\W\d_]{2}")


@dataclass(slots=True)
class _Aside:
    """A header, footer, watermark or comment. It waits until the paragraph or table that it interrupts has ended."""

    lines: list[Line]
    mark: str = ""


_Part = Paragraph | Grid | _Aside


def read_pages(source: Source, pages: Sequence[Page]) -> Iterator[Block]:
    wording = Wording(pages)
    for part in _rejoined(_parts(pages)):
        if isinstance(part, Grid):
            yield from row_blocks(source, part, wording)
            continue
        text, spans = wording.join(part.lines)
        page = part.lines[0].page
        ocr = page.ocr or part.lines[-1].page.ocr
        boxes = [line.box(start, end) for line, start, end in spans]
        block = Block(text, location_of(page.number), page=page.number, ocr=ocr, boxes=boxes)
        if isinstance(part, _Aside):
            block.mark = part.mark
        elif part.is_heading:
            block.kind = "heading"
        yield block


def _parts(pages: Sequence[Page]) -> Iterator[_Part]:
    lined = [(page, unnumbered_lines(page)) for page in pages]
    body_height = median([line.height for _, lines in lined for line in lines] or [0])
    watermarks: set[str] = set()
    for sheet in separate_furniture(lined):
        yield from map(_Aside, sheet.header)
        for column in find_columns(sheet.body):
            for stretch in find_grids(column):
                if not isinstance(stretch, Grid):
                    yield from find_paragraphs(stretch, column, body_height)
                elif definitions := as_definitions(stretch):
                    yield from map(Paragraph, definitions)
                elif beside := address_beside(stretch):
                    address, labelled = beside
                    yield from (Paragraph(address), labelled)
                else:
                    yield stretch
        yield from map(_Aside, sheet.footer)
        yield from (_Aside([line], "perhaps a page number") for line in sheet.strays)
        for note, mark in sheet.page.notes:
            if mark or note.text not in watermarks:
                yield _Aside([line_of(sheet.page, [replace(note, text=one_line(note.text) or " ")])], mark)
        watermarks = {note.text for note, _ in sheet.page.notes}


def _rejoined(parts: Iterator[_Part]) -> list[_Part]:
    joined: list[_Part] = []
    # The latest parts of the body, which are all that a part can continue.
    recent: list[Paragraph | Grid] = []
    for part in parts:
        if isinstance(part, _Aside):
            joined.append(part)
        elif not (_extend_grid(recent, part) if isinstance(part, Grid) else _extend_paragraph(recent, part)):
            joined.append(part)
            recent[:] = *recent[-_MOST_INTERRUPTIONS:], part
    return joined


def _extend_paragraph(recent: list[Paragraph | Grid], part: Paragraph) -> bool:
    first = part.lines[0]
    for position in reversed(range(len(recent))):
        earlier = recent[position]
        is_next = position == len(recent) - 1
        if isinstance(earlier, Paragraph) and _continues(earlier, part, is_next=is_next):
            earlier.lines += part.lines
            earlier.is_full, earlier.is_heading = part.is_full, False
            del recent[position + 1 :]
            return True
        if not position or not _may_interrupt(earlier, recent[position - 1].lines[-1], first):
            break
    return False


def _continues(earlier: Paragraph, part: Paragraph, *, is_next: bool) -> bool:
    last, first = earlier.lines[-1], part.lines[0]
    if ends_sentence(last) or differ_in_size(last, first) or first.page.number - last.page.number > 1:
        return False
    # A page's number or a row of dashes opens no sentence.
    if len(earlier.lines) == 1 and not (_WORD.search(last.text) or MARKER.fullmatch(last.text)):
        return False
    is_after_break = not is_next or first.page is not last.page or first.top < last.top
    if marker := MARKER.match(first.text):
        # The items of a list that is one sentence stay with the words that lead into them.
        is_lettered = marker[0].endswith(")") and first.text[marker.end() :].lstrip()[:1].islower()
        return is_lettered and not earlier.is_heading and (ends_item(last) or earlier.is_full or last.text[-1] == ",")
    if first.text[0].islower():
        return earlier.is_full or (not earlier.is_heading and (len(last.text) > 20 or (is_next and is_after_break)))
    if ends_open(last) and not part.is_heading and len(first.text) > 20:
        return True
    is_cut = earlier.is_full or (len(earlier.lines) > 1 and len(last.text) > 40)
    if not (is_after_break and is_cut) or earlier.is_heading or ends_item(last):
        return False
    return not part.is_heading and (len(part.lines) > 1 or part.is_full or ends_sentence(first))


def _may_interrupt(part: Paragraph | Grid, before: Line, following: Line) -> bool:
    """A stray line, small print, or a short note at a page break."""
    first = part.lines[0]
    if ends_item(part.lines[-1]):
        return False
    words = " ".join(line.text for line in part.lines[:3]).strip("-_=* ")
    if len(words) < 8 or (len(words) < 50 and PAGE_COUNT.search(words)):
        return True
    is_at_top = first.top < 0.15 * first.page.height and (before.page is not first.page or before.top > first.top)
    is_at_break = first.page is not following.page or first.top > following.top or is_at_top
    is_short = len(part.lines) <= 3 and (following.text[0].islower() or not ends_sentence(part.lines[-1]))
    return is_at_break and (is_short or first.height < 0.92 * following.height)


def _extend_grid(recent: list[Paragraph | Grid], part: Grid) -> bool:
    """A table goes on where the next page begins with rows that keep to its columns."""
    first = part.lines[0]
    for earlier in reversed(recent[-3:]):
        if isinstance(earlier, Grid):
            break
        if len(earlier.lines) > 1 or (earlier.is_heading and "continued" not in earlier.lines[0].text.lower()):
            return False
    else:
        return False
    if first.page.number != earlier.lines[-1].page.number + 1:
        return False
    header = max(earlier.lines[:3], key=lambda line: len(line.fragments))
    has_figures = any(is_figure(each.text) for each in first.fragments)
    # A table that repeats its header stands by itself.
    is_named = first.text == earlier.lines[0].text or (not has_figures and (first.is_bold or _has_figures(part)))
    if (
        is_named
        or len(first.fragments) > len(header.fragments) + 1
        or not all(fits(each, header) for each in part.lines[:3])
    ):
        return False
    cells = [each for line in (header, *earlier.lines[-5:]) for each in line.fragments]
    if not all(any(cell.left < each.right and each.left < cell.right for cell in cells) for each in first.fragments):
        return False
    earlier.lines += part.lines
    recent.append(earlier)
    return True


def _has_figures(grid: Grid) -> bool:
    return any(is_figure(each.text) for line in grid.lines[:3] for each in line.fragments)
