"""CEL expressions. The library is imported on use, since it takes most of a second."""

import json
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from stanchion.domain.text import shorten

_MACROS = {"map", "filter", "all", "exists", "exists_one", "reduce", "min"}
# The library's parser keeps the text that it is working on.
_parsing = threading.Lock()


class BadExpression(ValueError):
    pass


@dataclass(frozen=True)
class References:
    variables: set[str]
    state_keys: set[str]
    unknown_functions: set[str]


@cache
def _environment() -> Any:
    import celpy

    return celpy.Environment()


@lru_cache(maxsize=4096)
def _parsed(text: str) -> Any:
    from celpy.celparser import CELParseError

    try:
        with _parsing:
            return _environment().compile(text)
    except CELParseError as error:
        raise BadExpression(f"{shorten(text, 80)!r} is not valid CEL, near column {error.column}") from None


def _lone_name(tree: Any) -> str | None:
    while len(getattr(tree, "children", ())) == 1:
        if tree.data == "ident":
            return str(tree.children[0])
        tree = tree.children[0]
    return None


def references(text: str) -> References:
    from celpy.evaluation import base_functions

    names, bound, keys, functions = set[str](), set[str | None](), set[str](), set[str]()
    for node in _parsed(text).iter_subtrees():
        if node.data == "ident":
            names.add(str(node.children[0]))
        elif node.data == "member_dot" and _lone_name(node.children[0]) == "state":
            keys.add(str(node.children[1]))
        elif node.data == "ident_arg":
            functions.add(str(node.children[0]))
        elif node.data == "member_dot_arg":
            functions.add(name := str(node.children[1]))
            if name in _MACROS and len(node.children) > 2:
                bound.update(map(_lone_name, node.children[2].children[: 2 if name == "reduce" else 1]))
    built_in = {*base_functions, "has", "dyn"}
    return References(names - bound - built_in, keys, functions - built_in - _MACROS)


def expressions_in(template: Any, place: str) -> Iterator[tuple[str, str]]:
    """Each string of a template, with its place."""
    if isinstance(template, str):
        yield place, template
    elif isinstance(template, dict):
        for name, part in template.items():
            yield from expressions_in(part, f"{place}.{name}")
    elif isinstance(template, list):
        for position, part in enumerate(template):
            yield from expressions_in(part, f"{place}[{position}]")


class Scope:
    """Variables, converted once however many expressions read them."""

    def __init__(self, variables: Mapping[str, Any], outer: "Scope | None" = None) -> None:
        from celpy.adapter import json_to_cel

        try:
            own = {name: json_to_cel(value) for name, value in variables.items()}
        except ValueError:
            raise BadExpression("a value holds a whole number that CEL's 64 bits cannot") from None
        self._variables: dict[str, Any] = {**(outer._variables if outer else {}), **own}

    def value_of(self, template: Any) -> Any:
        if isinstance(template, dict):
            return {name: self.value_of(part) for name, part in template.items()}
        if isinstance(template, list):
            return [self.value_of(part) for part in template]
        return self._evaluate(template) if isinstance(template, str) else template

    def _evaluate(self, text: str) -> Any:
        from celpy.adapter import CELJSONEncoder
        from celpy.evaluation import CELEvalError

        try:
            value = _environment().program(_parsed(text)).evaluate(self._variables)
            return json.loads(json.dumps(value, cls=CELJSONEncoder, allow_nan=False))
        except CELEvalError as error:
            # What follows the bracket is a dump of every variable.
            cause = shorten(str(error.args[0]).partition(" (in activation")[0], 200)
        except (TypeError, ValueError, ArithmeticError, RecursionError):
            cause = "it gave no JSON value"
        raise BadExpression(f"{shorten(text, 80)!r} failed: {cause}")
