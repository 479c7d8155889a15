"""All that the servers offer at one moment. A change makes a new catalog."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from gateway.children.child import Child
from gateway.errors import CallError
from gateway.protocol.codec import Json
from gateway.tools.aliases import Alias
from gateway.tools.names import Claim, assign
from gateway.tools.search import Document
from gateway.tools.tool import OWN_SERVER, Provider, Tool


@dataclass(frozen=True)
class Prompt:
    child: Child
    definition: Json
    listed_name: str

    @property
    def full_name(self) -> str:
        return f"{self.child.spec.name}.{self.definition['name']}"


class Catalog:
    def __init__(
        self, children: Sequence[Child], providers: Sequence[Provider], withheld: Mapping[str, CallError]
    ) -> None:
        self._children = children
        offered = [(child, *offer) for child in children for offer in _offers(child)]
        claims = [Claim(child.spec.name, child.spec.prefix, definition["name"]) for child, definition, _ in offered]
        names = assign(claims, reserved={name for provider in providers for name in provider.listed_names()})
        remote = [
            Tool(
                child.spec.name,
                definition,
                name,
                child,
                alias=alias,
                refusal=withheld.get(f"{child.spec.name}.{definition['name']}"),
            )
            for (child, definition, alias), name in zip(offered, names, strict=True)
        ]
        known = _by_name(remote)
        local = [tool for provider in providers for tool in provider.tools(known)]
        self.tools = [tool for tool in (*local, *remote) if not tool.refusal]
        self.by_name = known | _by_name(local)

    @cached_property
    def prompts(self) -> list[Prompt]:
        snapshots = [(child, snapshot) for child in self._children if (snapshot := child.known.snapshot)]
        offered = [(child, definition) for child, snapshot in snapshots for definition in snapshot.prompts]
        names = assign([Claim(child.spec.name, child.spec.prefix, definition["name"]) for child, definition in offered])
        return [Prompt(*offer, name) for offer, name in zip(offered, names, strict=True)]

    @cached_property
    def documents(self) -> list[Document]:
        return [_document(tool) for tool in self.tools if tool.server != OWN_SERVER]


def _by_name(tools: Sequence[Tool]) -> dict[str, Tool]:
    return {name: tool for tool in reversed(tools) for name in (tool.full_name, tool.listed_name)}


def _offers(child: Child) -> Iterator[tuple[Json, Alias | None]]:
    spec, snapshot = child.spec, child.known.snapshot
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
        server_description=tool.child.spec.description if tool.child else "",
        listed_name=tool.listed_name,
    )
