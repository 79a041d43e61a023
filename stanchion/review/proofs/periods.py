"""Periods that end before they start."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from stanchion.domain.passages import CELL_SEPARATOR, Passage
from stanchion.review.excerpts import Document
from stanchion.review.figures import Date, find_figures
from stanchion.review.proofs.proof import Proof

_YEAR = re.compile(r"(?:19|20)\d\d|[〇零]")
_ON = r"(?: (?:on|as of|from))?(?: the)? $"
_STARTS = re.compile(rf"\b(?:commenc\w+|begin\w*|start\w*|effective){_ON}", re.IGNORECASE)
_ENDS = re.compile(
    r"(?: \([^()]{1,40}\))?,? (?:and )?(?:(?:shall|will) )?"
    r"(?:(?:end|expir|terminat|finish)\w*(?: on)?|(?:(?:continu|run)\w* )?(?:until|through))(?: the)? ",
    re.IGNORECASE,
)
_FROM = re.compile(r"\bfrom(?: the)? $", re.IGNORECASE)
_PERIOD = re.compile(
    r"(?:\b(?:term|period|valid|runs?|lasts?|effective|in force|duration)\b[^.;]{0,30}"
    r"|(?:期限?|期间)[为:：]?[自从]? ?)$",
    re.I,
)
_TO = re.compile(r" (?:to|until|through)(?: the)? | ?[–—~] ?| - | ?起?[,，]? ?[至到] ?", re.IGNORECASE)
# "Brought forward from 9 May to 3 May" is no period, and neither is a comparison of two years.
_CHANGE = re.compile(
    r"\b(?:mov|chang|amend|revis|shorten|reduc|advanc|reschedul|correct|accelerat|increas|decreas|compar|shift|back)\w*"
    r"|\b(?:forward|earlier|retroactive\w*)\b|提前|调整|变更|改|追溯",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"(?:^|\| |\. )(?P<what>[^|:.]{0,30}?)(?:(?P<start>\b(?:start|commencement|from)|开始|起始)"
    r"|\b(?:end|expiry|expiration|finish|to|until)|结束|截止|终止|到期)(?: date|日期?|时间)?(?:[:：] ?| \| )$",
    re.IGNORECASE,
)


class _Mention(NamedTuple):
    passage: Passage
    date: Date

    @property
    def before(self) -> str:
        return self.passage.text[max(self.date.start - 120, 0) : self.date.start]


def check_periods(document: Document) -> Iterator[Proof]:
    mentions = [
        _Mention(passage, figure)
        for passage in document.passages
        if _YEAR.search(passage.text)
        for figure in find_figures(passage.text)
        if isinstance(figure, Date)
    ]
    ended = None
    for start, end in pairwise(mentions):
        if start is not ended and (_is_phrase(start, end) or _is_labelled(start, end)):
            ended = end
            if _is_backwards(start.date, end.date):
                sources = (document.sentence_at(each.passage, each.date.start, each.date.end) for each in (end, start))
                yield Proof("period", end.date.text, start.date.text, tuple(dict.fromkeys(sources)))


def _is_backwards(start: Date, end: Date) -> bool:
    """However 03/04/2027 is read. A year of two digits could be of either century."""
    return all(_YEAR.search(date.text) for date in (start, end)) and all(
        first.year and last.year and (last < first if first.day and last.day else last[:2] < first[:2])
        for first in start.readings
        for last in end.readings
    )


def _is_phrase(start: _Mention, end: _Mention) -> bool:
    if start.passage is not end.passage or _CHANGE.search(start.before):
        return False
    between = start.passage.text[start.date.end : end.date.start]
    if _ENDS.fullmatch(between):
        return bool(_STARTS.search(start.before) or _FROM.search(start.before))
    return bool(_TO.fullmatch(between) and (_PERIOD.search(start.before) or "起" in between))


def _is_labelled(start: _Mention, end: _Mention) -> bool:
    """ "Start date: … | End date: …", in one row or on two lines that follow each other."""
    distance = end.passage.index - start.passage.index
    if distance > 1 or (distance and any(each.passage.text.count(CELL_SEPARATOR) > 1 for each in (start, end))):
        return False
    first = _LABEL.search(start.before)
    last = _LABEL.search(end.before if distance else end.passage.text[start.date.end : end.date.start])
    if not (first and last and first["start"]) or last["start"] or _CHANGE.search(start.passage.text):
        return False
    return first["what"].strip().casefold() == last["what"].strip().casefold()
