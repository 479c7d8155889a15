"""The shape of the value that a script's `call` gives, on one line: `{rows: {name: string}[], next?: string}`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from gateway.protocol.codec import Json, as_object, without
from gateway.tools.schemas import pointed_to, properties_of, required_of, type_sketch

MAX_CHARS = 2000
_MAX_DEPTH = 5
_MAX_FIELDS = 40
_MAX_PARTS = 2000
_SAMPLED_ITEMS = 20
_VAGUE = ("any", "object", "any[]", "object[]")
_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "null"}


def shape_of(output_schema: Any, examples: Sequence[Json], seen: Sequence[Json] = ()) -> str | None:
    """By the output schema. Where that says little, by examples and the schemas of results `seen`. None if unknown."""
    declared = _sketch(_value_schema(output_schema), output_schema) if isinstance(output_schema, dict) else None
    if declared and declared not in _VAGUE:
        return declared
    outputs = [example["output"] for example in examples if "output" in example]
    # A long saved example was cut, and so turned into a text.
    whole = [one for one in outputs if not (isinstance(one, str) and one[:1] in "[{" and one.endswith("…"))]
    schemas = [*map(schema_of, whole), *seen]
    return _sketch(_merged(schemas), {}) if schemas else declared


def schema_of(value: Any) -> Json:
    """A JSON Schema that `value` fits, from a bounded sample of it. It has the keys, and none of the values."""
    room = _MAX_PARTS

    def visit(part: Any, depth: int) -> Json:
        nonlocal room
        room -= 1
        if not isinstance(part, dict | list):
            return {"type": _TYPES.get(type(part), "string")}
        if depth == 0 or room < 0:
            return {"type": "object" if isinstance(part, dict) else "array"}
        if isinstance(part, dict) and len(part) <= _MAX_FIELDS:
            fields = {name[:100]: visit(item, depth - 1) for name, item in part.items()}
            return {"type": "object", "properties": fields, "required": list(fields)}
        items = zip(range(_SAMPLED_ITEMS), part.values() if isinstance(part, dict) else part, strict=False)
        inner = _merged([visit(item, depth - 1) for _, item in items])
        return {"type": "array", "items": inner} if isinstance(part, list) else _object_of(inner)

    return visit(value, _MAX_DEPTH)


def _object_of(values: Json) -> Json:
    return {"type": "object", "additionalProperties": values}


def _merged(schemas: Sequence[Json]) -> Json:
    """Of those that `schema_of` gives. A key that some objects lack is optional."""
    by_type: dict[str, list[Json]] = {}
    for schema in schemas:
        for option in schema.get("anyOf", [schema] if schema else []):
            by_type.setdefault(option["type"], []).append(option)
    options = [_merged_alike(kind, alike) for kind, alike in by_type.items()]
    return {"anyOf": options} if len(options) > 1 else options[0] if options else {}


def _merged_alike(kind: str, schemas: list[Json]) -> Json:
    if kind == "array":
        return {"type": kind, "items": _merged([one.get("items", {}) for one in schemas])}
    if maps := [one["additionalProperties"] for one in schemas if "additionalProperties" in one]:
        return _object_of(_merged(maps))
    known = [one["properties"] for one in schemas if "properties" in one]
    names = dict.fromkeys(name for fields in known for name in fields)
    return {
        "type": kind,
        "properties": {name: _merged([fields.get(name, {}) for fields in known]) for name in names},
        "required": [name for name in names if all(name in one["required"] for one in schemas if "required" in one)],
    }


def _value_schema(schema: Json) -> Json:
    """Without its failure, which `call` raises, and without the wrapper around a value that is no object."""
    fields, outcomes = properties_of(schema), schema.get("anyOf")
    if isinstance(outcomes, list) and fields:
        successes = [required_of(one) for one in outcomes if "error" not in required_of(one)] or [[]]
        objects = [one for one in successes if one != ["result"]]
        always = [name for name in (objects or [[]])[0] if all(name in one for one in objects)]
        if len(successes) < len(outcomes):
            fields = without(fields, *{"error", "message"}.difference(*successes))
        schema = {**without(schema, "anyOf"), "properties": fields, "required": [*required_of(schema), *always]}
        if 0 < len(objects) < len(successes):
            return {"anyOf": [{**schema, "properties": without(fields, "result")}, fields.get("result", {})]}
    return fields["result"] if fields.keys() == {"result"} else schema


def _sketch(schema: Json, root: Json) -> str:
    """As deep as fits."""
    sketches = (_Sketcher(root).sketch(schema, depth) for depth in range(_MAX_DEPTH, -1, -1))
    return next((sketch for sketch in sketches if len(sketch) <= MAX_CHARS), "any")


class _Sketcher:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._room = _MAX_PARTS  # A schema may refer to itself many times over.

    def sketch(self, schema: Json, depth: int, choices: int = 3) -> str:
        self._room -= 1
        schema = as_object(pointed_to(schema.get("$ref"), self._root)) or schema
        kinds, options = schema.get("type"), schema.get("anyOf") or schema.get("oneOf")
        if self._room < 0 or "enum" in schema or "const" in schema:
            return type_sketch(schema, self._root, -1)
        if isinstance(kinds, list):
            options = [{**schema, "type": kind} for kind in kinds]
        elif properties_of(schema):
            options = None
        if isinstance(options, list) and choices:
            return "|".join(dict.fromkeys(self.sketch(as_object(one), depth, choices - 1) for one in options))
        if kinds == "array" and depth:
            item = self.sketch(as_object(schema.get("items")), depth - 1)
            return f"({item})[]" if _has_choices(item) else f"{item}[]"
        if kinds in ("object", None) and depth and (inner := self._fields(schema, depth - 1)):
            return f"{{{inner}}}"
        return str(kinds or "any")

    def _fields(self, schema: Json, depth: int) -> str:
        fields, required = properties_of(schema), required_of(schema)
        parts = [
            f"{name if name.isidentifier() else json.dumps(name, ensure_ascii=False)}"
            f"{'' if name in required else '?'}: {self.sketch(field, depth)}"
            for name, field in list(fields.items())[:_MAX_FIELDS]
        ]
        if others := as_object(schema.get("additionalProperties")):
            parts.append(f"[key]: {self.sketch(others, depth)}")
        return ", ".join(parts + ["…"] * (len(fields) > _MAX_FIELDS))


def _has_choices(sketch: str) -> bool:
    """Whether it has a `|` outside all brackets."""
    depth = 0
    for letter in sketch:
        depth += (letter in "{(") - (letter in "})")
        if letter == "|" and not depth:
            return True
    return False
