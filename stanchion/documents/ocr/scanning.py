"""From a picture of a page to its fragments."""

from statistics import median

import numpy as np
from PIL import Image

from stanchion.documents.layout.page import Fragment, Scan
from stanchion.documents.ocr.checkboxes import place_checkboxes
from stanchion.documents.ocr.circles import circled
from stanchion.documents.ocr.detection import detect
from stanchion.documents.ocr.ink import page_ink, with_raised_digits
from stanchion.documents.ocr.legibility import is_legible
from stanchion.documents.ocr.lines import Line, fragments_of, read_lines
from stanchion.documents.ocr.models import Pixels
from stanchion.documents.ocr.orientation import upright_angle
from stanchion.documents.ocr.recognition import confidence_of
from stanchion.documents.ocr.strikes import scribbled, without_struck

# What is read less surely than this is a smudge or part of a drawing.
_MIN_CONFIDENCE = 0.5


def scan(image: Image.Image) -> Scan:
    grey = image.convert("L")
    picture = np.asarray(grey)
    # A coarse look is enough to see which way the lines run.
    angle = upright_angle(picture, detect(picture, pixels=500_000, min_thickness=10))
    paper = int(np.median(picture[::4, ::4]))
    page = np.asarray(grey.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=paper))

    lines = list(read_lines(page, detect(page, pixels=1_300_000, min_thickness=11)))
    has_struck_text = False
    for line in lines:
        kept = without_struck(line.characters, line.ink)
        has_struck_text |= len(kept) < len(line.characters)
        line.characters = with_raised_digits(kept, line.ink)
    legible = is_legible(picture, lines)

    lines = [line for line in lines if confidence_of(line.characters) > _MIN_CONFIDENCE]
    marks = _boxes_and_pen_marks(page, lines) if lines else []
    height, width = page.shape
    fragments = [*fragments_of(lines), *marks]
    return Scan(width, height, fragments, angle, legible, image.width, image.height, has_struck_text)


def _boxes_and_pen_marks(page: Pixels, lines: list[Line]) -> list[Fragment]:
    """Circled words also stay in their line. Those that may be crossed out are taken from it."""
    letter_height = median(line.ink.height for line in lines)
    smooth, ink = page_ink(page, letter_height)
    unlabelled_boxes = place_checkboxes(page, smooth, ink, letter_height, lines)
    rings = list(circled(ink, letter_height, lines))
    notes = [line.note(inside, "circled") for line, inside in rings]
    for line in lines:
        chosen = {each for ringed, inside in rings if ringed is line for each in inside}
        # A ring that touches its letters ties them together too.
        for word in list(filter(chosen.isdisjoint, scribbled(line.characters, line.ink))):
            notes.append(line.note(word, "perhaps crossed out"))
            line.characters = [each for each in line.characters if each not in word]
    # A ring is found by its outer edge and by its inner one.
    return [*unlabelled_boxes, *{(note.text, note.left, note.top): note for note in notes}.values()]
