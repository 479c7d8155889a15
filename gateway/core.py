"""The gateway itself: it owns all the parts, and is the Python API."""

from __future__ import annotations

import asyncio
import logging
import time
from pathlib import Path
from typing import Any, Self

from gateway.activity.log import Activity
from gateway.builtin.tools import BuiltinTools
from gateway.calls.pipeline import Pipeline
from gateway.calls.replies import Replies
from gateway.context import (
    ApprovalAnswer,
    ApprovalCallback,
    Caller,
    Client,
    ConsentAnswer,
    ConsentCallback,
    Overrides,
    as_coroutine,
)
from gateway.errors import GatewayError
from gateway.management.servers import ServerManager
from gateway.management.status import ServerStatus
from gateway.protocol.codec import Json
from gateway.protocol.content import raise_if_failed, value_of
from gateway.results.references import References
from gateway.runtime.supervisor import Supervisor
from gateway.settings.config import Config, load_config
from gateway.settings.source import ConfigSource
from gateway.stores import Stores
from gateway.tasks import Background
from gateway.tools.file_watch import FileWatch
from gateway.tools.finder import Finder
from gateway.tools.registries import Registries, Warn
from gateway.tools.registry import Registry
from gateway.tools.schemas import properties_of
from gateway.tools.tool import Tool
from gateway.workflows.library import Workflows
from gateway.workflows.python import Workflow, current_gateway

logger = logging.getLogger(__name__)

RELOAD_CHECK_SECONDS = 0.5
SWEEP_SECONDS = 600


class Gateway:
    """Use it with `async with`: leaving the block stops every child."""

    def __init__(
        self,
        config: Config,
        *,
        on_consent: ConsentCallback | None = None,
        on_approval: ApprovalCallback | None = None,
        warn: Warn = logger.warning,
    ) -> None:
        self.stores = Stores.open(config)
        self.approvals = self.stores.approvals
        self.activity = Activity(lambda: self.config)
        self.supervisor = Supervisor(config.source, self._reload_if_following, self.activity)
        self.jobs = self.supervisor.jobs
        self.registries = Registries(config, self.supervisor, self.activity.note_config)
        self.finder = Finder(self.registries, config, self.activity)
        self.references = References(self.stores.results)
        self.pipeline = Pipeline(self.registries, self.supervisor, self.references, self.stores, self.activity)
        self.replies = Replies(self.registries, self.pipeline, self.references, self.jobs)
        self.workflows = Workflows(self.pipeline, self.supervisor)
        self.manager = ServerManager(self.registries, self.supervisor, self.pipeline.breaker, self.activity)
        self.registries.providers += [
            self.workflows,
            BuiltinTools(self.replies, self.finder, self.manager, self.workflows),
        ]
        self.registry: Registry = self.registries.open(config, warn)
        """Of the workspace that `config` was loaded for."""
        client = Client(
            config.workspace, Overrides(reply_within=0), is_alone=True, project=config.project, name="python"
        )
        self.caller = Caller(
            client,
            on_consent=as_coroutine(on_consent, ConsentAnswer) if on_consent else None,
            on_approval=as_coroutine(on_approval, ApprovalAnswer) if on_approval else None,
        )
        """On whose behalf the methods below act."""
        self._background = Background()
        self._is_following = False

    @classmethod
    def from_config(
        cls,
        path: str | Path | None = None,
        *,
        home: str | Path | None = None,
        on_consent: ConsentCallback | None = None,
        on_approval: ApprovalCallback | None = None,
    ) -> Self:
        """`path` and `home` default as they do for the command, and the working folder picks the project.

        `on_consent` is asked before an install, and `on_approval` before a call of an `ask` tool.
        """
        return cls(load_config(ConfigSource.find(path, home)), on_consent=on_consent, on_approval=on_approval)

    @property
    def config(self) -> Config:
        return self.registry.config

    async def __aenter__(self) -> Self:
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

    async def discover(self, *, patient: bool = False) -> None:
        """Learn the tools of servers that were never listed, where that needs nobody's consent."""
        self.registry.discover_for(Caller(self.caller.client))
        await self.registry.settled(patient=patient)

    def follow_config(self) -> None:
        """From now on, apply each change of the config and its `.env`."""
        self._is_following = True
        self.supervisor.installer.sweep()
        self._background.start(self._follow_config())

    async def close(self) -> None:
        await self._background.close()
        self.finder.close()
        await self.jobs.close()
        await self.references.close()
        for registry in self.registries:
            await registry.close()
        await self.supervisor.close()
        await self.pipeline.cache.close()
        await self.activity.close()
        await self.stores.close()

    async def call(self, name: str, arguments: Json | None = None, /, **keywords: Any) -> Any:
        """The tool's value. Raises `CallError`, or its subclass `ToolError` if the tool itself reports a failure."""
        if arguments is None and isinstance(keywords.get("arguments"), dict):
            tool = await self.pipeline.lookup.tool(name, self.caller, keywords["arguments"])
            arguments = None if "arguments" in properties_of(tool.input_schema) else keywords.pop("arguments")
        result = await self.call_raw(name, {**(arguments or {}), **keywords})
        raise_if_failed(result)
        return value_of(result)

    async def call_raw(self, name: str, arguments: Json | None = None) -> Json:
        """The tool's whole result as MCP has it, with any images and `isError`."""
        tool = await self.pipeline.lookup.tool(name, self.caller, arguments)
        return await self.pipeline.call(tool, arguments, self.caller)

    async def run_workflow(self, workflow: Workflow | Json | str, inputs: Json | None = None) -> Any:
        """One in Python, a definition, or the name of a configured one. A failed step raises `WorkflowError`."""
        if isinstance(workflow, str):
            return await self.call(f"workflow.{workflow.removeprefix('workflow.')}", inputs)
        outcome = await self.workflows.run_directly(workflow, inputs, self.caller)
        for warning in outcome.warnings:
            logger.warning("%s", warning)
        return outcome.value

    async def run_script(self, code: str, inputs: Json | None = None) -> Json:
        """Its `value`, what it `printed`, how many `calls` it made, and any `warnings`."""
        report: Json = await self.call("gateway_run_script", code=code, inputs=inputs)
        return report

    def get_tool(self, name: str) -> Tool:
        """By `server.tool` or `server_tool`. Raises `UnknownName`."""
        return self.registry.tool(name, self.caller)

    def list_tools(self) -> list[Tool]:
        return self.registry.tools_for(self.caller)

    async def search_tools(
        self, query: str | list[str], category: str | None = None, *, server: str | None = None, limit: int = 10
    ) -> list[Tool]:
        """Best first. Several queries take turns."""
        found = await self.finder.find(query, self.caller, category=category, server=server, limit=limit)
        return found.tools[:limit] if isinstance(query, str) else found.tools

    def list_servers(self) -> list[ServerStatus]:
        return self.manager.statuses(self.caller)

    async def _follow_config(self) -> None:
        """Other gateway processes change the files in the home, so those are followed too."""
        home = self.config.source.home
        installs, lists = FileWatch([home.ledger, home.snapshots]), FileWatch([home.examples, home.approved])
        approvals, sweep_at = FileWatch([home.approvals]), 0.0
        while True:
            await asyncio.sleep(RELOAD_CHECK_SECONDS)
            try:
                await self.registries.reload()
                for watch, take_in in ((installs, Registry.refresh), (lists, Registry.changed)):
                    for registry in self.registries if watch.has_changed() else ():
                        take_in(registry)
                if approvals.has_changed():
                    self.approvals.changed()
                if time.monotonic() >= sweep_at:
                    sweep_at = time.monotonic() + SWEEP_SECONDS
                    self.approvals.sweep()
            except (GatewayError, OSError) as error:
                logger.warning("%s", error)
            except Exception:  # Whatever went wrong with this change, the next one must be followed too.
                logger.exception("Applying a change failed")

    async def _reload_if_following(self) -> None:
        if self._is_following:
            await self.registries.reload()
