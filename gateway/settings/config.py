"""Loads the config."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gateway.errors import ConfigError
from gateway.files import Stamp, stamp
from gateway.settings.client_entries import is_gateway
from gateway.settings.clients import recognise
from gateway.settings.dialects import Dialect
from gateway.settings.documents import explain, read_document
from gateway.settings.models import CONFIG_VERSION, ConfigFile, Profile, Project, Settings
from gateway.settings.server_entries import read_server
from gateway.settings.source import ConfigSource
from gateway.settings.specs import ServerSpec
from gateway.settings.variables import Expansion, load_variables
from gateway.settings.workflows import Written, files_in, load_workflows
from gateway.settings.workspace import WORKSPACE, Workspace, is_same_folder, project_holding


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
            servers[found.name] = read_server(spec, found, variables, source)
        elif project and found.project and is_same_folder(found.project, project):
            spec = ServerSpec(found.name, settings, project, workspace, project)
            servers[found.name] = read_server(spec, found, {**variables, WORKSPACE: str(project)}, source)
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
