"""A config entry, its manifest and the global settings, resolved into all that the gateway needs of a server."""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from gateway.errors import ConfigError, nearest
from gateway.files import digest
from gateway.settings.indexes import with_index
from gateway.settings.manifests import Manifest, manifest_for_line, manifest_for_package, manifest_named, manifests
from gateway.settings.models import Rate, Scope, ServerEntry, Settings
from gateway.settings.packages import Kind, Launch, Package, parse_package, program_name, read_launch_line
from gateway.settings.references import REFERENCE, Reference, named_in_commands
from gateway.settings.sandbox import Policy
from gateway.settings.secrets import Secrets
from gateway.settings.workspace import Workspace

T = TypeVar("T")


@dataclass(frozen=True)
class Deferred:
    """The secrets of an entry that are read only when its server starts. Until then their references stand in it."""

    references: tuple[Reference, ...]
    variables: Mapping[str, str] = field(repr=False)
    """What its commands get."""
    fill: Callable[[Mapping[Reference, str]], ServerSpec] = field(repr=False, compare=False)
    """Resolves the entry anew, with these values."""


@dataclass(frozen=True)
class ServerSpec:
    name: str
    settings: Settings = field(repr=False)
    folder: Path
    workspace: Workspace = field(repr=False)
    project: Path | None = None
    """The project that the entry stands under, if it is not a global one."""
    entry: ServerEntry = field(default_factory=functools.cache(ServerEntry), repr=False)
    manifest: Manifest | None = field(default=None, repr=False)
    launch: Launch = field(default=Launch(None, None, ()), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    config: Mapping[str, Any] = field(default_factory=dict, repr=False)
    secrets: Secrets = field(default_factory=Secrets)
    deferred: Deferred | None = None
    sandbox: Policy | None = field(default=None, repr=False)
    problem: str | None = None
    """Why the server cannot run. Its tools are still listed where they are known."""

    @cached_property
    def qualified_name(self) -> str:
        """Two projects may each have a `db`, whose logs, limits and approvals must stay apart."""
        return f"{self.name}@{self.project}" if self.project else self.name

    @cached_property
    def scope(self) -> Scope:
        known = self.manifest and self.manifest.base.scope
        return self.entry.scope or known or (Scope.USER if self.is_bundled else Scope.CLIENT)

    @property
    def variables(self) -> dict[str, str]:
        """All of its client's variables, under its entry's own. A child gets only some of the former."""
        return {**self.workspace.variables, **self.env}

    @property
    def keeps_state(self) -> bool:
        return self.manifest is not None and self.manifest.base.keeps_state

    @cached_property
    def snapshot_name(self) -> str | None:
        """The shipped snapshot that is true of this entry, if any is."""
        manifest = self.manifest
        return manifest.base.name if manifest and manifest.snapshot_holds_for(self.launch, self.env) else None

    def setup_advice(self, config: Path) -> str | None:
        """Never a reason to refuse it: the server may have a file or a sign-in of its own that does as well."""
        missing = self.manifest.unmet_needs(self.launch, self.env) if self.manifest and not self.problem else []
        advice = f"Add that to the 'env' of its entry in {config}."
        return f"Server {self.name!r} usually needs {' and '.join(missing)}. {advice}" if missing else None

    @property
    def enabled(self) -> bool:
        return self.entry.enabled and not self.entry.disabled

    @property
    def package(self) -> Package | None:
        return self.launch.package

    @property
    def is_bundled(self) -> bool:
        return self.package is not None and self.package.kind is Kind.BUNDLED

    @property
    def prefix(self) -> str:
        return _first(self.entry.prefix, self.name)

    @property
    def description(self) -> str:
        return self.entry.description or (self.manifest.description if self.manifest else "")

    @property
    def auto_download(self) -> bool:
        return _first(self.entry.auto_download, self.settings.auto_download)

    @property
    def start_timeout(self) -> float:
        return _first(self.entry.start_timeout, self.settings.start_timeout)

    @property
    def idle_timeout(self) -> float:
        return _first(self.entry.idle_timeout, self.settings.idle_timeout)

    @property
    def cache_ttl(self) -> float:
        return _first(self.entry.cache_ttl, self.settings.cache_ttl)

    @cached_property
    def max_result_chars(self) -> int:
        is_set = "max_result_chars" in self.settings.model_fields_set
        shipped = self.manifest.base.max_result_chars if self.manifest and not is_set else None
        return _first(self.entry.max_result_chars, _first(shipped, self.settings.max_result_chars))

    @cached_property
    def rate(self) -> Rate | None:
        return Rate.parse(self.entry.rate_limit) if self.entry.rate_limit else None

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the server must be restarted, and stays when only limits or names change."""
        return digest(self._launch_in(self.folder), self.entry.scope, *([self.sandbox] if self.sandbox else []))

    @cached_property
    def identity(self) -> tuple[str, str]:
        """Stays for as long as a running server may stay."""
        return self.qualified_name, self.fingerprint

    @cached_property
    def launch_digest(self) -> str:
        """The same in every project, for a server that runs in whichever is open."""
        return digest(*self._launch_in(None if self.entry.cwd == str(self.workspace.folder) else self.folder))

    def _launch_in(self, folder: Path | None) -> tuple[object, ...]:
        entry = self.entry
        remote = entry.url, entry.headers, entry.type
        local = self.package and self.package.key, self.launch[1:], self.env, self.config, folder
        launch = remote if entry.url else local, entry.protocol, self.problem
        if deferred := self.deferred:
            return *launch, deferred.references, named_in_commands(deferred.references, deferred.variables)
        return launch

    def tool_timeout(self, needed: float | None = None) -> float:
        """`needed` is what the manifest asks for one tool."""
        return _first(self.entry.tool_timeout, max(needed or 0, self.settings.tool_timeout))

    def spellings(self, tool: str) -> tuple[str, ...]:
        """How this server's entry may name one of its tools."""
        return tool, f"{self.name}.{tool}", f"{self.prefix}_{tool}"

    def offers(self, tool: str) -> bool:
        def matches(globs: list[str]) -> bool:
            return any(fnmatchcase(name, glob) for glob in globs for name in self.spellings(tool))

        included, excluded = self.entry.include_tools, self.entry.exclude_tools
        return (included is None or matches(included)) and not (excluded and matches(excluded))


def _first(preferred: T | None, fallback: T) -> T:
    return fallback if preferred is None else preferred


def resolve(spec: ServerSpec, variables: Mapping[str, str]) -> ServerSpec:
    """Fill in how the server is installed and started. Raises ConfigError where the entry does not say."""
    entry = spec.entry
    if entry.url:
        _check_remote(entry, is_complete=not (spec.deferred and REFERENCE.search(entry.url)))
        return spec
    folder = spec.folder / entry.cwd if entry.cwd else spec.folder
    launch, manifest = _launch_of(entry, folder)
    if package := launch.package:
        if entry.extras and package.kind not in (Kind.PYPI, Kind.BUNDLED):
            raise ConfigError("'extras' applies to Python packages only")
        if any(requirement.startswith("-") for requirement in entry.with_):
            raise ConfigError("'with' takes requirements, not options")
        shipped = manifest.requirements if manifest else []
        extras = tuple(sorted({*package.extras, *entry.extras}))
        companions = (*package.companions, *entry.with_) or tuple(shipped)
        package = with_index(package, folder, entry.env, spec.workspace.variables)
        launch = launch._replace(package=replace(package, extras=extras, companions=companions))
    # A launch line gets only what it could have had directly: `.env` may hold the key of another entry's account.
    is_own_line = manifest and not entry.use and not manifest.base.bundled
    inherited = manifest.passed_on(spec.workspace.variables if is_own_line else variables) if manifest else {}
    more = Secrets.find(inherited, {}).values if inherited else ()
    secrets = replace(spec.secrets, values=tuple(dict.fromkeys([*spec.secrets.values, *more])))
    config = _child_config(manifest, entry.config) if manifest else entry.config
    env = {**inherited, **entry.env}
    return replace(spec, folder=folder, manifest=manifest, launch=launch, env=env, config=config, secrets=secrets)


def _check_remote(entry: ServerEntry, *, is_complete: bool) -> None:
    if entry.command or entry.use or entry.package:
        raise ConfigError("it has both a 'url' and a program to run; keep one")
    try:
        address = urlsplit(entry.url or "")
        is_valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        is_valid = False
    if is_complete and not is_valid:
        raise ConfigError("'url' must be an http:// or https:// address")


def _launch_of(entry: ServerEntry, folder: Path) -> tuple[Launch, Manifest | None]:
    if entry.use:
        if (manifest := manifest_named(entry.use)) is None:
            near = nearest(entry.use, manifests())
            advice = f"did you mean {near[0]!r}?" if near else "`gateway servers available` lists them"
            raise ConfigError(f"'use' names no server that the gateway knows; {advice}")
        return _launch_from(manifest, entry.args, folder), manifest
    if not entry.command and not entry.package:
        raise ConfigError("it needs one of 'command', 'package', 'use' and 'url'")
    launch = read_launch_line(entry.command, entry.args, folder) if entry.command else Launch(None, None, entry.args)
    if entry.package:
        # With both, the package decides what is installed, and a launcher's line gives only the arguments.
        launch = launch._replace(package=parse_package(entry.package, folder))
    elif (line := _canonical_line(launch)) and (manifest := manifest_for_line(line)):
        return _launch_from(manifest, [], folder), manifest
    return launch, manifest_for_package(launch.package) if launch.package else None


def _canonical_line(launch: Launch) -> str | None:
    if launch.package:
        return f"npx {launch.package.name}" if launch.package.kind is Kind.NPM else None
    program = launch.program or ""
    is_python = re.fullmatch(r"py|python[\d.]*", program_name(program)) and not re.search(r"[/\\]", program)
    return " ".join(["python", *launch.args]) if is_python else None


def _launch_from(manifest: Manifest, args: list[str], folder: Path) -> Launch:
    base = manifest.base
    if base.bundled:
        package = Package(Kind.BUNDLED, base.name, extras=tuple(manifest.extras))
        return Launch(package, "python", ["-P", "-m", f"gateway_{base.name}", *args])
    program = base.command[0] if base.command else None
    return Launch(parse_package(base.package or "", folder), program, [*base.command[1:], *(args or base.args)])


def _child_config(manifest: Manifest, given: Mapping[str, Any]) -> dict[str, Any]:
    config = copy.deepcopy(manifest.config)
    for key, value in given.items():
        *parents, last = manifest.rename_config[key].split(".") if key in manifest.rename_config else [key]
        section = config
        for parent in parents:
            section = section.setdefault(parent, {})
        section[last] = _merged(section.get(last), value)
    return config


def _merged(default: Any, given: Any) -> Any:
    if not (isinstance(default, dict) and isinstance(given, dict)):
        return given
    return {**default, **{key: _merged(default.get(key), value) for key, value in given.items()}}
