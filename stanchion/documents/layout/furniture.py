"""Tells running headers, footers and page numbers from the body of each page."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from stanchion.documents.layout.lines import Line
from stanchion.documents.layout.page import Page

_PAGE_NUMBER = re.compile(r"(?:[-–—(\[] ?|[A-Z] ?- ?)?(\d{1,4}|[ivx]{1,5})(?: ?[-–—)\].])?")
PAGE_COUNT = re.compile(
    r"\b(?:page|p\.|seite) ?\d+(?: ?(?:of|/|von) ?\d+)?|第 ?\d+ ?页|(?<!\S)\d{1,3} ?(?:of|/) ?\d{1,3}$", re.IGNORECASE
)
_DIGITS = re.compile(r"\d+")
_MARGIN = 0.1
_MOST_LINES = 4
_MOST_BANDS = 3


class _Band(NamedTuple):
    """Lines that stand close together, apart from the rest."""

    lines: list[Line]
    text: str
    # The text without its digits.
    shape: str
    # Of a page number: how far it is from the page's position.
    offset: int | None


@dataclass(slots=True)
class Sheet:
    """A page's lines. `header` and `footer` hold only what the pages before it did not already say."""

    page: Page
    header: list[list[Line]]
    body: list[Line]
    footer: list[list[Line]]
    # Lone numbers in the margin that no other page shows to be page numbers.
    strays: list[Line]


def separate_furniture(pages: list[tuple[Page, list[Line]]]) -> Iterator[Sheet]:
    edges = [(list(_bands(lines)), list(_bands(lines[::-1]))) for _, lines in pages]
    repeats = _Repeats([top + bottom for top, bottom in edges])
    said: dict[str, str] = {}
    for (page, lines), (top, bottom) in zip(pages, edges, strict=True):
        header, footer = _running(top, lines, repeats), _running(bottom, lines, repeats)
        start, end = (sum(len(band.lines) for band in bands) for bands in (header, footer))
        if start + end < len(lines):
            body = lines[start : len(lines) - end]
            outermost = [bands[0] for bands, running in ((top, header), (bottom, footer)) if bands and not running]
            is_numbered = any(band.offset is not None or band.text == "page" for band in header + footer)
            strays = [band.lines[0] for band in outermost if _may_number_page(band) and not is_numbered]
            body = [line for line in body if not any(line is stray for stray in strays)] if strays else body
            yield Sheet(page, _unsaid(header, said), body, _unsaid(footer[::-1], said), strays)
        else:
            yield Sheet(page, [], lines, [], [])


class _Repeats:
    """On how many pages each text, shape and offset is found."""

    def __init__(self, pages: list[list[_Band]]) -> None:
        self.texts = Counter(text for bands in pages for text in {band.text for band in bands})
        self.shapes = Counter(shape for bands in pages for shape in {band.shape for band in bands})
        self.offsets = Counter(offset for bands in pages for offset in {band.offset for band in bands})


def _bands(lines: list[Line]) -> Iterator[_Band]:
    """From the edge of the page inwards."""
    start = 0
    for _ in range(_MOST_BANDS):
        for end in range(start + 1, min(start + _MOST_LINES, len(lines)) + 1):
            if end == len(lines) or _are_apart(lines[end - 1], lines[end]):
                break
        else:
            return
        yield _band(sorted(lines[start:end], key=lambda line: line.top))
        start = end


def _are_apart(one: Line, other: Line) -> bool:
    gap = max(one.top, other.top) - min(one.bottom, other.bottom)
    # Rows of a table, its header too, can stand far apart.
    are_rows = len(one.fragments) > 1 and len(other.fragments) > 1 and 0.85 < one.height / other.height < 1.18
    is_number = any(len(line.text) < 9 and _PAGE_NUMBER.fullmatch(line.text) for line in (one, other))
    return gap > (2.2 if are_rows else 0.4 if is_number else 0.8) * min(one.height, other.height)


def _band(lines: list[Line]) -> _Band:
    text = " ".join([line.text for line in lines])
    if not _DIGITS.search(text):
        return _Band(lines, text, text, None)
    text = PAGE_COUNT.sub("page", text)
    number = _PAGE_NUMBER.fullmatch(text)
    offset = int(number[1]) - lines[0].page.number if number and number[1].isdecimal() else None
    return _Band(lines, text, _DIGITS.sub("", text), offset)


def _is_in_margin(lines: list[Line]) -> bool:
    height = lines[0].page.height
    return lines[-1].bottom < _MARGIN * height or lines[0].top > (1 - _MARGIN) * height


def _may_number_page(band: _Band) -> bool:
    """Not a year, nor the "7." of a clause."""
    is_number = band.offset is not None and len(band.lines) == 1 and not re.search(r"\d{4}|\.$", band.text)
    return is_number and _is_in_margin(band.lines)


def _running(bands: list[_Band], lines: list[Line], repeats: _Repeats) -> list[_Band]:
    """The outer bands, as far as the innermost that is surely furniture."""
    count = 0
    for position, (own, text, shape, offset) in enumerate(bands, 1):
        is_in_margin = _is_in_margin(own)
        is_running = is_in_margin and repeats.shapes[shape] > 1
        is_legend = own[0].height < 0.92 * lines[len(lines) // 2].height or (text.isupper() and len(own) > 1)
        if _PAGE_NUMBER.fullmatch(text):
            is_in_step = is_in_margin if offset is None else offset == 0 or repeats.offsets[offset] > 1
            if not (is_in_step or is_running):
                break
            count = position
        elif text == "page" or is_running or (is_legend and repeats.texts[text] > 2):
            count = position
        elif repeats.texts[text] < 2 and not is_in_margin:
            break
    return bands[:count]


def _unsaid(bands: list[_Band], said: dict[str, str]) -> list[list[Line]]:
    """A header whose figures change, such as an invoice's number, is kept each time that they do."""
    kept = []
    for lines, text, shape, _ in bands:
        if said.get(shape) != text and not _PAGE_NUMBER.fullmatch(text):
            kept.append(lines)
        said[shape] = text
    return kept
