"""Search over the registry, for one caller."""

from __future__ import annotations

from dataclasses import dataclass

from gateway.children.child import Child
from gateway.context import Caller
from gateway.errors import CallError, Code, nearest
from gateway.tools.registry import Registry
from gateway.tools.search import Document, ToolSearch
from gateway.tools.tool import Tool


@dataclass(frozen=True)
class Findings:
    tools: list[Tool]
    backend: str
    note: str | None
    unlisted: list[Child]
    """Servers whose tools are not known, and so were not searched."""


class Finder:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._search: ToolSearch | None = None
        self._settings = registry.config.settings.search
        self._is_in_use = False
        registry.watchers.append(self._keep_up)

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
        catalog = self._registry.catalog
        self.check_filters(caller, category, server)

        def keep(document: Document) -> bool:
            is_wanted = server in (None, "", document.server) and _same(category, document.category)
            return is_wanted and catalog.by_name[document.listed_name].is_for(caller)

        try:
            ranking = await self._current().search(
                catalog.documents,
                query,
                limit=limit,
                keep=keep if category or server or caller.profile else None,
                patience=patience,
                on_progress=caller.report,
            )
        except ValueError as error:
            raise CallError(Code.INVALID_ARGUMENTS, str(error)) from error
        self._is_in_use = True
        tools = [catalog.by_name[document.listed_name] for document in ranking.documents]
        unlisted = [child for child in unlisted_servers(self._registry, caller) if server in (None, child.spec.name)]
        return Findings(tools, ranking.backend, ranking.note, unlisted)

    def has_model(self) -> bool:
        return self._current().has_model()

    def close(self) -> None:
        if self._search:
            self._search.close()
            self._search = None

    def _current(self) -> ToolSearch:
        config = self._registry.config
        if config.settings.search != self._settings:
            self.close()
            self._settings = config.settings.search
        folder = config.source.home.cache / "search"
        self._search = self._search or ToolSearch(folder, self._settings.backend, self._settings.model)
        return self._search

    def _keep_up(self) -> None:
        """Only once somebody has searched: until then, the model is not worth its memory."""
        if self._is_in_use:
            self._current().prepare(self._registry.catalog.documents)

    def check_filters(self, caller: Caller, category: str | None, server: str | None) -> None:
        if not category and not server:
            return
        tools = self._registry.tools_for(caller)
        servers = {tool.server for tool in tools} | set(filter(caller.may_see, self._registry.supervisor.children))
        categories = {tool.category.lower() for tool in tools}
        for kind, value, known in (
            ("server", server, servers),
            ("category", category and category.lower(), categories),
        ):
            if value and value not in known:
                choices = ", ".join(nearest(value, known) or sorted(known)[:30]) or "none"
                raise CallError(Code.INVALID_ARGUMENTS, f"There is no {kind} {value[:100]!r}. Choose from: {choices}.")


def unlisted_servers(registry: Registry, caller: Caller) -> list[Child]:
    children = registry.supervisor.children
    return [child for name, child in children.items() if child.known.snapshot is None and caller.may_see(name)]


def _same(wanted: str | None, category: str) -> bool:
    return not wanted or wanted.lower() == category.lower()
