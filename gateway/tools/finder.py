"""Search over the registry, for one caller."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary, WeakSet

from gateway.activity.log import Activity
from gateway.context import Caller
from gateway.errors import CallError, Code, nearest
from gateway.runtime.server import Server
from gateway.settings.config import Config
from gateway.tools.catalog import Catalog
from gateway.tools.hit import Facts, Hit
from gateway.tools.registries import Registries
from gateway.tools.registry import Registry
from gateway.tools.search import Document, SearchFailed, ToolSearch
from gateway.tools.tool import Tool

DEFAULT_LIMIT = 10
HITS_PER_QUERY = 5


@dataclass(frozen=True)
class Findings:
    hits: list[Hit]
    backend: str
    note: str | None
    unlisted: list[Server]
    """Servers whose tools are not known, and so were not searched."""

    @property
    def tools(self) -> list[Tool]:
        """Each copy by itself."""
        return [tool for hit in self.hits for tool in hit.tools]


class Finder:
    def __init__(self, registries: Registries, config: Config, activity: Activity) -> None:
        self._registries = registries
        self._activity = activity
        self._folder = config.source.home.cache / "search"
        self._search: ToolSearch | None = None
        self._settings = config.settings.search
        self._documents: WeakKeyDictionary[Catalog, list[Document]] = WeakKeyDictionary()
        self._searched: WeakSet[Registry] = WeakSet()
        registries.watchers.append(self._keep_up)

    async def find(
        self,
        query: str | Sequence[str],
        caller: Caller,
        *,
        category: str | None = None,
        server: str | None = None,
        limit: int | None = None,
        patience: float | None = None,
    ) -> Findings:
        successes = await self._activity.successes()
        registry = self._registries.of(caller.client)
        catalog = registry.catalog
        check_filters(registry, caller, category, server)
        queries, facts = [query] if isinstance(query, str) else query, Facts(registry, caller, successes)

        def tool_of(document: Document) -> Tool:
            return catalog.by_name[document.listed_name]

        def keep(document: Document) -> bool:
            is_wanted = server in (None, "", document.server) and _same(category, document.category)
            return is_wanted and tool_of(document).is_for(caller)

        try:
            ranking = await self._search_for(registry.config).search(
                self._documents_of(catalog),
                queries,
                limit=max(DEFAULT_LIMIT, HITS_PER_QUERY * len(queries)) if limit is None else limit,
                keep=keep if category or server or caller.profile else None,
                favour=lambda document: facts.favour(tool_of(document)),
                patience=patience,
                on_progress=caller.report,
            )
        except ValueError as error:
            raise CallError(Code.INVALID_ARGUMENTS, str(error)) from error
        except SearchFailed as error:
            raise CallError(Code.START_FAILED, f"Search failed: {error}. Try again, or list the tools.") from error
        self._searched.add(registry)
        hits = [
            facts.hit(list(map(tool_of, hit.documents)), hit.copies, hit.query if len(queries) > 1 else None)
            for hit in ranking.hits
        ]
        unlisted = [one for one in registry.unlisted(caller) if server in (None, one.spec.name)]
        return Findings(hits, ranking.backend, ranking.note, unlisted)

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
