"""Where sentences begin and end, in English and Chinese."""

import re

_ABBREVIATIONS = "Mr Mrs Ms Dr No Nos no Inc Ltd Co vs approx est excl incl cf Art Sec Fig e.g i.e"
_MONTHS = "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec"
_NOT_ABBREVIATED = "".join(rf"(?<!\b{re.escape(word)}\.)" for word in f"{_ABBREVIATIONS} {_MONTHS}".split())
_END = re.compile(rf"[。！？][”’」』）]*+\s*+|[.!?]{_NOT_ABBREVIATED}(?<!\b[A-Z]\.)[\"'”’)]*+\s++(?![a-z])")


def split_sentences(text: str) -> list[str]:
    """Joined again, the sentences give `text`. In doubt, two sentences stay one: a wrong cut could drop a "not"."""
    ends = [match.end() for match in _END.finditer(text)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True) if start < end]
