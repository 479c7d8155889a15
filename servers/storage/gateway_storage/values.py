"""Database values as JSON, without loss."""

import base64
import json
import math
from collections.abc import Iterable
from datetime import date, time
from decimal import Decimal
from typing import Any, TypeVar

from gateway_common.errors import ToolError
from gateway_common.nesting import shallow
from gateway_storage.settings import Settings

Item = TypeVar("Item")

_BYTES = "$base64"


def to_json(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case None | bool() | int() | float() | str():
            return value
        case Decimal():
            return format(value, "f")  # As text, because clients read a JSON number into a float.
        case date() | time():
            return value.isoformat()
        case bytes():
            return {_BYTES: base64.b64encode(value).decode()}
        case list() | tuple():
            return [to_json(item) for item in value]
        case dict():
            return value
    return str(value)


def from_json(value: Any) -> Any:
    """Bytes where the value has the form that `to_json` gives them, or else the value itself."""
    return from_base64(value[_BYTES]) if isinstance(value, dict) and value.keys() == {_BYTES} else value


def from_base64(text: object) -> bytes:
    try:
        return base64.b64decode("".join(str(text).split()), validate=True)
    except ValueError as error:
        raise ToolError("invalid_arguments", f"The value is not base64 ({error}). Encode it again.") from None


def read_json(stored: bytes | str) -> Any:
    """The value, or else the text as it is stored, where that is no JSON that a reply could carry."""
    try:
        value = shallow(json.loads(stored))
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()  # Fails on half a surrogate pair too.
    except (ValueError, RecursionError):
        return read_text(stored) if isinstance(stored, bytes) else stored
    return value


def read_text(stored: bytes) -> str | bytes:
    try:
        return stored.decode()
    except ValueError:
        return stored


def json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def take(items: Iterable[Item], settings: Settings, limit: int | None = None) -> tuple[list[Item], bool]:
    """The first items, within the limits of count and size, and whether any were left."""
    taken: list[Item] = []
    count = min(limit or settings.max_rows, settings.max_rows)
    room = settings.max_read_bytes
    for item in items:
        room -= len(str(item))
        if room < 0 and not taken:
            advice = "Select a part of it, or raise max_read_bytes in this server's config."
            raise ToolError("too_large", f"One row is over {settings.max_read_bytes:,} bytes. {advice}")
        if room < 0 or len(taken) == count:
            return taken, True
        taken.append(item)
    return taken, False
