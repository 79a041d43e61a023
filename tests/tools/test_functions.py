import itertools
import json
import math
import socket
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from enum import Enum
from functools import cache, partial
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from stanchion import App, ToolContext
from stanchion.tools.functions import FunctionTool, InvalidArguments, as_json


class Colour(Enum):
    RED = "red"


class Address(BaseModel):
    city: str


@dataclass
class Parcel:
    sent: date


def declared(function):
    return FunctionTool(function, name="tool").declaration


def called(function, arguments):
    context = ToolContext(user="ana", project="default", run_id="run", arguments=arguments, idempotency_key="key")
    return FunctionTool(function, name="tool").bound(context, None)()


def test_the_schema_comes_from_the_annotations_and_the_text_from_the_docstring():
    def find(
        ctx: ToolContext,
        query: Annotated[str, Field(description="What to look for")],
        order: Literal["new", "old"] = "new",
        *,
        tags: "list[str] | None" = None,
        limit: int = Field(default=5, ge=1),
    ):
        """Find orders.

        Newest first.
        """

    assert declared(find).description == "Find orders.\n\nNewest first."
    assert declared(find).parameters == {
        "type": "object",
        "additionalProperties": False,
        "required": ["query"],
        "properties": {
            "query": {"type": "string", "description": "What to look for"},
            "order": {"type": "string", "enum": ["new", "old"], "default": "new"},
            "tags": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "null"}], "default": None},
            "limit": {"type": "integer", "minimum": 1, "default": 5},
        },
    }


def test_arguments_arrive_as_the_annotated_types():
    def ship(to: Address, parcel: Parcel, colour: Colour, ctx: ToolContext | None = None):
        return to, parcel, colour, ctx.user

    arguments = {"to": {"city": "Oslo"}, "parcel": {"sent": "2025-03-01"}, "colour": "red"}

    assert declared(ship).arguments_schema.faults(arguments) is None
    assert called(ship, arguments) == (Address(city="Oslo"), Parcel(date(2025, 3, 1)), Colour.RED, "ana")
    with pytest.raises(InvalidArguments, match=r"parcel\.sent"):
        called(ship, arguments | {"parcel": {"sent": "tomorrow"}})


def test_a_parameter_may_have_any_name():
    def store(schema: str, _id: int, model_config: str, field_0: str, title="untitled"):
        return schema, _id, model_config, field_0, title

    arguments = {"schema": "s", "_id": 1, "model_config": "m", "field_0": "f"}

    assert called(store, arguments) == ("s", 1, "m", "f", "untitled")


def test_methods_and_decorated_functions_are_tools():
    class Shop:
        def price(self, item: str):
            return f"{item}: 3"

    assert called(Shop().price, {"item": "tea"}) == called(cache(Shop().price), {"item": "tea"}) == "tea: 3"


def test_a_default_that_json_lacks_leaves_the_schema_sendable():
    def search(most: float = math.inf):
        return most

    assert json.loads(json.dumps(declared(search).parameters, allow_nan=False)) == declared(search).parameters
    assert called(search, {}) == math.inf


def takes_any_number(*items: str): ...
def takes_any_names(**options: str): ...
def takes_by_position(item: str, /): ...
def takes_a_socket(connection: socket.socket): ...
def takes_a_function(callback: Callable[[], None]): ...
def takes_an_undefined_type(order: "Order"): ...  # noqa: F821
def takes_a_foreign_pattern(word: Annotated[str, Field(pattern=r"\p{L}+")]): ...


def yields():
    yield 1


async def yields_slowly():
    yield 1


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (takes_any_number, "only pass named arguments"),
        (takes_any_names, "only pass named arguments"),
        (takes_by_position, "only pass named arguments"),
        (takes_a_socket, "types that JSON can carry.*socket"),
        (takes_a_function, "types that JSON can carry"),
        (takes_an_undefined_type, "'Order' is not defined"),
        (takes_a_foreign_pattern, "word.pattern.*regex"),
        (yields, "Return a list"),
        (yields_slowly, "Return a list"),
        (partial(takes_any_number, "a"), "Wrap it in a function"),
    ],
)
def test_a_function_that_a_model_could_not_call_is_refused_when_it_is_defined(function, words):
    with pytest.raises(TypeError, match=f"tool odd .*{words}"):
        App().tool(name="odd")(function)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"name": "two words"}, "refuse the tool name"),
        ({"name": "x" * 65}, "refuse the tool name"),
        ({"name": "taken"}, "already a tool"),
        ({"name": "fine", "effect": "reed"}, "'read', 'idempotent' or 'write'"),
        ({"name": "fine", "timeout": 0}, "greater than 0"),
    ],
)
def test_bad_options_are_refused_when_the_tool_is_defined(options, words):
    app = App()
    app.tool(name="taken")(lambda: None)

    with pytest.raises(ValueError, match=words):
        app.tool(**options)(lambda: None)


def test_results_become_strict_json():
    result = {1: (Address(city="Oslo"), Parcel(date(2025, 3, 1))), "odd": [Colour.RED, math.inf, "\x00\ud800"]}

    assert as_json(result) == {
        "1": [{"city": "Oslo"}, {"sent": "2025-03-01"}],
        "odd": ["red", "Infinity", "\ufffd\ufffd"],
    }


@pytest.mark.parametrize(
    "result",
    [object(), b"\xff", 10**5000, itertools.count(), {"rows": (1 / zero for zero in [0])}],
    ids=["object", "bytes", "huge number", "endless iterator", "iterator that raises"],
)
def test_a_result_that_could_not_be_stored_is_refused(result):
    with pytest.raises(ValueError):
        as_json(result)
