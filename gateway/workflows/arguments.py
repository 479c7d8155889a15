"""Checks the steps' arguments against their tools' schemas, as far as they are known before the run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gateway.errors import ConfigError, nearest
from gateway.protocol.codec import Json, dumps_text
from gateway.results.references import PREFIX
from gateway.settings.workflows import Step
from gateway.tools.arguments import Checker
from gateway.tools.schemas import properties_of, required_of, signature, takes_only_text
from gateway.tools.tool import Tool
from gateway.workflows.checks import label

_SIGNATURE_CHARS = 1000


def check_arguments(steps: Sequence[Step], tools: Mapping[str, Tool]) -> list[str]:
    """Raises ConfigError for a call that cannot succeed. Warns of those that a fallback or a server lets by."""
    warnings = []
    for step, place, has_fallback in _placed(steps, "", False):
        tool = tools.get(step.tool or "")
        if tool is None or not isinstance(step.arguments, dict):
            continue
        given, where = tool.listed_input.own_arguments(step.arguments), label(step, place)
        is_checked = tool.upstream is None or tool.upstream.spec.entry.validate_arguments
        unknown, schema = _unknown(given, tool.input_schema), tool.input_schema
        is_closed = schema.get("additionalProperties") is False
        problems = [*(unknown.values() if is_closed else ()), *_unfit(given, schema)] if is_checked else []
        if problems:
            hints = [] if is_closed else _misspelt(unknown, given, schema)
            text = f"in {where}, {'; '.join(problems + hints)}. It takes {signature(schema, _SIGNATURE_CHARS)}"
            if not has_fallback:
                raise ConfigError(text)
            warnings.append(f"This always leads to onError: {text}")
        else:
            warnings += [f"{where}: {text}" for text in _misspelt(unknown, given, schema)]
    return warnings


def _placed(steps: Sequence[Step], parent: str, has_fallback: bool) -> Iterator[tuple[Step, str, bool]]:
    for number, step in enumerate(steps, 1):
        place, link = f"{parent}{number}", step
        while True:
            is_caught = has_fallback or link.on_error is not None
            yield link, place, is_caught
            yield from _placed(link.steps, f"{place}.", is_caught)
            if link.on_error is None:
                break
            place, link = f"{place}.onError", link.on_error


def _unknown(given: Json, schema: Json) -> dict[str, str]:
    """What to say of each name that the schema does not have."""
    known = properties_of(schema)
    names = [] if "patternProperties" in schema else [name for name in given if name not in known]
    return {
        name: f"there is no argument {name!r}"
        + "".join(f" (did you mean {near!r}?)" for near in nearest(name, known)[:1])
        for name in names
    }


def _misspelt(unknown: dict[str, str], given: Json, schema: Json) -> list[str]:
    """A server may take more than its schema names, so only a near miss is worth a word."""
    return [text for name, text in unknown.items() if nearest(name, properties_of(schema).keys() - given.keys())]


def _unfit(given: Json, schema: Json) -> list[str]:
    missing = [f"the argument {name!r} is missing" for name in required_of(schema) if name not in given]
    fields = properties_of(schema)
    fixed = {
        name: value
        for name, value in given.items()
        if name in fields
        and _is_fixed(value)
        and (isinstance(value, str) or not takes_only_text(fields[name]))  # Anything else is turned into text.
    }
    if not fixed:
        return missing
    each_alone: Json = {key: schema[key] for key in ("$schema", "$defs", "definitions", "properties") if key in schema}
    return missing + Checker(each_alone)(fixed)[1]


def _is_fixed(value: Any) -> bool:
    text = dumps_text(value)
    return value is not None and "{{" not in text and PREFIX not in text
