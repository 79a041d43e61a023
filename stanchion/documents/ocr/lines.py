"""A line of text: where it stands, its ink and its characters."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from stanchion.documents.blocks import one_line
from stanchion.documents.layout.page import Fragment
from stanchion.documents.ocr.detection import Region, cut_out
from stanchion.documents.ocr.ink import Ink, ink_of, rules_across, spans_of
from stanchion.documents.ocr.models import Pixels
from stanchion.documents.ocr.orientation import is_upside_down
from stanchion.documents.ocr.recognition import Character, LineReader

# How far type reaches above and below its baseline, in heights of a capital letter.
_ASCENT, _DESCENT = 1.1, 0.3


@dataclass(slots=True)
class Line:
    region: Region
    ink: Ink
    # Where a table's upright rules cross it.
    rules: list[int]
    characters: list[Character]

    @property
    def left(self) -> float:
        return self.region.x - self.region.length / 2

    def note(self, characters: list[Character], mark: str) -> Fragment:
        ink, reach = self.ink, self.ink.height / 2
        top, bottom = ink.baseline - _ASCENT * ink.height, ink.baseline + _DESCENT * ink.height
        bounds = self.region.bounds_of(characters[0].x - reach, top, characters[-1].x + reach, bottom)
        return Fragment(one_line("".join(each.text for each in characters)), *bounds, mark=mark)


def read_lines(page: Pixels, regions: list[Region]) -> Iterator[Line]:
    reader = LineReader()
    for found in sorted(regions, key=lambda region: region.y):
        region = _facing_up(page, found)
        pixels = cut_out(page, region)
        rules = rules_across(cut_out(page, replace(region, thickness=2 * region.thickness)))
        pixels[:, rules] = np.median(np.asarray(pixels))  # A rule would be read as a 1.
        yield Line(region, ink_of(pixels), rules, reader.read(pixels))


def _facing_up(page: Pixels, region: Region) -> Region:
    if abs(region.slope) < 45:
        return region if region.is_elongated else replace(region, slope=0)
    if not region.is_elongated:
        return replace(region, length=region.thickness, thickness=region.length, slope=0)
    # Text along a margin may run up the page or down it.
    return replace(region, slope=region.slope + 180 * is_upside_down([cut_out(page, region)]))


def fragments_of(lines: list[Line]) -> list[Fragment]:
    fragments = [fragment for line in lines for fragment in _cells(line)]
    return [fragment for fragment in fragments if not _is_read_twice(fragment, fragments)]


def _cells(line: Line) -> Iterator[Fragment]:
    ink, spans = line.ink, spans_of(line.ink, line.rules)
    top, bottom = ink.baseline - _ASCENT * ink.height, ink.baseline + _DESCENT * ink.height
    gaps = [(right + left) / 2 for (_, right), (left, _) in pairwise(spans)]
    for index, group in groupby(line.characters, key=lambda character: bisect(gaps, character.x)):
        characters = list(group)
        if text := one_line("".join(character.text for character in characters)):
            left, right = spans[index]
            # A checkbox may stand before the line's own ink.
            yield Fragment(text, *line.region.bounds_of(min(left, characters[0].x), top, right, bottom))


def _is_read_twice(fragment: Fragment, fragments: list[Fragment]) -> bool:
    """The region of a narrow cell can take in the first or last character of its neighbour."""
    return len(fragment.text) == 1 and any(
        other.left < fragment.centre < other.right and other.top < fragment.middle < other.bottom
        for other in fragments
        if len(other.text) > 1 and fragment.text in (other.text[0], other.text[-1])
    )
