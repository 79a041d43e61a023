"""What reading a file yields."""

from dataclasses import dataclass

# Raise this when the same bytes would give other passages: it is part of a task's input revision.
PARSER_REVISION = "3"
# Between the cells of a table row.
CELL_SEPARATOR = " | "


# Not frozen, which would make it three times as slow to build. A large file has a million.
@dataclass(slots=True)
class Passage:
    """A few sentences or one table row, on one line. `index` counts from 1, in reading order."""

    index: int
    text: str
    location: str


@dataclass(frozen=True, slots=True)
class ReadingWarning:
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Reading:
    passages: list[Passage]
    warnings: list[ReadingWarning]
