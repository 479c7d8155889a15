"""What is wrong with the config and its workflows, each with the line that it is about."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway.errors import CallError, ConfigError
from gateway.files import read_text
from gateway.management.globs import unmatched_globs
from gateway.management.jsonc import outline
from gateway.settings.clients import Location
from gateway.settings.config import Config
from gateway.settings.dialects import project_folder
from gateway.settings.workflows import files_in
from gateway.tools.registry import Registry

_NAMED_LINE = re.compile(r"\bline (\d+)")
_MENTION = re.compile(r"""(?<!\w)(['"])(.+?)\1(?!\w)|\b(mcpSettings)\b""")
_ABOUT_A_SERVER = re.compile(r"Server |In server |For tool ")


@dataclass(frozen=True)
class Problem:
    message: str
    file: str
    line: int | None = None
    text: str = ""
    """Of that line."""


def config_problems(unreadable: str | None, registries: Mapping[Path | None, Registry]) -> list[Problem]:
    """`unreadable` says why the whole config cannot be used. `registries` are by project, with None for the rest."""
    config = registries[None].config
    if unreadable:  # All else is about the last good config, whose lines may have moved.
        env_file = config.source.env_file
        return [_located(unreadable, env_file if unreadable.startswith(str(env_file)) else config.source.path)]
    keys = {project_folder(key, config.path): key for key in config.document.get("projects") or ()}
    found: dict[str, Problem] = {}
    for project, registry in registries.items():
        for message, file, section in _problems_in(registry, ("projects", keys[project]) if project in keys else ()):
            if message not in found:
                found[message] = _located(message, file, section)
    return list(found.values())


def _problems_in(registry: Registry, project_section: Location) -> Iterator[tuple[str, Path, Location]]:
    """A server that only lacks a value is left out, since its own state says so."""
    config = registry.config
    lacking = {spec.setup_advice(config.path) for spec in config.servers.values()}
    lacking |= {spec.problem for spec in config.servers.values() if "is skipped" not in (spec.problem or "")}
    # A global glob may be about another project's tools, so each registry answers only for its own servers' globs.
    globs = [one for one in unmatched_globs(registry) if not config.projects or " of server " in one]
    for warning in (one for one in (*config.warnings, *globs) if one not in lacking):
        section = project_section or (("mcpServers",) if _ABOUT_A_SERVER.match(warning) else ())
        yield warning, config.path, section
    for name in config.workflows:
        tool = registry.catalog.by_name.get(f"workflow.{name}")
        if tool and type(tool.refusal) is CallError:
            file = _workflow_file(name, config)
            yield tool.refusal.message, file or config.path, () if file else ("workflows",)


def line_about(message: str, text: str, section: Sequence[str] = ()) -> int | None:
    """Messages quote the names and keys that they are about, so following those in turn leads to the place."""
    places = list(outline(text))
    here, line = tuple(section), None
    if here not in {path for path, _, _ in places}:
        here = ()
    for mention in _MENTION.finditer(re.split(r"[Dd]id you mean", message)[0]):
        word = mention[2] or mention[3]
        is_whole = any(word in (path[-1], value) for path, _, value in places)
        for step in [word] if is_whole else word.split("."):  # Such as 'steps.0.tool'.
            inside = (place for place in places if place[0][: len(here)] == here and place[0] != here)
            here, line = next(((path, at) for path, at, value in inside if step in (path[-1], value)), (here, line))
    return line


def _located(message: str, file: Path, section: Sequence[str] = ()) -> Problem:
    with contextlib.suppress(OSError, ConfigError, IndexError, ValueError, RuntimeError):  # It is broken, or changed.
        text = read_text(file)
        named = _NAMED_LINE.search(message)
        line = int(named[1]) if named else line_about(message, text, section) if "json" in file.suffix else None
        if line:
            return Problem(message, str(file), line, text.split("\n")[line - 1].strip()[:300])
    return Problem(message, str(file))


def _workflow_file(name: str, config: Config) -> Path | None:
    declared = (config.document.get("workflows") or {}).get(name)
    if declared is None:
        return next((path for path in files_in(config.source.folder) if path.stem == name), None)
    return config.source.folder / declared if isinstance(declared, str) else None
