"""The fields that MCP defines for what is listed. One of the wrong shape is left out, and unknown ones pass."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from gateway.protocol.codec import Json

Shape = Callable[[Any], Any]
"""Gives the value, or as much of it as is usable, or None."""

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:[0-5]\d)", re.ASCII)


def _of_type(kind: type) -> Shape:
    return lambda value: value if type(value) is kind else None


def _one_of(*choices: str) -> Shape:
    return lambda value: value if value in choices else None


def _list_of(shape: Shape) -> Shape:
    return lambda value: [item for item in map(shape, value) if item is not None] if type(value) is list else None


def _object(required: str | None = None, /, **fields: Shape) -> Shape:
    def fitted(value: Any) -> Json | None:
        if type(value) is not dict:
            return None
        kept = {}
        for key, item in value.items():
            if key not in fields or (item := fields[key](item)) is not None:
                kept[key] = item
        return kept if required is None or required in kept else None

    return fitted


def _priority(value: Any) -> Any:
    return value if type(value) in (int, float) and 0 <= value <= 1 else None


def _size(value: Any) -> Any:
    return value if type(value) is int and abs(value) < 2**63 else None


def _timestamp(value: Any) -> Any:
    try:
        return value if _TIMESTAMP.fullmatch(value) and datetime.fromisoformat(value) else None
    except (TypeError, ValueError):
        return None


_TEXT, _FLAG = _of_type(str), _of_type(bool)
_ICON = _object("src", src=_TEXT, mimeType=_TEXT, sizes=_list_of(_TEXT), theme=_one_of("light", "dark"))
_COMMON = {"name": _TEXT, "title": _TEXT, "description": _TEXT, "icons": _list_of(_ICON), "_meta": _of_type(dict)}
_HINTS = dict.fromkeys(("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"), _FLAG)

# The gateway runs a task itself, so no client is told that a tool requires one.
_TOOL = _object(
    **_COMMON,
    annotations=_object(title=_TEXT, **_HINTS),
    execution=_object("taskSupport", taskSupport=_one_of("optional", "forbidden")),
)
_PROMPT = _object(
    **_COMMON, arguments=_list_of(_object("name", name=_TEXT, title=_TEXT, description=_TEXT, required=_FLAG))
)
_RESOURCE = _object(
    **_COMMON,
    mimeType=_TEXT,
    size=_size,
    annotations=_object(audience=_list_of(_one_of("user", "assistant")), priority=_priority, lastModified=_timestamp),
)


def tool_fields(definition: Json) -> Json:
    """Its schemas are left as they are."""
    fields: Json = _TOOL(definition)
    return fields


def prompt_fields(definition: Json) -> Json:
    return dict(_PROMPT(definition))


def resource_fields(definition: Json, uri: str) -> Json:
    """Also for a template."""
    return {"name": uri, **_RESOURCE(definition)}
