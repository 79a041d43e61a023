"""A Python function as a tool: its schema, and the values that go in and come out."""

import dataclasses
import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain
from math import inf
from typing import Annotated, Any, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from stanchion.domain.declarations import ToolDeclaration
from stanchion.domain.defaults import stated_default, with_defaults
from stanchion.domain.faults import one_line_of, unknown_name
from stanchion.domain.schemas import Schema, WithDecimalPattern, parse_json, schema_fault
from stanchion.domain.text import storable_json
from stanchion.tools.context import ToolContext
from stanchion.tools.files import File, as_labels, opened

# What every provider accepts.
TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_FACTORY = "x-default-factory"


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _ToolSchema(_WithoutTitles, WithDecimalPattern):
    pass


class _WithFactories(_ToolSchema):
    """Numbers each `default_factory`, whose value no schema can state."""

    def __init__(self) -> None:
        super().__init__()
        self.factories: list[Callable[[], Any]] = []

    def default_schema(self, schema: Any) -> dict[str, Any]:
        part = super().default_schema(schema)
        if "default_factory" not in schema or schema.get("default_factory_takes_data"):
            return part
        self.factories.append(schema["default_factory"])
        return {**part, _FACTORY: len(self.factories) - 1}


class FunctionTool:
    def __init__(self, function: Callable[..., Any], *, name: str, **declared: Any) -> None:
        if not TOOL_NAME.fullmatch(name):
            raise ValueError(f"Models refuse the tool name {name!r}. Use 1 to 64 of A-Z, a-z, 0-9, _ and -.")
        _require_plain_function(name, function)
        self._function = function
        self._context_parameters: list[str] = []
        self._file_parameters: list[str] = []
        # Fields get neutral names and the parameter's as alias, since `schema` or `_id` would trouble pydantic.
        self._parameters: dict[str, str] = {}
        try:
            self._arguments = create_model(name, __config__=ConfigDict(extra="forbid"), **self._fields(name))
            schema = as_json(self._arguments.model_json_schema(schema_generator=_ToolSchema))
        except (PydanticUserError, NameError) as error:
            cause = str(error).partition("\n")[0]
            raise TypeError(f"The parameters of the tool {name} need types that JSON can carry: {cause}") from None
        if fault := schema_fault(schema):
            raise TypeError(f"The parameters of the tool {name} cannot be checked: {fault}")
        del schema["title"]
        description = inspect.getdoc(function) or ""
        self.declaration = ToolDeclaration(
            name=name, description=description, parameters=schema, file_parameters=self._file_parameters, **declared
        )
        known = list(self._parameters.values())
        for named in (*self.declaration.sourced, *(each for rule in self.declaration.rules for each in rule.editable)):
            if named not in known:
                raise ValueError(f"In `sourced` or `editable` of {name}, {unknown_name('parameter', named, known)}")
        generator = _WithFactories()
        self._with_factories = Schema(as_json(generator.generate(self._arguments.__pydantic_core_schema__)))
        self._factories = generator.factories

    def takes(self, parameters: dict[str, Any]) -> bool:
        return parameters == self.declaration.parameters or parameters == self._plain_parameters

    @cached_property
    def _plain_parameters(self) -> dict[str, Any]:
        """As stored releases may have them, whose runs must go on."""
        schema = as_json(self._arguments.model_json_schema(schema_generator=_WithoutTitles))
        return {name: part for name, part in schema.items() if name != "title"}

    def with_defaults(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return with_defaults(self._with_factories, arguments, self._default_of)

    def _default_of(self, field: dict[str, Any]) -> Any:
        if _FACTORY not in field:
            return stated_default(field)
        try:
            return as_json(self._factories[field[_FACTORY]]())
        except Exception as error:
            raise LookupError from error  # It fails again when the tool is called, where that is reported.

    def _fields(self, tool: str) -> dict[str, Any]:
        hints = get_type_hints(self._function, include_extras=True)
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(self._function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"The tool {tool} takes {parameter}. A model can only pass named arguments.")
            hint = hints.get(name, Any)
            if ToolContext in (hint, *get_args(hint)):
                self._context_parameters.append(name)
                continue
            if labels := as_labels(hint):
                hint = labels
                self._file_parameters.append(name)
            field = f"field_{len(fields)}"
            default = ... if parameter.default is parameter.empty else parameter.default
            self._parameters[field], fields[field] = name, (Annotated[hint, Field(alias=name)], default)
        return fields

    def bound(self, context: ToolContext, open_file: Callable[[str], File]) -> Callable[[], Any]:
        """The call, ready to make. Its arguments are validated as part of it, since a validator is the app's code."""

        def call() -> Any:
            return self._function(**self._validated(context, open_file))

        async def call_on_the_loop() -> Any:
            return await call()

        return call_on_the_loop if inspect.iscoroutinefunction(self._function) else call

    def _validated(self, context: ToolContext, open_file: Callable[[str], File]) -> dict[str, Any]:
        try:
            values = self._arguments.model_validate(context.arguments)
        except ValidationError as error:
            raise InvalidArguments(one_line_of(error.errors())) from None
        arguments = {name: getattr(values, field) for field, name in self._parameters.items()}
        arguments |= {name: opened(arguments[name], open_file) for name in self._file_parameters}
        return arguments | dict.fromkeys(self._context_parameters, context)


class InvalidArguments(ValueError):
    """They break a rule that the schema could not express."""


def _require_plain_function(name: str, function: Callable[..., Any]) -> None:
    # From Python 3.14, a partial passes for a routine.
    if isinstance(function, partial) or not inspect.isroutine(inspect.unwrap(function)):
        raise TypeError(f"The tool {name} is a {type(function).__name__}. Wrap it in a function with annotations.")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"The tool {name} yields, but a call has one result. Return a list.")


class TooLarge(ValueError):
    pass


def as_json(value: Any, most_bytes: float = inf) -> Any:
    """Raise ValueError or RecursionError for a value that JSON cannot carry, and TooLarge past `most_bytes`."""
    if isinstance(value, Iterator):
        raise ValueError("Reading an iterator would run the app's code here, beyond its time limit.")
    _room_after(value, most_bytes)
    encoded = to_json(storable_json(value), inf_nan_mode="strings")
    if len(encoded) > most_bytes:
        raise TooLarge
    return storable_json(parse_json(encoded.decode()))


def _room_after(value: Any, room: float) -> float:
    """Count the least that the value's JSON takes, so that a huge one is refused before it is copied."""
    if isinstance(value, str | bytes | bytearray):
        room -= len(value) + 2
    elif value is None or isinstance(value, int | float):
        room -= 1
    else:
        for part in _parts(value):
            room = _room_after(part, room - 1)
    if room < 0:
        raise TooLarge
    return room


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return chain.from_iterable(value.items())
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if isinstance(value, BaseModel):
        return (vars(value).get(name) for name, field in type(value).model_fields.items() if not field.exclude)
    if dataclasses.is_dataclass(value):
        return (getattr(value, field.name, None) for field in dataclasses.fields(value))
    return ()
