"""Decides whether a line goes on with the paragraph before it."""

import re

from stanchion.documents.formats.text.columns import width_of
from stanchion.review.sentences import split_sentences

_BULLET_OR_TIME = re.compile(r"[-*•·] |o  |\[[xX ]\] |[-=_*]{3,}$|\[?\d{4}-\d\d-\d\d[ T]\d\d:|\w{3} +\d+ \d\d:\d\d:")
_ENUMERATOR = re.compile(r"(?:\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,4}|[a-z]{2}(?=\)))[.)]|\d+(?:\.\d+)+\.?(?=\s+[A-Z]))\s")
_FIELD = re.compile(r"[^\s:]{1,20}(?: [^\s:]{1,20}){0,2}:\s")
# No sentence ends in one of these.
_LEADS_ON = {
    *("a", "an", "the", "of", "to", "in", "on", "at", "by", "for", "from", "with", "within", "under", "than", "as"),
    *("that", "which", "such", "any", "its", "their", "this", "each", "is", "are", "be", "shall", "will", "not"),
    *("section", "sections", "clause", "paragraph", "article", "subsection"),
}
_JOINS = {"and", "or", "and/or"}
_NUMBER_WORD = re.compile(r"(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|teen|ty|hundred)$")
_STOPS = tuple(".!?。！？")
_COMMAS = (",", "，", "、")
_CLOSERS = "\"'”’)]」』）"
_SHORTEST_FULL_LINE = 50
_SHORTEST_WRAPPED_LINE = 25
_WIDEST_WRAP = 100
_CONTEXT = 40


class Paragraph:
    def __init__(self, line: str) -> None:
        self._lines = [line]

    def add(self, line: str) -> None:
        self._lines.append(line)

    def text(self) -> str:
        return "\n".join(map(str.lstrip, self._lines)) if len(self._lines) > 1 else self._lines[0].lstrip()

    def goes_on_in(self, line: str, *, after_blank: bool, after_page: bool) -> bool:
        previous, text = self._lines[-1], line.lstrip()
        if previous.rstrip(_CLOSERS).endswith(_STOPS):
            is_apart = after_blank and not after_page
            return (not is_apart or text[0].islower()) and self._goes_on_after_stop(line, after_blank=is_apart)
        if _BULLET_OR_TIME.match(text):
            return False
        last_word = previous[-_CONTEXT:].rsplit(None, 1)[-1]
        leads_on = last_word in _LEADS_ON or (last_word.lower() in _LEADS_ON and self._is_full(line))
        if _ENUMERATOR.match(text):
            is_figure_of_words = text.startswith("(") and text[1].isdigit() and bool(_NUMBER_WORD.search(last_word))
            is_run_in = not after_blank and self._is_full(line) and not self._begins_like(text)
            return is_figure_of_words or (is_run_in and last_word not in _JOINS and last_word[-1] not in ":;")
        is_small = text[0].islower()
        if _FIELD.match(text):
            is_prose = len(self._lines) > 1 or not _FIELD.match(previous.lstrip())
            return is_prose and self._is_full(line) and (leads_on or (is_small and not after_blank))
        is_unfinished = leads_on or last_word in _JOINS or last_word.endswith(_COMMAS)
        if after_blank:
            is_long = width_of(previous) >= _SHORTEST_FULL_LINE
            if last_word.endswith((":", ";", "：", "；")):
                return False
            if is_small:
                return is_long or leads_on or after_page or len(self._lines) > 1
            return is_long and (leads_on or last_word.endswith(_COMMAS[1:]) or (after_page and self._is_prose(text)))
        if is_small or leads_on:
            return is_unfinished or len(self._lines) > 1 or " " in previous.lstrip()
        return self._is_full(line) or (is_unfinished and width_of(previous) >= _SHORTEST_WRAPPED_LINE)

    def _goes_on_after_stop(self, line: str, *, after_blank: bool) -> bool:
        previous, text = self._lines[-1], line.lstrip()
        if _BULLET_OR_TIME.match(text) or _ENUMERATOR.match(text) or _FIELD.match(text) or not self._is_full(line):
            return False
        # Files with a sentence on each line are common, so the first line's end must be shown to be no sentence's.
        if len(self._lines) > 1 and len(previous) <= _WIDEST_WRAP and _indent(line) == _indent(previous):
            return not after_blank
        ending = previous[-_CONTEXT:]
        return len(split_sentences(f"{ending} {text[:3]}")) == len(split_sentences(ending))

    def _is_full(self, following: str) -> bool:
        """Whether the last line ended because the next word would not fit."""
        width = width_of(self._lines[-1])
        if width >= _WIDEST_WRAP:
            return True
        is_wrapped = len(self._lines) > 1
        # Counted in bytes, because Chinese says as much in a narrower line.
        if len(self._lines[-1].encode(errors="replace")) < (
            _SHORTEST_WRAPPED_LINE if is_wrapped else _SHORTEST_FULL_LINE
        ):
            return False
        margin = min(width_of(self._lines[-2]), _WIDEST_WRAP) if is_wrapped else width
        # Text that was set in a proportional font has a ragged margin.
        return width + 1 + len(following.split(None, 1)[0]) > margin * 0.85

    def _is_prose(self, following: str) -> bool:
        """Whether the lines on both sides of a page break are parts of sentences, and neither is a heading."""
        ending = self._lines[-1][-_CONTEXT:]
        if ending.rsplit(None, 1)[-1].islower():
            return not following[:_CONTEXT].isupper()
        is_long = len(self._lines) > 1 or width_of(self._lines[0]) > _SHORTEST_FULL_LINE
        sides = (ending, following[:_CONTEXT])
        return is_long and width_of(following) >= _SHORTEST_FULL_LINE and not any(map(str.isupper, sides))

    def _begins_like(self, text: str) -> bool:
        first = self._lines[0].lstrip()
        return bool(_ENUMERATOR.match(first)) and (first[0] == "(") == (text[0] == "(")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
