"""Finds the page numbers and running headers of text that was once printed."""

import re
from collections import defaultdict
from itertools import accumulate, compress, pairwise

_PAGE_LABEL = re.compile(
    r"- ?\d{1,4} ?-|\[?P(?:age|AGE) \d{1,4}(?: (?:of|OF) \d{1,4})?\]?|<PAGE>\s*\d{0,4}|第 ?\d+ ?页"
)
_NUMBER = re.compile(r"((?:[A-Z]{1,2} ?- ?)?)(\d{1,4})")
_NOT_LETTERS = re.compile(r"[\W\d]+")
_RULES = ("-----", "- -----", "_____")
_LONGEST_NUMBER = 20
_LONGEST_HEADER = 100
_LEAST_REPEATS = 3
# What recurs sooner is part of the text, such as a column of figures or a speaker's name.
_SHORTEST_PAGE = 500


def find_furniture(lines: list[str], pages: list[list[str]]) -> set[int]:
    """Positions in `lines`, which are those of `pages` with a blank line after each page."""
    offsets = list(accumulate(map(len, lines)))
    filled = compress(enumerate(map(str.lstrip, lines)), lines)
    short = [(at, text) for at, text in filled if len(text) <= _LONGEST_HEADER or text.startswith(_RULES)]
    numbers = _page_numbers(short, offsets)
    return numbers | _running_headers(short, lines, offsets, numbers) | _at_form_feeds(pages)


def _page_numbers(short: list[tuple[int, str]], offsets: list[int]) -> set[int]:
    found = set()
    # A number alone may be an amount, so it takes the one before it in the series to show that it is a page's.
    latest: dict[tuple[str, int], int] = {}
    for position, text in short:
        if len(text) > _LONGEST_NUMBER:
            continue
        if _PAGE_LABEL.fullmatch(text):
            found.add(position)
        elif number := _NUMBER.fullmatch(text):
            series, value = number[1], int(number[2])
            latest[series, value] = position
            before = latest.get((series, value - 1), position)
            if offsets[position] - offsets[before] >= _SHORTEST_PAGE:
                found |= {before, position}
    return found


def _running_headers(short: list[tuple[int, str]], lines: list[str], offsets: list[int], numbers: set[int]) -> set[int]:
    repeats: defaultdict[str, list[int]] = defaultdict(list)
    for position, text in short:
        if text.startswith(_RULES):
            repeats[_NOT_LETTERS.sub("", text)].append(position)
            continue
        stands_apart = not (lines[position - 1] or lines[position + 1]) or position - 1 in numbers
        if stands_apart and text[0].isalnum() and not text[0].islower() and not text.endswith(":"):
            repeats[text].append(position)
    return {
        position
        for positions in repeats.values()
        if len(positions) >= _LEAST_REPEATS
        and all(offsets[second] - offsets[first] >= _SHORTEST_PAGE for first, second in pairwise(positions))
        for position in positions
    }


def _at_form_feeds(pages: list[list[str]]) -> set[int]:
    """The first and last lines of pages, where they are the page's number or the same on most pages."""
    furniture = set()
    repeats: defaultdict[str, set[int]] = defaultdict(set)
    start = 0
    for page_number, page in enumerate(pages if len(pages) > 1 else (), 1):
        filled = [(start + position, line.strip()) for position, line in enumerate(page) if line.strip()]
        for position, text in filled[:1] + filled[-1:]:
            if text == str(page_number):
                furniture.add(position)
            elif len(words := " ".join(text.replace(str(page_number), "").split())) <= _LONGEST_HEADER:
                repeats[words].add(position)
        start += len(page) + 1
    return furniture.union(*(found for found in repeats.values() if len(found) > max(1, len(pages) // 2)))
