import json

import pytest

from stanchion.domain.schemas import Schema, schema_fault

TREE = {"anyOf": [{"type": "null"}, {"type": "array", "items": {"$ref": "#"}}]}


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"type": "objekt"}, "at $.type"),
        ({"pattern": "("}, "is not a 'regex'"),
        ({"$schema": 7}, "must be a URI"),
        ({"$schema": "//["}, "not a URI"),
        ({"$ref": "#/$defs/missing"}, "leads to no schema"),
        ({"$ref": "other.json"}, "leads to no schema"),
        ({"$dynamicRef": "#missing"}, "leads to no schema"),
        ({"required": ["a"], "$ref": "#/required"}, "leads to no schema"),
        ({"allOf": [{}], "$ref": "#/allOf/first"}, "leads to no schema"),
        ({"parts": {"a": {"$ref": "#/missing"}}, "$ref": "#/parts/a"}, "leads to no schema"),
        ({"$ref": "#"}, "back to itself"),
        ({"$defs": {"a": {"anyOf": [{"$ref": "#/$defs/a"}]}}}, "back to itself"),
    ],
)
def test_a_schema_that_could_not_check_a_value_is_refused(schema, words):
    assert words in schema_fault(schema)


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (TREE, [[None]], [[1]]),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "null"}]}, [None, 1], [1]),
        ({"items": {"$id": "urn:item", "$defs": {"n": {"type": "null"}}, "$ref": "#/$defs/n"}}, [None], [1]),
        ({"anyOf": [False, {"type": "null"}]}, None, 1),
    ],
)
def test_recursive_older_and_nested_schemas_work(schema, good, bad):
    assert schema_fault(schema) is None
    assert Schema(schema).faults(good) is None and Schema(schema).faults(bad)


def test_a_value_that_fits_no_alternative_is_told_why():
    schema = {"properties": {"to": {"anyOf": [{"type": "object", "required": ["city"]}, {"type": "null"}]}}}

    assert Schema(schema).faults({"to": {}}) == "to: 'city' is a required property, or to: {} is not of type 'null'"


def test_extreme_values_get_a_short_message():
    assert "too large" in Schema({"multipleOf": 0.5}).faults(10**400)
    assert "64 levels" in Schema(TREE).faults(json.loads("[" * 65 + "]" * 65))
    assert Schema(TREE).faults(json.loads("[" * 64 + "]" * 64)) is None
    assert len(Schema({"additionalProperties": {"type": "null"}}).faults({"k" * 9999: "v" * 9999})) < 400
