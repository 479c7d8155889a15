"""Routes the calls that belong to an MCP App. Its page knows its server's tools only by their own names."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from gateway.context import Caller, Client
from gateway.errors import INVALID_PARAMS, RpcError
from gateway.protocol import apps
from gateway.tools.catalog import Catalog
from gateway.tools.tool import Tool


class Pages:
    def __init__(self) -> None:
        self._opened: WeakKeyDictionary[Client, set[str]] = WeakKeyDictionary()

    def note_opened(self, server: str, caller: Caller) -> None:
        self._opened.setdefault(caller.client, set()).add(server)

    def tool_for(self, name: str, catalog: Catalog, caller: Caller) -> Tool | None:
        """The tool that is meant, if a page is calling or will get the result."""
        if tool := catalog.by_name.get(name):
            if not (tool.is_part_of_app and apps.shows_views(caller.capabilities)):
                return None
            if tool.views:
                self.note_opened(tool.server, caller)
            return tool
        rivals = [tool for tool in catalog.for_pages.get(name, ()) if tool.is_for(caller)]
        # A call does not say which page makes it, but only an open page can.
        likely = [tool for tool in rivals if tool.server in self._opened.get(caller.client, ())] or rivals
        if len(likely) > 1:
            names = " or ".join(tool.listed_name for tool in likely)
            advice = "Call it by that name, or hide all but one with 'excludeTools'."
            raise RpcError(INVALID_PARAMS, f"The gateway cannot tell whether {name!r} means {names}. {advice}")
        return likely[0] if likely else None
