"""What a person sees on one page, or the finding that it must be recognised from its picture."""

import re
from typing import NamedTuple

from pypdfium2 import PdfPage  # type: ignore[import-untyped]

from stanchion.documents.formats.pdf.annotations import Annotations
from stanchion.documents.formats.pdf.drawings import Drawings, joined
from stanchion.documents.formats.pdf.frame import Frame, Rect
from stanchion.documents.formats.pdf.gaps import close_gaps, parted_at_marks
from stanchion.documents.formats.pdf.hidden import separate_hidden
from stanchion.documents.formats.pdf.strikes import separate_struck
from stanchion.documents.formats.pdf.symbols import as_shown, with_boxes
from stanchion.documents.formats.pdf.text import Run, TextLayer
from stanchion.documents.layout.page import Fragment, Page

# In characters: a stamp, a page number, or the line that a fax or a signing service adds.
_STAMP_LENGTH = 150
# As shares of the page. A smaller picture beside text is taken for a logo or an illustration.
_LARGE_PICTURE, _SMALLEST_SCAN = 0.2, 0.01
# Outlined letters have about 20 curve points each.
_OUTLINED_TEXT, _OUTLINED_WORD = 2_000, 100
_GARBAGE = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_UNKNOWN = re.compile("[\x00\x01\x03-\x08\x0e-\x1b\ue000-\uf8ff\ufffd\u21b5]")


class PageReading(NamedTuple):
    page: Page
    needs_ocr: bool
    # They hold if the page is read from its text layer.
    warnings: list[str]
    has_unknown_letters: bool


def read_page(drawn: PdfPage, number: int) -> PageReading:
    layer = TextLayer(drawn)
    frame = layer.frame
    drawings, annotations = Drawings(drawn, frame), Annotations(drawn, frame)
    seen, hidden = separate_hidden(drawn, layer, drawings, layer.runs(drawings.text_scopes))
    recognised, others = _separate_recognised(hidden, drawings.pictures, frame)
    if ocr := bool(recognised) and _length(recognised) > _length(seen):
        seen, hidden = seen + recognised, others
    level_rules, upright_rules = joined(drawings.level_rules), joined(drawings.upright_rules)
    kept, struck = separate_struck(layer, seen, level_rules + drawings.slashes, annotations.strikes)
    kept = parted_at_marks(layer, kept)
    if struck or hidden:
        close_gaps(kept, struck + hidden)

    upright, turned = _fragments(layer, kept)
    fragments = with_boxes(upright, drawings.signs, annotations.fields)
    notes = [(each, "") for each in turned] + annotations.comments
    page = Page(number, frame.height, fragments, frame.as_drawn, ocr, level_rules, upright_rules, notes)
    page.is_turned = bool(frame.turns_as_drawn)

    length = _length(seen) + sum(len(each.text) for each in annotations.fields)
    is_scan = not ocr and length < _STAMP_LENGTH and _may_show_text(drawings, frame, has_stamp=bool(length))
    found = {
        "hidden_text": annotations.has_hidden_text or any(_says_something(layer, run) for run in hidden),
        "struck_text": bool(struck),
        "unread_picture": not ocr and _has_unread_picture(drawings, seen, frame),
        "no_text": not length,
    }
    warnings = [code for code, holds in found.items() if holds]
    return PageReading(page, is_scan or _is_garbage(layer, seen), warnings, _has_unknown_letters(layer, kept))


def _fragments(layer: TextLayer, runs: list[Run]) -> tuple[list[Fragment], list[Fragment]]:
    """Those that run the way that most of the page does, and those that do not."""
    upright: list[Fragment] = []
    turned: list[Fragment] = []
    for run in runs:
        font = run.style.font
        if text := as_shown(layer.characters[run.start : run.end], font.name):
            (upright if run.style.turns == layer.frame.turns else turned).append(
                Fragment(text, *run.rect, font.is_bold)
            )
    return upright, turned


def _share(pictures: list[Rect], frame: Frame) -> float:
    return sum(each.shared_area(frame.bounds) for each in pictures) / frame.bounds.area


def _may_show_text(drawings: Drawings, frame: Frame, *, has_stamp: bool) -> bool:
    """Beside a little text, a small picture or a few curves are a logo. Alone, they are all that there is to read."""
    if has_stamp:
        return _share(drawings.pictures, frame) > _LARGE_PICTURE or drawings.curves > _OUTLINED_TEXT
    return _share(drawings.pictures, frame) > _SMALLEST_SCAN or drawings.curves > _OUTLINED_WORD


def _length(runs: list[Run]) -> int:
    return sum([run.end - run.start for run in runs])


def _says_something(layer: TextLayer, run: Run) -> bool:
    """Punctuation does not, nor do the lone figures that printers put outside the crop box."""
    least = 1 if layer.frame.bounds.holds(*run.rect.centre) else 2
    return sum(map(str.isalnum, layer.characters[run.start : run.end])) >= least


def _separate_recognised(hidden: list[Run], pictures: list[Rect], frame: Frame) -> tuple[list[Run], list[Run]]:
    """Scanners lay the text that they recognise, unseen, over or under the picture of the page."""
    if not hidden or _share(pictures, frame) < _LARGE_PICTURE:
        return [], hidden
    lefts, tops, rights, bottoms = zip(*pictures, strict=True)
    scanned = Rect(min(lefts), min(tops), max(rights), max(bottoms))
    recognised: list[Run] = []
    others: list[Run] = []
    for run in hidden:
        is_on_scan = scanned.holds(*run.rect.centre) and frame.bounds.holds(*run.rect.centre) and run.style.size > 1
        (recognised if is_on_scan else others).append(run)
    return recognised, others


def _is_garbage(layer: TextLayer, runs: list[Run]) -> bool:
    """Whether whole words are set in a font whose letters are unknown. A stray symbol is no reason for OCR."""
    if all(run.style.font.is_mapped for run in runs) and not _GARBAGE.search(layer.characters):
        return False
    unknown = 0
    for run in runs:
        if (length := run.end - run.start) > 3:
            is_mapped = run.style.font.is_mapped
            unknown += len(_GARBAGE.findall(layer.characters, run.start, run.end - 1)) if is_mapped else length
    return unknown > min(40, _length(runs) / 3)


def _has_unknown_letters(layer: TextLayer, runs: list[Run]) -> bool:
    """Apart from a word, an unknown shape is usually a bullet or an icon."""
    text = layer.characters
    if not _UNKNOWN.search(text):
        return False
    return any(
        _UNKNOWN.search(as_shown(found[0], run.style.font.name))
        for run in runs
        for found in _UNKNOWN.finditer(text, run.start, run.end)
        if any(map(str.isalnum, text[max(found.start() - 1, 0) : found.end() + 1]))
    )


def _has_unread_picture(drawings: Drawings, runs: list[Run], frame: Frame) -> bool:
    """A picture that much text is printed over is a background."""
    large = [each for each in drawings.pictures if _share([each], frame) > _LARGE_PICTURE]
    return any(sum(run.rect.shared_area(each) for run in runs) < 0.08 * each.area for each in large)
