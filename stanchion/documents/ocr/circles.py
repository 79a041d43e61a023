"""Finds the words that someone drew a ring around, as to choose them."""

from collections.abc import Iterator

import cv2
import numpy as np

from stanchion.documents.ocr.ink import Blot
from stanchion.documents.ocr.lines import Line
from stanchion.documents.ocr.models import Pixels
from stanchion.documents.ocr.recognition import Character

# In heights of a capital letter.
_MIN_SIZE, _MAX_HEIGHT = 1.35, 5
# Of its bounds. An ellipse fills 0.79, and a frame all.
_MIN_FILL, _MAX_FILL = 0.65, 0.9
# A ring drawn by hand is seldom closed.
_MIN_INKED_SHARE = 0.8


def circled(ink: Pixels, letter_height: float, lines: list[Line]) -> Iterator[tuple[Line, list[Character]]]:
    for ring in _rings(ink, letter_height):
        for line in (line for line in lines if ring.top < line.region.y < ring.bottom):
            inside = [each for each in line.characters if ring.left < line.left + each.x < ring.right]
            if any(each.text.isalnum() for each in inside):
                yield line, inside


def _rings(ink: Pixels, letter_height: float) -> Iterator[Blot]:
    # Where a ring touches the words beside it, only its inner edge is round. So holes are looked at too.
    for contour in cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, across, down = cv2.boundingRect(contour)
        if min(across, down) < _MIN_SIZE * letter_height or down > _MAX_HEIGHT * letter_height:
            continue
        hull = cv2.convexHull(contour) - (left, top)
        is_round = _MIN_FILL < cv2.contourArea(hull) / (across * down) < _MAX_FILL
        if is_round and _is_ring_around_letters(ink[top : top + down, left : left + across], hull, letter_height):
            yield Blot(left, top, left + across, top + down)


def _is_ring_around_letters(ink: Pixels, hull: Pixels, letter_height: float) -> bool:
    """A large O has nothing in it, and what is in a large e or 8 hangs on its edge."""
    edge = cv2.polylines(np.zeros_like(ink), [hull], isClosed=True, color=[1]) > 0
    reach = round(0.3 * letter_height) | 1
    if cv2.dilate(ink, np.ones((reach, reach), np.uint8))[edge].mean() < _MIN_INKED_SHARE:
        return False
    return any(
        0.5 * letter_height < down < 0.8 * len(ink)
        and cv2.pointPolygonTest(hull, (left + across / 2, top + down / 2), measureDist=True) > len(ink) / 5
        for left, top, across, down, _ in cv2.connectedComponentsWithStats(ink)[2][1:].tolist()
    )
