"""Finds the words that a stroke runs through, which the recogniser reads as if it were not there."""

from collections.abc import Iterator
from itertools import compress, groupby

import cv2
import numpy as np

from stanchion.documents.ocr.ink import Blot, Ink
from stanchion.documents.ocr.models import Pixels
from stanchion.documents.ocr.recognition import Character

# In heights of a capital letter.
_MIN_LENGTH, _MAX_THICKNESS = 2, 0.3
_MAX_CHANCE_LENGTH = 6  # Of letters that merely touch.
_LOWEST, _HIGHEST = 0.2, 0.65
# In pixels. Smaller letters run together into what looks like a stroke.
_MIN_HEIGHT = 12
# Of the darkest ink. Where blurred letters merely touch, they are paler than this.
_MIN_DARKNESS = 0.8


def without_struck(characters: list[Character], ink: Ink) -> list[Character]:
    """Only a straight stroke is sure enough to leave words out."""
    for bar in _bars(ink):
        struck = [each.text for each in characters if bar.left < each.x < bar.right and each.text.isalnum()]
        # The bars of two Chinese characters, as in 十一, can run together.
        if (
            len(struck) >= (2 if "".join(struck).isascii() else 3)
            and _crosses_letters(bar, ink)
            and _is_ruled(bar, ink)
        ):
            characters = [each for each in characters if not bar.left < each.x < bar.right]
            if not any(each.text.isalnum() for each in characters):
                return []  # The stroke stopped short of the full stop.
    return characters


def scribbled(characters: list[Character], ink: Ink) -> Iterator[list[Character]]:
    """Words whose letters one piece of ink ties together: a wavy or slanting stroke, or else handwriting."""
    is_tied = np.zeros(len(characters), bool)
    for left, right in _tangles(ink):
        covered = [left < each.x < right for each in characters]
        letters = "".join(each.text for each in compress(characters, covered) if each.text.isalnum())
        if len(letters) >= (2 if letters.isdigit() else 3):
            is_tied |= covered
    # The rest of a word goes with it, since what was left of a figure would be another figure.
    is_in_word = [each.text.isascii() and each.text != " " for each in characters]
    for in_word, group in groupby(range(len(characters)), key=is_in_word.__getitem__):
        if is_tied[word := list(group)].any() and in_word:
            is_tied[word] = True
    for tied, group in groupby(range(len(characters)), key=is_tied.__getitem__):
        if tied:
            yield [characters[at] for at in group]


def _tangles(ink: Ink) -> Iterator[tuple[int, int]]:
    """The left and right of each piece of ink that is wider than any letter."""
    if ink.height < _MIN_HEIGHT or not ink.mask.any():
        return
    dark = (ink.darkness > _MIN_DARKNESS * np.percentile(ink.darkness[ink.mask > 0], 90)).astype(np.uint8)
    # Serifs and underlines tie letters too. An underline that touches them also lowers the baseline.
    dark[: max(0, round(ink.baseline - ink.height))] = dark[round(ink.baseline - 0.05 * ink.height) :] = 0
    low = round(ink.baseline - 0.3 * ink.height)
    dark[low:][_level_runs(ink)[low:] > 0] = 0
    for left, _, across, down, area in cv2.connectedComponentsWithStats(dark)[2][1:].tolist():
        if across > _MIN_LENGTH * ink.height and down > ink.height / 2 and area < 0.7 * across * down:
            yield left, left + across


def _level_runs(ink: Ink) -> Pixels:
    level = np.ones((1, round(_MIN_LENGTH * ink.height) | 1), np.uint8)
    thickened = cv2.dilate(ink.mask, np.ones((2, 1), np.uint8))
    return cv2.morphologyEx(thickened, cv2.MORPH_OPEN, level, borderType=cv2.BORDER_CONSTANT, borderValue=[0])


def _bars(ink: Ink) -> Iterator[Blot]:
    """Long, thin runs of ink at about half the height of the letters."""
    if ink.height < _MIN_HEIGHT:
        return
    for left, top, across, down, area in cv2.connectedComponentsWithStats(_level_runs(ink))[2][1:].tolist():
        rise = (ink.baseline - top - down / 2) / ink.height
        if area / across < _MAX_THICKNESS * ink.height and _LOWEST < rise < _HIGHEST and top > 2:
            yield Blot(left, top, left + across, top + down)


def _crosses_letters(bar: Blot, ink: Ink) -> bool:
    """A dash or an underline does not have ink both above and below it."""
    columns = ink.mask[:, bar.left : bar.right]
    above = columns[max(0, round(ink.baseline - ink.height)) : bar.top - 2].any(axis=0)
    below = columns[bar.bottom + 1 : round(ink.baseline)].any(axis=0)
    return bool(np.mean(above & below) > 0.3 and np.mean(~above & ~below) > 0.05)


def _is_ruled(bar: Blot, ink: Ink) -> bool:
    """A stroke is evenly dark, and darker than the rows beside it. Letters that merely touch are not."""
    if bar.right - bar.left > _MAX_CHANCE_LENGTH * ink.height:
        return True
    darkness = ink.darkness[:, bar.left + 2 : bar.right - 2]
    along = darkness[bar.top - 1 : bar.bottom].max(axis=0)
    rows = darkness.mean(axis=1)
    darkest, step = bar.top - 1 + rows[bar.top - 1 : bar.bottom].argmax(), round(0.2 * ink.height)
    beside = rows.take([darkest - step, darkest + step], mode="clip").max()
    return bool(np.percentile(along, 5) > 0.7 * np.median(along) and beside < 0.7 * rows[darkest])
