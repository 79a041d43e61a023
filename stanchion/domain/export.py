"""A card as one file. Every word from a user, document or model is escaped."""

import html
import re
from collections.abc import Iterator
from typing import Literal

from stanchion.domain.cards import Finding, Task, basis_notice

Block = tuple[Literal["title", "heading", "text", "item", "quote", "note"], str]

_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]{}()#+\-!|~:@=$]|(?<=\d)\.(?=\s)|(?<=www)\.")
_MARKDOWN = {"title": "# {}", "heading": "## {}", "text": "{}", "item": "- {}", "quote": "> {}", "note": "*{}*"}
_HTML = {
    "title": "<h1>{}</h1>",
    "heading": "<h2>{}</h2>",
    "text": "<p>{}</p>",
    "item": "<ul><li>{}</li></ul>",
    "quote": "<blockquote>{}</blockquote>",
    "note": '<p class="note">{}</p>',
}
_STYLE = (
    ":root{color-scheme:light dark}body{font:1rem/1.55 system-ui,sans-serif;max-width:44rem;margin:3rem auto;"
    "padding:0 1rem;overflow-wrap:anywhere}h1{line-height:1.2}h2{margin-top:2.2rem;font-size:1.15rem}"
    "ul{margin:.3rem 0}blockquote{margin:.6rem 0 0;padding-left:1rem;border-left:3px solid #8888}"
    ".note{margin-top:.2rem;opacity:.75;font-size:.875rem}"
)


def as_markdown(task: Task) -> str:
    def escaped(text: str) -> str:
        return html.escape(_MARKDOWN_SYNTAX.sub(r"\\\g<0>", text), quote=False)

    return "\n\n".join(_MARKDOWN[kind].format(escaped(text)) for kind, text in _outline(task)) + "\n"


def as_html(task: Task) -> str:
    body = "\n".join(_HTML[kind].format(html.escape(text)) for kind, text in _outline(task))
    return (
        '<!doctype html>\n<meta charset="utf-8">\n<meta name="viewport" content="width=device-width">\n'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"<title>{html.escape(task.title)}</title>\n<style>{_STYLE}</style>\n{body}\n"
    )


def _outline(task: Task) -> Iterator[Block]:
    return ((kind, " ".join(text.split())) for kind, text in _blocks(task) if text.strip())


def _blocks(task: Task) -> Iterator[Block]:
    yield "title", task.title
    yield "note", f"State: {task.execution_state.replace('_', ' ')}. Completeness: {task.completeness}. {task.coverage}"
    yield "text", basis_notice(task)
    yield "text", task.error.message if task.error else ""
    if task.result:
        yield from (("text", line) for line in task.result.conclusion.splitlines())
        yield from (("item", point) for point in task.result.points)
        yield "note", _unsupported(task.result.unsupported)
    earlier = [finding for finding in task.findings if finding not in task.standing_findings]
    for heading, findings in (("Findings", task.standing_findings), ("Earlier findings", earlier)):
        if findings and task.basis != "unavailable":
            yield "heading", heading
            yield from (block for finding in findings for block in _finding(finding))
    if task.result and (cited := [citation for citation in task.result.citations if citation.quote]):
        yield "heading", "Passages cited in the result"
        for citation in cited:
            yield "quote", citation.quote or ""
            yield "note", ", ".join(filter(None, [citation.label, citation.file_name, citation.location]))
    if task.result and task.result.gaps:
        yield "heading", "Gaps"
        yield from (("item", gap) for gap in task.result.gaps)


def _finding(finding: Finding) -> Iterator[Block]:
    marks = ", ".join([finding.kind.replace("_", " "), *([finding.status] if finding.status != "current" else [])])
    yield "text", f"{marks.capitalize()}: {'' if finding.kind == 'material_record' else finding.text}"
    yield "note", finding.impact and f"Impact: {finding.impact}"
    yield "note", finding.assumptions and f"Assumes: {finding.assumptions}"
    yield "note", _unsupported(finding.unsupported)
    for source in finding.sources:
        since = "since changed" if source.availability == "changed" else ""
        yield "quote", source.quote
        yield "note", ", ".join(filter(None, [source.file_name, source.location, since]))


def _unsupported(marks: list[str]) -> str:
    return f"Not in the quotes: {', '.join(marks)}" if marks else ""
