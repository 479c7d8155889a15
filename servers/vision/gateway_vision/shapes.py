"""A caller's schema: as a check, and as a request to a provider."""

from typing import Any

import jsonschema_rs

from gateway_common.errors import ToolError
from gateway_vision.provider.dialect import Json

_SCHEMA_MARKS = {"$schema", "$ref", "allOf", "anyOf", "oneOf", "enum"}
_VALUE_KEYWORDS = {"type", "description", "format", "pattern", "minimum", "maximum", "minLength", "maxLength"}
_TYPES = {
    **{name: name for name in ("string", "number", "integer", "boolean", "array", "object")},
    "str": "string",
    "float": "number",
    "int": "integer",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_CERBERUS_BOUNDS = {"min": "minimum", "max": "maximum", "minlength": "minLength", "maxlength": "maxLength"}
_PROBLEMS_SHOWN = 5


class Shape:
    def __init__(self, given: Json) -> None:
        self.schema = given if _is_json_schema(given) else _from_fields(given)
        try:
            self._validator = jsonschema_rs.validator_for(self.schema, offline=True)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            problem = str(error).partition("\n")[0][:300]
            advice = "Correct it; a $ref must point inside the schema."
            raise ToolError("invalid_schema", f"The JSON Schema cannot be used: {problem}. {advice}") from None

    def problems(self, value: Any) -> str:
        errors = list(self._validator.iter_errors(value))[:_PROBLEMS_SHOWN]
        return "; ".join(f"{'.'.join(map(str, one.instance_path)) or '$'}: {one.message[:200]}" for one in errors)

    def formats(self) -> list[Json]:
        """Both JSON modes make the answer an object, and the strict one makes every property appear."""
        if self.schema.get("type") != "object":
            return []
        strict = {
            "type": "json_schema",
            "json_schema": {"name": "result", "strict": True, "schema": _closed(self.schema)},
        }
        return [*([strict] if _can_be_strict(self.schema) else []), {"type": "json_object"}]


def _is_json_schema(given: Json) -> bool:
    kind = given.get("type")
    is_container = kind in ("object", "array") or isinstance(kind, list) or isinstance(given.get("properties"), dict)
    return (
        not given
        or is_container
        or bool(given.keys() & _SCHEMA_MARKS)
        or ("type" in given and given.keys() <= _VALUE_KEYWORDS and not _lists_fields(given))
    )


def _type_called(name: Any) -> str | None:
    return _TYPES.get(name.strip().lower()) if isinstance(name, str) else None


def _lists_fields(given: Json) -> bool:
    """Whether `type` is one field among others, as in {"type": "string", "quantity": "integer"}."""
    return any(_type_called(value) for name, value in given.items() if name not in ("type", "items", "title"))


def _from_fields(fields: Json) -> Json:
    """`{"price": "number"}` is a valid JSON Schema that checks nothing, so it is read as it was meant."""
    properties = {name: _from_field(rule) for name, rule in fields.items()}
    return {"type": "object", "properties": properties, "required": list(fields)}


def _from_field(rule: Any) -> Json:
    if isinstance(rule, list):
        return {"type": "array", "items": _from_field(rule[0])} if rule else {"type": "array"}
    if not isinstance(rule, dict):
        return {"type": [kind, "null"]} if (kind := _type_called(rule)) else {"description": str(rule)}
    if not (kind := _type_called(rule.get("type"))) or _lists_fields(rule):
        return rule if _is_json_schema(rule) else _from_fields(rule)
    keywords = {_CERBERUS_BOUNDS.get(name, str(name)): value for name, value in rule.items()}
    is_needed = isinstance(rule.get("required"), bool) and keywords.pop("required")
    return {**keywords, "type": kind if is_needed else [kind, "null"]}


def _kinds(schema: Json) -> list[str]:
    kind = schema.get("type", [])
    return kind if isinstance(kind, list) else [kind]


def _can_be_strict(schema: Any) -> bool:
    if not isinstance(schema, dict) or not _kinds(schema) or schema.keys() & (_SCHEMA_MARKS - {"enum", "$schema"}):
        return False
    if "object" in _kinds(schema):
        properties = schema.get("properties", {})
        is_complete = bool(properties) and set(schema.get("required", [])) == set(properties)
        return is_complete and not schema.get("additionalProperties") and all(map(_can_be_strict, properties.values()))
    return "array" not in _kinds(schema) or _can_be_strict(schema.get("items"))


def _closed(schema: Any) -> Any:
    """The part that every strict mode takes. The bounds are still in the prompt, and are checked here."""
    if not isinstance(schema, dict):
        return schema
    kept = {name: schema[name] for name in ("type", "description", "enum", "required") if name in schema}
    if "properties" in schema:
        kept["properties"] = {name: _closed(inner) for name, inner in schema["properties"].items()}
        kept["additionalProperties"] = False
    return {**kept, "items": _closed(schema["items"])} if "items" in schema else kept
