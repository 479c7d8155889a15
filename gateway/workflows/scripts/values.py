"""Values on their way into and out of a script."""

from __future__ import annotations

import json
import re
from datetime import date, time
from typing import Any

from gateway.protocol.codec import MAX_NESTING, loads
from gateway.results.contents import as_text

# Writing out a longer number takes quadratic time.
_MAX_INTEGER_BITS = 10_000
# Monty hands over what it cannot convert as its repr(), which would pass for an ordinary text.
_UNCONVERTED = re.compile(r"dict_(keys|values|items)\(\[.*\]\)|<(map|filter) object>|(?P<call><coroutine .*>)")


def as_json(value: Any) -> Any:
    """Sets and tuples become lists, instances objects, and dates and other things text. Raises ValueError."""
    return _as_json(value, 0, {})


def _as_json(part: Any, depth: int, known: dict[int, tuple[Any, Any]]) -> Any:
    """A part that occurs twice is converted once, since a short loop can make one occur a billion times."""
    if not isinstance(part, dict | list | tuple | set | frozenset):
        attributes = getattr(part, "attributes", None)
        return _scalar(part) if attributes is None else _as_json(attributes, depth, known)
    if depth >= MAX_NESTING // 2:
        raise ValueError(f"a value may nest {MAX_NESTING // 2} levels deep")
    if id(part) not in known:  # The part is held too, or another could get its id.
        if isinstance(part, dict):
            known[id(part)] = part, {_key(key): _as_json(item, depth + 1, known) for key, item in part.items()}
        else:
            known[id(part)] = part, [_as_json(item, depth + 1, known) for item in part]
    return known[id(part)][1]


def _key(key: Any) -> str:
    if isinstance(key, tuple | frozenset):
        raise ValueError("a tuple cannot be a key in JSON; join its parts into a text")
    return as_text(_scalar(key))


def _scalar(part: Any) -> Any:
    if isinstance(part, str):
        if match := _UNCONVERTED.fullmatch(part):
            raise ValueError("a result lacks its `await`" if match["call"] else f"wrap {part[:40]} in list()")
        return part
    if isinstance(part, int) and part.bit_length() > _MAX_INTEGER_BITS:
        raise ValueError("a number has too many digits")
    if isinstance(part, bytes):
        raise ValueError("bytes are no JSON; use .decode(), after base64.b64encode() if they are no text")
    if part is None or isinstance(part, int | float):
        return part
    return part.isoformat() if isinstance(part, date | time) else str(part)


def well_formed(value: Any) -> Any:
    """With U+FFFD for each half of an emoji, which JavaScript leaves where it cuts a text, and Monty refuses."""
    return loads(json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
