"""Search over the registry, for one caller."""

from __future__ import annotations

from dataclasses import dataclass
from weakref import WeakKeyDictionary, WeakSet

from gateway.context import Caller
from gateway.errors import CallError, Code, nearest
from gateway.runtime.server import Server
from gateway.settings.config import Config
from gateway.tools.catalog import Catalog
from gateway.tools.registries import Registries
from gateway.tools.registry import Registry
from gateway.tools.search import Document, SearchFailed, ToolSearch
from gateway.tools.tool import Tool


@dataclass(frozen=True)
class Findings:
    tools: list[Tool]
    backend: str
    note: str | None
    unlisted: list[Server]
    """Servers whose tools are not known, and so were not searched."""


class Finder:
    def __init__(self, registries: Registries, config: Config) -> None:
        self._registries = registries
        self._folder = config.source.home.cache / "search"
        self._search: ToolSearch | None = None
        self._settings = config.settings.search
        self._documents: WeakKeyDictionary[Catalog, list[Document]] = WeakKeyDictionary()
        self._searched: WeakSet[Registry] = WeakSet()
        registries.watchers.append(self._keep_up)

    async def find(
        self,
        query: str,
        caller: Caller,
        *,
        category: str | None = None,
        server: str | None = None,
        limit: int = 10,
        patience: float | None = None,
    ) -> Findings:
        registry = self._registries.of(caller.client)
        catalog = registry.catalog
        check_filters(registry, caller, category, server)

        def keep(document: Document) -> bool:
            is_wanted = server in (None, "", document.server) and _same(category, document.category)
            return is_wanted and catalog.by_name[document.listed_name].is_for(caller)

        try:
            ranking = await self._search_for(registry.config).search(
                self._documents_of(catalog),
                query,
                limit=limit,
                keep=keep if category or server or caller.profile else None,
                patience=patience,
                on_progress=caller.report,
            )
        except ValueError as error:
            raise CallError(Code.INVALID_ARGUMENTS, str(error)) from error
        except SearchFailed as error:
            raise CallError(Code.START_FAILED, f"Search failed: {error}. Try again, or list the tools.") from error
        self._searched.add(registry)
        tools = [catalog.by_name[document.listed_name] for document in ranking.documents]
        unlisted = [one for one in registry.unlisted(caller) if server in (None, one.spec.name)]
        return Findings(tools, ranking.backend, ranking.note, unlisted)

    def has_model(self, config: Config) -> bool:
        return self._search_for(config).has_model()

    def close(self) -> None:
        if self._search:
            self._search.close()
            self._search = None

    def _search_for(self, config: Config) -> ToolSearch:
        if config.settings.search != self._settings:
            self.close()
            self._settings = config.settings.search
        self._search = self._search or ToolSearch(self._folder, self._settings.backend, self._settings.model)
        return self._search

    def _documents_of(self, catalog: Catalog) -> list[Document]:
        """Clients that see the same tools get the very same list, and so share its index."""
        if catalog not in self._documents:
            equal = (documents for documents in self._documents.values() if documents == catalog.documents)
            self._documents[catalog] = next(equal, catalog.documents)
        return self._documents[catalog]

    def _keep_up(self, registry: Registry) -> None:
        """Only once somebody has searched there: other tools are not worth embedding."""
        if registry in self._searched:
            self._search_for(registry.config).prepare(self._documents_of(registry.catalog))


def check_filters(registry: Registry, caller: Caller, category: str | None, server: str | None) -> None:
    if not category and not server:
        return
    tools = registry.tools_for(caller)
    servers = {tool.server for tool in tools} | {one.spec.name for one in registry.servers_for(caller)}
    categories = {tool.category.lower() for tool in tools}
    for kind, value, known in (("server", server, servers), ("category", category and category.lower(), categories)):
        if value and value not in known:
            choices = ", ".join(nearest(value, known) or sorted(known)[:30]) or "none"
            raise CallError(Code.INVALID_ARGUMENTS, f"There is no {kind} {value[:100]!r}. Choose from: {choices}.")


def _same(wanted: str | None, category: str) -> bool:
    return not wanted or wanted.lower() == category.lower()
