"""Compact JSON Schemas for a tool's arguments and results."""

from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

Schema = dict[str, Any]

_FAILURE_FIELDS = ("error", "message")


class _Compact(GenerateJsonSchema):
    """Leaves out what a model would have to read and gain nothing from."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        inner = self.generate_inner(schema["schema"])
        if isinstance(inner.get("type"), str) and not inner.keys() & {"enum", "const"}:
            return {**inner, "type": [inner["type"], "null"]}
        return super().nullable_schema(schema)

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        generated = super().default_schema(schema)
        return {key: value for key, value in generated.items() if (key, value) != ("default", None)}

    def generate(self, schema: core_schema.CoreSchema, mode: Any = "validation") -> JsonSchemaValue:
        generated = super().generate(schema, mode)
        for named in (generated, *generated.get("$defs", {}).values()):
            named.pop("title", None)
        return generated


def input_schema(arguments: type[BaseModel]) -> Schema:
    return arguments.model_json_schema(schema_generator=_Compact)


def output_schema(returns: TypeAdapter[Any]) -> Schema:
    """Describe the structured content: an object as itself, any other value under `result`, or a failure."""
    value = returns.json_schema(mode="serialization", schema_generator=_Compact)
    definitions = value.pop("$defs", {})
    shapes = [_resolve(shape, definitions) for shape in _alternatives(value)]
    outcomes = [shape for shape in shapes if shape.get("type") == "object"]
    if others := [shape for shape in shapes if shape.get("type") != "object"]:
        outcomes.append({"properties": {"result": _any_of(others)}, "required": ["result"]})
    if any(not shape.keys() & {"type", "enum", "const"} for shape in others):
        outcomes.append({})  # An untyped value may be any object too.
    outcomes.append({"properties": {name: {"type": "string"} for name in _FAILURE_FIELDS}, "required": ["error"]})

    schema: Schema = {"type": "object", "properties": _merge_properties(outcomes)}
    if all(outcome.get("required") for outcome in outcomes):
        schema["anyOf"] = [{"required": outcome["required"]} for outcome in outcomes]
    if "'$ref'" in repr(schema):
        schema["$defs"] = definitions
    return schema


def _alternatives(schema: Schema) -> list[Schema]:
    if isinstance(schema.get("type"), list):
        return [{**schema, "type": kind} if kind != "null" else {"type": kind} for kind in schema["type"]]
    return list(schema.get("anyOf") or schema.get("oneOf") or [schema])


def _resolve(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    return definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _any_of(schemas: list[Schema]) -> Schema:
    distinct = [schema for index, schema in enumerate(schemas) if schema not in schemas[:index]]
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _merge_properties(outcomes: list[Schema]) -> Schema:
    choices: dict[str, list[Schema]] = {}
    for outcome in outcomes:
        for name, schema in outcome.get("properties", {}).items():
            choices.setdefault(name, []).append(schema)
    # An object with free keys may use any of these names for a value of its own.
    for outcome in outcomes:
        free = outcome.get("additionalProperties", not outcome)
        for name in choices.keys() - outcome.get("properties", {}).keys() if free else ():
            choices[name].append({} if free is True else free)
    return {name: {} if {} in schemas else _any_of(schemas) for name, schemas in choices.items()}
