"""The manifests in `registry/`: what the gateway knows of a server before it is installed."""

from __future__ import annotations

import functools
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from gateway.settings.home import shipped
from gateway.settings.models import Scope
from gateway.settings.packages import Kind, Launch, Package

_GIT_ADDRESS = re.compile(r"git\+https://([^@#]+?)(?:\.git)?/?(?:[@#]|$)")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ToolPolicy(_Strict):
    cache: bool = False
    cache_with: str | None = None
    """Cache only the calls that give this argument, such as `html`: the others fetch."""
    timeout: float | None = None


class AliasTool(_Strict):
    tool: str | None = None
    """The tool that answers. Default: the one of the same name."""
    description: str | None = None
    rename: dict[str, str] = {}
    """The alias's argument names, each with the name that the tool knows."""
    defaults: dict[str, Any] = {}
    fixed: dict[str, Any] = {}
    """Arguments that the alias sets and does not show. Both of these use the tool's own names."""
    result: str | None = None
    """A JMESPath over the tool's value."""


class Setup(_Strict):
    """A further download that `gateway servers install` offers. The commands are arguments to the install's Python."""

    check: list[str]
    """Exits with 0 where there is nothing to do."""
    question: str
    run: list[str]


class Listing(_Strict):
    """Which entries the shipped snapshot is true of. A *setting* is a variable or an option, or a glob of them."""

    varies_with: list[str] = []
    """Settings that add, remove or change tools."""
    taken_with: list[str] = []
    """Settings without which its tools are others."""


class SandboxNeeds(_Strict):
    """The paths that a server needs in a sandbox. Each is named by the place where its entry gives it.

    A place is `args`, an `--option`, a `$VARIABLE`, a `config.key`, or a fixed `~/path`. With `/..` after it, it stands
    for the folder that holds that file.
    """

    read: list[str] = []
    write: list[str] = []
    reads_data_of: list[str] = []
    """For a bundled server: the other bundled ones whose data folders it may read."""
    otherwise: Literal["project", "repository"] | None = None
    """What it may write if the entry gives none: its client's folder, or the Git repository that holds that."""


class Manifest(_Strict):
    format: Literal[1]
    name: str
    description: str
    category: str = ""
    bundled: bool = False
    package: str | None = None
    version: str = ""
    """The release that the snapshot and these facts come from. Entries are not held to it."""
    repository: str | None = None
    """For a package that people also install straight from Git: the address, without its scheme."""
    command: list[str] = []
    """The program and its subcommand, where the package's own entry point does not serve by itself."""
    requirements: list[str] = []
    """Installed beside the package, where its own bounds are too loose."""
    args: list[str] = []
    extras: list[str] = []
    size_mb: float | None = None
    scope: Scope | None = None
    """The widest sharing that is safe. Default: `user` for a bundled server, else `client`."""
    keeps_state: bool = False
    """Stopping it loses something, such as an open page, so it is not stopped for being idle."""
    on_leave: str | None = None
    """A tool to call for a client that has left, which frees what the server held for that client."""
    env: list[str] = []
    """Variables, or globs of them, that are passed on to the child when set."""
    needs: list[list[str]] = []
    """Of each list it needs one: the variable that comes first, or a setting that does the same."""
    data: str = ""
    """Where it keeps what outlives its process, for people to read."""
    data_files: dict[str, str] = {}
    """Variables that name a file of the user's, which the server would otherwise keep inside its install."""
    makes_folders: bool = False
    """The arguments are folders, and the server exits unless they exist."""
    max_result_chars: int | None = None
    tools: dict[str, ToolPolicy] = {}
    setup: Setup | None = None
    sandbox: SandboxNeeds = SandboxNeeds()
    listing: Listing | None = None
    """A third-party server without one has no snapshot, as its tools are never the same twice."""

    alias_of: str | None = None
    launch_lines: list[str] = []
    shows: dict[str, AliasTool] = {}
    config: dict[str, Any] = {}
    """Defaults for the child's settings."""
    rename_config: dict[str, str] = {}
    """The alias's setting names, each with a dotted path in the child's settings."""

    @property
    def base(self) -> Manifest:
        """The server that really runs."""
        return _parsed(self.alias_of) if self.alias_of else self

    def passed_on(self, variables: Mapping[str, str]) -> dict[str, str]:
        wanted = [*self.base.env, *self.env]
        globs = [one for one in wanted if "*" in one]  # Compiling each plain name as a glob would slow the start.
        return {name: value for name, value in variables.items() if name in wanted or _has_any([name], globs)}

    def unmet_needs(self, launch: Launch, env: Mapping[str, str]) -> list[str]:
        given = _settings(launch, env)
        return [ways[0] for ways in self.needs if not _has_any(given, ways)]

    def snapshot_holds_for(self, launch: Launch, env: Mapping[str, str]) -> bool:
        if self.listing is None or launch.package is None:
            return self.base.bundled
        given, subcommand = _settings(launch, env), self.command[1:]
        return (
            _allows_release(launch.package, self.version)
            and list(launch.args[: len(subcommand)]) == subcommand
            and not _has_any(given, self.listing.varies_with)
            and all(_has_any(given, [setting]) for setting in self.listing.taken_with)
        )


def manifests() -> dict[str, Manifest]:
    return {name: _parsed(name) for name in _texts()}


def manifest_named(name: str) -> Manifest | None:
    return _parsed(name) if name in _texts() else None


def manifest_for_line(line: str) -> Manifest | None:
    return next((one for one in _quoting(line) if line in one.launch_lines), None)


def manifest_for_package(package: Package) -> Manifest | None:
    if package.name:
        source = f"{package.kind}:{package.name}"
        return next((one for one in _quoting(source) if one.package == source), None)
    if package.kind is Kind.PYPI and (address := _GIT_ADDRESS.search(package.spec)):
        repository = address[1].lower()
        return next((one for one in _quoting(repository) if one.repository == repository), None)
    return None


def _quoting(value: str) -> Iterator[Manifest]:
    """Every start looks up each entry, and parsing all manifests for that would take longer than the rest."""
    return (_parsed(name) for name, text in _texts().items() if f'"{value}"' in text)


@functools.cache
def _texts() -> dict[str, str]:
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(shipped("registry").glob("*.toml"))}


@functools.cache
def _parsed(name: str) -> Manifest:
    return Manifest(name=name, **tomllib.loads(_texts()[name]))


def _settings(launch: Launch, env: Mapping[str, str]) -> list[str]:
    """The names of the variables and options that an entry gives its server."""
    options = [word.partition("=")[0] for word in launch.args if word.startswith("-")]
    return [*(name for name, value in env.items() if value), *options]


def _has_any(settings: Sequence[str], globs: Sequence[str]) -> bool:
    return any(fnmatchcase(setting, glob) for setting in settings for glob in globs)


def _allows_release(package: Package, version: str) -> bool:
    """Whether the entry names that release or none. A range, a tag or a Git address may give any other."""
    wanted = re.sub(r"^@?[\w./-]+(\[.*?\])?", "", package.spec).replace(" ", "")
    return package.name is not None and wanted in ("", "@latest", f"@{version}", f"=={version}")
