"""A call as a model gets it: a large result is shortened, and a slow one becomes a reference to wait on."""

from __future__ import annotations

from dataclasses import dataclass

from gateway.calls.pipeline import Pipeline
from gateway.context import Caller
from gateway.protocol.codec import Json
from gateway.results.references import References
from gateway.tools.registries import Registries
from gateway.tools.view import ClientView, is_quick


@dataclass(frozen=True)
class Replies:
    registries: Registries
    pipeline: Pipeline
    references: References

    async def call(self, name: str, arguments: object, caller: Caller, params: Json | None = None) -> Json:
        registry = self.registries.of(caller.client)
        view = ClientView(registry, caller)

        async def run(caller: Caller) -> Json:
            tool = await self.pipeline.lookup.tool(name, caller, arguments)
            return await self.pipeline.call(tool, arguments, caller, params)

        def limit() -> int:
            return view.max_result_chars(registry.catalog.by_name.get(name))

        if view.reply_within and not is_quick(registry.catalog.by_name.get(name)):
            return await self.references.within(view.reply_within, caller, limit, run)
        return await self.references.shorten(await run(caller), limit(), caller)
