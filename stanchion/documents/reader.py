"""Picks the reader for a file, and turns what it finds into passages, warnings or a refusal."""

from importlib import import_module
from pathlib import PurePath

from stanchion.documents.blocks import BlankPage, Blocks, Source, split
from stanchion.documents.refusals import damaged
from stanchion.domain.errors import StanchionError, Unsupported
from stanchion.domain.passages import Passage, Reading, ReadingWarning

# Each module has `read(Source) -> Blocks`, and is imported on use because its library is heavy.
_READERS = {
    ".pdf": "pdf",
    ".docx": "docx",
    ".xlsx": "xlsx",
    ".pptx": "pptx",
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".markdown": "markdown",
    ".txt": "text",
    ".text": "text",
    ".log": "text",
    ".csv": "csv",
    ".tsv": "csv",
    ".json": "json",
}
_MAX_NAMED_PAGES = 20


def read_document(name: str, content: bytes, *, max_unpacked_bytes: int) -> Reading:
    """Raises `Unsupported` (unknown_format), `Invalid` (locked, damaged) or `TooLarge` (too_large)."""
    reader = import_module(f"stanchion.documents.{format_of(name)}")
    source = Source(name, content, max_unpacked_bytes)
    try:
        return _collect(source, reader.read(source) if content else ())
    except StanchionError:
        raise
    except Exception as error:
        # Parsers raise every kind of error on a broken file, and their messages can quote its text.
        raise damaged(name, f"it is not a valid {PurePath(name).suffix.lower()} file") from error


def format_of(name: str) -> str:
    extension = PurePath(name).suffix.lower()
    if extension not in _READERS:
        raise Unsupported(
            "unknown_format",
            f"{name} is in an unknown format. Save it as one of: {', '.join(_READERS)}.",
        )
    return _READERS[extension]


def _collect(source: Source, blocks: Blocks) -> Reading:
    passages: list[Passage] = []
    blank_pages = []
    for block in blocks:
        if isinstance(block, BlankPage):
            blank_pages.append(block.location)
            continue
        text, location = block
        for part in split(text):
            passages.append(Passage(len(passages) + 1, part, location))
    if blank_pages or not passages:
        where = f" on {_list_pages(blank_pages)}" if passages else ""
        remedy = "If it is a scan or a picture, run text recognition (OCR) on it."
        source.warnings.append(ReadingWarning("no_text", f"{source.name} has no readable text{where}. {remedy}"))
    return Reading(passages, source.warnings)


def _list_pages(pages: list[str]) -> str:
    named = ", ".join(pages[:_MAX_NAMED_PAGES])
    return f"{named} and {len(pages) - _MAX_NAMED_PAGES} more" if len(pages) > _MAX_NAMED_PAGES else named
