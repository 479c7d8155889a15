"""The catalog as one MCP client sees it: what is listed, and how large a result may be."""

from __future__ import annotations

from dataclasses import dataclass
from fnmatch import fnmatchcase

from gateway.context import Caller
from gateway.protocol.codec import Json
from gateway.protocol.translate import tool_for_client
from gateway.tools.registry import Registry
from gateway.tools.tool import OWN_SERVER, Tool

# All other tools of the gateway's own answer at once, wait by themselves, or make a call that is limited in turn.
_SLOW_OWN_TOOLS = ("install_server", "run_workflow")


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

    def tools(self) -> list[Json]:
        may_reply_early = bool(self.reply_within)
        return [
            # A summary or a reference to wait on would not fit the output schema.
            tool_for_client(
                tool.listed(with_output_schema=not (may_reply_early or self.max_result_chars(tool))), self.caller.era
            )
            for tool in self.registry.catalog.tools
            if tool.is_for(self.caller) and self._is_exposed(tool) and self._has_valid_schema(tool)
        ]

    def prompts(self) -> list[Json]:
        prompts = self.registry.catalog.prompts
        return [{**one.definition, "name": one.listed_name} for one in prompts if self.caller.may_use(one.full_name)]

    def resources(self, *, templates: bool) -> list[Json]:
        return self.registry.resources.listed(self.caller, templates=templates)

    def max_result_chars(self, tool: Tool | None) -> int:
        """0 for no limit."""
        if tool and tool.upstream:
            return tool.upstream.spec.max_result_chars
        return 0 if is_quick(tool) else self.registry.config.settings.max_result_chars

    def _is_exposed(self, tool: Tool) -> bool:
        if tool.server == OWN_SERVER or (not self.is_in_search_mode and tool.is_listed_by_default):
            return True
        pinned = self.registry.config.settings.pinned_tools
        return any(fnmatchcase(name, glob) for glob in pinned for name in (tool.full_name, tool.listed_name))

    def _has_valid_schema(self, tool: Tool) -> bool:
        if tool.schema_error:
            problem = f"{tool.full_name} is left out of tools/list for its input schema: {tool.schema_error}"
            self.registry.warn_once(f"{problem}. Search still finds it, and it can be called.")
        return not tool.schema_error


def is_quick(tool: Tool | None) -> bool:
    return tool is not None and tool.server == OWN_SERVER and tool.name not in _SLOW_OWN_TOOLS
