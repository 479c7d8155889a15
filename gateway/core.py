"""The gateway itself: it owns all the parts, and is the Python API."""

from __future__ import annotations

import asyncio
import logging
from pathlib import Path
from typing import Any, Self

from gateway.calls.pipeline import Pipeline
from gateway.context import Caller, ConsentCallback, as_coroutine
from gateway.files import Stamp, stamp
from gateway.protocol.codec import Json
from gateway.protocol.content import raise_if_failed, value_of
from gateway.results.references import References
from gateway.settings.config import Config, ConfigSource, load_config
from gateway.stores import Stores
from gateway.tasks import Background
from gateway.tools.finder import Finder
from gateway.tools.registry import Registry
from gateway.tools.schemas import properties_of
from gateway.tools.status import ServerStatus, statuses
from gateway.tools.tool import Tool
from gateway.workflows.library import Workflows
from gateway.workflows.python import Workflow, current_gateway

logger = logging.getLogger(__name__)

RELOAD_CHECK_SECONDS = 0.5


class Gateway:
    """Use it with `async with`: leaving the block stops every child."""

    def __init__(self, config: Config, *, on_consent: ConsentCallback | None = None) -> None:
        self.stores = Stores.open(config)
        self.registry = Registry(config)
        self.supervisor = self.registry.supervisor
        self.finder = Finder(self.registry)
        self.references = References(self.stores.results)
        self.pipeline = Pipeline(self.registry, self.references, self.stores)
        self.workflows = Workflows(self.registry, self.pipeline)
        self.caller = Caller(client=self, on_consent=as_coroutine(on_consent) if on_consent else None)
        """On whose behalf the methods below act."""
        self._background = Background()

    @classmethod
    def from_config(
        cls,
        path: str | Path | None = None,
        *,
        home: str | Path | None = None,
        on_consent: ConsentCallback | None = None,
    ) -> Self:
        """`path` and `home` default as they do for the command. Without `on_consent`, nobody can be asked."""
        return cls(load_config(ConfigSource.find(path, home)), on_consent=on_consent)

    @property
    def config(self) -> Config:
        return self.registry.config

    async def __aenter__(self) -> Self:
        self.open()
        try:
            await self.discover()
        except BaseException:
            await self.close()
            raise
        self._outer = current_gateway.get()
        current_gateway.set(self)
        return self

    async def __aexit__(self, *_: object) -> None:
        current_gateway.set(self._outer)
        await self.close()

    def open(self) -> None:
        """Take up the config, without starting anything."""
        for warning in self.config.warnings:
            logger.warning("%s", warning)
        self.registry.apply(self.config)

    async def discover(self, *, patient: bool = False) -> None:
        """Learn the tools of servers that were never listed, where that needs nobody's consent."""
        self.supervisor.discover(self.caller.era)
        await self.supervisor.settled(patient=patient)

    def follow_config(self) -> None:
        """From now on, apply each change of the config and its `.env`."""
        self._background.start(self._follow_config())

    async def close(self) -> None:
        await self._background.close()
        self.finder.close()
        await self.references.close()
        await self.supervisor.close()
        await self.pipeline.cache.close()
        await self.stores.close()

    async def call(self, name: str, arguments: Json | None = None, /, **keywords: Any) -> Any:
        """The tool's value. Raises `CallError`, or its subclass `ToolError` if the tool itself reports a failure."""
        if arguments is None and isinstance(keywords.get("arguments"), dict):
            tool = await self.registry.find_tool(name, self.caller)
            arguments = None if "arguments" in properties_of(tool.input_schema) else keywords.pop("arguments")
        result = await self.call_raw(name, {**(arguments or {}), **keywords})
        raise_if_failed(result)
        return value_of(result)

    async def call_raw(self, name: str, arguments: Json | None = None) -> Json:
        """The tool's whole result as MCP has it, with any images and `isError`."""
        return await self.pipeline.call(await self.registry.find_tool(name, self.caller), arguments, self.caller)

    async def run_workflow(self, workflow: Workflow | Json | str, inputs: Json | None = None) -> Any:
        """One in Python, a definition, or the name of a configured one. A failed step raises `WorkflowError`."""
        if isinstance(workflow, str):
            return await self.call(f"workflow.{workflow.removeprefix('workflow.')}", inputs)
        if isinstance(workflow, Workflow):
            return await workflow.run_with(self.workflows.new_run(workflow.name, self.caller), inputs or {})
        return await self.workflows.run_written(workflow, inputs, self.caller)

    def get_tool(self, name: str) -> Tool:
        """By `server.tool` or `server_tool`. Raises `UnknownName`."""
        if tool := self.registry.catalog.by_name.get(name):
            return tool
        raise self.registry.unknown_tool(name, self.caller)

    def list_tools(self) -> list[Tool]:
        return self.registry.tools_for(self.caller)

    async def search_tools(
        self, query: str, category: str | None = None, *, server: str | None = None, limit: int = 10
    ) -> list[Tool]:
        """Best first."""
        return (await self.finder.find(query, self.caller, category=category, server=server, limit=limit)).tools

    def list_servers(self) -> list[ServerStatus]:
        return statuses(self.registry, self.caller)

    async def _follow_config(self) -> None:
        """Other gateway processes change the files in the home, so those are followed too."""
        home = self.config.source.home
        loaded: list[Stamp] | None = None
        catalogued = [stamp(home.examples), stamp(home.approved)]
        while True:
            await asyncio.sleep(RELOAD_CHECK_SECONDS)
            if loaded != (loaded := [stamp(path) for path in (*self.config.files, home.ledger, home.snapshots)]):
                await self._reload()
            if catalogued != (catalogued := [stamp(home.examples), stamp(home.approved)]):
                self.registry.changed()

    async def _reload(self) -> None:
        try:
            config = await asyncio.to_thread(load_config, self.config.source)
        except Exception as error:  # Whatever a save holds, the next one must be followed too.
            logger.warning("%s The last good config stays in use.", error)
            return
        if config != self.config:
            for warning in (warning for warning in config.warnings if warning not in self.config.warnings):
                logger.warning("%s", warning)
            self.registry.apply(config)
        self.supervisor.look_again()
