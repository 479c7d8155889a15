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


def costs(registry: Registry, caller: Caller) -> list[Cost]:
    """The highest first."""
    sizes: dict[str, list[int]] = {}
    for tool in registry.tools_for(caller):
        sizes.setdefault(tool.server, []).append(listed_characters(tool))
    found = [Cost(name, len(each), sum(each), sum(each) // CHARS_PER_TOKEN) for name, each in sizes.items()]
    return sorted(found, key=lambda cost: -cost.characters)


def listed_characters(tool: Tool) -> int:
    is_limited = tool.upstream and tool.upstream.spec.max_result_chars
    return len(dumps_text(tool.listed(with_output_schema=not is_limited)))
