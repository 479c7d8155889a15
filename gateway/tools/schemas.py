"""Reading the JSON Schemas of tools. No `$ref` is ever fetched."""

import json
from typing import Any
from urllib.parse import unquote

from gateway.protocol.codec import Json, as_object, without

_MAX_CHOICES_CHARS = 90


def schema_error(schema: Any) -> str | None:
    """Why a model API would refuse this input schema, and with it the whole list of tools."""
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        return "it does not describe an object"
    return meta_error(schema)


def meta_error(schema: Json) -> str | None:
    """Why it is no valid JSON Schema."""
    import jsonschema_rs

    try:
        jsonschema_rs.meta.validate(without(schema, "$schema") if "$schema" in schema else schema)
    except jsonschema_rs.ValidationError as error:
        is_older_draft = "draft-0" in str(schema.get("$schema")) and _fits_its_draft(schema)
        return None if is_older_draft else f"at {'.'.join(map(str, error.instance_path))}, {error.message[:200]}"
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return str(error)[:200]
    return None


def _fits_its_draft(schema: Json) -> bool:
    import jsonschema_rs

    try:
        return jsonschema_rs.meta.is_valid(schema)
    except (ValueError, jsonschema_rs.ReferencingError):
        return False


def pointed_to(reference: Any, root: Any) -> Json | bool | None:
    """The schema that a `$ref` such as `#/$defs/row` names, if `root` has one there."""
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    for step in reference.split("/")[1:]:
        children = {str(place): item for place, item in enumerate(root)} if isinstance(root, list) else as_object(root)
        root = children.get(unquote(step).replace("~1", "/").replace("~0", "~"))
    return root if isinstance(root, dict | bool) else None


def properties_of(schema: Any) -> dict[str, Json]:
    return {name: as_object(value) for name, value in as_object(as_object(schema).get("properties")).items()}


def required_of(schema: Any) -> list[str]:
    required = as_object(schema).get("required")
    return [name for name in required if isinstance(name, str)] if isinstance(required, list) else []


def types_of(schema: Json) -> set[str]:
    """The JSON types that a schema names, itself or in its alternatives."""
    declared = schema.get("type", [])
    own = {str(name) for name in (declared if isinstance(declared, list) else [declared])}
    return own.union(*map(types_of, _alternatives(schema)))


def takes_only_text(schema: Json) -> bool:
    return types_of(schema) - {"null"} == {"string"}


def signature(schema: Any, room: int = 10_000) -> str:
    """The arguments on one line, such as `url: string, limit?: integer`. Required ones stay, whatever the `room`."""
    properties, required = properties_of(schema), required_of(schema)
    parts = [f"{name}: {type_sketch(properties.get(name, {}), schema, 2)}" for name in required]
    if len(", ".join(parts)) > room:
        parts = [f"{name}: {type_sketch(properties.get(name, {}), schema, 0)}" for name in required]
    for name in (name for name in properties if name not in required):
        part = f"{name}?: {type_sketch(properties[name], schema, 1)}"
        if len(", ".join([*parts, part])) > room:
            return ", ".join([*parts, "…"])
        parts.append(part)
    return ", ".join(parts)


def _alternatives(schema: Json) -> list[Json]:
    options = schema.get("anyOf") or schema.get("oneOf")
    return [as_object(option) for option in options] if isinstance(options, list) else []


def type_sketch(schema: Json, root: Any, depth: int) -> str:
    schema = as_object(pointed_to(schema.get("$ref"), root)) or schema
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if isinstance(choices, list) and choices:
        listed = "|".join(json.dumps(choice, ensure_ascii=False).replace('"', "'") for choice in choices[:30])
        return listed if len(listed) <= _MAX_CHOICES_CHARS else f"{listed[:_MAX_CHOICES_CHARS].rpartition('|')[0]}|…"
    options = [option for option in _alternatives(schema) if option.get("type") != "null"]
    if options and depth >= 0:
        return "|".join(dict.fromkeys(type_sketch(option, root, depth - 1) for option in options[:4]))
    if schema.get("type") == "array" and depth >= 0:
        item = type_sketch(as_object(schema.get("items")), root, depth - 1)
        return f"({item})[]" if "|" in item and item[0] != "{" else f"{item}[]"
    if (fields := properties_of(schema)) and depth > 0:
        marks = {name: "" if name in required_of(schema) else "?" for name in list(fields)[:8]}
        inner = ", ".join(f"{name}{mark}: {type_sketch(fields[name], root, 0)}" for name, mark in marks.items())
        return f"{{{inner}{', …' if len(fields) > len(marks) else ''}}}"
    return "|".join(sorted(types_of(schema) - {"null"})) or "any"
