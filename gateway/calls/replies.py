"""A call as a model gets it: a large result is shortened, and a slow one becomes a reference to wait on."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, replace

from gateway.calls.pipeline import Pipeline
from gateway.context import Caller
from gateway.jobs.jobs import Jobs
from gateway.protocol.codec import Json
from gateway.results.references import References
from gateway.tools.registries import Registries
from gateway.tools.tool import Tool
from gateway.tools.view import ClientView, is_quick

UNLISTED_SECONDS = 1.0
LONG_SECONDS = 300


@dataclass(frozen=True)
class Replies:
    registries: Registries
    pipeline: Pipeline
    references: References
    jobs: Jobs

    async def call(self, name: str, arguments: object, caller: Caller, params: Json | None = None) -> Json:
        registry = self.registries.of(caller.client)
        view = ClientView(registry, caller)

        async def run(caller: Caller) -> Json:
            tool = await self.pipeline.lookup.tool(name, caller, arguments)
            return await self.pipeline.call(tool, arguments, caller, params)

        def limit() -> int:
            return view.max_result_chars(registry.catalog.by_name.get(name))

        tool = registry.catalog.by_name.get(name)
        if caller.is_in_background:
            return await run(caller)
        if is_quick(tool) or not (view.reply_within or _may_take_long(tool)):
            return await self.references.shorten(await run(caller), limit(), caller)
        with self.pipeline.noter.refusals(name, arguments, caller):
            self.jobs.check_room()
        job = self.jobs.start(tool.full_name if tool else name[:200], replace(caller, relays_rounds=False), run)
        listing = asyncio.get_running_loop().call_later(UNLISTED_SECONDS, self.jobs.add, job)
        try:
            has_ended = await job.wait(caller, view.reply_within or None)
        except asyncio.CancelledError:
            job.cancel("its client asked for that")
            raise
        finally:
            listing.cancel()
        if has_ended:
            return await self.references.shorten(job.result(), limit(), caller)
        self.jobs.add(job)
        return self.references.for_job(job, limit)


def _may_take_long(tool: Tool | None) -> bool:
    """Such a call is a job even while its client waits for it, so that a person can watch and cancel it."""
    return tool is not None and (tool.upstream is None or (tool.policy.timeout or 0) >= LONG_SECONDS)
