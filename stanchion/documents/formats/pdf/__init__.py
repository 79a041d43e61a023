"""PDF: PDFium says what is drawn where, and `layout` puts it in reading order."""

from contextlib import closing
from dataclasses import replace
from functools import partial

from pypdfium2 import PdfDocument, PdfiumError, raw  # type: ignore[import-untyped]

from stanchion.documents.blocks import Blocks
from stanchion.documents.formats.pdf.page import PageReading, read_page
from stanchion.documents.layout.flow import read_pages
from stanchion.documents.layout.page import Page, location_of
from stanchion.documents.layout.scans import scanned_page
from stanchion.documents.refusals import damaged, locked
from stanchion.documents.source import Source


def read(source: Source) -> Blocks:
    pages = []
    unknown = []
    with closing(_open(source)) as document:
        document.init_forms()
        for number in range(1, len(document) + 1):
            with closing(document[number - 1]) as page:
                reading = read_page(page, number)
            if reading.needs_ocr:
                pages += _recognised(source, reading)
                continue
            pages.append(reading.page)
            for code in reading.warnings:
                source.warn(code, location_of(number))
            if reading.has_unknown_letters:
                unknown.append(number)
    if unknown:
        more = f" and {len(unknown) - 1} more" if len(unknown) > 1 else ""
        source.warnings.add_worded(
            "unknown_letters",
            f"{source.name} has letters that its fonts do not name ({location_of(unknown[0])}{more}), so some words "
            "are incomplete. Check them against the page, or save the pages as pictures and upload those.",
        )
    return read_pages(source, pages)


def _open(source: Source) -> PdfDocument:
    if b"%PDF-" not in source.content[:1024]:
        raise damaged(source.name, "it is not a PDF")
    try:
        return PdfDocument(source.content)
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise locked(source.name) from error
        raise


def _recognised(source: Source, reading: PageReading) -> list[Page]:
    """Nothing until the page has been recognised. Its comments have a page of their own, in their own units."""
    from stanchion.documents.pages import draw_pdf_page  # It imports Pillow, which a text PDF does not need.

    number = reading.page.number
    scan = source.scans.text_of(partial(draw_pdf_page, source.content, number, for_ocr=True))
    if scan is None:
        return []
    comments = replace(reading.page, fragments=[], notes=[(note, mark) for note, mark in reading.page.notes if mark])
    return [scanned_page(source, number, scan), comments]
