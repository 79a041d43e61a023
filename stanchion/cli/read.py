"""`stanchion read`: shows a file as the passages that a model would be given."""

import asyncio
import json
import os
import sys
from pathlib import Path

from stanchion.cli.configuration import load_settings
from stanchion.documents.blocks import one_line
from stanchion.documents.isolated import read_isolated
from stanchion.domain.errors import Invalid, NotFound, TooLarge
from stanchion.domain.passages import Reading
from stanchion.settings import Settings


def read(path: Path, *, as_json: bool) -> int:
    settings = load_settings()
    content = load_file(path, settings)
    reading = asyncio.run(read_isolated(path.name, content, max_unpacked_bytes=settings.max_unpacked_bytes))
    if as_json:
        _print_json(reading)
    else:
        _print_text(reading)
    return 0


def load_file(path: Path, settings: Settings) -> bytes:
    limit = settings.max_upload_bytes
    try:
        with path.open("rb") as file:
            # A pipe or a device has no size, so the read is bounded too.
            if os.fstat(file.fileno()).st_size <= limit and len(content := file.read(limit + 1)) <= limit:
                return content
    except FileNotFoundError:
        raise NotFound("not_found", f"{path} does not exist. Check the name and the folder.") from None
    except IsADirectoryError:
        raise Invalid("unreadable", f"{path} is a folder. Name the files in it instead.") from None
    except OSError as error:
        raise Invalid(
            "unreadable", f"{path} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from None
    raise TooLarge(
        "too_large",
        f"{path} is too large: the limit is {limit:,} bytes. Split it, or raise STANCHION_MAX_UPLOAD_BYTES.",
    )


def _print_json(reading: Reading) -> None:
    passages = [{"index": each.index, "text": each.text, "location": each.location} for each in reading.passages]
    warnings = [{"code": each.code, "message": one_line(each.message)} for each in reading.warnings]
    print(json.dumps({"passages": passages, "warnings": warnings}))


def _print_text(reading: Reading) -> None:
    """Passages hold no control characters, but the file name in a warning may."""
    for passage in reading.passages:
        location = f" ({passage.location})" if passage.location else ""
        print(f"[{passage.index}]{location} {passage.text}")
    for warning in reading.warnings:
        print(f"warning: {one_line(warning.message)}", file=sys.stderr)
