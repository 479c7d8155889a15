"""The gateway as MCP clients see it: what is listed, and how a result goes out."""

from __future__ import annotations

import logging
from fnmatch import fnmatchcase

from gateway.context import Caller
from gateway.core import Gateway
from gateway.endpoint.options import Overrides
from gateway.protocol.codec import Json
from gateway.protocol.translate import tool_for_client
from gateway.tools.tool import OWN_SERVER, Tool

logger = logging.getLogger(__name__)

# All other tools of the gateway's own answer at once, wait by themselves, or call through here again.
_SLOW_OWN_TOOLS = ("install_server", "run_workflow")


class Front:
    def __init__(self, gateway: Gateway, overrides: Overrides) -> None:
        self.gateway = gateway
        self._overrides = overrides
        self._reported: set[str] = set()

    @property
    def is_in_search_mode(self) -> bool:
        return (self._overrides.expose or self.gateway.config.settings.expose) == "search"

    @property
    def reply_within(self) -> float:
        seconds = self._overrides.reply_within
        return self.gateway.config.settings.reply_within if seconds is None else seconds

    def tools(self, caller: Caller) -> list[Json]:
        return [
            # A summary or a reference to wait on would not fit the output schema.
            tool_for_client(tool.listed(with_output_schema=not (self._limit(tool) or self.reply_within)), caller.era)
            for tool in self.gateway.registry.catalog.tools
            if tool.is_for(caller) and self._is_exposed(tool) and self._is_sound(tool)
        ]

    def prompts(self, caller: Caller) -> list[Json]:
        prompts = self.gateway.registry.catalog.prompts
        return [{**one.definition, "name": one.listed_name} for one in prompts if caller.may_use(one.full_name)]

    async def call(self, name: str, arguments: object, caller: Caller, params: Json | None = None) -> Json:
        gateway = self.gateway

        async def run(caller: Caller) -> Json:
            return await gateway.pipeline.call(
                await gateway.registry.find_tool(name, caller), arguments, caller, params
            )

        def limit() -> int:
            return self._limit(gateway.registry.catalog.by_name.get(name))

        if self.reply_within and not _is_quick(gateway.registry.catalog.by_name.get(name)):
            return await gateway.references.within(self.reply_within, caller, limit, run)
        return await gateway.references.shorten(await run(caller), limit(), caller)

    def _limit(self, tool: Tool | None) -> int:
        if tool and tool.child:
            return tool.child.spec.max_result_chars
        return 0 if _is_quick(tool) else self.gateway.config.settings.max_result_chars

    def _is_exposed(self, tool: Tool) -> bool:
        if tool.server == OWN_SERVER or not self.is_in_search_mode:
            return True
        pinned = self.gateway.config.settings.pinned_tools
        return any(fnmatchcase(name, glob) for glob in pinned for name in (tool.full_name, tool.listed_name))

    def _is_sound(self, tool: Tool) -> bool:
        if tool.flaw and tool.full_name not in self._reported:
            self._reported.add(tool.full_name)
            advice = "Search still finds it, and it can be called."
            logger.warning(
                "%s is left out of tools/list for its input schema: %s. %s", tool.full_name, tool.flaw, advice
            )
        return not tool.flaw


def _is_quick(tool: Tool | None) -> bool:
    return tool is not None and tool.server == OWN_SERVER and tool.name not in _SLOW_OWN_TOOLS
