"""What stands where on a page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from stanchion.domain.passages import Box


@dataclass(slots=True)
class Rule:
    """A drawn line, level or upright. It runs from `start` to `end`, at the distance `at` on the other axis."""

    at: float
    start: float
    end: float


@dataclass(slots=True)
class Fragment:
    """Words on one line, with no wide gap between them. Distances are from the top left of the upright page."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    is_bold: bool = False
    # In a scan, of words that become one of `Page.notes`.
    mark: str = ""

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2


@dataclass(frozen=True, slots=True)
class Scan:
    """What was recognised in a picture of a page. Distances are in pixels of the page, once turned and straightened."""

    width: float
    height: float
    fragments: list[Fragment]
    # How far the picture was turned to make it upright, in degrees counter-clockwise.
    angle: float
    is_legible: bool
    # The size of the picture before it was turned.
    source_width: float
    source_height: float
    has_struck_text: bool = False


@dataclass(slots=True)
class Page:
    number: int
    height: float
    fragments: list[Fragment]
    # From a point of the upright page to fractions of the page as it is drawn.
    as_drawn: Callable[[float, float], tuple[float, float]]
    ocr: bool = False
    # Both are sorted by `at`.
    level_rules: Sequence[Rule] = ()
    upright_rules: Sequence[Rule] = ()
    # Text outside the reading order, such as a watermark or a comment, each with its `Block.mark`.
    notes: list[tuple[Fragment, str]] = field(default_factory=list)
    # Whether it is drawn at an angle to the upright page, so that two corners do not fix a box.
    is_turned: bool = False

    def box(self, left: float, top: float, right: float, bottom: float, start: int, end: int) -> Box:
        (x1, y1), (x2, y2) = self.as_drawn(left, top), self.as_drawn(right, bottom)
        if self.is_turned:
            xs, ys = zip((x1, y1), (x2, y2), self.as_drawn(left, bottom), self.as_drawn(right, top), strict=True)
            x1, y1, x2, y2 = min(xs), min(ys), max(xs), max(ys)
        if x1 < 0 or y1 < 0 or x2 > 1 or y2 > 1:
            x1, y1, x2, y2 = (min(max(share, 0), 1) for share in (x1, y1, x2, y2))
        # Rounding to a number of decimals is several times as slow.
        return Box(
            self.number,
            round(x1 * 1e4) / 1e4,
            round(y1 * 1e4) / 1e4,
            round(x2 * 1e4) / 1e4,
            round(y2 * 1e4) / 1e4,
            start,
            end,
        )


def location_of(page: int) -> str:
    return f"page {page}"
