"""A model's final words, turned into citations and a task's result."""

import re

from stanchion.domain.cards import Citation, Result, Source, Task
from stanchion.domain.checkpoints import Resolve, without_names
from stanchion.domain.claims import unsupported_figures, unsupported_status
from stanchion.domain.material import LABEL
from stanchion.domain.quotes import cut_quote

_MOST_POINTS = 3
_MOST_CITATIONS = 200
_BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)])\s+")
_GAP = re.compile(r"(?:[-*•]\s+)?\**(?:gaps?|缺口)\**[:：]\**\s*", re.IGNORECASE)


def citations_in(answer: str, resolve: Resolve) -> list[Citation]:
    citations: dict[str, Citation] = {}
    for match in LABEL.finditer(answer):
        label = match[0]
        if label in citations or len(citations) == _MOST_CITATIONS:
            continue
        whole = resolve(label)
        if isinstance(whole, str):
            citations[label] = Citation(label=label, given=False)
        else:
            claim = answer[max(0, match.start() - 300) : match.start()].rpartition("\n")[2]
            fields = whole.model_dump(exclude={"operation_id", "quote"})
            citations[label] = Citation(given=True, quote=cut_quote(whole.quote, claim), **fields)
    return list(citations.values())


def task_result(task: Task, answer: str, citations: list[Citation], host_gaps: list[str]) -> Result:
    prose: list[str] = []
    points: list[str] = []
    gaps = list(host_gaps)
    for line in filter(None, map(str.strip, answer.splitlines())):
        if gap := _GAP.match(line):
            gaps += filter(None, [line[gap.end() :]])
        elif prose and len(points) < _MOST_POINTS and (bullet := _BULLET.match(line)):
            points.append(line[bullet.end() :])
        else:
            # Points past the third stay in the conclusion: nothing is trimmed to fit.
            prose.append(line)
    sources = [source for finding in task.current_findings for source in finding.sources]
    sources += [Source(**each.model_dump(exclude={"given"})) for each in citations if each.given]
    quotes = [source.quote for source in sources]
    claims = without_names("\n".join([*prose, *points]), sources)
    marks = [*unsupported_figures(claims, quotes), *filter(None, [unsupported_status(claims, quotes)])]
    marks += [citation.label for citation in citations if not citation.given]
    return Result(conclusion="\n".join(prose), points=points, gaps=gaps, unsupported=marks, citations=citations)
