"""A model's final words, turned into citations and a task's result."""

import re
from collections.abc import Sequence

from stanchion.domain.cards import Citation, Result, Source, Task
from stanchion.domain.material import LABEL, labels_in
from stanchion.review.checkpoints import Resolve
from stanchion.review.claims import unsupported_figures, unsupported_status, without_names
from stanchion.review.quotes import cut_quote

_MOST_POINTS = 3
# The check runs under the conversation's lock, and a model is told of only the first few.
_HOST_FINDINGS_CHECKED = 20
_MOST_CITATIONS, _MOST_CLAIMS = 200, 10
_BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)])\s+")
_POINT = re.compile(r"[-*•]\s+")
_GAP = re.compile(r"(?:[-*•]\s+|#+\s+)?\**(?:gaps?|缺口)\**(?:[:：]\**\s*|$)", re.IGNORECASE)
_NO_GAP = re.compile(r"(?:none|n/a|无)?[.。]?", re.IGNORECASE)


def citations_in(answer: str, resolve: Resolve) -> list[Citation]:
    claims: dict[str, list[str]] = {}
    for match in LABEL.finditer(answer):
        if match[0] in claims or len(claims) < _MOST_CITATIONS:
            made = claims.setdefault(match[0], [])
            if len(made) < _MOST_CLAIMS:
                made.append(answer[max(0, match.start() - 300) : match.start()].rpartition("\n")[2])
    return [citation(label, resolve, "\n".join(made)) for label, made in claims.items()]


def citation(label: str, resolve: Resolve, about: str) -> Citation:
    if isinstance(whole := resolve(label), str):
        return Citation(label=label, given=False)
    fields = whole.model_dump(exclude={"label", "operation_id", "quote", "changed_words"})
    return Citation(label=label, given=True, quote=cut_quote(whole.quote, LABEL.sub("", about)), **fields)


def task_result(
    task: Task, answer: str, citations: list[Citation], host_gaps: list[str], file_names: Sequence[str] = ()
) -> Result:
    lines, gaps = _without_gaps(answer)
    conclusion, points = _split_off_points(lines)
    cited = [Source(**each.model_dump(exclude={"given", "misquoted"})) for each in citations if each.given]
    findings = task.leading_findings(_HOST_FINDINGS_CHECKED)
    sources = [*(source for finding in findings for source in finding.sources), *cited]
    quotes = [source.quote for source in sources]
    # What the host worked out or counted needs no quote.
    quotes += [finding.text for finding in findings if finding.is_hosts]
    quotes += [str(changes)] if (changes := sum(bool(each.change) for each in task.findings)) else []
    claims = without_names("\n".join([conclusion, *points]), sources, file_names)
    marks = unsupported_figures(claims, quotes)
    # A gap may well name a figure that could not be checked, but has no call to say that something was approved.
    marks += filter(None, [unsupported_status("\n".join([claims, without_names("\n".join(gaps), sources)]), quotes)])
    quoted = {source.label for source in cited}
    marks += [label for label in labels_in(answer) if label not in quoted]
    marks += [f"the words quoted from {each.label}" for each in citations if each.given and each.misquoted]
    return Result(
        conclusion=conclusion, points=points, gaps=[*host_gaps, *gaps], unsupported=marks, citations=citations
    )


def _without_gaps(answer: str) -> tuple[list[str], list[str]]:
    """The answer's other lines, as they were written, and its gaps."""
    lines: list[str] = []
    gaps: list[str] = []
    under_gap_heading = False
    for written in answer.splitlines():
        line = written.strip()
        if gap := _GAP.match(line):
            gaps.append(line[gap.end() :])
            under_gap_heading = under_gap_heading or not gaps[-1]
        elif under_gap_heading and (bullet := _BULLET.match(line)):
            gaps.append(line[bullet.end() :])
        else:
            lines.append(written.rstrip())
            under_gap_heading = under_gap_heading and not line
    return lines, [gap for gap in gaps if not _NO_GAP.fullmatch(gap)]


def _split_off_points(lines: list[str]) -> tuple[str, list[str]]:
    """Points are shown last, so only a short list that ends the answer can be them. Any other stays in its place."""
    start = next((at for at, line in enumerate(lines) if _BULLET.match(line.lstrip())), len(lines))
    opening, rest = "\n".join(lines[:start]).strip(), list(filter(None, lines[start:]))
    if opening and len(rest) <= _MOST_POINTS and all(map(_POINT.match, rest)):
        return opening, [_POINT.sub("", line, count=1) for line in rest]
    return "\n".join(lines).strip(), []
