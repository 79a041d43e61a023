"""Quotes are always the source's own text: found in a passage, or cut from it."""

import re
import unicodedata
from collections.abc import Hashable
from typing import NamedTuple

from stanchion.review.claims import stated_statuses, unticked_label_at
from stanchion.review.figures import find_figures, held_by
from stanchion.review.sentences import split_statements, widened
from stanchion.review.terms import terms

SHORT_PASSAGE = 300
# In characters. Only a tool's result can be longer.
_LONGEST_SEARCH = 20_000

_TYPOGRAPHY = (
    dict.fromkeys('‘’‚‛′“”„‟″«»「」『』"', "'")
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff", "")
    | {"。": ".", "、": ",", "\0": " "}
)
# A quote starts and ends between tokens, so it cannot take "500" from "1,500" or "approved" from "unapproved".
_TOKEN = re.compile(
    r"\d{4}-\d\d-\d\d"
    r"|(?:(?<![^\s(])-)?\d+(?:,\d{3}|[.:/]\d+)*(?:\s*(?:[百千万亿]+|(?:k|m|bn|thousand|million|billion)(?![a-z])))?"
    r"|[A-Za-zÀ-ɏͰ-ӿ]+(?:'t\b)?"
    r"|\S"
)
_RAISED = re.compile(r"(?<=\d)\^[-+−]?\d+")


class _Tokens(NamedTuple):
    # Each token stands between two NULs, so one substring search matches whole tokens only.
    joined: str
    spans: list[tuple[int, int]]


def _tokenise(text: str) -> _Tokens:
    plain = [_TYPOGRAPHY.get(char, unicodedata.normalize("NFKC", char)) for char in text]
    origin = [position for position, chars in enumerate(plain) for _ in chars]
    matches = list(_TOKEN.finditer("".join(plain)))
    return _Tokens(
        joined="\0" + "".join("".join(match[0].split()) + "\0" for match in matches),
        spans=[(origin[match.start()], origin[match.end() - 1] + 1) for match in matches],
    )


def find_quote(passage: str, quote: str) -> str | None:
    """The unbroken stretch of `passage` that equals `quote` in all but whitespace and typography.

    A stretch that would read as a decision where the passage states none comes with its whole sentence. One
    from the label of an empty box comes with the box, and a figure comes with its power.
    """
    source, wanted = _tokenise(passage), _tokenise(quote)
    offset = source.joined.find(wanted.joined)
    if offset < 0 or not wanted.spans:
        return None
    first = source.joined.count("\0", 0, offset)
    start, end = source.spans[first][0], source.spans[first + len(wanted.spans) - 1][1]
    if (box := unticked_label_at(passage, start)) is not None:
        start = box
    if raised := _RAISED.match(passage, end):
        end = raised.end()
    if _hides_a_qualifier(passage, start, end):
        start, end = widened(split_statements(passage), start, end)
        return passage[start:end].strip()
    return passage[start:end]


def is_fair_quote(passage: str, quote: str) -> bool:
    """Whether `passage` has these words, and they can stand without anything that `find_quote` would add."""
    words = quote.strip("\"'“”‘’「」 ").rstrip(".。")
    found = find_quote(part_to_search(passage, words), words)
    return found is not None and _tokenise(found).joined == _tokenise(words).joined


def part_to_search(text: str, quote: str) -> str:
    """Matching runs under the conversation's lock, so megabytes are first narrowed by an exact search."""
    if len(text) <= _LONGEST_SEARCH:
        return text
    start = max(0, text.find(quote) - _LONGEST_SEARCH // 2)
    return text[start : start + _LONGEST_SEARCH]


def _hides_a_qualifier(passage: str, start: int, end: int) -> bool:
    """The word "approved", cut out of "not yet approved", would bear out the opposite of what the source says."""
    stated = {position for match in stated_statuses(passage) for position in range(*match.span())}
    return any(start + match.start() not in stated for match in stated_statuses(passage[start:end]))


def cut_quote(passage: str, about: str) -> str:
    """A short passage whole; of a long one, the run of whole sentences that best supports `about`."""
    if len(passage) <= SHORT_PASSAGE:
        return passage.strip()
    sentences = split_statements(passage)
    held = [held_by(sentence) for sentence in sentences]
    needs = [figure.needs() for figure in find_figures(about)]
    needed = set[Hashable]().union(*needs)
    words = set(terms(about))
    best = max(
        range(len(sentences)),
        key=lambda at: (bool(held[at] & needed), len(words.intersection(terms(sentences[at])))),
    )

    def distance(at: int) -> int:
        return abs(at - best)

    nearest = {key: at for at in sorted(range(len(sentences)), key=distance, reverse=True) for key in held[at]}
    kept = [best]
    for keys in needs:
        kept.append(min((nearest[key] for key in keys if key in nearest), key=distance, default=best))
    return "".join(sentences[min(kept) : max(kept) + 1]).strip()
