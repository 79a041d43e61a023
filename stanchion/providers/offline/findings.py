"""Turns what the rules found into findings that pass the host's checks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from stanchion.domain.claims import unsupported_figures, unsupported_status
from stanchion.domain.material import LABEL
from stanchion.domain.text import shorten
from stanchion.providers.offline.differences import Difference
from stanchion.providers.offline.remarks import Remark
from stanchion.providers.offline.statements import Statement
from stanchion.providers.offline.subjects import title
from stanchion.providers.offline.wording import Wording

# Longer quotes are left for the host to cut, so that three findings always fit in one checkpoint.
_QUOTE_BYTES = 900
_SURE = 0.6


@dataclass(frozen=True, slots=True)
class Finding:
    # "answer", "date", "figure", "open" or "caveat".
    topic: str
    kind: str
    text: str
    statements: Sequence[Statement]
    assumptions: str = ""
    answers: bool = False

    def cited(self) -> str:
        return " ".join([self.text, *dict.fromkeys(f"[{each.label}]" for each in self.statements)])

    def as_answer(self, words: Wording) -> str:
        return words.best_match.format(self.cited()) if self.topic == "answer" else self.cited()

    def arguments(self, number: int) -> dict[str, Any]:
        sources = [
            {"passage": str(each.label)} | ({"quote": each.text} if len(each.text.encode()) <= _QUOTE_BYTES else {})
            for each in self.statements
        ]
        finding = {"key": f"{self.topic}-{number}", "kind": self.kind, "text": self.text, "sources": sources}
        return finding | ({"assumptions": self.assumptions} if self.assumptions else {})


def _supported(text: str, statements: Sequence[Statement], otherwise: str) -> str:
    """A file name or a shortened sentence can seem to claim a figure, a status or a citation of its own."""
    quotes = [each.text for each in statements]
    return (
        otherwise
        if unsupported_figures(text, quotes) or unsupported_status(text, quotes) or LABEL.search(text)
        else text
    )


def _file(statement: Statement, words: Wording) -> str:
    return _supported(statement.file, [], words.a_file)


def from_difference(difference: Difference, words: Wording) -> Finding:
    statements = [fact.statement for fact in difference.facts]
    files: defaultdict[object, list[str]] = defaultdict(list)
    written: dict[object, str] = {}
    for fact in difference.facts:
        value = fact.figure.readings if difference.is_date else fact.value
        files[value].append(_file(fact.statement, words))
        written.setdefault(value, fact.written)
    first, *others = (words.gives.format(figure=written[value], files=words.join(files[value])) for value in files)
    about = shorten(title([fact.subject for fact in difference.facts]), 70)
    subject = _supported(about[:1].upper() + about[1:], statements, words.a_subject)
    return Finding(
        topic="date" if difference.is_date else "figure",
        kind="analysis" if difference.likeness >= _SURE else "provisional",
        text=words.difference.format(subject=subject, first=first, others=words.join(others)),
        statements=statements,
        assumptions=words.same_subject,
    )


def from_remark(remark: Remark, words: Wording) -> Finding:
    file = _file(remark.statement, words)
    text = _supported(
        words.remark[remark.kind].format(file=file, gist=shorten(remark.gist, 200)),
        [remark.statement],
        words.remark_unquoted[remark.kind].format(file=file),
    )
    return Finding(remark.kind, "needs_user" if remark.kind == "open" else "analysis", text, [remark.statement])


def with_answers(findings: list[Finding], answers: list[Statement], words: Wording) -> list[Finding]:
    """Answers first. Where the files differ on the answer, the difference is the answer."""
    differences = [
        replace(finding, answers=True)
        for finding in findings
        if len(finding.statements) > 1 and not set(answers).isdisjoint(finding.statements)
    ]
    covered = {statement for finding in differences for statement in finding.statements}
    quoted = [_from_answer(statement, words) for statement in answers if statement not in covered]
    return differences + quoted + [each for each in findings if replace(each, answers=True) not in differences]


def _from_answer(statement: Statement, words: Wording) -> Finding:
    file = _file(statement, words)
    text = _supported(words.quoted.format(file=file, text=shorten(statement.text, 300)), [statement], file)
    return Finding("answer", "material_record", text, [statement], answers=True)
