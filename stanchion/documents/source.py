"""What a format's reader is given, and where it reports what it could not put in a passage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from stanchion.documents.layout.page import Scan
from stanchion.documents.refusals import unpacks_too_large
from stanchion.documents.warnings import Warnings
from stanchion.domain.errors import TooLarge

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SCANS = 2000

Draw = Callable[[], "Image"]


@dataclass(slots=True)
class Scans:
    """The pictures of text in a file and its attachments, numbered in the order in which readers meet them.

    Recognition is too slow to do while reading. So a first reading only collects the pictures, they are recognised one
    by one, and a second reading is given the results.
    """

    recognised: Sequence[Scan] = ()
    pictures: list[Draw] = field(default_factory=list)

    def text_of(self, draw: Draw) -> Scan | None:
        """None until it has been recognised. `draw` may be called after the reader has finished."""
        if len(self.pictures) == MAX_SCANS:
            raise TooLarge("too_large", f"The file has more than {MAX_SCANS:,} scanned pages. Split it into parts.")
        self.pictures.append(draw)
        position = len(self.pictures) - 1
        return self.recognised[position] if position < len(self.recognised) else None


@dataclass(slots=True)
class Unpacked:
    """What a file and its attachments have unpacked so far."""

    size: int = 0
    attachments: int = 0


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    content: bytes
    max_unpacked_bytes: int
    scans: Scans = field(default_factory=Scans)
    warnings: Warnings = field(default_factory=Warnings)
    unpacked: Unpacked = field(default_factory=Unpacked)
    # The names of the files that it is attached to, outermost first.
    within: tuple[str, ...] = ()

    @property
    def full_name(self) -> str:
        return " in ".join((self.name, *reversed(self.within)))

    def warn(self, code: str, location: str = "") -> None:
        self.warnings.add(code, self.full_name, location)

    def charge(self, size: int, name: str = "") -> None:
        """Count what is about to be unpacked against the limit. `name` is what a refusal calls the file."""
        self.unpacked.size += size
        if self.unpacked.size > self.max_unpacked_bytes:
            raise unpacks_too_large(name or self.name, self.unpacked.size, self.max_unpacked_bytes)

    def attachment(self, name: str, content: bytes) -> "Source":
        return replace(self, name=name, content=content, within=(*self.within, self.name))
