"""Tools for values under keys."""

from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from gateway_common.tools import Call, Example, Toolset
from gateway_storage.kv import decode, encode
from gateway_storage.state import State
from gateway_storage.values import json_text

tools = Toolset("database")

Key = Annotated[str, Field(min_length=1), "The key."]


class Stored(TypedDict):
    key: str
    ttl: float | None


class Found(TypedDict):
    found: bool
    value: Any


class Deleted(TypedDict):
    deleted: bool


class Published(TypedDict):
    receivers: int


@tools.tool(
    read_only=False,
    open_world=False,
    idempotent=True,
    time_ms=5,
    examples=[Example({"key": "last_page", "value": "17", "ttl": 3600}, {"key": "last_page", "ttl": 3600})],
)
async def kv_set(
    call: Call[State],
    key: Key,
    value: Annotated[Any, "Text, or any other JSON value."],
    ttl: Annotated[float | None, Field(ge=0, le=1e10), "Seconds until it expires. Default, or 0: never."] = None,
) -> Stored:
    """Store or cache a value under a key, with an optional time to live, in Redis or else in a local file."""
    await call.state.run(lambda _: call.state.key_values.set(key, encode(value), ttl))
    return Stored(key=key, ttl=ttl or None)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=5,
    examples=[Example({"key": "last_page"}, {"found": True, "value": "17"})],
)
async def kv_get(call: Call[State], key: Key) -> Found:
    """Get the value that is stored or cached under a key. It is null if the key is missing or has expired."""
    stored = await call.state.run(lambda _: call.state.key_values.get(key))
    return Found(found=stored is not None, value=None if stored is None else decode(stored))


@tools.tool(
    read_only=False,
    open_world=False,
    idempotent=True,
    time_ms=5,
    examples=[Example({"key": "last_page"}, {"deleted": True})],
)
async def kv_delete(call: Call[State], key: Key) -> Deleted:
    """Remove a key and its value from the key-value store, and say whether it was there."""
    return Deleted(deleted=await call.state.run(lambda _: call.state.key_values.delete(key)))


@tools.tool(
    read_only=False,
    open_world=False,
    destructive=False,
    time_ms=5,
    examples=[Example({"channel": "scrapes", "message": "done"}, {"receivers": 0})],
)
async def publish(
    call: Call[State],
    channel: Annotated[str, Field(min_length=1), "The channel's name."],
    message: Annotated[Any, "Text. Any other value is sent as JSON."],
) -> Published:
    """Publish a message on a Redis pub/sub channel, and count the subscribers that received it."""
    text = message if isinstance(message, str) else json_text(message)
    return Published(receivers=await call.state.run(lambda _: call.state.key_values.publish(channel, text)))
