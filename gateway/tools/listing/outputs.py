"""A tool's output schema, if clients can compile it. The TypeScript SDK compiles them all as it lists the tools.

None is ever loosened, since a looser branch of a `oneOf` would make a client refuse good results.
"""

from __future__ import annotations

import functools
import re
import warnings
from typing import Any

from gateway.protocol.codec import Json, dumps, without
from gateway.tools.listing.plain import plain_schema_test
from gateway.tools.listing.subschemas import Unfit, rewritten
from gateway.tools.schemas import meta_error, pointed_to

# A client keeps the ids of all servers' schemas in one table, where they would clash.
_IDENTIFIERS = re.compile(rb'"\$(id|anchor|dynamicAnchor)":')
_UNSUPPORTED = {"id", "$async", "formatMinimum", "formatMaximum", "formatExclusiveMinimum", "formatExclusiveMaximum"}
_NEEDS_A_LOOK = _UNSUPPORTED | {"$ref", "pattern", "patternProperties", "nullable", "enum"}
_POINTER = re.compile(r"#(/([^%#\s\\]|%[2-7][0-9A-Fa-f])+)?")

_ESCAPE = r"\\(?:[dDwWsSfnrtv^$\\.*+?()\[\]{}|/]|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4})"
_PATTERN_TOKEN = re.compile(
    r"(?P<look>\(\?<?[=!])|(?P<group>\((?:\?:)?)|(?P<close>\))|(?P<anchor>[|^$]|\\[bB])"
    r"|(?P<repeat>(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})\??)"
    rf"|(?P<atom>{_ESCAPE}|\[\^?+(?:{_ESCAPE}|\\-|[^\\\]])+\]|[^\\\[\]{{}}])|(?P<other>.)",
    re.DOTALL,
)


def listed_output(own: Any) -> Json:
    """Raises Unfit."""
    if not isinstance(own, dict):
        raise Unfit("it is no object")
    if plain_schema_test()(own) and b'"pattern":' not in dumps(own):
        return own
    references: list[Any] = []
    schema = rewritten(without(own, "$id"), functools.partial(_checked, references))
    if _IDENTIFIERS.search(dumps(schema)):
        raise Unfit("it has an $id or an anchor inside")
    if problem := meta_error(schema):
        raise Unfit(problem)
    for reference in dict.fromkeys(references):
        _check_reference(reference, schema)
    return schema


def _checked(references: list[Any], schema: Json) -> Json:
    if _NEEDS_A_LOOK.isdisjoint(schema):
        return schema
    if unsupported := _UNSUPPORTED.intersection(schema):
        raise Unfit(f"clients do not support its keyword {min(unsupported)!r}")
    if schema.get("enum") == []:
        raise Unfit("it has an empty enum")
    if "nullable" in schema:
        kind, nullable = schema.get("type"), schema["nullable"]
        if not kind or type(nullable) is not bool or (not nullable and "null" in str(kind)):
            raise Unfit("'nullable' does not agree with the type beside it")
    names = schema.get("patternProperties")
    for pattern in (schema.get("pattern", ""), *(names if isinstance(names, dict) else ())):
        if not _is_javascript(str(pattern)):
            raise Unfit(f"JavaScript may not read its pattern {str(pattern)[:100]!r}")
    if "$ref" in schema:
        references.append(str(schema["$ref"]))
    return schema


def _check_reference(reference: str, root: Json) -> None:
    followed: list[str] = []
    while reference not in followed:
        followed.append(reference)
        target = pointed_to(reference, root) if _POINTER.fullmatch(reference) else None
        if target is None or not _is_subschema(reference):
            raise Unfit(f"its $ref {reference[:100]!r} leads to no schema")
        if not isinstance(target, dict) or "$ref" not in target:
            return
        reference = target["$ref"]
    raise Unfit(f"its $ref {reference[:100]!r} leads back to itself")


def _is_subschema(pointer: str) -> bool:
    """Whether it leads to a place that has been checked, and not into a default value, say."""
    named, listed = r"(properties|\$defs|definitions)/[^/]*", r"(allOf|anyOf|oneOf|prefixItems)/\d+"
    return bool(re.fullmatch(rf"#(/({named}|{listed}|items|additionalProperties))*", pointer))


@functools.lru_cache(maxsize=1024)
def _is_javascript(pattern: str) -> bool:
    """Whether it keeps to the syntax that Python shares with JavaScript's strict Unicode mode."""
    open_groups: list[str | None] = []
    can_repeat = False
    for kind in (token.lastgroup for token in _PATTERN_TOKEN.finditer(pattern)):
        if kind == "other" or (kind == "repeat" and not can_repeat) or (kind == "close" and not open_groups):
            return False
        if kind in ("look", "group"):
            open_groups.append(kind)
        can_repeat = kind == "atom" or (kind == "close" and open_groups.pop() == "group")
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return False
    return True
