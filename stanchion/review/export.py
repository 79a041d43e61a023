"""A card as one file. A result keeps its formatting, and every other word from a user, document or model is escaped."""

import html
import re
from collections.abc import Callable, Iterator
from typing import Literal

from stanchion.domain.cards import EARLIER_RESULT, Citation, Finding, Result, Source, Task, basis_notice
from stanchion.domain.passages import place_of
from stanchion.domain.text import UNPRINTABLE
from stanchion.review.prose import escaped, list_item, safe_html, safe_markdown

Kind = Literal["title", "heading", "text", "item", "quote", "note", "prose"]
# A quote of a change comes whole, since its changed words are marked.
Block = tuple[Kind, str | Source]

_JSON = re.compile(r'\{".*\}|\[[{"].*\]')
_MARKDOWN = {"title": "# {}", "heading": "## {}", "text": "{}", "item": "- {}", "quote": "> {}", "note": "*{}*"}
# Beside punctuation or within a word, Markdown would leave asterisks as they are.
_MARKDOWN |= {"changed": "<mark>{}</mark>"}
_HTML = {
    "title": "<h1>{}</h1>",
    "heading": "<h2>{}</h2>",
    "text": "<p>{}</p>",
    "item": "<ul><li>{}</li></ul>",
    "quote": "<blockquote>{}</blockquote>",
    "changed": "<mark>{}</mark>",
    "note": '<p class="note">{}</p>',
}
_STYLE = (
    ":root{color-scheme:light dark}body{font:1rem/1.55 system-ui,sans-serif;max-width:44rem;margin:3rem auto;"
    "padding:0 1rem;overflow-wrap:anywhere}h1{line-height:1.2}h2{margin-top:2.2rem;font-size:1.15rem}"
    "ul{margin:.3rem 0}blockquote{margin:.6rem 0 0;padding-left:1rem;border-left:3px solid #8888}"
    ".note{margin-top:.2rem;opacity:.75;font-size:.875rem}h3{font-size:1rem}pre{white-space:pre-wrap}"
    "table{border-collapse:collapse}td,th{padding:.2rem .6rem;border:1px solid #8888}"
)


def as_markdown(task: Task) -> str:
    return "\n\n".join(_written(task, _MARKDOWN, escaped, safe_markdown)) + "\n"


def as_html(task: Task) -> str:
    body = "\n".join(_written(task, _HTML, html.escape, safe_html))
    return (
        '<!doctype html>\n<meta charset="utf-8">\n<meta name="viewport" content="width=device-width">\n'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"<title>{html.escape(task.title)}</title>\n<style>{_STYLE}</style>\n{body}\n"
    )


def _written(
    task: Task, forms: dict[str, str], escape: Callable[[str], str], render: Callable[[str], str]
) -> Iterator[str]:
    for kind, text in _blocks(task):
        if isinstance(text, Source):
            pieces = (
                forms["changed"].format(escape(each)) if is_changed else escape(each)
                for each, is_changed in text.stretches()
            )
            yield UNPRINTABLE.sub("\ufffd", forms[kind].format(" ".join("".join(pieces).split())))
        elif line := " ".join(text.split()):
            yield UNPRINTABLE.sub("\ufffd", render(text) if kind == "prose" else forms[kind].format(escape(line)))


def _blocks(task: Task) -> Iterator[Block]:
    yield "title", task.title
    yield "note", f"State: {task.execution_state.replace('_', ' ')}. Completeness: {task.completeness}. {task.coverage}"
    yield "text", basis_notice(task)
    yield "text", task.error.message if task.error else ""
    if task.result and task.basis != "changed":
        yield from _result(task.result)
    standing = task.standing_findings
    earlier = [finding for finding in task.findings if finding not in standing]
    for heading, findings in (("Findings", standing), ("Earlier findings", earlier)):
        if findings and task.basis != "unavailable":
            yield "heading", heading
            yield from (block for finding in findings for block in _finding(finding))
    if task.result and task.result.conclusion and task.basis == "changed":
        yield "heading", EARLIER_RESULT
        yield from _result(task.result)
    if task.result and (cited := [citation for citation in task.result.citations if citation.quote]):
        yield "heading", "Passages cited in the result"
        for citation in cited:
            yield "quote", citation.quote or ""
            yield "note", f"{citation.label}, {_place(citation)}"
    if task.result and task.result.gaps:
        yield "heading", "Gaps"
        yield from (("item", gap) for gap in task.result.gaps)
    if task.result and task.result.files:
        yield "heading", "Files saved in the workspace"
        yield from (("item", file.path) for file in task.result.files)


def _result(result: Result) -> Iterator[Block]:
    # Structured output is no Markdown, and read as that it would lose its backslashes.
    yield "prose", f"    {result.conclusion}" if _JSON.fullmatch(result.conclusion) else result.conclusion
    yield "prose", "\n".join(list_item("- ", point) for point in result.points)
    yield "note", _unsupported(result.unsupported)


def _finding(finding: Finding) -> Iterator[Block]:
    marks = ", ".join([finding.heading, *([finding.status] if finding.status != "current" else [])])
    yield "text", f"{marks.capitalize()}: {'' if finding.kind == 'material_record' else finding.text}"
    yield "note", finding.impact and f"Impact: {finding.impact}"
    yield "note", finding.assumptions and f"Assumes: {finding.assumptions}"
    yield "note", _unsupported(finding.unsupported)
    for source in finding.sources:
        yield "quote", source if source.changed_words else source.quote
        yield "note", _place(source)


def _place(quote: Source | Citation) -> str:
    since = "since changed" if quote.availability == "changed" else ""
    return ", ".join(filter(None, [quote.file_name, place_of(quote), since]))


def _unsupported(marks: list[str]) -> str:
    return f"Not in the quotes: {', '.join(marks)}" if marks else ""
