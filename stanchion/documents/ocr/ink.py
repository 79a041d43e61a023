"""What the ink of a line shows and the recogniser ignores: raised digits, rules and wide gaps."""

from bisect import bisect
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from stanchion.documents.ocr.models import Pixels
from stanchion.documents.ocr.recognition import Character

_RAISED = dict(zip("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹", strict=True))
# In heights of a capital letter.
_MIN_GAP = 2
# In grey levels.
_RULE_CONTRAST = 40


class Blot(NamedTuple):
    """The bounds of a piece of ink, which is usually one letter."""

    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True, slots=True)
class Ink:
    mask: Pixels
    # How far each pixel is from the colour of the paper.
    darkness: NDArray[np.float64]
    # From left to right.
    blots: list[Blot]
    baseline: float
    # Of a capital letter.
    height: float


def rules_across(surroundings: Pixels) -> list[int]:
    """The columns of pixels where a thin rule runs from top to bottom of a strip that is taller than its line."""
    width = max(3, len(surroundings) // 8) | 1
    darker = cv2.morphologyEx(surroundings, cv2.MORPH_BLACKHAT, np.ones((1, width), np.uint8)) > _RULE_CONTRAST
    is_near = cv2.dilate(darker.astype(np.uint8), np.ones((1, 3), np.uint8))
    return np.flatnonzero(is_near.mean(axis=0) > 0.95).tolist()


def page_ink(page: Pixels, letter_height: float) -> tuple[Pixels, Pixels]:
    """The page without its grain, and 1 where that is darker than its surroundings."""
    smooth, window = cv2.blur(page, (2, 2)), round(4 * letter_height) | 1
    return smooth, cv2.adaptiveThreshold(smooth, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, window, 20)


def ink_of(line: Pixels) -> Ink:
    thickness, length = line.shape
    mask = cv2.threshold(cv2.blur(line, (2, 2)), 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    if mask[[0, -1]].mean() > 0.5:  # Light type on a dark ground.
        mask = 1 - mask
    darkness = np.abs(line.astype(np.float64) - cv2.mean(line, 1 - mask)[0])
    # Specks and the ends of letters from the lines above and below are no part of this line.
    blots = sorted(
        Blot(left, top, left + across, top + down)
        for left, top, across, down, area in cv2.connectedComponentsWithStats(mask)[2][1:].tolist()
        if area > (thickness / 20) ** 2 and 0.15 < (top + down / 2) / thickness < 0.85
    )
    letters = [blot for blot in blots if blot.bottom - blot.top > thickness / 4]
    if not letters:
        return Ink(mask, darkness, blots or [Blot(0, 0, length, thickness)], 0.75 * thickness, 0.5 * thickness)
    baseline = median(blot.bottom for blot in letters)
    top = sorted(blot.top for blot in letters)[len(letters) // 10]
    return Ink(mask, darkness, blots, baseline, max(baseline - top, thickness / 3))


def with_raised_digits(characters: list[Character], ink: Ink) -> list[Character]:
    """Footnote marks and powers become superscripts, so that they do not join the figure before them."""
    characters = list(characters)
    for index in reversed(range(1, len(characters))):
        character, following = characters[index], characters[index + 1 : index + 2]
        ends_word = not any(each.text.isascii() and each.text.isalnum() for each in following)
        if character.text in _RAISED and ends_word and _is_raised(character.x, ink):
            characters[index] = replace(character, text=_RAISED[character.text])
    return characters


def _is_raised(x: float, ink: Ink) -> bool:
    blot = min(ink.blots, key=lambda blot: max(blot.left - x, x - blot.right))
    beneath = ink.mask[blot.bottom + 1 : round(ink.baseline), (blot.left + blot.right) // 2]
    is_digit_sized = 0.5 < (blot.bottom - blot.top) / ink.height < 0.9
    return is_digit_sized and ink.baseline - blot.bottom > 0.3 * ink.height and not beneath.any()


def spans_of(ink: Ink, rules: list[int]) -> list[tuple[int, int]]:
    """The left and right of each stretch of ink, parted at a table's rules and at gaps as wide as between cells."""
    spans = [(ink.blots[0].left, ink.blots[0].right)]
    for blot in ink.blots[1:]:
        left, right = spans[-1]
        if blot.left - right > _MIN_GAP * ink.height or bisect(rules, right) < bisect(rules, blot.left):
            spans.append((blot.left, blot.right))
        else:
            spans[-1] = (left, max(right, blot.right))
    return spans
