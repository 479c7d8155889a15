"""Finds and loads the config."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gateway.errors import ConfigError
from gateway.files import Stamp, stamp
from gateway.settings.client_entries import is_gateway
from gateway.settings.clients import recognise
from gateway.settings.dialects import Dialect, Found
from gateway.settings.documents import explain, read_document
from gateway.settings.home import CONFIG_NAME, Home, chosen_config, shipped
from gateway.settings.models import CONFIG_VERSION, ConfigFile, Profile, Project, ServerEntry, Settings
from gateway.settings.references import SECRET_KEYS, Reference
from gateway.settings.sandbox import policy_for
from gateway.settings.secrets import Secrets, looks_secret
from gateway.settings.specs import Deferred, ServerSpec, resolve
from gateway.settings.variables import VARIABLE, Expansion, load_variables, references_in
from gateway.settings.workflows import Written, files_in, load_workflows
from gateway.settings.workspace import WORKSPACE, Workspace, is_same_folder, project_holding

RESERVED_NAMES = ("gateway", "workflow")


@dataclass(frozen=True)
class ConfigSource:
    """Where the config comes from. Asked again on each reload, since the user's own may appear meanwhile."""

    home: Home
    chosen: Path | None = None

    @classmethod
    def find(cls, path: str | Path | None = None, home: str | Path | None = None) -> ConfigSource:
        return cls(Home.find(home), chosen_config(path))

    @property
    def path(self) -> Path:
        return self.chosen or (self.home.user_config if self.home.user_config.exists() else shipped(CONFIG_NAME))

    @property
    def is_default(self) -> bool:
        return not self.chosen and not self.home.user_config.exists()

    @property
    def folder(self) -> Path:
        """Where the user's files that go with the config are."""
        return self.home.config_folder if self.is_default else self.path.parent

    @property
    def env_file(self) -> Path:
        return self.folder / ".env"

    def launch_line(self) -> list[str]:
        """How to run this very gateway, with this config and state, from anywhere."""
        script = Path(sys.executable).with_name("gateway.exe" if os.name == "nt" else "gateway")
        line = [str(script)] if script.exists() else [sys.executable, "-m", "gateway"]
        line += ["--config", str(self.chosen)] if self.chosen else []
        return line + (["--home", str(self.home.moved_to)] if self.home.moved_to else [])

    def command(self, *arguments: str) -> str:
        """A command to paste into a terminal."""
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        return join([*self.launch_line(), *arguments])


@dataclass(frozen=True)
class Config:
    """The config file as it applies in one workspace."""

    source: ConfigSource
    path: Path
    workspace: Workspace
    document: Mapping[str, Any] = field(repr=False)
    """The file as it was read, so that it can be applied in another workspace while the file itself is broken."""
    variables: Mapping[str, str] = field(repr=False)
    projects: tuple[Path, ...]
    project: Path | None
    """The one of `projects` whose servers are among `servers`."""
    settings: Settings
    servers: Mapping[str, ServerSpec]
    profiles: Mapping[str, Profile]
    workflows: Mapping[str, Written | str]
    """A text stands for a workflow that cannot be read, and says why."""
    warnings: tuple[str, ...]
    workflow_files: tuple[Path, ...]
    """Those that the config names."""
    npm_settings: Mapping[Path, Stamp]
    """The projects' `.npmrc` files, which decide what a package's name means, as they were when it was read."""

    @property
    def files(self) -> list[Path]:
        """All whose change may change this config."""
        source = self.source
        return [source.path, source.env_file, *self.workflow_files, *self.npm_settings, *files_in(source.folder)]


def load_config(
    source: ConfigSource,
    workspace: Workspace | None = None,
    *,
    document: Mapping[str, Any] | None = None,
    project: Path | None = None,
    previous: Config | None = None,
) -> Config:
    """Raises ConfigError only where the whole file is unusable. A bad entry affects its own server alone.

    `workspace` defaults to this process's own, and `project` to the one that holds the workspace's folder.
    The servers of `previous` whose entries are unchanged are taken over, and not resolved again.
    """
    path, workspace = source.path, workspace or Workspace.here()
    document = read_document(path) if document is None else document
    if document.get("configVersion", CONFIG_VERSION) != CONFIG_VERSION:
        raise ConfigError(f"{path} has a 'configVersion' that this gateway does not know. Upgrade the gateway.")
    client = recognise(path, document)
    dialect = Dialect(path, document, client, workspace.folder)
    projects = tuple(dialect.project_folders())
    project = project or (project_holding(workspace.folder, projects) if workspace.picks_project else None)
    variables = load_variables(source.env_file, workspace)
    settings = _read_settings(document.get("mcpSettings") or {}, variables, path)
    unchanged = {} if client or not previous else _unchanged(previous, document, variables, settings)
    if unchanged:
        changed = {name: entry for name, entry in document["mcpServers"].items() if name not in unchanged}
        dialect = Dialect(path, {**document, "mcpServers": changed}, client, workspace.folder)
    global_folder = source.home.data if source.is_default else path.parent
    servers: dict[str, ServerSpec] = {}
    for found in (*dialect.exceptions(), *dialect.entries()):  # A project's come first, and so win.
        # A client's config may hold the gateway itself, which would start itself without end.
        if found.name in servers or (is_gateway(found.entry) and (client or path.name in str(found.entry.get("args")))):
            continue
        if found.location[0] != "projects":
            spec = ServerSpec(found.name, settings, global_folder, workspace)
            servers[found.name] = _read_server(spec, found, variables, source)
        elif project and found.project and is_same_folder(found.project, project):
            spec = ServerSpec(found.name, settings, project, workspace, project)
            servers[found.name] = _read_server(spec, found, {**variables, WORKSPACE: str(project)}, source)
    if unchanged:
        in_order = [*(name for name, spec in servers.items() if spec.project), *document["mcpServers"]]
        servers = {name: one for name in in_order if (one := servers.get(name) or unchanged.get(name))}
    warnings = [f"In mcpSettings, {problem}" for problem in settings.misspelt_keys() + settings.search.misspelt_keys()]
    warnings += [] if client else _warnings_about(document, path)
    for spec in (spec for spec in servers.values() if spec.enabled):
        warnings += [problem] if (problem := spec.problem or spec.setup_advice(path)) else []
        warnings += [f"In server {spec.name!r}, {problem}" for problem in spec.entry.misspelt_keys()]
        for tool, override in spec.entry.tools.items():
            warnings += [f"For tool {tool!r} of {spec.name!r}, {problem}" for problem in override.misspelt_keys()]
    declared = document.get("workflows") or {}
    workflows = dict(load_workflows(declared, source.folder))
    files = tuple(source.folder / entry for entry in declared.values() if isinstance(entry, str))
    profiles = _read_profiles(document, path)
    npm_settings = {spec.package.npmrc for spec in servers.values() if spec.package and spec.package.npmrc}
    return Config(
        source,
        path,
        workspace,
        document,
        variables,
        projects,
        project,
        settings,
        servers,
        profiles,
        workflows,
        tuple(warnings),
        files,
        {npmrc: stamp(npmrc) for npmrc in npm_settings},
    )


def unloaded_config_warning(source: ConfigSource, folder: Path) -> str | None:
    """A config runs commands, so one that happens to lie in the working folder is never loaded unasked."""
    here = folder / CONFIG_NAME
    if source.chosen or not stamp(here) or any(map(here.samefile, (source.path, shipped(CONFIG_NAME)))):
        return None
    return f"{CONFIG_NAME} in this folder is not loaded. To use it, add: --config {CONFIG_NAME}"


def check_entry(name: str, entry: Mapping[str, Any], source: ConfigSource) -> None:
    """Raises ConfigError for an entry that no variable could make usable."""
    workspace = Workspace.here()
    variables = {name: "http://unset" for name, *_ in VARIABLE.findall(str(entry)) if name}
    variables |= load_variables(source.env_file, workspace)
    blank = ServerSpec(name, Settings(), source.folder, workspace)
    spec = _read_server(blank, Found(name, (), entry), variables, source)
    if spec.problem:
        raise ConfigError(f"{name} was not added: {spec.problem.partition('is skipped: ')[2]}")


def _unchanged(
    previous: Config, document: Mapping[str, Any], variables: Mapping[str, str], settings: Settings
) -> dict[str, ServerSpec]:
    """The global servers that would be resolved just as they were."""
    before, now = previous.document.get("mcpServers"), document.get("mcpServers")
    if not (isinstance(before, dict) and isinstance(now, dict)):
        return {}
    if (previous.path, previous.variables, previous.settings) != (previous.source.path, variables, settings):
        return {}
    if any(stamp(npmrc) != read for npmrc, read in previous.npm_settings.items()):
        return {}
    return {
        name: spec
        for name, spec in previous.servers.items()
        if not (spec.project or spec.problem) and before[name] == now.get(name) and "envFile" not in before[name]
    }


def _warnings_about(document: Mapping[str, Any], path: Path) -> Iterator[str]:
    yield from (f"In {path}, {problem}" for problem in ConfigFile.misspelt(document))
    if not {"mcpServers", "projects"} & document.keys():
        yield f"{path} has no 'mcpServers', so no servers are configured."
    for folder, project in (document.get("projects") or {}).items():
        yield from (f"In project {folder!r}, {problem}" for problem in Project.misspelt(project or ()))
        if project and "mcpServers" not in project:
            yield f"Project {folder!r} in {path} has no 'mcpServers', so it adds no servers."


def _read_settings(raw: Any, variables: Mapping[str, str], path: Path) -> Settings:
    expand = Expansion(variables)
    expanded = expand(raw)
    if expand.missing:
        raise ConfigError(f"In {path}, mcpSettings needs {', '.join(expand.missing)}. Set it, or add it to .env.")
    if expand.references:
        raise ConfigError(f"In {path}, mcpSettings cannot take {expand.references[0]}. Use a variable from .env.")
    try:
        return Settings.model_validate(expanded)
    except ValidationError as error:
        raise ConfigError(f"In {path}, mcpSettings is wrong: {explain(error)}.") from None


def _read_profiles(document: Mapping[str, Any], path: Path) -> dict[str, Profile]:
    try:
        return TypeAdapter(dict[str, Profile]).validate_python(document.get("profiles") or {})
    except ValidationError as error:
        raise ConfigError(f"In {path}, 'profiles' is wrong: {explain(error)}.") from None


def _minding_own_env(entry: dict[str, Any], variables: Mapping[str, str]) -> dict[str, Any]:
    """Programs such as mcp-remote fill in `${NAME}` in their arguments themselves, from the entry's `env`."""
    env, args = entry.get("env"), entry.get("args")
    if not isinstance(env, dict) or not isinstance(args, list):
        return entry

    def settle(match: re.Match[str]) -> str:
        name = match[1]
        if env.get(name) is None or match[0] != f"${{{name}}}":
            return match[0]
        if name not in variables:
            return f"${match[0]}"  # Left to the program, which also keeps the value out of the list of processes.
        return str(env[name]) if looks_secret(name) else match[0]  # The client's may be another server's key.

    return {**entry, "args": [VARIABLE.sub(settle, arg) if isinstance(arg, str) else arg for arg in args]}


def _checked_references(entry: Mapping[str, Any], expand: Expansion) -> tuple[Reference, ...]:
    """Those that a start needs. `expand` has expanded the entry."""
    if expand.mistakes:
        raise ConfigError(expand.mistakes[0])
    if not expand.references:
        return ()
    for key in (key for key in ("command", "cwd", "use") if references_in(entry.get(key))):
        raise ConfigError(f"{key!r} cannot take a secret. These can: {', '.join(SECRET_KEYS)}")
    return tuple(references_in([entry.get(key) for key in SECRET_KEYS]))


def _read_server(
    blank: ServerSpec,
    found: Found,
    variables: Mapping[str, str],
    source: ConfigSource,
    values: Mapping[Reference, str] | None = None,
) -> ServerSpec:
    """`values` are those of the entry's references, once they have been read."""
    spec, expand, raw = blank, Expansion(variables, values), found.entry
    try:
        if found.problem:
            raise ConfigError(found.problem)
        if spec.name in RESERVED_NAMES or not spec.name.strip():
            raise ConfigError("that name is reserved; give it another")
        if not isinstance(raw, dict):
            raise ConfigError('it must be an object, such as {"command": "..."}')
        expanded = {key: value for key, value in expand(_minding_own_env(raw, variables)).items() if value is not None}
        references = _checked_references(raw, expand)
        secrets = Secrets(Secrets.find(expanded, expand.used).values, references)
        spec = replace(spec, entry=ServerEntry.model_validate(expanded), secrets=secrets)
        if references and values is None:
            fill = partial(_read_server, blank, found, variables, source)
            spec = replace(spec, deferred=Deferred(references, variables, fill))
        spec = resolve(spec, variables)
        spec = replace(spec, sandbox=policy) if (policy := policy_for(spec, source)) else spec
        problem = None
    except ValidationError as error:
        problem = explain(error)
    except (ConfigError, OSError, ValueError) as error:
        problem = str(error)
    if expand.missing:
        names = ", ".join(expand.missing)
        advice = f"Set it in the environment or in {source.env_file}."
        return replace(spec, problem=f"Server {spec.name!r} needs {names}, which is not set. {advice}")
    if problem:
        sentence = problem if problem.endswith("?") else f"{problem}."
        return replace(spec, problem=f"Server {spec.name!r} in {source.path} is skipped: {sentence}")
    return spec
