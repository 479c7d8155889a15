"""Walks a JSON Schema, and mends the slips in it that have only one reading."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gateway.protocol.codec import Json, without

# Clients' JSON parsers give up at about 128 levels, and each schema takes up to two.
MAX_DEPTH = 50

_BY_NAME = {"properties", "$defs", "definitions", "patternProperties", "dependentSchemas", "dependencies"}
_IN_LIST = {"allOf", "anyOf", "oneOf", "prefixItems"}
_SINGLE = {"items", "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties"}
_SINGLE |= {"propertyNames", "not", "if", "then", "else"}
_HOLDERS = _BY_NAME | _IN_LIST | _SINGLE
_MAY_BE_NULL = ("default", "const")


class Unfit(ValueError):
    """Says, for the middle of a sentence, why a schema cannot be listed."""


def rewritten(schema: Json, change: Callable[[Json], Json], depth: int = 0) -> Json:
    """A copy in which each schema has been mended and then put through `change`, the outer ones first."""
    if depth > MAX_DEPTH:
        raise Unfit(f"it nests deeper than {MAX_DEPTH} levels")
    schema = change(_mended(schema))
    if _HOLDERS.isdisjoint(schema):
        return schema

    def inner(value: Any) -> Any:
        return rewritten(value, change, depth + 1) if type(value) is dict else value

    schema = dict(schema)
    for keyword in _HOLDERS.intersection(schema):
        value = schema[keyword]
        if type(value) is list:
            schema[keyword] = [inner(item) for item in value]
        elif keyword == "properties" and type(value) is dict:
            schema[keyword] = {name: inner(_as_object(item)) for name, item in value.items()}
        elif keyword in _BY_NAME and type(value) is dict:
            schema[keyword] = {name: inner(item) for name, item in value.items()}
        else:
            schema[keyword] = inner(value)
    return schema


def _as_object(schema: Any) -> Any:
    """MCP's older revisions allow no boolean as the schema of a property."""
    return {} if schema is True or schema is None or schema == [] else {"not": {}} if schema is False else schema


def _mended(schema: Json) -> Json:
    if None in schema.values():
        schema = {key: value for key, value in schema.items() if value is not None or key in _MAY_BE_NULL}
    if "required" in schema:
        required = schema["required"]
        if type(required) is bool:  # As draft 3 had it, on the property itself.
            schema = without(schema, "required")
        elif type(required) is list and len(required) > len(set(map(str, required))):
            schema = {**schema, "required": list({str(name): name for name in required}.values())}
    if schema.get("properties") == []:  # How PHP writes an empty object.
        schema = {**schema, "properties": {}}
    return schema
