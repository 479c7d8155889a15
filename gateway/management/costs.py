"""What tools take of a model's context."""

from __future__ import annotations

from dataclasses import dataclass

from gateway.context import Caller
from gateway.protocol.codec import dumps_text
from gateway.tools.registry import Registry
from gateway.tools.tool import Tool

CHARS_PER_TOKEN = 4


@dataclass(frozen=True)
class Cost:
    """Of one server's tools, when all are listed."""

    name: str
    tools: int
    characters: int
    tokens: int
    is_listed: bool
    """False under `"listed": false`, where the figures say what listing them would cost."""


def costs(registry: Registry, caller: Caller) -> list[Cost]:
    """The highest first."""
    by_server: dict[str, list[Tool]] = {}
    for tool in registry.tools_for(caller):
        by_server.setdefault(tool.server, []).append(tool)
    found = []
    for name, tools in by_server.items():
        listed = [tool for tool in tools if tool.is_listed_by_default]  # Of workflows, only some may be.
        characters = sum(map(listed_characters, listed or tools))
        found.append(Cost(name, len(listed or tools), characters, characters // CHARS_PER_TOKEN, bool(listed)))
    return sorted(found, key=lambda cost: -cost.characters)


def listed_characters(tool: Tool) -> int:
    is_limited = tool.upstream and tool.upstream.spec.max_result_chars
    return len(dumps_text(tool.listed(with_output_schema=not is_limited)))
