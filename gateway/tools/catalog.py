"""All that the servers offer at one moment. A change makes a new catalog."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gateway.errors import CallError
from gateway.protocol import apps
from gateway.protocol.codec import Json, as_object
from gateway.runtime.server import Server
from gateway.settings.specs import ServerSpec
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


class _Offer:
    """The tools of one server. They pass from catalog to catalog, so that their schemas are not checked again."""

    def __init__(self, server: Server) -> None:
        self._spec, self._snapshot = server.spec, server.snapshots.snapshot
        spec = server.spec
        self._tools = [tool for tool in tools_of(server) if spec.offers(tool.definition["name"])]
        self.claims = [Claim(spec.name, spec.prefix, tool.definition["name"]) for tool in self._tools]

    def is_current(self, server: Server) -> bool:
        return server.spec is self._spec and server.snapshots.snapshot is self._snapshot

    def tools(self, names: Iterator[str], withheld: Mapping[str, CallError]) -> list[Tool]:
        """Takes a listed name for each of them from `names`."""
        for number, tool in enumerate(self._tools):
            name, refusal = next(names), withheld.get(tool.full_name) if withheld else None
            if not tool.listed_name:
                tool.listed_name, tool.refusal = name, refusal
            elif tool.listed_name != name or tool.refusal or refusal or tool.saved_examples:
                self._tools[number] = replace(tool, listed_name=name, refusal=refusal, saved_examples=())
        return self._tools


class Catalog:
    """`local` makes the tools that run inside the gateway from those of the servers, and `reserved` has their names."""

    def __init__(
        self,
        servers: Sequence[Server],
        *,
        reserved: Collection[str],
        local: Callable[[Mapping[str, Tool]], Sequence[Tool]],
        withheld: Mapping[str, CallError],
        previous: Catalog | None,
    ) -> None:
        self._servers = servers
        earlier = previous._offers if previous else {}
        self._offers: dict[Server, _Offer] = {
            server: offer if (offer := earlier.get(server)) and offer.is_current(server) else _Offer(server)
            for server in servers
        }
        names = iter(assign([claim for offer in self._offers.values() for claim in offer.claims], reserved))
        remote = [tool for offer in self._offers.values() for tool in offer.tools(names, withheld)]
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
    def for_pages(self) -> dict[str, list[Tool]]:
        """The tools that the pages of MCP Apps may call, by their own names, where those are free."""
        with_views = {tool.server for tool in self.tools if tool.views}
        found: dict[str, list[Tool]] = {}
        for tool in self.tools:
            if (
                tool.server in with_views
                and tool.name not in self.by_name
                and apps.is_visible_to("app", tool.definition)
            ):
                found.setdefault(tool.name, []).append(tool)
        return found

    @cached_property
    def documents(self) -> list[Document]:
        return [_document(tool) for tool in self.tools if tool.server != OWN_SERVER and tool.is_for_models]


def _by_name(tools: Sequence[Tool]) -> dict[str, Tool]:
    return {name: tool for tool in reversed(tools) for name in (tool.full_name, tool.listed_name)}


def tools_of(server: Server) -> list[Tool]:
    """Also those that its entry hides. They have no listed names yet."""
    spec = server.spec
    return [
        Tool(spec.name, _overridden(definition, spec) if spec.entry.tools else definition, "", server, alias=alias)
        for definition, alias in _definitions(server)
    ]


def _definitions(server: Server) -> Iterator[tuple[Json, Alias | None]]:
    spec, snapshot = server.spec, server.snapshots.snapshot
    tools = snapshot.tools if snapshot else []
    if spec.manifest and spec.manifest.alias_of:
        originals = {tool["name"]: tool for tool in tools}
        for alias in (Alias(name, rules) for name, rules in spec.manifest.shows.items()):
            if alias.target in originals:
                yield alias.definition(originals[alias.target]), alias
    else:
        yield from ((tool, None) for tool in tools)


def _overridden(definition: Json, spec: ServerSpec) -> Json:
    """With the config's word in place of the server's."""
    overrides = spec.entry.tools
    override = next((overrides[name] for name in spec.spellings(definition["name"]) if name in overrides), None)
    if override is None:
        return definition
    hints = dict(as_object(definition.get("annotations")))
    # Clients heed `destructiveHint` only on a tool that is not read-only, so each overrules the other.
    if override.read_only is not None:
        hints |= {"readOnlyHint": override.read_only, **({"destructiveHint": False} if override.read_only else {})}
    if override.destructive is not None:
        hints |= {"destructiveHint": override.destructive, **({"readOnlyHint": False} if override.destructive else {})}
    described = {} if override.description is None else {"description": override.description}
    return {**definition, **described, **({"annotations": hints} if hints else {})}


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
