"""What a client gets in place of a result that is too large."""

import json
from typing import Any

from gateway.protocol.codec import Json, dumps_text
from gateway.protocol.content import parsed
from gateway.results.contents import Contents

MAX_PREVIEW_CHARS = 1500
_MAX_KEYS = 20
_MAX_SHAPE_CHARS = 600


def summary(contents: Contents, ref: str, limit: int) -> Json:
    room = max(40, min(MAX_PREVIEW_CHARS, limit // 4))
    value = contents.value
    # The two forms of a result may say different things. The smaller is shown beside the larger.
    beside: Json = {}
    if (
        contents.structured is not None
        and contents.written
        and parsed(contents.written) not in (value, contents.structured)
    ):
        if contents.text != contents.written:
            beside = {"text": _preview(contents.written, room)}
        elif len(dumps_text(value)) <= room:
            beside, value = {"structured": value}, contents.written
    largest = _largest_field(value)
    part = f' "{ref}#{largest}" is that field alone.' if largest else ""
    return {
        "ref": ref,
        "size": len(contents.text),
        "shape": next(
            shape for depth in (3, 2, 1, 0) if len(shape := _shape(value, depth)) <= min(room, _MAX_SHAPE_CHARS)
        ),
        "preview": _preview(value, room),
        **beside,
        "note": f"Stored, as it is large. Pass the ref as any tool's argument, or to gateway_read_result.{part}",
    }


def _largest_field(value: Any) -> str | None:
    if not isinstance(value, dict) or not value:
        return None
    name = str(max(value, key=lambda key: len(dumps_text(value[key]))))
    return name if name.isascii() and name.isidentifier() and len(name) < 50 else None


def _shape(value: Any, depth: int) -> str:
    if isinstance(value, str):
        return f"string({len(value)} chars)" if len(value) > 200 else "string"
    if isinstance(value, list):
        return f"array({len(value)})" + (f" of {_shape(value[0], depth - 1)}" if value and depth else "")
    if isinstance(value, dict):
        if not depth:
            return f"object({len(value)} keys)"
        fields = [f"{key[:50]}: {_shape(value[key], depth - 1)}" for key in list(value)[:_MAX_KEYS]]
        return "{" + ", ".join(fields + ["…"] * (len(value) > _MAX_KEYS)) + "}"
    return "null" if value is None else "boolean" if isinstance(value, bool) else "number"


def _preview(value: Any, room: int) -> str:
    """Long strings and lists are cut inside, so that the fields after them still show."""
    text = value if isinstance(value, str) else json.dumps(_cut(value, room // 3, 5), ensure_ascii=False)
    return text if len(text) <= room else f"{text[:room]}…"


def _cut(value: Any, chars: int, depth: int) -> Any:
    if isinstance(value, str):
        return value if len(value) <= chars else f"{value[:chars]}…"
    if isinstance(value, list | dict) and not depth:
        return "…"
    if isinstance(value, list):
        return [_cut(item, chars // 2, depth - 1) for item in value[:3]] + ["…"] * (len(value) > 3)
    if isinstance(value, dict):
        return {key: _cut(value[key], chars, depth - 1) for key in list(value)[:_MAX_KEYS]}
    return value
