"""Checks records against a Cerberus schema or a JSON Schema, with errors of one shape for both."""

from collections.abc import Callable, Iterable
from datetime import date, datetime
from typing import Any, Literal

import cerberus  # type: ignore[import-untyped]
import jsonschema_rs
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.prices import parse_price

Dialect = Literal["auto", "cerberus", "json-schema"]
Errors = dict[str, list[str]]
Check = Callable[[Any], tuple[Any, Errors]]

WHOLE = "$"
"""Stands for the record itself where a field's name would."""

_MAX_MESSAGE_CHARS = 300
_PLAIN_KEYWORDS = {"$schema", "$ref", "type", "required", "enum", "const", "allOf", "anyOf", "oneOf", "title"}
_SCHEMA_MAPS = {"properties", "patternProperties", "$defs", "definitions"}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Verdict(TypedDict):
    valid: bool
    errors: dict[str, Any]
    data: Any


def judge(data: Any, schema: dict[str, Any], dialect: Dialect, allow_unknown: bool) -> Verdict:
    is_json_schema = dialect == "json-schema" or (dialect == "auto" and _looks_like_json_schema(schema))
    check = _json_schema_check(schema) if is_json_schema else _cerberus_check(schema, allow_unknown)
    if not isinstance(data, list):
        record, errors = check(data)
        return Verdict(valid=not errors, errors=errors, data=None if errors else record)
    if is_json_schema and _describes_list(schema):
        return _judge_array(data, check(data)[1])
    outcomes = [check(record) for record in data]
    failed = {str(index): errors for index, (_, errors) in enumerate(outcomes) if errors}
    return Verdict(valid=not failed, errors=failed, data=[record for record, errors in outcomes if not errors])


def _describes_list(schema: dict[str, Any]) -> bool:
    """Also one that may be null, and one behind a `$ref`, as Pydantic writes a named list."""
    *group, name = str(schema.get("$ref")).split("/")
    definitions = schema.get(group[1]) if len(group) == 2 and group[0] == "#" else None
    target = definitions.get(name) if isinstance(definitions, dict) else schema
    kinds = target.get("type") if isinstance(target, dict) else None
    return kinds == "array" or (isinstance(kinds, list) and "array" in kinds and "object" not in kinds)


def _judge_array(records: list[Any], errors: Errors) -> Verdict:
    """Sort out by record what a schema of the whole list found."""
    failed: dict[str, Any] = {}
    for path, messages in errors.items():
        index, _, field = path.partition(".")
        failed[index] = messages if index == WHOLE else {**failed.get(index, {}), field or WHOLE: messages}
    passing = [record for index, record in enumerate(records) if not failed.keys() & {str(index), WHOLE}]
    return Verdict(valid=not failed, errors=failed, data=passing)


def _looks_like_json_schema(schema: dict[str, Any]) -> bool:
    """A Cerberus schema may have a field called `type` or `properties`, but its value is then a set of rules."""
    return any(
        (key in _PLAIN_KEYWORDS and not isinstance(value, dict))
        or (key in _SCHEMA_MAPS and isinstance(value, dict) and {*map(type, value.values())} == {dict})
        for key, value in schema.items()
    )


def _json_schema_check(schema: dict[str, Any]) -> Check:
    try:
        validator = jsonschema_rs.validator_for(schema, offline=True, validate_formats=True)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        problem = str(error).partition("\n")[0][:_MAX_MESSAGE_CHARS]
        advice = "Correct it; a $ref must point inside the schema."
        raise ToolError("invalid_schema", f"The JSON Schema cannot be used: {problem}. {advice}") from None

    def check(record: Any) -> tuple[Any, Errors]:
        return record, _by_field((_path_of(error), error.message) for error in validator.iter_errors(record))

    return check


def _path_of(error: jsonschema_rs.ValidationError) -> list[str | int]:
    """A missing field is reported under its own name, as Cerberus does."""
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Required):
        return [*error.instance_path, error.kind.property]
    return error.instance_path


class _Cerberus(cerberus.Validator):  # type: ignore[misc]
    """JSON cannot carry a function, so `coerce` names one of these."""

    def _normalize_coerce_float(self, value: Any) -> float:
        number = float(value)
        if number - number != 0:
            raise ValueError("it is not a finite number")
        return number

    def _normalize_coerce_int(self, value: Any) -> int:
        if isinstance(value, float) and not value.is_integer():
            raise ValueError("it is not a whole number")
        return int(value)

    def _normalize_coerce_str(self, value: Any) -> str:
        if value is None:
            raise ValueError("it is null")
        return str(value)

    def _normalize_coerce_bool(self, value: Any) -> bool:
        if (truth := _TRUTHS.get(str(value).strip().lower())) is None:
            raise ValueError(f"it is none of {', '.join(_TRUTHS)}")
        return truth

    def _normalize_coerce_price(self, value: Any) -> float:
        amount = value if isinstance(value, int | float) else parse_price(str(value)).amount
        if amount is None:
            raise ValueError("it holds no price")
        return float(amount)

    def _normalize_coerce_date(self, value: Any) -> date:
        return date.fromisoformat(value)

    def _normalize_coerce_datetime(self, value: Any) -> datetime:
        return datetime.fromisoformat(value)

    _normalize_coerce_integer = _normalize_coerce_int
    _normalize_coerce_string = _normalize_coerce_str
    _normalize_coerce_boolean = _normalize_coerce_bool


def _cerberus_check(schema: dict[str, Any], allow_unknown: bool) -> Check:
    # Cerberus finds some faults of a schema, such as a bad regex, only when a record reaches them.
    def unusable(error: Exception) -> ToolError:
        advice = 'Give each field its rules, as in {"price": {"type": "float", "min": 0}}.'
        problem = str(error)[:_MAX_MESSAGE_CHARS]
        return ToolError("invalid_schema", f"The Cerberus schema cannot be used: {problem}. {advice}")

    try:
        validator = _Cerberus(schema, allow_unknown=allow_unknown)
    except Exception as error:
        raise unusable(error) from None

    def check(record: Any) -> tuple[Any, Errors]:
        if not isinstance(record, dict):
            return record, {WHOLE: ["must be of dict type"]}
        try:
            validator.validate(record)
        except RecursionError:
            raise
        except Exception as error:
            raise unusable(error) from None
        return validator.document, _by_field(_flattened(validator.errors, []))

    return check


def _flattened(errors: dict[Any, list[Any]], path: list[str | int]) -> Iterable[tuple[list[str | int], str]]:
    for field, problems in errors.items():
        for problem in problems:
            if isinstance(problem, dict):
                yield from _flattened(problem, [*path, field])
            else:
                yield [*path, field], problem


def _by_field(problems: Iterable[tuple[list[str | int], str]]) -> Errors:
    errors: Errors = {}
    for path, message in problems:
        if len(message) > _MAX_MESSAGE_CHARS:  # It quotes a long value, and the rule comes last.
            message = f"{message[: _MAX_MESSAGE_CHARS // 2]}…{message[-_MAX_MESSAGE_CHARS // 2 :]}"
        errors.setdefault(".".join(map(str, path)) or WHOLE, []).append(message)
    return errors
