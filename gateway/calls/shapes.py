"""Learns the shape of a tool's value from its first results, for tools that declare none."""

from __future__ import annotations

from collections.abc import Hashable

from gateway.calls.call import Call, Handler
from gateway.context import Caller
from gateway.protocol.codec import Json
from gateway.protocol.content import value_of
from gateway.protocol.eras import needs_input
from gateway.results.sizes import off_loop_if_large
from gateway.tools.shapes import schema_of
from gateway.tools.tool import OWN_SERVER, Tool

RESULTS_SAMPLED = 5
_MAX_TOOLS = 1000


class LearnShapes:
    """A result's keys can be data, so they stay in memory, and with the caller and project that got them."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, list[Json]] = {}

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        result = await call_next(call)
        if call.tool.server == OWN_SERVER:
            return result
        key = _key(call.tool, call.caller)
        if len(self._seen.get(key, ())) < RESULTS_SAMPLED and not (result.get("isError") or needs_input(result)):
            schema = await off_loop_if_large(_schema_of_value, result)
            self._seen.setdefault(key, []).append(schema)
            if len(self._seen) > _MAX_TOOLS:
                del self._seen[next(iter(self._seen))]
        return result

    def seen(self, tool: Tool, caller: Caller) -> list[Json]:
        return self._seen.get(_key(tool, caller), [])


def _key(tool: Tool, caller: Caller) -> Hashable:
    return caller.identity, caller.client.project, tool.full_name, tool.digest


def _schema_of_value(result: Json) -> Json:
    return schema_of(value_of(result))
