"""Whether changed words touch something that a reader must not overlook."""

import re
from collections.abc import Iterator, Sequence, Set
from typing import Literal, get_args

from stanchion.review.claims import without_pointers
from stanchion.review.excerpts import Excerpt, Span
from stanchion.review.figures import Date, find_figures, is_prose

Concern = Literal["figure", "date", "party", "negation", "duty"]

_WORDS: dict[Concern, re.Pattern[str]] = {
    "party": re.compile(
        r"\b(?:Company|(?i:buyer|seller|purchaser|supplier|vendor|customer|client|licens(?:or|ee)|landlord|tenant"
        r"|less(?:or|ee)|employe[er]|contractor|consultant|distributor|lender|borrower|(?:either|each|both) part\w+))\b"
        r"|[甲乙丙买卖双]方|[出承]租[方人]|[发承]包方"
    ),
    "negation": re.compile(
        r"\b(?:not|no|never|neither|nor|none|non|cannot|without|except|unless|un(?:limited|able|reasonabl[ey])"
        r"|irrevocabl[ey])\b|n['’]t\b|[不无未非]|禁止|除外",
        re.IGNORECASE,
    ),
    "duty": re.compile(
        r"\b(?:shall|must|(?-i:may|MAY)|will|should|agrees?|undertakes?|obliged|obligated|required|entitled|liable"
        r"|responsible|indemnif\w+|warrants?|(?:best|reasonable) (?:efforts|endeavou?rs))\b"
        r"|应当?|必?须|可以|有权|负责|承担",
        re.IGNORECASE,
    ),
}


def find_concerns(excerpts: Sequence[Excerpt], parties: Set[str]) -> tuple[Concern, ...]:
    found: set[Concern] = set()
    for excerpt in excerpts:
        marked = {at for start, end in excerpt.marks for at in range(start, end)}
        if marked:
            found.update(kind for kind, span in _spans(excerpt.quote, parties) if not marked.isdisjoint(range(*span)))
    return tuple(kind for kind in get_args(Concern) if kind in found)


def _spans(text: str, parties: Set[str]) -> Iterator[tuple[Concern, Span]]:
    for figure in find_figures(without_pointers(text)):
        # "Divided by four" has a figure, but "one" is as often a pronoun and 一 a part of a word.
        if not is_prose(figure) or figure.text.lower() not in ("one", "一") or text.startswith(" (", figure.end):
            # The sign or bracket before a figure is part of it.
            start = figure.start - text.endswith(("-", "−"), 0, figure.start)
            yield "date" if isinstance(figure, Date) else "figure", (start, figure.end)
    for kind, pattern in _WORDS.items():
        yield from ((kind, match.span()) for match in pattern.finditer(text))
    for name in parties:
        spelt = r"\W+".join(map(re.escape, name.split()))
        yield from (("party", match.span()) for match in re.finditer(spelt, text, re.IGNORECASE))
