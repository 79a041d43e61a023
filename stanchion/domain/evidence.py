"""Where the values of a call's arguments were seen."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any

from stanchion.domain.failure import Failure
from stanchion.domain.record import Record
from stanchion.domain.schemas import Schema
from stanchion.domain.text import shorten

FILES, USER, APPROVER = "files", "user", "approver"
# For `sourced` alone: a sighting there has the origin `files`. With its space, it is no tool's name.
CREDIT_NOTES = "credit notes"
_PLACES = {FILES: "the attached files", CREDIT_NOTES: "an attached credit note", USER: "the user's own words"}


class Miss(Enum):
    """Why a value is not sourced, with the remedy."""

    UNSEEN = "It was not seen there in this run. Use the value that stands there, or tell the user."
    ECHOED = (
        "A result has it, but it had been passed to a tool before, so that result may only repeat it. "
        "Use a value that the tool finds by itself, or tell the user."
    )
    IN_DOUBT = (
        "The figure there can be read in two ways: a dash beside it may be a minus sign, a space may part two figures, "
        "or a comma may be a decimal mark. Tell the user, who can supply a clearer source."
    )
    MARKED = (
        "It stands in a comment, a note, hidden text or a doubtful part of a scan, and none of those counts. "
        "Use a value from the document's plain text, or tell the user."
    )
    CREDIT = (
        "It stands there as a credit, which is owed back. Use an amount that is billed, or tell the user. "
        f"A tool that is meant for refunds must name {CREDIT_NOTES!r} in its `sourced`."
    )


class Sighting(Record):
    """One value's evidence. With no origin, it was seen nowhere."""

    # The argument's name, and for a part of a list or object its path: `lines[0].amount`.
    argument: str
    origin: str | None = None
    quote: str | None = None
    file_name: str | None = None
    location: str | None = None
    file_id: str | None = None
    content_hash: str | None = None
    parser_revision: str | None = None
    passage: int | None = None
    page: int | None = None
    # True where the reader is not shown the quote, or what names its file.
    withheld: bool = False

    def without_quote(self) -> "Sighting":
        if self.origin in (None, APPROVER):
            return self
        return Sighting(argument=self.argument, origin=self.origin, file_id=self.file_id, withheld=True)


def fields_of(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each string, number and truth value in some JSON, with its path."""
    if isinstance(value, dict):
        for name, part in value.items():
            yield from fields_of(part, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for position, part in enumerate(value):
            yield from fields_of(part, f"{path}[{position}]")
    elif value is not None:
        yield path, value


def number_paths(schema: Schema, parts: Sequence[Any], value: Any, path: str = "") -> Iterator[str]:
    """Of the fields that these parts of the schema let be numbers, such as a Decimal that was given in quotes."""
    applied = _applied(schema, parts)
    if isinstance(value, dict):
        for name, field in value.items():
            inner = [each.get("properties", {}).get(name, each.get("additionalProperties")) for each in applied]
            yield from number_paths(schema, inner, field, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for position, field in enumerate(value):
            inner = [(each.get("prefixItems", [])[position:] or [each.get("items")])[0] for each in applied]
            yield from number_paths(schema, inner, field, f"{path}[{position}]")
    elif any(kind in each.get("type", ()) for each in applied for kind in ("number", "integer")):
        yield path


def _applied(schema: Schema, parts: Sequence[Any]) -> list[dict[str, Any]]:
    """With all that they refer to, and their alternatives."""
    found: dict[int, dict[str, Any]] = {}
    left = list(parts)
    while left:
        if isinstance(part := left.pop(), dict) and id(part) not in found:
            found[id(part)] = part
            left += [schema.target_of(part), *part.get("allOf", []), *part.get("anyOf", []), *part.get("oneOf", [])]
    return list(found.values())


def keys_of(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        yield from keys_of(part)


def file_labels(arguments: Mapping[str, Any], parameters: Sequence[str]) -> dict[str, str]:
    """The labels that were given for these `File` parameters, by path."""
    return dict(fields_of({name: arguments.get(name) for name in parameters}))


def unsourced(missing: Iterable[tuple[str, Sequence[str], Miss]]) -> Failure:
    """From each value's path, the origins that count for it, and why none did."""
    faults: dict[Miss, list[str]] = defaultdict(list)
    for path, origins, miss in missing:
        places = " or ".join(_PLACES.get(each, f"a result of {each}") for each in origins)
        faults[miss].append(f"{path} must be a value from {places}")
    causes = (f"{shorten('; '.join(alike), 1000)}. {miss.value}" for miss, alike in faults.items())
    return Failure(code="unsourced_argument", message=f"Nothing was sent: {' Also, '.join(causes)}")
