"""CEL expressions. The library is imported on use, since it takes most of a second."""

import json
import operator
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from typing import Any

from stanchion.domain.evidence import fields_of
from stanchion.domain.text import shorten

_MACROS = {"map", "filter", "all", "exists", "exists_one", "reduce", "min"}
_COMPARISONS = {
    "_<_": operator.lt,
    "_<=_": operator.le,
    "_>_": operator.gt,
    "_>=_": operator.ge,
    "_==_": operator.eq,
    "_!=_": operator.ne,
}
_ABSENT = object()
# The library's parser keeps the text that it is working on.
_parsing = threading.Lock()


class BadExpression(ValueError):
    pass


@dataclass(frozen=True)
class References:
    variables: set[str] = field(default_factory=set)
    state_keys: set[str] = field(default_factory=set)
    unknown_functions: set[str] = field(default_factory=set)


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


@lru_cache(maxsize=4096)
def references(text: str) -> References:
    """`state.notes` is a use of that key. Only a bare `state` is a use of the variable."""
    from celpy.evaluation import base_functions

    built_in, used = {*base_functions, "has", "dyn"}, References()
    pending: list[tuple[Any, set[str | None]]] = [(_parsed(text), set())]
    while pending:
        tree, bound = pending.pop()
        parts = [part for part in tree.children if hasattr(part, "children")]
        if tree.data == "member_dot" and _lone_name(parts[0]) == "state" and "state" not in bound:
            used.state_keys.add(str(tree.children[1]))
            continue
        if tree.data == "ident":
            used.variables.update({str(tree.children[0])} - bound - built_in)
        elif tree.data in ("ident_arg", "member_dot_arg"):
            function = str(tree.children[tree.data == "member_dot_arg"])
            used.unknown_functions.update({function} - built_in - _MACROS)
            if function in _MACROS and len(parts) == 2:
                arguments = parts.pop()
                names = arguments.children[: 2 if function == "reduce" else 1]
                pending.append((arguments, bound.union(map(_lone_name, names))))
        pending += [(part, bound) for part in parts]
    return used


def expressions_in(template: Any, place: str = "") -> Iterator[tuple[str, str]]:
    """Each string of a template, with its place."""
    return ((path, value) for path, value in fields_of(template, place) if isinstance(value, str))


class Conversions:
    """Values as CEL has them, kept from step to step. Conversion is slow, and a step changes little of a state."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[Any, Any]] = {}

    def of(self, name: str, value: Any) -> Any:
        """No value is changed in place, so a part that is the same object as last time is not converted again."""
        from celpy.celtypes import ListType, MapType

        before, converted = self._last.get(name, (_ABSENT, None))
        if value is before:
            return converted
        if isinstance(value, list) and isinstance(before, list) and _extends(value, before):
            converted = ListType([*converted, *_to_cel(name, value[len(before) :])])
        elif isinstance(value, dict) and isinstance(before, dict) and list(value)[: len(before)] == list(before):
            changed = {key: part for key, part in value.items() if before.get(key, _ABSENT) is not part}
            earlier, converted = converted, MapType()
            converted.update(earlier)
            converted.update(_to_cel(name, changed))
        else:
            converted = _to_cel(name, value)
        self._last[name] = value, converted
        return converted


def _extends(items: list[Any], earlier: list[Any]) -> bool:
    return len(items) >= len(earlier) and all(map(operator.is_, items, earlier))


class Scope:
    """What expressions can read. Only what they name is converted."""

    def __init__(
        self, flow_input: Any, state: Mapping[str, Any], conversions: Conversions, files: Sequence[Any] = ()
    ) -> None:
        self._input, self._state, self._converted, self.files = flow_input, state, conversions.of, files

    def value_of(self, template: Any, item: Any = None, *, unwritten_as_null: bool = False) -> Any:
        def value(part: Any) -> Any:
            return self.value_of(part, item, unwritten_as_null=unwritten_as_null)

        if isinstance(template, dict):
            return {name: value(part) for name, part in template.items()}
        if isinstance(template, list):
            return [value(part) for part in template]
        if not isinstance(template, str):
            return template
        try:
            return _evaluate(template, self._variables(references(template), item))
        except BadExpression:
            if unwritten_as_null and not references(template).state_keys <= self._state.keys():
                return None
            raise

    def _variables(self, used: References, item: Any) -> dict[str, Any]:
        from celpy.celtypes import MapType, StringType

        keys = self._state if "state" in used.variables else used.state_keys & self._state.keys()
        state = {StringType(key): self._converted(f"state.{key}", self._state[key]) for key in keys}
        variables = {"state": MapType(state)}
        if "input" in used.variables:
            variables["input"] = self._converted("input", self._input)
        if "files" in used.variables:
            variables["files"] = self._converted("files", self.files)
        if "item" in used.variables:
            variables["item"] = _to_cel("item", item)
        return variables


def evaluate(text: str, **values: Any) -> Any:
    return _evaluate(text, {name: _to_cel(name, value) for name, value in values.items()})


def _evaluate(text: str, variables: dict[str, Any]) -> Any:
    from celpy.adapter import CELJSONEncoder
    from celpy.evaluation import CELEvalError

    program = _environment().program(_parsed(text), _comparisons())
    try:
        return json.loads(json.dumps(_with_bools(program.evaluate(variables)), cls=CELJSONEncoder, allow_nan=False))
    except CELEvalError as error:
        # What follows the bracket is a dump of every variable.
        cause = shorten(str(error.args[0]).partition(" (in activation")[0], 200)
    except Exception:  # The library lets many of Python's own errors through, and each is the expression's fault.
        cause = "it gave no JSON value"
    raise BadExpression(f"{shorten(text, 80)!r} failed: {cause}")


@cache
def _comparisons() -> dict[str, Callable[[Any, Any], Any]]:
    """CEL compares a whole number with a decimal, as in `99.5 > 100`. The library does not."""
    from celpy.celtypes import BoolType, DoubleType, IntType
    from celpy.evaluation import base_functions

    plain: dict[type, type] = {IntType: int, DoubleType: float}

    def compare(name: str, left: Any, right: Any) -> Any:
        if type(left) in plain and type(right) in plain:
            return BoolType(_COMPARISONS[name](plain[type(left)](left), plain[type(right)](right)))
        return base_functions[name](left, right)

    return {name: partial(compare, name) for name in _COMPARISONS}


def _to_cel(name: str, value: Any) -> Any:
    from celpy.adapter import json_to_cel

    try:
        return json_to_cel(value)
    except ValueError:
        raise BadExpression(f"{name} holds a whole number too large for CEL's 64 bits. Give it as text") from None


def _with_bools(value: Any) -> Any:
    """CEL's bool is an int to Python, and the library's encoder misses those in a list that `+` made."""
    from celpy.celtypes import BoolType

    if isinstance(value, dict):
        return {name: _with_bools(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_with_bools(part) for part in value]
    return bool(value) if isinstance(value, BoolType) else value
