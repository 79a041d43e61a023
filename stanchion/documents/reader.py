"""Picks the reader for a file, and turns what it finds into passages, warnings or a refusal."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import PurePath

from stanchion.documents.blocks import Block
from stanchion.documents.cutting import cut
from stanchion.documents.layout.page import Scan
from stanchion.documents.refusals import damaged
from stanchion.documents.source import Scans, Source
from stanchion.domain.errors import StanchionError, Unsupported
from stanchion.domain.passages import Reading

# Each names a module in `formats`, which is imported on use because its library is heavy.
_READERS = {
    ".pdf": "pdf",
    ".docx": "docx",
    ".odt": "odt",
    ".rtf": "rtf",
    ".xlsx": "xlsx",
    ".xls": "xls",
    ".ods": "ods",
    ".pptx": "pptx",
    ".eml": "eml",
    ".msg": "msg",
    ".png": "picture",
    ".jpg": "picture",
    ".jpeg": "picture",
    ".tif": "picture",
    ".tiff": "picture",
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


def read_document(name: str, content: bytes, *, max_unpacked_bytes: int, recognised: Sequence[Scan] = ()) -> Reading:
    """Raises `Unsupported` (unknown_format), `Invalid` (locked, damaged) or `TooLarge` (too_large)."""
    source = Source(name, content, max_unpacked_bytes, Scans(recognised))
    passages = list(cut(read_blocks(source)))
    if len(source.scans.pictures) < len(recognised):
        raise damaged(name, "its scanned pages could not be matched with their text")
    if not content:
        source.warnings.add_worded("no_text", f"{name} is empty. Check that it was saved, and send it again.")
    elif not passages:
        source.warn("no_text")
    return Reading(passages, source.warnings.all(), len(source.scans.pictures))


def recognise_scans(name: str, content: bytes, *, max_unpacked_bytes: int, first: int = 0) -> Iterator[Scan]:
    """What `read_document` needs as `recognised`, from position `first` on. Each takes seconds."""
    from stanchion.documents.ocr import recognise

    source = Source(name, content, max_unpacked_bytes)
    deque(read_blocks(source), maxlen=0)
    for draw in source.scans.pictures[first:]:
        try:
            picture = draw()
        except Exception:
            # One broken page gets a warning, and the others are still read.
            yield Scan(1, 1, [], angle=0, is_legible=False, source_width=1, source_height=1)
        else:
            yield recognise(picture)


def read_blocks(source: Source) -> Iterator[Block]:
    reader = import_module(f"stanchion.documents.formats.{format_of(source.name)}")
    with refusing_if_broken(source.name):
        yield from reader.read(source) if source.content else ()


@contextmanager
def refusing_if_broken(name: str) -> Iterator[None]:
    try:
        yield
    except StanchionError:
        raise
    except Exception as error:
        # Parsers raise every kind of error on a broken file, and their messages can quote its text.
        raise damaged(name, f"it is not a valid {PurePath(name).suffix.lower()} file") from error


def format_of(name: str) -> str:
    return _READERS[known_extension(name)]


def known_extension(name: str) -> str:
    extension = PurePath(name).suffix.lower()
    if extension not in _READERS:
        raise Unsupported(
            "unknown_format",
            f"{name} is in an unknown format. Save it as one of: {', '.join(_READERS)}.",
        )
    return extension
