"""All that the servers offer at one moment. A change makes a new catalog."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from gateway.errors import CallError
from gateway.protocol.codec import Json
from gateway.runtime.server import Server
from gateway.tools.aliases import Alias
from gateway.tools.names import Claim, assign
from gateway.tools.search import Document
from gateway.tools.tool import OWN_SERVER, Tool


@dataclass(frozen=True)
class Prompt:
    upstream: Server
    definition: Json
    listed_name: str

    @property
    def full_name(self) -> str:
        return f"{self.upstream.spec.name}.{self.definition['name']}"


class Catalog:
    """`local` makes the tools that run inside the gateway from those of the servers, and `reserved` has their names."""

    def __init__(
        self,
        servers: Sequence[Server],
        *,
        reserved: Collection[str],
        local: Callable[[Mapping[str, Tool]], Sequence[Tool]],
        withheld: Mapping[str, CallError],
    ) -> None:
        self._servers = servers
        offered = [(server, *offer) for server in servers for offer in _offers(server)]
        claims = [Claim(server.spec.name, server.spec.prefix, definition["name"]) for server, definition, _ in offered]
        names = assign(claims, reserved)
        remote = [
            Tool(
                server.spec.name,
                definition,
                name,
                server,
                alias=alias,
                refusal=withheld.get(f"{server.spec.name}.{definition['name']}"),
            )
            for (server, definition, alias), name in zip(offered, names, strict=True)
        ]
        known = _by_name(remote)
        own = local(known)
        self.tools = [tool for tool in (*own, *remote) if not tool.refusal]
        self.by_name = known | _by_name(own)

    @cached_property
    def prompts(self) -> list[Prompt]:
        snapshots = [(server, snapshot) for server in self._servers if (snapshot := server.snapshots.snapshot)]
        offered = [(server, definition) for server, snapshot in snapshots for definition in snapshot.prompts]
        names = assign(
            [Claim(server.spec.name, server.spec.prefix, definition["name"]) for server, definition in offered]
        )
        return [Prompt(*offer, name) for offer, name in zip(offered, names, strict=True)]

    @cached_property
    def documents(self) -> list[Document]:
        return [_document(tool) for tool in self.tools if tool.server != OWN_SERVER]


def _by_name(tools: Sequence[Tool]) -> dict[str, Tool]:
    return {name: tool for tool in reversed(tools) for name in (tool.full_name, tool.listed_name)}


def _offers(server: Server) -> Iterator[tuple[Json, Alias | None]]:
    spec, snapshot = server.spec, server.snapshots.snapshot
    tools = snapshot.tools if snapshot else []
    if spec.manifest and spec.manifest.alias_of:
        originals = {tool["name"]: tool for tool in tools}
        for alias in (Alias(name, rules) for name, rules in spec.manifest.shows.items()):
            if alias.target in originals and spec.offers(alias.name):
                yield alias.definition(originals[alias.target]), alias
    else:
        yield from ((tool, None) for tool in tools if spec.offers(tool["name"]))


def _document(tool: Tool) -> Document:
    return Document(
        name=tool.full_name,
        server=tool.server,
        tool=tool.name,
        description=tool.description,
        category=tool.category,
        input_schema=tool.input_schema,
        examples=tool.examples,
        server_description=tool.upstream.spec.description if tool.upstream else "",
        listed_name=tool.listed_name,
    )
