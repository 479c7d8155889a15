"""JSON in and out, within the stated limits."""

import json
from typing import Any

import pydantic_core

Json = dict[str, Any]

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
MAX_NESTING = 200  # pydantic-core's own limit.


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"the message nests deeper than {MAX_NESTING} levels")


def loads(data: bytes | bytearray | str) -> Any:
    try:
        return pydantic_core.from_json(data, cache_strings="keys")
    except (ValueError, TypeError) as error:
        if "recursion limit" in str(error):
            raise TooDeep from None
    # The fast parser refuses half an emoji, which JavaScript leaves where it cuts a string, and stray bytes.
    try:
        return json.loads(data if isinstance(data, str) else data.decode("utf-8-sig", errors="replace"))
    except RecursionError:
        raise TooDeep from None


def dumps(value: Any) -> bytes:
    try:
        return pydantic_core.to_json(value, inf_nan_mode="null")
    except ValueError:
        return json.dumps(value, separators=(",", ":")).encode()


def dumps_text(value: Any) -> str:
    return dumps(value).decode()


def as_object(value: Any) -> Json:
    """`value` if it is a JSON object, else an empty one: for optional fields that a peer may have got wrong."""
    return value if isinstance(value, dict) else {}


def without(value: Json, *keys: str) -> Json:
    return {key: item for key, item in value.items() if key not in keys}
