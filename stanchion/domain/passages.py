"""What reading a file yields."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

# Raise this when the same bytes would give other passages. A new task then reads stored files anew.
PARSER_REVISION = "7"
# Between the cells of a table row.
CELL_SEPARATOR = " | "

ReadingStatus = Literal["reading", "ready", "failed"]


@dataclass(slots=True)
class Box:
    """Where `text[start:end]` of a passage stands, in fractions of the page from its top left."""

    page: int
    left: float
    top: float
    right: float
    bottom: float
    start: int
    end: int


# Not frozen, which would make it three times as slow to build. A large file has a million.
@dataclass(slots=True)
class Passage:
    """A few sentences or one table row, on one line. `index` counts from 1, in reading order."""

    index: int
    text: str
    location: str
    # The number and heading of the clause that it belongs to, such as "12.1 Governing Law".
    clause: str = ""
    # Set where it is no part of the visible document: "comment by Ana", "hidden row". The text begins with it.
    mark: str = ""
    page: int | None = None
    ocr: bool = False
    boxes: Sequence[Box] = ()
    # Where in the text its author began a new line with a new statement, as in an address or a list of terms.
    breaks: Sequence[int] = ()

    def packed(self) -> list[Any]:
        """As it is stored: all but its index, without the last fields if they are empty."""
        if not (self.clause or self.mark or self.page or self.ocr or self.breaks):
            return [self.text, self.location]
        boxes = [[box.page, box.left, box.top, box.right, box.bottom, box.start, box.end] for box in self.boxes]
        return [self.text, self.location, self.clause, self.mark, self.page, self.ocr, boxes, *self.breaks]

    @classmethod
    def unpacked(cls, index: int, fields: Sequence[Any]) -> "Passage":
        passage = cls(index, *fields[:6])
        if len(fields) > 6:
            passage.boxes, passage.breaks = tuple(Box(*box) for box in fields[6]), tuple(fields[7:])
        return passage


class Placed(Protocol):
    """A passage, or a quote from one."""

    @property
    def location(self) -> str | None: ...
    @property
    def clause(self) -> str: ...
    @property
    def mark(self) -> str: ...
    @property
    def ocr(self) -> bool: ...


def place_of(placed: Placed) -> str:
    """Where it stands, and what a reader must know before relying on it."""
    location = placed.location or ""
    # In a format without pages, the location is the clause's heading.
    parts = [] if location and location in placed.clause else [location]
    parts += ["" if placed.clause in location and parts else placed.clause, placed.mark]
    return ", ".join(filter(None, [*parts, "recognised from a picture" if placed.ocr else ""]))


@dataclass(frozen=True, slots=True)
class ReadingWarning:
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Reading:
    passages: list[Passage]
    warnings: list[ReadingWarning]
    # How many of its pages are pictures. Their text is among the passages once all have been recognised.
    scans: int = 0


def describe_progress(name: str, scans_done: int, scans: int) -> str:
    return f"Reading {name}: scanned page {min(scans_done + 1, scans)} of {scans}" if scans else f"Reading {name}"
