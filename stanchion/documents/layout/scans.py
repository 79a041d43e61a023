"""Reads what was recognised in pictures of pages."""

import math
from collections.abc import Sequence
from dataclasses import replace

from stanchion.documents.blocks import Blocks
from stanchion.documents.layout.flow import read_pages
from stanchion.documents.layout.page import Page, Scan, location_of
from stanchion.documents.source import Source


def read_scans(source: Source, scans: Sequence[Scan | None]) -> Blocks:
    """Page n is `scans[n - 1]`, which is None until it has been recognised."""
    return read_pages(source, [scanned_page(source, number, scan) for number, scan in enumerate(scans, 1) if scan])


def scanned_page(source: Source, number: int, scan: Scan) -> Page:
    fragments = [replace(each, text=text) for each in scan.fragments if (text := each.text.strip()) and each.height > 0]
    if not scan.is_legible:
        source.warn("barely_legible", location_of(number))
    elif not fragments:
        source.warn("no_text", location_of(number))
    if scan.has_struck_text:
        source.warn("struck_text", location_of(number))
    if notes := [(each, each.mark) for each in fragments if each.mark]:
        source.warn("pen_marks", location_of(number))
    cos, sin = math.cos(math.radians(scan.angle)), math.sin(math.radians(scan.angle))

    def as_drawn(x: float, y: float) -> tuple[float, float]:
        across, down = x - scan.width / 2, y - scan.height / 2
        return (
            0.5 + (across * cos - down * sin) / scan.source_width,
            0.5 + (across * sin + down * cos) / scan.source_height,
        )

    body = [each for each in fragments if not each.mark]
    return Page(number, scan.height, body, as_drawn, ocr=True, notes=notes, is_turned=scan.angle != 0)
