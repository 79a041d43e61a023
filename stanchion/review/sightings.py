"""Looking for values in what a run was given, and cutting the one sentence, row or field that shows each."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from stanchion.domain.evidence import CREDIT_NOTES, FILES, USER, Miss, Sighting, fields_of, keys_of
from stanchion.domain.matching import Span, Value, bare
from stanchion.domain.passages import CELL_SEPARATOR, Passage, place_of
from stanchion.domain.schemas import as_text, parse_json
from stanchion.domain.value_index import ValueIndex
from stanchion.review.credits import CREDIT_MARK, is_called_a_credit
from stanchion.review.sentences import split_sentences

# On either side of the value, in characters.
_MOST_CONTEXT = 250


@dataclass(eq=False)
class Sought:
    path: str
    value: Value
    # The only origins that count, or None if any does.
    origins: Sequence[str] | None = None
    # A key of an object, which a result's keys can also show.
    is_key: bool = False
    # Set by the search, when it passes over a place that has the value.
    miss: Miss = Miss.UNSEEN

    def takes(self, *origins: str) -> bool:
        return self.origins is None or any(each in self.origins for each in origins)

    def note_doubt(self, text: str) -> None:
        if self.origins and self.value.is_in_doubt_in(text):
            self.miss = Miss.IN_DOUBT


@dataclass(frozen=True)
class Returned:
    """Where a result came from."""

    tool: str
    # False for a result of an earlier run, which is no evidence.
    counts: bool
    # None for one that a fork took over.
    operation_id: str | None = None
    # In a flow, the step and the visit that made the call.
    step: int | None = None
    visit_id: str | None = None


class _Part(NamedTuple):
    """A result that is a text, or one field or key of one that is JSON."""

    seq: int
    of: Returned
    path: str
    field: Any
    kind: str

    def quote_for(self, sought: Sought) -> str | None:
        if self.kind == "text":
            return _quote(sought.value, self.field)
        is_it = (self.kind == "field" or sought.is_key) and sought.value.is_field(self.field)
        return f"{self.path}: {as_text(self.field)}".removeprefix(": ") if is_it else None


class History:
    """What calls were sent with, and what they gave. `seq` orders the two."""

    def __init__(self) -> None:
        self._uses, self._results = ValueIndex[tuple[int, Any]](), ValueIndex[_Part]()

    @property
    def size(self) -> int:
        return self._uses.size + self._results.size

    def add_use(self, seq: int, arguments: Any) -> None:
        self._uses.add((seq, arguments), [*(field for _, field in fields_of(arguments)), *keys_of(arguments)])

    def add_result(self, seq: int, of: Returned, result: Any) -> None:
        """Results are added in their order."""
        if isinstance(result, str) and result.lstrip().startswith(("{", "[")):
            with suppress(ValueError):
                result = parse_json(result)  # Many MCP servers send their JSON as text.
        kind = "text" if isinstance(result, str) else "field"
        parts = [_Part(seq, of, path, field, kind) for path, field in fields_of(result)]
        for part in *parts, *(_Part(seq, of, "", key, "key") for key in dict.fromkeys(keys_of(result))):
            self._results.add(part, [part.field])

    def sightings(self, sought: Sought, counts: Callable[[Returned], bool]) -> Iterator[tuple[Returned, Sighting]]:
        """A result counts only if its tool had given the value before any call was sent with it."""
        gave_first: dict[str, bool] = {}
        for part in self._results.candidates(sought.value):
            tool = part.of.tool
            if not sought.takes(tool) or (tool in gave_first and not counts(part.of)):
                continue
            if (quote := part.quote_for(sought)) is None:
                if part.kind == "text" and counts(part.of):
                    sought.note_doubt(part.field)
                continue
            if tool not in gave_first:
                earlier = (arguments for seq, arguments in self._uses.candidates(sought.value) if seq < part.seq)
                gave_first[tool] = not any(map(sought.value.is_used_in, earlier))
            if not counts(part.of):
                continue
            if gave_first[tool]:
                yield part.of, Sighting(argument=sought.path, origin=tool, quote=quote, location=part.path or None)
            else:
                sought.miss = Miss.ECHOED


class Words:
    """Each thing said is a text, or the JSON that someone gave a flow."""

    def __init__(self, said: Iterable[Any]) -> None:
        self.fields = ValueIndex[tuple[str, Any]]()
        for path, field in (pair for words in said for pair in fields_of(words)):
            self.fields.add((path, field), [field])

    def sighting(self, sought: Sought) -> Sighting | None:
        for path, field in self.fields.candidates(sought.value) if sought.takes(USER) else ():
            quote = _quote(sought.value, field) if isinstance(field, str) else None
            if quote := quote or (as_text(field) if sought.value.is_field(field) else None):
                return Sighting(argument=sought.path, origin=USER, quote=quote, location=path or None)
            sought.note_doubt(str(field))
        return None


def in_passages(
    sought: Collection[Sought], passages: Iterable[Passage], **file: Any
) -> Iterator[tuple[Sought, Sighting]]:
    """The passages come from `with_credits_marked`."""
    left = [each for each in sought if each.takes(FILES, CREDIT_NOTES)]
    for passage in passages if left else ():
        stripped = bare(passage.text)
        for each in [each for each in left if each.value.needle in stripped]:
            if shown := _shown_in(passage, each):
                left.remove(each)
                quote, location = shown
                place = {"location": location, "passage": passage.index, "page": passage.page}
                yield each, Sighting(argument=each.path, origin=FILES, quote=quote, **place, **file)
        if not left:
            return


def _shown_in(passage: Passage, sought: Sought) -> tuple[str, str] | None:
    """The quote and its place, if the passage counts for this value."""
    text, is_payment = passage.text, sought.value.may_be_a_payment
    if passage.mark not in ("", CREDIT_MARK):
        if sought.takes(FILES) and sought.value.span_in(text):
            sought.miss = Miss.MARKED
        return None
    # Some credit notes print a minus and some do not, for the same refund.
    for is_negated in (False, True) if CREDIT_NOTES in (sought.origins or ()) else (False,):
        if span := sought.value.span_in(text, or_negated=is_negated):
            before, after = _around(text, span, passage.breaks)
            is_credit = bool(passage.mark) or (is_payment and is_called_a_credit(before, after))
            as_credit = is_credit and sought.takes(CREDIT_NOTES)
            if as_credit or (sought.takes(FILES) and not is_negated and not (is_credit and is_payment)):
                return before + after, place_of(replace(passage, mark=CREDIT_MARK * is_credit))
            if is_credit:
                sought.miss = Miss.CREDIT
    if passage.mark or sought.takes(FILES):
        sought.note_doubt(text)
    return None


def _quote(value: Value, text: str) -> str | None:
    span = value.span_in(text)
    return span and "".join(_around(text, span))


def _around(text: str, span: Span, breaks: Sequence[int] = ()) -> tuple[str, str]:
    """The row or the sentence, parted where the span begins."""
    start = max([text.rfind("\n", 0, span[0]) + 1, *(at for at in breaks if at <= span[0])])
    end = min(at for at in (text.find("\n", span[1]), *breaks, len(text)) if at >= span[1])
    if CELL_SEPARATOR not in (line := text[start:end]):
        at = start
        for sentence in split_sentences(line):
            start, at = at if at <= span[0] else start, at + len(sentence)
            if at >= span[1]:
                end = at
                break
    first, last = max(start, span[0] - _MOST_CONTEXT), min(end, span[1] + _MOST_CONTEXT)
    return "…" * (first > start) + text[first : span[0]].lstrip(), text[span[0] : last].rstrip() + "…" * (last < end)
