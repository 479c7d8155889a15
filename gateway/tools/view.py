"""The catalog as one MCP client sees it: what is listed, and how large a result may be."""

from __future__ import annotations

from dataclasses import dataclass
from fnmatch import fnmatchcase

from gateway.context import Caller
from gateway.protocol import apps
from gateway.protocol.codec import Json
from gateway.protocol.translate import tool_for_client
from gateway.runtime.server import Server
from gateway.tools.listing.fields import prompt_fields
from gateway.tools.names import is_legal
from gateway.tools.registry import Registry
from gateway.tools.tool import OWN_SERVER, Tool

# All other tools of the gateway's own answer at once, wait by themselves, or make a call that is limited in turn.
_SLOW_OWN_TOOLS = ("install_server", "run_workflow", "run_script")


@dataclass(slots=True)
class ClientView:
    registry: Registry
    caller: Caller

    @property
    def is_in_search_mode(self) -> bool:
        return (self.caller.client.overrides.expose or self.registry.config.settings.expose) == "search"

    @property
    def reply_within(self) -> float:
        seconds = self.caller.client.overrides.reply_within
        return self.registry.config.settings.reply_within if seconds is None else seconds

    def lists_tools_of(self, server: Server) -> bool:
        return server.spec.entry.listed and not self.is_in_search_mode

    def tools(self) -> list[Json]:
        catalog, may_reply_early = self.registry.catalog, bool(self.reply_within)
        exposed = self._exposed(catalog.tools)
        listed = [self._listed(tool, may_reply_early) for tool in exposed]
        if apps.shows_views(self.caller.capabilities):
            # Some clients pass on a page's call only if they have seen a tool of that very name.
            shown = {tool.server for tool in exposed if tool.views}
            for name, tools in catalog.for_pages.items():
                usable = [tool for tool in tools if tool.server in shown and tool.is_for(self.caller)]
                if usable and not usable[0].schema_error and is_legal(name):
                    twin = self._listed(usable[0], may_reply_early or len(usable) > 1)
                    listed.append(apps.for_pages_only(twin, name))
        return listed

    def prompts(self) -> list[Json]:
        prompts = (one for one in self.registry.catalog.prompts if self.caller.may_use(one.full_name))
        return [{**prompt_fields(one.definition), "name": one.listed_name} for one in prompts]

    def resources(self, *, templates: bool) -> list[Json]:
        return self.registry.resources.listed(self.caller, templates=templates)

    def max_result_chars(self, tool: Tool | None) -> int:
        """0 for no limit."""
        if tool and tool.upstream:
            return tool.upstream.spec.max_result_chars
        return 0 if is_quick(tool) else self.registry.config.settings.max_result_chars

    def _exposed(self, tools: list[Tool]) -> list[Tool]:
        pinned, in_search_mode = self.registry.config.settings.pinned_tools, self.is_in_search_mode
        shows_views = apps.shows_views(self.caller.capabilities)

        def is_exposed(tool: Tool) -> bool:
            if not tool.is_for_models:
                return shows_views
            # A client shows a view only for a tool that it has seen listed.
            if tool.server == OWN_SERVER or ((not in_search_mode or tool.views) and tool.is_listed_by_default):
                return True
            return bool(pinned) and any(
                fnmatchcase(name, glob) for glob in pinned for name in (tool.full_name, tool.listed_name)
            )

        exposed = []
        for tool in (tool for tool in tools if tool.is_for(self.caller) and is_exposed(tool)):
            if not tool.schema_error:
                exposed.append(tool)
            elif warning := tool.listing_warning():
                self.registry.warn_once(warning)
        return exposed

    def _listed(self, tool: Tool, results_vary: bool) -> Json:
        # A summary or a reference to wait on would not fit the output schema.
        has_output = tool.output_schema is not None and not (results_vary or self.max_result_chars(tool))
        listed = tool.listed(with_output_schema=has_output)
        if has_output:
            if warning := tool.listing_warning():
                self.registry.warn_once(warning)
            listed = tool_for_client(listed, self.caller.era)
        if tool.views:
            resources = self.registry.resources
            listed = apps.with_views(listed, {uri: resources.listed_uri(tool.server, uri) for uri in tool.views})
        return listed


def is_quick(tool: Tool | None) -> bool:
    return tool is not None and tool.server == OWN_SERVER and tool.name not in _SLOW_OWN_TOOLS
