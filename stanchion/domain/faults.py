"""Faults in a definition or request, all reported at once, each with its place."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from stanchion.domain.errors import Invalid
from stanchion.domain.record import Record
from stanchion.domain.text import shorten


class Fault(Record):
    place: str
    message: str


class Faulty(Invalid):
    def __init__(self, subject: str, faults: Sequence[Fault], code: str = "invalid_definition") -> None:
        lines = "".join(f"\n  {fault.place}: {fault.message}" for fault in faults)
        super().__init__(code, f"{subject} is not valid:{lines}")
        self.faults = faults


def unknown_name(noun: str, name: str, known: Iterable[str]) -> str:
    name, choices = shorten(name, 100), sorted(known)
    if nearest := get_close_matches(name, choices, n=1):
        return f"there is no {noun} {name!r}. Did you mean {nearest[0]!r}?"
    return f"there is no {noun} {name!r}. Choose from: {shorten(', '.join(choices), 400) or '(none)'}"


def validation_faults(errors: Iterable[Mapping[str, Any]]) -> list[Fault]:
    """Pydantic's errors, without the values that caused them."""
    return [Fault(place=_place(error["loc"]), message=_message(error)) for error in errors]


def _place(path: Iterable[int | str]) -> str:
    return shorten("".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip("."), 200)


def _message(error: Mapping[str, Any]) -> str:
    if error["type"] != "extra_forbidden":
        return str(error["msg"])
    name = str(error["loc"][-1])
    nearest = get_close_matches(name[:100], _field_names(Record) - {name}, n=1)
    return f"there is no such field. Did you mean {nearest[0]!r}?" if nearest else "there is no such field. Remove it"


def _field_names(record: type[Record]) -> set[str]:
    return set(record.model_fields).union(*map(_field_names, record.__subclasses__()))
