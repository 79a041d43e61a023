"""References to clauses that the document does not have."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from stanchion.domain.passages import Passage
from stanchion.review.clauses import Number, Reference, find_headings, find_references, read_number
from stanchion.review.excerpts import Document
from stanchion.review.proofs.proof import Proof

# Anything that could be the number of a clause, however it was laid out.
_ANY_NUMBER = re.compile(
    r"(?<![\d.,$])\d{1,3}(?: ?\. ?\d{1,3}){1,4}(?!\d)"
    r"|(?<![\w,$(])(?:\d{1,3}|[IVX]{1,6})(?= ?[.):、]| ?[-–—]? ?[A-Z]| \|)"
)
_ABOUT_ANOTHER = re.compile(
    r"\b(?:amendment|addendum|supplement|extract|excerpt|side letter)\b|补充协议|变更协议|摘录", re.I
)
_NAMES_ANOTHER = re.compile(
    r"\b(?:Act|Code|Regulations?|Statutes?|Directive|Convention|GDPR|Plan|Exhibit|Schedule|Annex|Appendix|deleted|omitted"
    r"|(?<![Tt]his )(?<!THIS )(?:Agreement|Contract|Lease))\b|《"
)
_TITLE = 400
_FEWEST_CLAUSES = 3
# A number this far past the last clause is more likely a law's.
_BEYOND = 10


def check_references(document: Document) -> Iterator[Proof]:
    passages = document.passages
    if any(passage.ocr for passage in passages):
        return  # The number of the clause itself may be misread.
    clauses: dict[Number, Passage] = {}
    references: list[tuple[Passage, Reference]] = []
    possible: set[Number] = set()
    for passage, headings in zip(passages, find_headings([each.text for each in passages]), strict=True):
        clauses.update((heading.number, passage) for heading in headings if heading.number)
        found = list(find_references(passage.text))
        # A mention that opens a passage may be a heading that was not recognised.
        cited = [
            each
            for each in found
            if each.start > len("Subsection ") or not re.match(r"(?i)sec|art|cla|第", passage.text)
        ]
        references += [(passage, each) for each in cited]
        possible.update(each.number for each in found if each not in cited or _is_heading(passage.text, each))
        starts = {each.start for each in found}
        numbers = (match for match in _ANY_NUMBER.finditer(passage.text) if match.start() not in starts)
        possible.update(read_number(match[0].replace(" ", "")) for match in numbers)
    known = {number[:depth] for number in (*clauses, *possible) for depth in range(1, len(number) + 1)}
    own = [(passage, each) for passage, each in references if not each.is_external]
    missing = {each.number for _, each in own} - known
    # Where many lead nowhere, the numbering was lost or the document speaks of another.
    if len(clauses) < _FEWEST_CLAUSES or len(missing) > max(2, len({each.number for _, each in own}) / 3):
        return
    foreign = {each.number for _, each in references if each.is_external}
    if _ABOUT_ANOTHER.search(" ".join(passage.text for passage in passages[:8])[:_TITLE]):
        return
    ordered = sorted(clauses)
    for passage, reference in own:
        number = reference.number
        if number not in missing or not _is_numbered_so(number, ordered):
            continue
        source = document.sentence_at(passage, reference.start, reference.end)
        could_be_foreign = (
            number in foreign or number[0] > ordered[-1][0] + _BEYOND or _NAMES_ANOTHER.search(source.quote)
        )
        if reference.is_internal or not could_be_foreign:
            missing.remove(number)
            at = bisect_left(ordered, number)
            nearest = ordered[max(at - 1, 0) : at + 1]
            beside = (document.excerpt(clauses[each]) for each in nearest)
            yield Proof("reference", _write(number), ", ".join(map(_write, nearest)), (source, *beside))


def _is_heading(text: str, reference: Reference) -> bool:
    """As in "ARTICLE 9 Notices", run into the text before it."""
    return text[: reference.start].rstrip().endswith(("ARTICLE", "SECTION")) and not reference.is_internal


def _is_numbered_so(number: Number, clauses: list[Number]) -> bool:
    """Whether the clause would show its number. "4.2" may mean the second paragraph of a clause 4 that has no "4.1"."""
    parent = number[:-1]
    if any(each[:-1] == parent for each in clauses):
        return True
    return all(each[0] != number[0] for each in clauses) and any(len(each) == len(number) for each in clauses)


def _write(number: Number) -> str:
    return ".".join(map(str, number))
