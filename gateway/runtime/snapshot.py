"""What a child offers, read from it in full."""

from __future__ import annotations

import asyncio
import contextlib
import json
from typing import Literal

import pydantic_core
from pydantic import BaseModel

from gateway.errors import METHOD_NOT_FOUND, CallError, Code, RpcError
from gateway.protocol.codec import Json, as_object, loads
from gateway.runtime.link import Link

MAX_ITEMS = 10_000
# Tools are what matters; a child that hangs on another list must not lose them.
OTHER_LISTS_SECONDS = 3.0


class Snapshot(BaseModel):
    format: Literal[1] = 1
    instructions: str = ""
    tools: list[Json] = []
    prompts: list[Json] = []
    resources: list[Json] = []
    templates: list[Json] = []
    has_resources: bool = False
    has_completions: bool = False


async def take_snapshot(link: Link, earlier: Snapshot | None) -> Snapshot:
    earlier = earlier or Snapshot()

    async def optional(capability: str, method: str, key: str, name: str, fallback: list[Json]) -> list[Json]:
        if link.capability(capability) is None:
            return []
        with contextlib.suppress(RpcError, CallError, TimeoutError):
            async with asyncio.timeout(OTHER_LISTS_SECONDS):
                return (await _list_all(link, method, key, name))[:MAX_ITEMS]
        return fallback

    tools, prompts, resources, templates = await asyncio.gather(
        _list_tools(link),
        optional("prompts", "prompts/list", "prompts", "name", earlier.prompts),
        optional("resources", "resources/list", "resources", "uri", earlier.resources),
        optional("resources", "resources/templates/list", "resourceTemplates", "uriTemplate", earlier.templates),
    )
    return Snapshot(
        instructions=str(_well_formed(link.hello).get("instructions") or ""),
        tools=tools,
        prompts=prompts,
        resources=resources,
        templates=templates,
        has_resources=link.capability("resources") is not None,
        has_completions=link.capability("completions") is not None,
    )


async def _list_tools(link: Link) -> list[Json]:
    """Asked even of a child that declares no tools, since some forget to."""
    is_declared = link.capability("tools") is not None
    try:
        async with asyncio.timeout(None if is_declared else OTHER_LISTS_SECONDS):
            tools = await _list_all(link, "tools/list", "tools", "name")
    except (RpcError, TimeoutError) as error:
        if is_declared and getattr(error, "code", None) != METHOD_NOT_FOUND:
            raise
        return []
    if len(tools) > MAX_ITEMS:
        raise CallError(Code.TOO_LARGE, f"It lists more than {MAX_ITEMS:,} tools, the limit for one server.")
    return tools


def _well_formed(message: Json) -> Json:
    """JavaScript leaves half an emoji where it cuts a text, and most other languages refuse the message over it."""
    try:
        pydantic_core.to_json(message)
    except ValueError:
        return as_object(loads(json.dumps(message, ensure_ascii=False).encode(errors="replace")))
    return message


async def _list_all(link: Link, method: str, key: str, name: str) -> list[Json]:
    items: dict[str, Json] = {}
    cursors: set[str] = set()
    params: Json = {}
    while len(items) <= MAX_ITEMS and len(cursors) <= MAX_ITEMS:
        page = _well_formed(await link.request(method, params))
        for item in page[key] if isinstance(page.get(key), list) else ():
            if isinstance(as_object(item).get(name), str):
                items.setdefault(item[name], item)
        cursor = page.get("nextCursor")
        if not isinstance(cursor, str) or cursor in cursors:
            break
        cursors.add(cursor)
        params = {"cursor": cursor}
    return list(items.values())
