"""Recognises, in one pass of native code, the everyday schema of an object that is valid and needs no repair."""

import functools
from collections.abc import Callable

from gateway.protocol.codec import Json

MAX_NAME_CHARS = 64
LEGAL_NAME = rf"[A-Za-z0-9_.-]{{1,{MAX_NAME_CHARS}}}"
_LEVELS = 6

_KEYWORDS: Json = {
    "type": {"enum": ["string", "number", "integer", "boolean", "array", "object", "null"]},
    "required": {"type": "array", "items": {"type": "string"}, "uniqueItems": True},
    **{name: {"type": "string"} for name in ("$schema", "title", "description", "format", "pattern")},
    **{name: {"type": "number"} for name in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")},
    **{name: {"type": "integer", "minimum": 0} for name in ("minLength", "maxLength", "minItems", "maxItems")},
    **{name: {"type": "array", "minItems": 1} for name in ("enum", "examples")},
    **dict.fromkeys(("default", "const"), True),
}


def _level(inner: Json | bool) -> Json:
    holders = {
        "properties": {"type": "object", "additionalProperties": inner},
        "additionalProperties": {"anyOf": [{"type": "boolean"}, inner]},
        "anyOf": {"type": "array", "minItems": 1, "items": inner},
        "items": inner,
    }
    has_items = {
        "if": {"properties": {"type": {"const": "array"}}, "required": ["type"]},
        "then": {"required": ["items"]},
    }
    return {"type": "object", "properties": _KEYWORDS | holders, "additionalProperties": False, **has_items}


@functools.cache
def plain_schema_test() -> Callable[[Json], bool]:
    import jsonschema_rs

    levels = {str(n): _level({"$ref": f"#/$defs/{n + 1}"} if n < _LEVELS else False) for n in range(_LEVELS + 1)}
    at_the_top = {
        "type": {"const": "object"},
        "properties": {"propertyNames": {"pattern": f"^{LEGAL_NAME}$"}},
        **dict.fromkeys(("anyOf", "enum", "const"), False),
    }
    schema = {"$defs": levels, "$ref": "#/$defs/0", "properties": at_the_top, "required": ["type"]}
    return jsonschema_rs.validator_for(schema).is_valid
