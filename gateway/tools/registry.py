"""Looks tools and prompts up by either of their names, and keeps the catalog current."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TypeVar

from gateway.children.child import Child
from gateway.children.supervisor import Supervisor
from gateway.context import Caller
from gateway.errors import INVALID_PARAMS, CallError, Code, RpcError, UnknownName
from gateway.protocol.codec import Json
from gateway.settings.config import Config
from gateway.tools.catalog import Catalog, Prompt
from gateway.tools.examples import Examples
from gateway.tools.pins import Pins
from gateway.tools.resources import Resources
from gateway.tools.tool import OWN_SERVER, Provider, Tool

T = TypeVar("T")


class Registry:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.supervisor = Supervisor(config.source, self.changed)
        self.resources = Resources(self.supervisor)
        self.examples = Examples(config.source.home.examples)
        self.pins = Pins(config.source.home.approved)
        self.watchers: list[Callable[[], None]] = []
        self._providers: list[Provider] = []
        self._catalog: Catalog | None = None

    @property
    def catalog(self) -> Catalog:
        if self._catalog is None:
            self._catalog = Catalog(list(self.supervisor.children.values()), self._providers, self._withheld())
            for name, saved in self.examples.by_tool().items():
                if tool := self._catalog.by_name.get(name):
                    tool.saved_examples = saved
        return self._catalog

    def apply(self, config: Config) -> None:
        self.config = config
        self.supervisor.apply(config.servers)

    def add(self, provider: Provider) -> None:
        self._providers.append(provider)
        self.changed()

    def changed(self) -> None:
        self._catalog = None
        self.resources.forget_listings()
        if self.config.settings.pin_tools:
            self.pins.approve_newcomers(self.supervisor.children.values())
        for watcher in self.watchers:
            watcher()

    def tools_for(self, caller: Caller) -> list[Tool]:
        """Without the gateway's own."""
        return [tool for tool in self.catalog.tools if tool.server != OWN_SERVER and tool.is_for(caller)]

    def describe(self, tool: Tool) -> Json:
        """The tool, and how things stand with its server."""
        if tool.refusal:
            raise tool.refusal.with_traceback(None)
        if (child := tool.child) is None:
            return {**tool.describe(), "installed": True}
        snapshot = child.known.snapshot
        return {
            **tool.describe(),
            "installed": self.supervisor.installer.is_ready(child.spec),
            "state": child.state,
            **({"server_instructions": snapshot.instructions} if snapshot and snapshot.instructions else {}),
        }

    def child(self, name: str, caller: Caller) -> Child:
        visible = {name: child for name, child in self.supervisor.children.items() if caller.may_see(name)}
        if name in visible:
            return visible[name]
        if name in self.config.servers and caller.may_see(name):
            raise RpcError(INVALID_PARAMS, self._is_disabled(name))
        raise UnknownName("server", name, visible, f"Run `{self.config.source.command('servers', 'list')}`.")

    async def find_tool(self, name: str, caller: Caller) -> Tool:
        if tool := self.catalog.by_name.get(name) or await self._learn(
            name, caller, lambda: self.catalog.by_name.get(name)
        ):
            return tool
        raise self.unknown_tool(name, caller)

    def may_yet_appear(self, name: str) -> bool:
        """Whether a server that has not listed its tools might have this one."""
        specs = (child.spec for child in self._strangers(Caller()))
        return any(not spec.prefix or name.startswith((f"{spec.name}.", f"{spec.prefix}_")) for spec in specs)

    def disabled_server_of(self, name: str) -> str | None:
        specs = (spec for spec in self.config.servers.values() if not spec.enabled)
        return next((spec.name for spec in specs if name.startswith((f"{spec.name}.", f"{spec.prefix}_"))), None)

    def unknown_tool(self, name: str, caller: Caller) -> RpcError:
        if (server := self.disabled_server_of(name)) and caller.may_see(server):
            return RpcError(INVALID_PARAMS, f"Unknown tool {name[:200]!r}. {self._is_disabled(server)}")
        tools = (tool for tool in self.catalog.tools if tool.is_for(caller))
        known = [tool.full_name if "." in name else tool.listed_name for tool in tools]
        return UnknownName("tool", name, known, "Search for it by what it should do.")

    async def find_prompt(self, name: str, caller: Caller) -> Prompt:
        def look() -> Prompt | None:
            return next((one for one in self.catalog.prompts if name in (one.listed_name, one.full_name)), None)

        if (prompt := look() or await self._learn(name, caller, look)) is None:
            known = [one.listed_name for one in self.catalog.prompts if caller.may_use(one.full_name)]
            raise UnknownName("prompt", name, known, "prompts/list shows what there is.")
        if not caller.may_use(prompt.full_name):
            raise CallError(Code.FORBIDDEN, f"Your profile may not use {prompt.full_name}. Ask the gateway's owner.")
        return prompt

    async def _learn(self, name: str, caller: Caller, look: Callable[[], T | None]) -> T | None:
        """The name may be of a server that was never listed. Its beginning only suggests which to start."""
        self.supervisor.look_again()
        for child in self._strangers(caller):
            rest = _after(name, f"{child.spec.name}.") or _after(name, f"{child.spec.prefix}_")
            if rest and child.spec.offers(rest) and caller.may_use(f"{child.spec.name}.{rest}"):
                await self.supervisor.meet(child, caller, f"{child.spec.name}.{rest}")
                if found := look():
                    return found
        await self.supervisor.settled()
        for child in self._strangers(caller):
            if not look() and not child.spec.prefix and not self.supervisor.installer.needs_consent(child.spec):
                with contextlib.suppress(CallError):
                    await self.supervisor.meet(child, caller)
        return look()

    def _withheld(self) -> dict[str, CallError]:
        withheld = {}
        for server, child in self.supervisor.children.items():
            for name in self.pins.differences(child):
                approve = self.config.source.command("servers", "approve", server)
                advice = f"To see how, and accept it, the owner runs: {approve}"
                text = f"{server}.{name} is withheld, as it is new or has changed since it was approved. {advice}"
                withheld[f"{server}.{name}"] = CallError(Code.FORBIDDEN, text)
        return withheld

    def _strangers(self, caller: Caller) -> list[Child]:
        children = self.supervisor.children
        strangers = [child for name, child in children.items() if child.known.is_stale and caller.may_see(name)]
        return sorted(strangers, key=lambda child: -len(child.spec.prefix))

    def _is_disabled(self, server: str) -> str:
        return (
            f"Server {server!r} is disabled. To use it, run: {self.config.source.command('servers', 'enable', server)}"
        )


def _after(name: str, beginning: str) -> str:
    return name.removeprefix(beginning) if name.startswith(beginning) else ""
