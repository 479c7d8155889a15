"""What the model is told about the gateway and its servers."""

from __future__ import annotations

from gateway.children.child import Child
from gateway.context import Caller
from gateway.endpoint.front import Front
from gateway.tools.finder import unlisted_servers

# Some clients cut instructions here.
MAX_BYTES = 2000
MAX_CHILD_CHARS = 10_000

_ALL = (
    "This gateway joins several MCP servers. A server is installed (after asking the user) and started by its first "
    "call. For a tool that you do not see, use gateway_search_tools, then gateway_call_tool."
)
_SEARCH = (
    "This gateway has many tools that are not listed. Find them with gateway_search_tools, in plain words, then call "
    "one with gateway_call_tool (or gateway_call_readonly_tool). gateway_describe_tool gives the full schema."
)
_REFERENCES = (
    "A large result comes as a gateway://results/ID reference. Pass it as any tool's argument, with #JMESPath for a "
    "part, instead of reading it; gateway_read_result reads it."
)


def instructions(front: Front, caller: Caller) -> str:
    registry = front.gateway.registry
    children = [child for name, child in registry.supervisor.children.items() if caller.may_see(name)]
    parts = [_SEARCH if front.is_in_search_mode else _ALL, _REFERENCES]
    installer = registry.supervisor.installer
    if missing := [one.spec.name for one in unlisted_servers(registry, caller) if not installer.is_ready(one.spec)]:
        way = "gateway_install_server asks the user, who can also run `gateway servers install NAME`"
        parts.append(f"Not installed, so their tools are not known yet ({way}): {_names(missing, 400)}.")
    if children:
        parts.append(_servers(children, MAX_BYTES - _size(parts) - 100))
    for child in children:
        if (snapshot := child.known.snapshot) and snapshot.instructions.strip():
            tools = f" (its tools start with {child.spec.prefix}_)" if child.spec.prefix else ""
            section = f"## {child.spec.name}{tools}\n{snapshot.instructions.strip()[:MAX_CHILD_CHARS]}"
            # What does not fit in search mode comes with gateway_describe_tool.
            if not front.is_in_search_mode or _size([*parts, section]) <= MAX_BYTES:
                parts.append(section)
    return "\n\n".join(parts)


def _servers(children: list[Child], room: int) -> str:
    names = [child.spec.name for child in children]
    described = [
        f"{one.spec.name} ({one.spec.description})" if one.spec.description else one.spec.name for one in children
    ]
    return f"Servers: {_names(described if _size(described) <= room // 2 else names, room)}."


def _names(names: list[str], room: int) -> str:
    shown: list[str] = []
    for name in names:
        if _size([*shown, name]) > room:
            return f"{', '.join(shown)} and {len(names) - len(shown)} more (see gateway_list_servers)"
        shown.append(name)
    return ", ".join(shown)


def _size(parts: list[str]) -> int:
    return sum(len(part.encode(errors="replace")) + 2 for part in parts)
