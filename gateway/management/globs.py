"""Finds the names and globs in a config that match nothing. A misspelt `ask` or `deny` protects nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from gateway.errors import nearest
from gateway.runtime.server import Server
from gateway.settings.ask import DESTRUCTIVE, globs_in
from gateway.tools.registry import Registry


def unmatched_globs(registry: Registry) -> Iterator[str]:
    """A sentence for each. A glob is passed over if it may be about a server whose tools are not known yet."""
    config, catalog = registry.config, registry.catalog
    known = [server for server in registry.servers.values() if server.snapshots.snapshot]
    unknown = set(config.servers) - {server.spec.name for server in known}

    def decidable(globs: Sequence[str]) -> list[str]:
        return [glob for glob in globs if not _is_open_ended(glob, unknown)]

    for server in known:
        yield from _of_server(server)
    spellings = list(catalog.by_name)
    full_names = [tool.full_name for tool in catalog.by_name.values()] + [one.full_name for one in catalog.prompts]
    yield from _unmatched("pinnedTools", decidable(config.settings.pinned_tools), spellings)
    askable = [spelling for tool in dict.fromkeys(catalog.by_name.values()) for spelling in tool.spellings]
    asked = decidable(globs_in(config.settings.ask))
    yield from _unmatched("the 'ask' of mcpSettings", asked, askable, [DESTRUCTIVE, *askable])
    for name, profile in config.profiles.items():
        yield from _unmatched(f"the 'allow' of profile {name!r}", decidable(profile.allow), full_names)
        deniable = [*full_names, *spellings, *config.servers]
        yield from _unmatched(f"the 'deny' of profile {name!r}", decidable(profile.deny), deniable)


def _of_server(server: Server) -> Iterator[str]:
    spec, entry = server.spec, server.spec.entry
    assert server.snapshots.snapshot
    shown = spec.manifest.shows if spec.manifest and spec.manifest.alias_of else None
    tools = list(shown or (tool["name"] for tool in server.snapshots.snapshot.tools))
    spellings = [spelling for tool in tools for spelling in spec.spellings(tool)]
    for key, globs in (
        ("includeTools", entry.include_tools),
        ("excludeTools", entry.exclude_tools),
        ("ask", globs_in(entry.ask)),
        ("cache", entry.cache),
        ("tools", list(entry.tools)),
    ):
        if isinstance(globs, list):
            suggestions = [*tools, DESTRUCTIVE] if key == "ask" else tools
            yield from _unmatched(f"the {key!r} of server {spec.name!r}", globs, spellings, suggestions)


def _is_open_ended(glob: str, unknown_servers: set[str]) -> bool:
    is_about_resources = ":" in glob or "/" in glob
    server = glob.partition(".")[0]
    may_be_unknown = any(fnmatchcase(name, server) or glob.startswith(f"{name}_") for name in unknown_servers)
    return glob == "*" or is_about_resources or may_be_unknown


def _unmatched(
    place: str, globs: Sequence[str], names: Sequence[str], suggestions: Sequence[str] | None = None
) -> Iterator[str]:
    for glob in globs:
        if not any(fnmatchcase(name, glob) for name in names):
            whole_servers = [f"{name.partition('.')[0]}.*" for name in names if "." in name]
            close = nearest(glob, suggestions or dict.fromkeys([*whole_servers, *names]))
            yield f"{glob!r} in {place} matches nothing." + (f" Did you mean {close[0]!r}?" if close else "")
