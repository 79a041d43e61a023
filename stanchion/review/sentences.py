"""Where sentences begin and end, in English and Chinese."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

_ABBREVIATIONS = "Mr Mrs Ms Dr No Nos no Inc Ltd Co vs approx est excl incl cf Art Sec Fig e.g i.e"
_MONTHS = "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec"
_NOT_ABBREVIATED = "".join(rf"(?<!\b{re.escape(word)}\.)" for word in f"{_ABBREVIATIONS} {_MONTHS}".split())
_END = re.compile(rf"[。！？][”’」』）]*+\s*+|[.!?]{_NOT_ABBREVIATED}(?<!\b[A-Z]\.)[\"'”’)]*+\s++(?![a-z])")
# A sentence that opens like this limits the one before it.
_QUALIFIES = re.compile(
    r"(?:however|but|except|unless|provided|subject to|otherwise|only|not)\b"
    r"|(?:this|that|these|it)\b.{0,60}\b(?:not|only|subject|unless|excludes?|assumes?|provisional|pending)\b"
    r"|但|不过|然而|除非|否则|前提|(?:该|此|上述|以上).{0,20}[不未仅待须]",
    re.IGNORECASE,
)


def split_sentences(text: str) -> list[str]:
    """Joined again, the sentences give `text`. In doubt, two sentences stay one: a wrong cut could drop a "not"."""
    ends = [match.end() for match in _END.finditer(text)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True) if start < end]


def widened(parts: Sequence[str], start: int, end: int) -> tuple[int, int]:
    """A span of the text that these sentences or statements make up, widened to whole ones."""
    edges = [0, *accumulate(map(len, parts))]
    return edges[bisect_right(edges, start) - 1], edges[bisect_left(edges, end)]


def split_statements(text: str) -> list[str]:
    """Sentences, each joined to those after it that limit it, such as "However, this excludes tax."."""
    groups: list[list[str]] = []
    for sentence in split_sentences(text):
        if not groups or not _QUALIFIES.match(sentence):
            groups.append([])
        groups[-1].append(sentence)
    return ["".join(group) for group in groups]
