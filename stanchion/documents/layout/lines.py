"""Gathers fragments into lines, with their raised marks and tick boxes in place."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter

from stanchion.documents.layout.page import Fragment, Page, Rule
from stanchion.domain.passages import Box

EMPTY_BOX, TICKED_BOX = BOXES = "[ ]", "[x]"
# A bullet, a tick box, or the number of a clause or a list item.
MARKER = re.compile(
    r"[•●○◦▪■]|(?:[·►➢✓*–—-]|\[[ x]\]|[(（]?(?:\d{1,3}|[a-zA-Z]|([a-z])\1|[ivxl]{2,6}|[IVXL]{2,6})[.)）]"
    r"|(?:(?:Section|SECTION|Article|ARTICLE) )?\d{1,3}(?:\.\d{1,3}){1,5}\.?(?:\([a-z]\))?)(?= |$)"
    r"|第[\d一二三四五六七八九十百零]{1,6}[条章节]|[一二三四五六七八九十]{1,3}、|（[\d一二三四五六七八九十]{1,3}）"
)
_CURRENCIES = frozenset("$€£¥")
_BULLETS = "•●○◦▪■"
_UNSPACED = re.compile("[\u3000-\u9fff\uff00-\uffef]+")
_NOT_RAISED = re.compile(r"(?:st|nd|rd|th|TM|SM|[®™©°℠⁰¹²³⁴-⁹\"'“”‘’.,])+")
# Distances here and in the rest of the package are in heights of the text, which is about its font size.
_WORD_GAP = 0.14
_CELL_GAP = 0.65


@dataclass(slots=True)
class Line:
    page: Page
    # From left to right, with a wide gap or a rule between each and the next.
    fragments: list[Fragment]
    text: str
    left: float
    top: float
    right: float
    bottom: float
    height: float
    is_bold: bool

    def box(self, start: int, end: int) -> Box:
        return self.page.box(self.left, self.top, self.right, self.bottom, start, end)


def line_of(page: Page, fragments: list[Fragment]) -> Line:
    if len(fragments) == 1:
        (one,) = fragments
        return Line(
            page, fragments, one.text, one.left, one.top, one.right, one.bottom, one.bottom - one.top, one.is_bold
        )
    texts = [each.text for each in fragments]
    main, text = fragments[texts.index(max(texts, key=len))], " ".join(texts)
    is_bold = main.is_bold and all(each.is_bold for each in fragments)
    left, right = fragments[0].left, fragments[-1].right
    return Line(page, fragments, text, left, main.top, right, main.bottom, main.bottom - main.top, is_bold)


def find_lines(page: Page, fragments: Iterable[Fragment]) -> list[Line]:
    groups: list[list[Fragment]] = []
    top = bottom = float("-inf")
    for each in sorted(fragments, key=lambda each: each.top + each.bottom):
        height = each.bottom - each.top
        overlap = min(bottom, each.bottom) - max(top, each.top)
        # A raised mark can stand almost clear of its line.
        is_under_mark = overlap > 0 and bottom - top < 0.9 * height and len(groups[-1][0].text) < 4 and not page.ocr
        if not groups or (overlap <= 0.45 * min(height, bottom - top) and not is_under_mark):
            groups.append([each])
            top, bottom = each.top, each.bottom
            continue
        groups[-1].append(each)
        # The line's measure passes from a raised mark to its text, and from a very large letter to ordinary ones.
        if bottom - top < height < 2 * (bottom - top) or bottom - top > 2 * height:
            top, bottom = each.top, each.bottom
    return [line_of(page, group if len(group) == 1 else _joined(page, group)) for group in groups]


def rules_between(rules: Sequence[Rule], low: float, high: float, across: float) -> list[Rule]:
    """Those that stand between `low` and `high`, and pass the point `across` on their own axis."""
    first, last = (bisect_left(rules, at, key=attrgetter("at")) for at in (low, high))
    return [rule for rule in rules[first:last] if rule.start <= across <= rule.end]


def is_ruled_apart(page: Page, left: Fragment, right: Fragment) -> bool:
    return bool(page.upright_rules and rules_between(page.upright_rules, left.right - 1, right.left + 1, right.middle))


def is_unspaced(before: str, after: str) -> bool:
    """Chinese and Japanese put no space between words."""
    return before[-1] >= "\u3000" and bool(_UNSPACED.fullmatch(before[-1] + after[0]))


def _joined(page: Page, group: list[Fragment]) -> list[Fragment]:
    group.sort(key=attrgetter("left"))
    group[1:] = [each for last, each in pairwise(group) if not _is_printed_over(each, last)]
    if group[-1].text in BOXES:
        group = _boxes_first(group)
    if not page.ocr and len(group) > 1 and _is_raised(group[0], group[1]) and len(group[0].text) <= 3:
        group[0] = replace(group[0], text=f"^{group[0].text} ", top=group[1].top, bottom=group[1].bottom)
    joined = [group[0]]
    for each in group[1:]:
        last = joined[-1]
        gap, height = each.left - last.right, max(last.height, each.height)
        if last.text in _CURRENCIES and each.text.lstrip("(-")[:1].isdigit():  # Accounts set the sign far to the left.
            joined[-1] = replace(each, text=last.text + each.text, left=last.left)
            continue
        reach = 3 if last.text in BOXES and each.text not in BOXES else _CELL_GAP
        if gap > reach * height or (last.text not in BOXES and each.text in BOXES) or is_ruled_apart(page, last, each):
            joined.append(each)
            continue
        is_raised = not page.ocr and _is_raised(each, last)
        is_spaced = page.ocr or gap > _WORD_GAP * height or gap < -height or last.text in (*BOXES, *_BULLETS)
        space = " " if is_spaced and not is_unspaced(last.text, each.text) else ""
        text = (
            f"{last.text}^{each.text}"
            if is_raised
            else f"{last.text.rstrip() if space else last.text}{space}{each.text}"
        )
        main = last if is_raised or len(last.text) >= len(each.text) else each
        is_bold = last.is_bold and (each.is_bold or len(each.text) == 1)
        joined[-1] = Fragment(text, last.left, main.top, max(last.right, each.right), main.bottom, is_bold)
    joined[0].text = joined[0].text.rstrip()
    return joined


def _is_printed_over(one: Fragment, other: Fragment) -> bool:
    """Words are drawn twice to look bold, or where a browser's pages overlap. The l's of "all" are further apart."""
    return one.text == other.text and one.left - other.left < min(0.1 * one.height, (one.right - one.left) / 3)


def _is_raised(mark: Fragment, base: Fragment) -> bool:
    return (
        mark.height < 1.02 * base.height
        and base.bottom - mark.bottom > 0.24 * base.height
        and abs(max(mark.left, base.left) - min(mark.right, base.right)) < _CELL_GAP * base.height
        and len(mark.text) <= 12
        and mark.text not in BOXES
        and base.text not in BOXES
        and not _NOT_RAISED.fullmatch(mark.text)
    )


def _boxes_first(group: list[Fragment]) -> list[Fragment]:
    """A line that ends with a box has each label before its box, unless the boxes are cells of a table."""
    ordered: list[Fragment] = []
    for each in group:
        label = ordered[-1] if ordered and not ordered[-1].text.startswith(BOXES) else None
        if label and each.text in BOXES and (len(group) == 2 or each.left - label.right < 2 * label.height):
            ordered[-1] = replace(label, text=f"{each.text} {label.text}", right=each.right)
        else:
            ordered.append(each)
    return ordered
