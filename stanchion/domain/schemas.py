"""JSON from models and hooks, parsed and checked with messages that say what to change."""

import hashlib
import json
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for
from pydantic_core import from_json
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from stanchion.domain.text import shorten

_MOST_FAULTS = 5


class Schema:
    def __init__(self, schema: dict[str, Any]) -> None:
        # An empty registry, so that a `$ref` to a URL is never fetched.
        self._validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())

    def faults(self, value: Any) -> str | None:
        try:
            errors = list(islice(self._validator.iter_errors(value), _MOST_FAULTS))
        except (Unresolvable, RecursionError):
            return "The schema has a $ref that cannot be followed."
        lines = [f"{error.json_path.removeprefix('$.')}: {_tail(error.message)}" for error in errors]
        return "; ".join(line.removeprefix("$: ") for line in lines) or None


def _tail(message: str) -> str:
    # The library puts the offending value first and the reason last.
    return message if len(message) <= 300 else f"{message[:100]} … {message[-200:]}"


def schema_fault(schema: dict[str, Any]) -> str | None:
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
        resource = DRAFT202012.create_resource(schema)
        resolver = Registry[Any]().resolver_with_root(resource)
        pending = [resource]
        while pending:
            part = pending.pop()
            if isinstance(part.contents, dict) and "$ref" in part.contents:
                resolver.lookup(part.contents["$ref"])
            pending.extend(part.subresources())
    except SchemaError as error:
        return f"not a JSON Schema, at {error.json_path}: {shorten(error.message, 200)}"
    except Unresolvable as error:
        return f"the $ref {error.ref!r} cannot be followed. Define it inside the schema"
    return None


def parse_json(text: str) -> Any:
    """Raise ValueError for anything but strict JSON of a sane depth."""
    value = from_json(text, allow_inf_nan=False)
    json.dumps(value, allow_nan=False)  # 1e999 parses, to infinity
    return value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def digest(value: Any) -> str:
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"
