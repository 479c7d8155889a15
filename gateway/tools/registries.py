"""A registry for each workspace that is open, and which of them a client sees."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit
from weakref import WeakSet

from gateway.activity.config_changes import Document
from gateway.context import OWNER, Caller, Client
from gateway.files import Stamp, stamp
from gateway.protocol.codec import Json, as_object
from gateway.runtime.scopes import scope_for
from gateway.runtime.supervisor import Supervisor
from gateway.settings.config import Config, load_config
from gateway.settings.documents import read_document
from gateway.settings.models import Scope
from gateway.settings.workspace import Workspace, project_holding
from gateway.tools.registry import Provider, Registry

logger = logging.getLogger(__name__)

Warn = Callable[[str], None]


class Registries:
    """A workspace has its own registry, and one more for each project that a client of it has chosen by a root."""

    def __init__(self, config: Config, supervisor: Supervisor, on_edit: Callable[[Document, Document], None]) -> None:
        """`on_edit` gets the config file as it was and as it is, once a save has been applied."""
        self.providers: list[Provider] = []
        self.watchers: list[Callable[[Registry], None]] = []
        """Told whenever the catalog of a registry has changed."""
        self.problem: str | None = None
        """Why the config file cannot be read, while that is so."""
        self._supervisor = supervisor
        self._on_edit = on_edit
        self._source = config.source
        self._document = config.document
        self._open: dict[Workspace, dict[Path | None, Registry]] = {}
        self._loaded: list[Stamp] | None = None
        self._new: WeakSet[Registry] = WeakSet()
        self._reloading = asyncio.Lock()

    def __iter__(self) -> Iterator[Registry]:
        return iter([registry for by_project in self._open.values() for registry in by_project.values()])

    def of(self, client: Client) -> Registry:
        by_project = self._open[client.workspace]
        return by_project.get(client.chosen_project) or by_project[None]

    def in_workspace(self, workspace: Workspace) -> list[Registry]:
        return list(self._open.get(workspace, {}).values())

    def load(self, workspace: Workspace) -> Config:
        """The last good config, as it applies in that workspace."""
        return load_config(self._source, workspace, document=self._document)

    def open(self, config: Config, warn: Warn = logger.warning) -> Registry:
        self._open[config.workspace] = {}
        return self._add(config, None, warn)

    def open_project(self, workspace: Workspace, project: Path | None) -> None:
        """Make sure that clients of an open workspace can have `project` as their `chosen_project`."""
        if project not in (by_project := self._open[workspace]):
            own = by_project[None]
            config = load_config(self._source, workspace, document=own.config.document, project=project)
            self._add(config, project, own.warn, told=own.config.warnings)

    async def close(self, workspace: Workspace) -> None:
        for registry in self._open.pop(workspace, {}).values():
            await registry.close()

    async def locate(self, caller: Caller) -> None:
        """Work out the client's project, asking for its roots if that matters."""
        client = caller.client
        by_project = self._open[client.workspace]
        config = by_project[None].config
        roots = await caller.roots() if self._depends_on_roots(config, caller) else client.roots
        if client.located_by and client.located_by[0] is config and client.located_by[1] is roots:
            return
        client.located_by = config, roots
        root = _folder_of(roots[0]) if roots else None
        # Otherwise the holder of a token could reach any project's servers by naming its folder.
        may_choose = root and not config.project and caller.identity == OWNER
        chosen = project_holding(root, config.projects) if root and may_choose else None
        self.open_project(client.workspace, chosen)
        client.chosen_project = chosen
        client.project = config.project or chosen or root or config.workspace.folder

    async def reload(self) -> None:
        """Apply the config and its `.env` again, if one of them has changed."""
        async with self._reloading:
            files = {path for registry in self for path in registry.config.files}
            before, self._loaded = self._loaded, [stamp(path) for path in sorted(files)]
            # One that was being opened while a save was applied has the config from before that.
            behind = [registry for registry in self._new if registry.config.document is not self._document]
            self._new.clear()
            due = [one for one in self._by_chosen_project() if before != self._loaded or one[0] in behind]
            if not due:
                return
            document, outcomes = self._document, await asyncio.to_thread(self._load_all, due)
            failures = [_kept(outcome) for _, outcome in outcomes if isinstance(outcome, Exception)]
            self.problem = failures[0] if failures and len(failures) == len(outcomes) else None
            for registry, outcome in outcomes:
                if registry not in self.in_workspace(registry.config.workspace):  # It was closed meanwhile.
                    continue
                if isinstance(outcome, Exception):
                    registry.warn(_kept(outcome))
                elif outcome != registry.config:
                    self._document = outcome.document
                    self._apply(registry, outcome, told=registry.config.warnings)
            self._supervisor.pool.retire_all_but([server for registry in self for server in registry.servers.values()])
            self._on_edit(document, self._document)

    def _by_chosen_project(self) -> Iterator[tuple[Registry, Path | None]]:
        for by_project in self._open.values():
            yield from ((registry, project) for project, registry in by_project.items())

    def _load_all(self, registries: list[tuple[Registry, Path | None]]) -> list[tuple[Registry, Config | Exception]]:
        outcomes: list[tuple[Registry, Config | Exception]] = []
        document = None
        for registry, project in registries:
            try:
                document = document or read_document(self._source.path)
                config = load_config(
                    self._source,
                    registry.config.workspace,
                    document=document,
                    project=project,
                    previous=registry.config,
                )
                outcomes.append((registry, config))
            except Exception as error:  # Whatever a save holds, the next one must be followed too.
                outcomes.append((registry, error))
        return outcomes

    def _add(self, config: Config, chosen: Path | None, warn: Warn, told: tuple[str, ...] = ()) -> Registry:
        registry = Registry(config, self._supervisor, self.providers, self._changed, warn)
        self._open[config.workspace][chosen] = registry
        self._new.add(registry)
        self._apply(registry, config, told)
        return registry

    def _apply(self, registry: Registry, config: Config, told: tuple[str, ...]) -> None:
        for warning in config.warnings:
            if warning not in told:
                registry.warn(warning)
        registry.apply(config)

    def _changed(self, registry: Registry) -> None:
        for watcher in list(self.watchers):
            watcher(registry)

    @staticmethod
    def _depends_on_roots(config: Config, caller: Caller) -> bool:
        client = caller.client
        if config.project or client.roots is not None or "roots" not in caller.capabilities:
            return False
        scopes = (scope_for(spec, client) for spec in config.servers.values() if spec.enabled)
        return bool(config.projects) or (not client.is_alone and Scope.PROJECT in scopes)


def _kept(error: Exception) -> str:
    return f"{error} The last good config stays in use."


def _folder_of(root: Json) -> Path | None:
    try:
        address = urlsplit(str(as_object(root).get("uri")))
    except ValueError:
        return None
    if address.scheme != "file" or address.netloc not in ("", "localhost"):
        return None
    path = Path(re.sub(r"^/(?=[A-Za-z]:)", "", unquote(address.path)))  # file:///C:/shop is C:/shop.
    return path if path.is_absolute() else None
