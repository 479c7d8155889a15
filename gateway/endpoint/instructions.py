"""What the model is told about the gateway and its servers."""

from __future__ import annotations

from collections import OrderedDict

from gateway.protocol.codec import Json, as_object
from gateway.protocol.content import result_of, with_note
from gateway.protocol.eras import needs_input
from gateway.runtime.server import Server
from gateway.tools.tool import OWN_SERVER
from gateway.tools.view import ClientView

# Some clients cut instructions here.
MAX_BYTES = 2000
MAX_SERVER_CHARS = 10_000
_MAX_CLIENTS = 10_000

_ALL = (
    "This gateway joins several MCP servers. A server is installed (after asking the user) and started by its first "
    "call. For a tool that you do not see, use gateway_search_tools, then gateway_call_tool."
)
_SEARCH = (
    "This gateway has many tools that are not listed. Find them with gateway_search_tools, by short phrases, then call "
    "one with gateway_call_tool (or gateway_call_readonly_tool). gateway_describe_tool gives the full schema."
)
_REFERENCES = (
    "A large result{of} comes as a gateway://results/ID reference. Pass it as any tool's argument, with #JMESPath "
    "for a part, instead of reading it; gateway_read_result reads it."
)


class Instructions:
    """Gives each client a server's instructions once: at the start, or else with the server's first hit or call."""

    def __init__(self) -> None:
        self._told: OrderedDict[str, set[str]] = OrderedDict()

    def at_start(self, view: ClientView) -> str:
        servers = view.registry.servers_for(view.caller)
        parts, told = _overview(view, servers), self._told_to(view)
        told.clear()
        for server in servers:
            if own := _instructions_of(server):
                tools = f" (its tools start with {server.spec.prefix}_)" if server.spec.prefix else ""
                section = f"## {server.spec.name}{tools}\n{own}"
                is_ready = server.spec.entry.listed and view.registry.is_installed(server)
                if view.lists_tools_of(server) or (is_ready and _size([*parts, section]) <= MAX_BYTES):
                    parts.append(section)
                    told.add(server.spec.name)
        return "\n\n".join(parts)

    def added_to(self, result: Json, name: str, arguments: object, view: ClientView) -> Json:
        """The result of a call to the tool `name`, with what the model has not been told yet."""
        tools = view.registry.catalog.by_name
        tool = tools.get(name)
        if tool and tool.server == OWN_SERVER:
            if tool.name == "search_tools":
                return self._added_to_hits(result, view)
            if tool.name in ("call_tool", "call_readonly_tool"):
                tool = tools.get(str(as_object(arguments).get("name")))
        server = tool and tool.upstream
        if not server or view.lists_tools_of(server) or not (own := _instructions_of(server)) or needs_input(result):
            return result
        if server.spec.name in (told := self._told_to(view)):
            return result
        told.add(server.spec.name)
        return with_note(result, f"Instructions of server {server.spec.name!r}:\n{own}")

    def _added_to_hits(self, result: Json, view: ClientView) -> Json:
        """Long ones wait for the first call, since most hits are never called."""
        found = as_object(result.get("structuredContent"))
        # Requests outside a session may belong to different conversations.
        told = self._told_to(view) if view.caller.client.is_connection else set()
        added: dict[str, str] = {}
        for tool in (view.registry.catalog.by_name.get(hit["name"]) for hit in found.get("tools", ())):
            own = _instructions_of(tool.upstream) if tool and tool.upstream and tool.server not in told else ""
            if tool and own and _size([*added.values(), own]) <= MAX_BYTES:
                added[tool.server] = own
                told.add(tool.server)
        return {**result, **result_of({**found, "server_instructions": added})} if added else result

    def _told_to(self, view: ClientView) -> set[str]:
        if len(self._told) > _MAX_CLIENTS:
            self._told.popitem(last=False)
        return self._told.setdefault(view.caller.client.id, set())


def _instructions_of(server: Server) -> str:
    snapshot = server.snapshots.snapshot
    return snapshot.instructions.strip()[:MAX_SERVER_CHARS] if snapshot else ""


def _overview(view: ClientView, servers: list[Server]) -> list[str]:
    registry = view.registry
    parts = [_SEARCH if view.is_in_search_mode else _ALL]
    if limited := [server.spec.name for server in servers if server.spec.max_result_chars]:
        parts.append(_REFERENCES.format(of="" if len(limited) == len(servers) else f" of {_names(limited, 200)}"))
    if missing := [one.spec.name for one in registry.unlisted(view.caller) if not registry.is_installed(one)]:
        way = "gateway_install_server asks the user, who can also run `gateway servers install NAME`"
        parts.append(f"Not installed, so their tools are not known yet ({way}): {_names(missing, 400)}.")
    if servers:
        parts.append(_servers(servers, MAX_BYTES - _size(parts) - 100))
    return parts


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
