"""Finds the tool or prompt that a call names, even on a server that has yet to list what it has."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from gateway.calls.activity import NoteActivity
from gateway.context import Caller
from gateway.errors import CallError, Code, UnknownName
from gateway.runtime.server import Server
from gateway.runtime.supervisor import Supervisor
from gateway.tools.catalog import Prompt
from gateway.tools.registries import Registries
from gateway.tools.registry import Registry
from gateway.tools.tool import Tool

T = TypeVar("T")


@dataclass(frozen=True)
class Lookup:
    """A name that the catalog has costs nothing. Any other may install and start a server, after asking."""

    registries: Registries
    supervisor: Supervisor
    noter: NoteActivity

    async def tool(self, name: str, caller: Caller, arguments: Any = None) -> Tool:
        """A failure ends the call, and so goes into the activity, along with the call's `arguments`."""
        registry = self.registries.of(caller.client)

        def look() -> Tool | None:
            return registry.catalog.by_name.get(name)

        if tool := look():
            return tool
        with self.noter.refusals(name, arguments, caller):
            if tool := await self._list_servers_for(name, registry, caller, look):
                return tool
            raise registry.unknown_tool(name, caller)

    async def prompt(self, name: str, caller: Caller) -> Prompt:
        registry = self.registries.of(caller.client)

        def look() -> Prompt | None:
            return next((one for one in registry.catalog.prompts if name in (one.listed_name, one.full_name)), None)

        if (prompt := look() or await self._list_servers_for(name, registry, caller, look)) is None:
            known = [one.listed_name for one in registry.catalog.prompts if caller.may_use(one.full_name)]
            raise UnknownName("prompt", name, known, "prompts/list shows what there is.")
        if not caller.may_use(prompt.full_name):
            raise CallError(Code.FORBIDDEN, f"Your profile may not use {prompt.full_name}. Ask the gateway's owner.")
        return prompt

    async def _list_servers_for(
        self, name: str, registry: Registry, caller: Caller, look: Callable[[], T | None]
    ) -> T | None:
        """First the servers whose prefix the name has, and then those that add no prefix."""
        registry.refresh()
        for server in _stale(registry, caller):
            spec = server.spec
            rest = _after(name, f"{spec.name}.") or _after(name, f"{spec.prefix}_")
            if rest and spec.offers(rest) and caller.may_use(f"{spec.name}.{rest}"):
                await self.supervisor.ensure_started(server, caller, f"{spec.name}.{rest}")
                if found := look():
                    return found
        await registry.settled()
        for server in _stale(registry, caller):
            if not look() and not server.spec.prefix and not self.supervisor.installer.needs_consent(server.spec):
                with contextlib.suppress(CallError):
                    await self.supervisor.ensure_started(server, caller)
        return look()


def _stale(registry: Registry, caller: Caller) -> list[Server]:
    """The longest prefix comes first, since `git_hub_search` is more likely of `git_hub` than of `git`."""
    stale = [server for server in registry.servers_for(caller) if server.snapshots.is_stale]
    return sorted(stale, key=lambda server: -len(server.spec.prefix))


def _after(name: str, beginning: str) -> str:
    return name.removeprefix(beginning) if name.startswith(beginning) else ""
