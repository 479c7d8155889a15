"""Which server a resource URI belongs to. A URI stays as it is, unless two servers use it."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Mapping
from urllib.parse import quote, unquote

from gateway.context import Caller
from gateway.errors import RESOURCE_NOT_FOUND, CallError, Code, RpcError
from gateway.protocol import apps
from gateway.protocol.codec import Json, as_object
from gateway.runtime.server import Server
from gateway.tools.listing.fields import resource_fields

QUALIFIED = "gateway://servers/"
# Clients show a view only if its URI keeps the scheme.
QUALIFIED_VIEW = f"{apps.SCHEME}gateway.servers/"
MAX_REMEMBERED_LINKS = 10_000


class Resources:
    def __init__(self, servers: Callable[[], Mapping[str, Server]]) -> None:
        self._current_servers = servers
        self._linked: OrderedDict[str, str] = OrderedDict()
        self._owners: dict[str, list[str]] | None = None
        self._templates: list[tuple[str, str]] = []

    def forget_listings(self) -> None:
        self._owners = None

    def listed(self, caller: Caller, *, templates: bool) -> list[Json]:
        key = "uriTemplate" if templates else "uri"
        return [
            {**resource_fields(item, item[key]), key: self.listed_uri(name, item[key])}
            for name, server in self._servers.items()
            if (snapshot := server.snapshots.snapshot)
            for item in (snapshot.templates if templates else snapshot.resources)
            if caller.may_use(f"{name}.{item[key]}")
        ]

    def listed_uri(self, server: str, uri: str) -> str:
        return _qualified(server, uri) if len(self._listings().get(uri, ())) > 1 else uri

    def find(self, uri: str, caller: Caller) -> tuple[Server, str]:
        """The server of a URI or a template, and how that server spells it."""
        if uri.startswith(QUALIFIED):
            name, _, own = uri.removeprefix(QUALIFIED).partition("/")
            servers = [unquote(name)]
        elif uri.startswith(QUALIFIED_VIEW):
            name, _, rest = uri.removeprefix(QUALIFIED_VIEW).partition("/")
            servers, own = [unquote(name)], apps.SCHEME + rest
        else:
            servers, own = self._claimants(uri) or self._servers_with_resources(), uri
        servers = [name for name in servers if name in self._servers and caller.may_see(name)]
        if len(servers) != 1:
            choices = ", ".join(_qualified(name, uri[:200]) for name in servers[:5])
            advice = f"Name its server, as in {choices}." if servers else "resources/list shows what there is."
            raise RpcError(RESOURCE_NOT_FOUND, f"Resource not found: {uri[:200]}. {advice}", {"uri": uri})
        if not caller.may_use(f"{servers[0]}.{own}"):
            raise CallError(Code.FORBIDDEN, f"Your profile may not read {uri[:200]}. Ask the gateway's owner.")
        return self._servers[servers[0]], own

    def publish(self, server: str, uri: str) -> str:
        """The URI by which a client reaches what this server has just pointed to."""
        claimants = self._claimants(uri)
        if claimants and claimants != [server]:
            return _qualified(server, uri)
        self._linked[uri] = server
        self._linked.move_to_end(uri)
        if len(self._linked) > MAX_REMEMBERED_LINKS:
            self._linked.popitem(last=False)
        return uri

    def publish_block(self, server: str, block: Json) -> Json:
        if block.get("type") == "resource_link" and isinstance(block.get("uri"), str):
            return {**block, "uri": self.publish(server, block["uri"])}
        if block.get("type") == "resource" and isinstance(uri := as_object(block.get("resource")).get("uri"), str):
            return {**block, "resource": {**block["resource"], "uri": self.publish(server, uri)}}
        return block

    @property
    def _servers(self) -> Mapping[str, Server]:
        return self._current_servers()

    def _claimants(self, uri: str) -> list[str]:
        if listed := self._listings().get(uri):
            return listed
        if (linked := self._linked.get(uri)) and linked in self._servers:
            return [linked]
        return list(dict.fromkeys(server for server, template in self._templates if _fits(template, uri)))

    def _servers_with_resources(self) -> list[str]:
        return [
            name
            for name, server in self._servers.items()
            if (known := server.snapshots.snapshot) and known.has_resources
        ]

    def _listings(self) -> dict[str, list[str]]:
        if self._owners is None:
            self._owners, self._templates = {}, []
            for name, server in self._servers.items():
                if snapshot := server.snapshots.snapshot:
                    templates = [item["uriTemplate"] for item in snapshot.templates]
                    self._templates += [(name, template) for template in templates]
                    views = (uri for tool in snapshot.tools if "_meta" in tool for uri in apps.views_of(tool))
                    for uri in {*(item["uri"] for item in snapshot.resources), *templates, *views}:
                        self._owners.setdefault(uri, []).append(name)
        return self._owners


def _qualified(server: str, uri: str) -> str:
    if uri.startswith(apps.SCHEME):
        return f"{QUALIFIED_VIEW}{quote(server, safe='')}/{uri.removeprefix(apps.SCHEME)}"
    return f"{QUALIFIED}{quote(server, safe='')}/{uri}"


def _fits(template: str, uri: str) -> bool:
    """Whether the URI has the template's fixed parts, in order. Its server judges the rest."""
    first, *rest = template.split("{")
    position = len(first) if uri.startswith(first) else -1
    for literal in (part.partition("}")[2] for part in rest):
        if position >= 0 and (position := uri.find(literal, position)) >= 0:
            position += len(literal)
    return position >= 0 and (bool(rest) or uri == template)
