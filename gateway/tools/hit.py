"""What the gateway knows of a tool that search has found: what it needs, and how its copies differ."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from gateway.context import Caller
from gateway.protocol.codec import Json
from gateway.runtime.server import Server
from gateway.settings.secrets import looks_secret
from gateway.settings.specs import ServerSpec
from gateway.tools.registry import Registry
from gateway.tools.schemas import properties_of
from gateway.tools.tool import Tool

# On the scale of search's scores, so they decide between near-equals only.
NOT_READY = -0.15
OF_THE_PROJECT = 0.04
HAS_WORKED = 0.03
DIFFERENCE_CHARS = 300
_HOST = re.compile(r"[\w+]+://(?:.*@)?([\w.:-]+)")


@dataclass(frozen=True)
class Hit:
    tools: list[Tool]
    """The same tool on each of its servers, best first."""
    facts: Json
    """`needs`, `copies`, `more_copies` and `for`, where they apply."""


class Facts:
    """For one search, in which each server's files are looked at once."""

    def __init__(self, registry: Registry, caller: Caller, successes: Mapping[str, int]) -> None:
        self._successes = successes
        self._registry = registry
        self._shows_launch = caller.profile is None
        self._needs_of_server = cache(lambda server: list(self._server_needs(server)))

    def favour(self, tool: Tool) -> float:
        is_of_the_project = bool(tool.upstream and tool.upstream.spec.project)
        has_worked = bool(self._successes.get(tool.full_name))
        return NOT_READY * bool(self.needs(tool)) + OF_THE_PROJECT * is_of_the_project + HAS_WORKED * has_worked

    def needs(self, tool: Tool) -> list[str]:
        """What must happen before a call can work."""
        if not (server := tool.upstream):
            return list(dict.fromkeys(need for part in tool.parts for need in self.needs(part)))
        spec = server.spec
        # A provider's address may do as well as a key: a local one needs none.
        has_key = spec.secrets.values or spec.entry.config or any(looks_secret(one) or "URL" in one for one in spec.env)
        lacks_key = (tool.requires_auth and not has_key) or spec.setup_advice(self._registry.config.source.path)
        return [
            *self._needs_of_server(server),
            *(["credentials"] if lacks_key and not self._successes.get(tool.full_name) else []),
        ]

    def hit(self, tools: list[Tool], copies: int, query: str | None) -> Hit:
        facts = {
            "needs": self.needs(tools[0]),
            "copies": self._differences(tools) if len(tools) > 1 else None,
            "more_copies": copies - len(tools),
            "for": query and _cut(query, 60),
        }
        return Hit(tools, {key: value for key, value in facts.items() if value})

    def _server_needs(self, server: Server) -> Iterator[str]:
        if server.spec.problem:
            yield "setup"
        if not self._registry.is_installed(server):
            yield "install"
        if server.spec.entry.url and "To sign in" in (server.snapshots.last_error or ""):
            yield "sign-in"

    def _differences(self, tools: list[Tool]) -> dict[str, str]:
        traits = {tool.full_name: list(self._traits(tool)) for tool in tools}
        shared = set.intersection(*map(set, traits.values()))
        differences = {}
        for name, each in traits.items():
            own = dict.fromkeys(text for text, value in each if (text, value) not in shared)
            differences[name] = _cut("; ".join(own) or "nothing sets it apart", DIFFERENCE_CHARS // len(tools))
        return differences

    def _traits(self, tool: Tool) -> Iterator[tuple[str, str]]:
        """Each as it is shown, with a value that is only compared, since it may be secret."""
        needs = self.needs(tool)
        yield f"needs {', '.join(needs)}" if needs else "ready", ""
        yield from [("has worked before", "")] if self._successes.get(tool.full_name) else ()
        if tool.upstream:
            spec = tool.upstream.spec
            yield "this project's" if spec.project else "global", ""
            yield from [(spec.secrets.hide(spec.description), "")] if spec.description else ()
            yield from _launch_traits(spec) if self._shows_launch else ()
        yield from ((f"takes {name}", "") for name in properties_of(tool.input_schema))


def _launch_traits(spec: ServerSpec) -> Iterator[tuple[str, str]]:
    """Only packages, hosts, files and the names of variables are shown. Any other word might be a key."""
    if spec.package:
        yield f"runs {spec.secrets.hide(str(spec.package))}", ""
    for word in filter(None, [spec.entry.url, *spec.launch.args]):
        if host := _HOST.match(word):
            yield f"at {spec.secrets.hide(host[1])}", word
        elif os.path.exists(spec.folder / word):  # noqa: PTH110 (never raises)
            yield f"on {spec.secrets.hide(word)}", word
        else:
            yield "its own arguments", word
    yield from ((f"its own {name}", value) for name, value in {**spec.env, **spec.entry.headers}.items())


def _cut(text: str, room: int) -> str:
    """In the middle, since the end of a path says the most."""
    return text if len(text) <= room else f"{text[: room // 2]}…{text[1 - room // 2 :]}"
