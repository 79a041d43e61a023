"""Finds boxes and round buttons, which the detector passes over and the recogniser reads as it pleases."""

from bisect import insort
from dataclasses import dataclass

import cv2
import numpy as np

from stanchion.documents.blocks import one_line
from stanchion.documents.layout.page import Fragment
from stanchion.documents.ocr.lines import Line
from stanchion.documents.ocr.models import Pixels
from stanchion.documents.ocr.recognition import Character

# The side of a box, in heights of a capital letter.
_MIN_SIDE, _MAX_SIDE = 0.7, 3.5
_MIN_PIXELS, _MIN_RING_PIXELS = 8, 12
_MIN_CONTRAST = 50  # Grey levels between a frame and its middle.
_MIN_TICK_SHARE, _MIN_SOLID_SHARE = 0.05, 0.9
# How far a box may stand before its label, in its own widths.
_MAX_LABEL_DISTANCE = 2.5
# What the recogniser takes a box for. None of these has four straight edges of its own.
_LOOKALIKES = "xXvV冈区凶囗"
_ROUND_LOOKALIKES = "oO0〇"


@dataclass(frozen=True, slots=True)
class Checkbox:
    x: float
    y: float
    side: float
    is_ticked: bool
    lookalikes: str = _LOOKALIKES
    is_solid: bool = False

    @property
    def text(self) -> str:
        return "☒" if self.is_ticked else "☐"

    def is_of_a_set_with(self, other: "Checkbox") -> bool:
        """The bullets of two levels of a list stand neither in one row nor in one column."""
        is_aligned = min(abs(self.x - other.x), abs(self.y - other.y)) < self.side / 2
        return abs(self.side - other.side) < 0.15 * self.side and is_aligned

    def is_beside(self, line: Line) -> bool:
        is_level = abs(line.region.y - self.y) < line.region.thickness / 2
        return is_level and -_MAX_LABEL_DISTANCE * self.side < self.x - line.left < line.region.length

    def was_read_as(self, character: Character, line: Line) -> bool:
        # The recogniser sometimes writes a box a second time, in the space before it.
        reach = 1.5 if character.text in "□☐☑☒" else 0.6
        return abs(line.left + character.x - self.x) < reach * self.side

    def as_fragment(self) -> Fragment:
        reach = self.side / 2
        return Fragment(one_line(self.text), self.x - reach, self.y - reach, self.x + reach, self.y + reach)


def place_checkboxes(
    page: Pixels, smooth: Pixels, ink: Pixels, letter_height: float, lines: list[Line]
) -> list[Fragment]:
    """Puts each box in the line that labels it, in place of what it was read as. Returns those that have no label."""
    squares = _without_bullets(_find_squares(page, smooth, ink, letter_height))
    buttons = _find_buttons(ink, letter_height)
    neighbours = {box: [line for line in lines if box.is_beside(line)] for box in squares + buttons}
    boxes = [box for box in neighbours if not any(_is_letter(box, line) for line in neighbours[box])]
    for box in boxes:
        for line in neighbours[box]:
            line.characters = [each for each in line.characters if not box.was_read_as(each, line)]
    for box in boxes:
        if label := min(neighbours[box], key=lambda line: abs(line.left - box.x), default=None):
            insort(label.characters, Character(box.text, box.x - label.left, 1), key=lambda each: each.x)
    # A square with no text in its row is part of a drawing.
    lone = [box for box in boxes if not neighbours[box]]
    return [box.as_fragment() for box in lone if any(abs(line.region.y - box.y) < box.side / 2 for line in lines)]


def _without_bullets(boxes: list[Checkbox]) -> list[Checkbox]:
    """A solid shape is a box that was filled in only if an empty one goes with it."""
    empty = [box for box in boxes if not box.is_ticked]
    return [box for box in boxes if not box.is_solid or any(map(box.is_of_a_set_with, empty))]


def _find_buttons(ink: Pixels, letter_height: float) -> list[Checkbox]:
    """An empty ring may be a bullet or an O, so it counts only if one of its size has a dot in it or is filled."""
    rings = []
    for left, top, across, down, _ in cv2.connectedComponentsWithStats(ink)[2][1:].tolist():
        side = (across + down) / 2
        is_sized = max(_MIN_SIDE * letter_height, _MIN_RING_PIXELS) < side < _MAX_SIDE * letter_height
        if not is_sized or abs(across - down) > 0.1 * side:
            continue
        x, y = left + (across - 1) / 2, top + (down - 1) / 2
        # A row for each direction, and a column for each tenth of the radius.
        rays = cv2.warpPolar(ink, (15, 32), (x, y), 0.75 * side, cv2.WARP_POLAR_LINEAR | cv2.WARP_FILL_OUTLIERS)
        is_round = rays[:, 8:11].any(axis=1).all() and not rays[:, 12:].any()
        is_ring = is_round and not rays[:, 5:9].all(axis=1).any()
        if is_round and rays[:, :9].mean() > _MIN_SOLID_SHARE:
            rings.append(Checkbox(x, y, side, True, _ROUND_LOOKALIKES, is_solid=True))
        elif is_ring and ((has_dot := bool(rays[:, :4].all())) or not rays[:, :6].any()):
            rings.append(Checkbox(x, y, side, has_dot, _ROUND_LOOKALIKES))
    rings = _without_bullets(rings)
    chosen = {ring.side for ring in rings if ring.is_ticked}
    return [ring for ring in rings if any(abs(ring.side - side) < 0.15 * side for side in chosen)]


def _find_squares(page: Pixels, smooth: Pixels, ink: Pixels, letter_height: float) -> list[Checkbox]:
    # Only level and upright strokes are kept, which parts a box from a tick that crosses its edge.
    length = max(3, round(_MIN_SIDE * letter_height)) | 1
    level, upright = (cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(k, np.uint8)) for k in ((1, length), (length, 1)))
    rules = cv2.bitwise_or(level, upright)
    boxes = []
    for left, top, across, down, _ in cv2.connectedComponentsWithStats(rules)[2][1:].tolist():
        if min(across, down) < _MIN_PIXELS or max(across, down) > 2 * _MAX_SIDE * letter_height:
            continue
        # What is left of a tick may still stick out, so the edges are the rows and columns that are nearly full.
        strokes = rules[top : top + down, left : left + across]
        rows, columns = _outermost(strokes.sum(axis=1), top), _outermost(strokes.sum(axis=0), left)
        height, width = rules[rows, columns].shape
        side = (height + width) / 2
        is_square = max(_MIN_SIDE * letter_height, _MIN_PIXELS) < side < _MAX_SIDE * letter_height
        is_square &= abs(height - width) < 0.25 * side
        if not (is_square and _is_on_paper(page, rows, columns)):
            continue
        x, y = columns.start + width / 2, rows.start + height / 2
        if _is_frame(rules[rows, columns], smooth[rows, columns]):
            boxes.append(Checkbox(x, y, side, _is_ticked(smooth[rows, columns])))
        elif ink[rows, columns].mean() > _MIN_SOLID_SHARE:
            boxes.append(Checkbox(x, y, side, is_ticked=True, is_solid=True))
    return boxes


def _outermost(amounts: Pixels, offset: int) -> slice:
    full = np.flatnonzero(amounts > 0.6 * amounts.max())
    return slice(offset + int(full[0]), offset + int(full[-1]) + 1)


def _is_ticked(square: Pixels) -> bool:
    """Ink is told from the box's own ground, which may be tinted."""
    margin = round(len(square) / 4)
    middle = square[margin:-margin, margin:-margin]
    ground, darkest = np.percentile(np.asarray(square), [90, 5])
    return bool(np.mean(middle < ground - 0.4 * (ground - darkest)) > _MIN_TICK_SHARE)


def _is_on_paper(page: Pixels, rows: slice, columns: slice) -> bool:
    """Whether most of what lies around the square is light, as it is not in a photograph."""
    reach = rows.stop - rows.start
    around = page[max(0, rows.start - reach) : rows.stop + reach, max(0, columns.start - reach) : columns.stop + reach]
    return bool(np.mean(around < (int(around.min()) + int(around.max())) / 2) < 0.3)


def _is_frame(square: Pixels, grey: Pixels) -> bool:
    """Whether all four edges are inked from end to end, around a middle that is not solid, as a bullet's is."""
    depth = max(2, len(square) // 8)
    edges = (square[:depth], square[-depth:], square.T[:depth], square.T[-depth:])
    contrast = np.percentile(np.asarray(grey[depth:-depth, depth:-depth]), 90) - grey.min()
    return all(edge.any(axis=0).mean() > 0.8 for edge in edges) and bool(contrast > _MIN_CONTRAST)


def _is_letter(box: Checkbox, line: Line) -> bool:
    """Whether the square is text after all, such as 国 or a digit in a frame."""
    is_chinese = any(each.text.isalpha() and not each.text.isascii() and each.text != "口" for each in line.characters)
    lookalikes = box.lookalikes if is_chinese else box.lookalikes + "口"
    return any(
        box.was_read_as(each, line) and each.text.isalnum() and each.text not in lookalikes and each.confidence > 0.5
        for each in line.characters
    )
