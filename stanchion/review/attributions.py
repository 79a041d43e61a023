"""Words that an answer puts forward as a passage's own, and whether the passage has them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from stanchion.domain.evidence import fields_of
from stanchion.domain.material import LABEL, labels_in
from stanchion.domain.schemas import parse_json
from stanchion.review.checkpoints import Resolve
from stanchion.review.quotes import is_fair_quote

# Matched against a field's name, in lower case with spaces between its words.
_TEXT = "(?:text|words|wording|sentence|content|language)s?"
_QUOTE = r"(?:quot(?:e|ed|ation)|excerpt|extract|snippet|verbatim|span)s?"
_QUOTE_FIELD = re.compile(
    rf"\b{_QUOTE}(?: {_TEXT}| from .*)?(?: \d+)?$|\b(?:exact|original|verbatim|source|passage|cited|citation|supporting"
    rf"|evidence|clause) {_TEXT}$|原文|原话|引文|引语|引述|摘录"
)
# These hold a quote unless a field beside them plainly does.
_EVIDENCE_FIELD = re.compile(r"\b(?:evidence|proof|passages?|citations?)$|引用|证据")
_SOURCE_FIELD = re.compile(r"\b(?:source|reference|support)s?$|来源|出处")
_TEXT_FIELD = re.compile(rf"{_TEXT}|value|文本|内容")
_ASKS_FOR_A_QUOTE = re.compile(r"verbatim|word[ -]for[ -]word|exact (?:quot|word|text)|原文|逐字", re.IGNORECASE)

_LABELS = re.compile(rf"(?:[\s\[(,;（]*{LABEL.pattern}[\])）]*)+", re.ASCII)
_INLINE = re.compile(
    rf"(?:“(?P<curly>[^“”\n]+)”|「(?P<corner>[^「」\n]+)」|(?<![^\s(:：])\"(?P<straight>[^\s\"][^\"\n]*)\")"
    rf"[.。]? ?(?P<labels>(?:[\[(,; （]{{0,3}}{LABEL.pattern}[\])）]?)+)",
    re.ASCII,
)
_SHOWN = re.compile(rf"^[ \t>*-]*[\[(]?({LABEL.pattern})[\]):]+ |^#+ ", re.ASCII | re.MULTILINE)


class Attribution(NamedTuple):
    # Where it stands in the answer, such as `$.points[0].quote`.
    path: str
    words: str
    # Any one of these may hold it.
    labels: list[str]
    # In running text, a writer may change case and punctuation, and leave words out for an ellipsis.
    is_inline: bool = False


def misquotes(output: Any, schema: dict[str, Any] | None, resolve: Resolve) -> list[Attribution]:
    found = _Search(set(_described_as_quotes(schema))).walk(output, "$", "", [], is_quote=False)
    return [each for each in found if not any(_holds(resolve, label, each) for label in each.labels)]


def _holds(resolve: Resolve, label: str, quoted: Attribution) -> bool:
    if isinstance(passage := resolve(label), str):
        return False
    if not quoted.is_inline:
        return is_fair_quote(passage.quote, quoted.words)
    letters = _letters(passage.quote)
    return all(_letters(piece) in letters for piece in re.split(r"…|\.\.\.|\[[^\[\]]*\]", quoted.words))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, re.sub(r"\[[^\[\]]*\]", "", text))).casefold()


@dataclass(frozen=True)
class _Search:
    # The fields that the schema describes as quotes, whatever their names.
    described: set[str]

    def walk(self, value: Any, path: str, name: str, labels: list[str], *, is_quote: bool) -> Iterator[Attribution]:
        """`labels` are the nearest ones around the value, and `name` is that of the field which holds it."""
        if isinstance(value, dict):
            yield from self._fields(value, path, name, labels)
        elif isinstance(value, list):
            labels = _bare_labels(value) or labels
            for at, item in enumerate(value):
                yield from self.walk(item, f"{path}[{at}]", name, labels, is_quote=is_quote)
        elif isinstance(value, str):
            yield from _in_text(value, path, labels, is_quote=is_quote)

    def _fields(self, fields: dict[str, Any], path: str, name: str, around: list[str]) -> Iterator[Attribution]:
        cites = any(kind.search(_spaced(name)) for kind in (_QUOTE_FIELD, _EVIDENCE_FIELD, _SOURCE_FIELD))
        quotes = {key for key in fields if key in self.described or _QUOTE_FIELD.search(_spaced(key))} or {
            key
            for key in fields
            if _EVIDENCE_FIELD.search(_spaced(key))
            or (cites and (_TEXT_FIELD.fullmatch(_spaced(key)) or LABEL.fullmatch(key)))
        }
        bare = {key: found for key, value in fields.items() if (found := _bare_labels([value]))}
        beside = [label for found in bare.values() for label in found]
        beside = beside or _labels_in(value for key, value in fields.items() if key not in quotes) or around
        for key, value in fields.items():
            # `law_quote` goes with `law_source`, and not with `term_source`.
            paired = [
                label for other in bare if key in quotes and _topic(other) == _topic(key) for label in bare[other]
            ]
            labels = [key] if LABEL.fullmatch(key) else paired or beside
            yield from self.walk(value, f"{path}.{key}", key, labels, is_quote=key in quotes)


def _in_text(text: str, path: str, labels: list[str], *, is_quote: bool) -> Iterator[Attribution]:
    inline = list(_INLINE.finditer(text))
    for match in inline:
        words = match["curly"] or match["corner"] or match["straight"]
        yield Attribution(path, words, labels_in(match["labels"]), is_inline=True)
    if is_quote and not inline:
        words, labels = (
            re.sub(rf"[\[(（]?{LABEL.pattern}[\])）:]*", "", text, flags=re.ASCII),
            labels_in(text) or labels,
        )
        if labels and _letters(words):
            yield Attribution(path, words.strip(), labels)


def _spaced(name: str) -> str:
    return " ".join(re.split(r"[_\W]+|(?<=[a-z])(?=[A-Z\d])", name)).lower().strip()


def _topic(name: str) -> list[str]:
    """`law` of `law_quote`, and `2` of `source_2`."""
    words = _spaced(name).split()
    return words[-1:] if words and words[-1].isdecimal() else words[:-1]


def _strings(value: Any) -> Iterator[str]:
    return (field for _, field in fields_of(value) if isinstance(field, str))


def _labels_in(values: Iterable[Any]) -> list[str]:
    return labels_in(" ".join(_strings(list(values))))


def _bare_labels(values: list[Any]) -> list[str]:
    """Of the values that are labels and nothing more, or lists of those."""
    texts = (text for value in values for text in (value if isinstance(value, list) else [value]))
    return _labels_in(text for text in texts if isinstance(text, str) and _LABELS.fullmatch(text.strip()))


def _described_as_quotes(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        for name, part in schema.items():
            if isinstance(part, dict) and _ASKS_FOR_A_QUOTE.search(str(part.get("description", ""))):
                yield name
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from _described_as_quotes(part)


def labelled_passages(texts: Iterable[str]) -> dict[str, str]:
    """The passages that an app labelled itself, in a task or a tool's result, as lines or in JSON."""
    passages: dict[str, str] = {}
    for text in texts:
        value: Any = text
        with suppress(ValueError):
            value = parse_json(text)
        passages.update(_passages_in(value))
    return passages


def _passages_in(value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        starts = list(_SHOWN.finditer(value))
        ends = [*(start.start() for start in starts[1:]), len(value)]
        yield from ((at[1], value[at.end() : end].strip()) for at, end in zip(starts, ends, strict=False) if at[1])
    elif isinstance(value, dict):
        yield from ((key, " ".join(_strings(item))) for key, item in value.items() if LABEL.fullmatch(key))
        if len(labels := _bare_labels(list(value.values()))) == 1:
            yield labels[0], "\n".join(text for text in _strings(value) if not _LABELS.fullmatch(text))
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _passages_in(item)
