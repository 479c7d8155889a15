"""What the model is told about the gateway and its servers."""

from __future__ import annotations

from gateway.runtime.server import Server
from gateway.tools.view import ClientView

# Some clients cut instructions here.
MAX_BYTES = 2000
MAX_SERVER_CHARS = 10_000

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


def instructions(view: ClientView) -> str:
    registry, caller = view.registry, view.caller
    servers = registry.servers_for(caller)
    parts = [_SEARCH if view.is_in_search_mode else _ALL, _REFERENCES]
    if missing := [one.spec.name for one in registry.unlisted(caller) if not registry.is_installed(one)]:
        way = "gateway_install_server asks the user, who can also run `gateway servers install NAME`"
        parts.append(f"Not installed, so their tools are not known yet ({way}): {_names(missing, 400)}.")
    if servers:
        parts.append(_servers(servers, MAX_BYTES - _size(parts) - 100))
    for server in servers:
        if (snapshot := server.snapshots.snapshot) and snapshot.instructions.strip():
            tools = f" (its tools start with {server.spec.prefix}_)" if server.spec.prefix else ""
            section = f"## {server.spec.name}{tools}\n{snapshot.instructions.strip()[:MAX_SERVER_CHARS]}"
            # What does not fit in search mode comes with gateway_describe_tool.
            if not view.is_in_search_mode or _size([*parts, section]) <= MAX_BYTES:
                parts.append(section)
    return "\n\n".join(parts)


def _servers(servers: list[Server], room: int) -> str:
    names = [server.spec.name for server in servers]
    described = [
        f"{one.spec.name} ({one.spec.description})" if one.spec.description else one.spec.name for one in servers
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
