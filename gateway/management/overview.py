"""Servers and clients as a person wants to see them at a glance: what runs, for whom, and at what cost."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterable
from dataclasses import asdict

from gateway.context import Caller, Client
from gateway.management.costs import CHARS_PER_TOKEN, costs, listed_characters
from gateway.management.permissions import permission_of
from gateway.management.servers import ServerManager
from gateway.management.status import ServerStatus
from gateway.processes.memory import megabytes
from gateway.protocol.codec import Json, dumps_text
from gateway.runtime.instance import Instance
from gateway.runtime.states import AT_REST
from gateway.tools.catalog import tools_of
from gateway.tools.view import ClientView

# Measuring a process reads all its memory maps.
MEMORY_SECONDS = 10.0


class Overview:
    def __init__(self, manager: ServerManager) -> None:
        self._manager = manager
        self._measured: dict[int, tuple[float, float]] = {}
        """By process id: until when the figure is used, and the figure."""

    def servers(self, caller: Caller) -> list[Json]:
        """Those that the caller sees, each as its `ServerStatus` and more."""
        registry = self._manager.registries.of(caller.client)
        view, tokens = ClientView(registry, caller), {cost.name: cost.tokens for cost in costs(registry, caller)}

        def described(status: ServerStatus) -> Json:
            spec, server = registry.config.servers[status.name], registry.servers.get(status.name)
            sign_in = registry.config.source.command("servers", "login", spec.name)
            previous = spec.package and self._manager.supervisor.installer.previous(spec.package)
            return {
                **asdict(status),
                "previous_version": previous.version if previous else None,
                "tokens": tokens.get(spec.name),
                "is_listed": server is not None and view.lists_tools_of(server),
                "is_remote": bool(spec.entry.url),
                "needs_sign_in": sign_in in (status.last_error or ""),
                "problem": spec.problem or spec.setup_advice(registry.config.path),
            }

        return [described(status) for status in self._manager.statuses(caller)]

    def tools(self, name: str, caller: Caller) -> list[Json]:
        """Also the hidden ones, unless the caller has a profile."""
        registry = self._manager.registries.of(caller.client)
        if (server := registry.servers.get(name)) is None or not caller.may_see(name):
            return []
        offered = {tool.name: tool for tool in registry.tools_for(caller) if tool.upstream is server}
        tools = offered.values() if caller.profile else [offered.get(one.name, one) for one in tools_of(server)]
        return [
            {
                "name": tool.name,
                "description": tool.description[:400],
                "effect": "read-only" if tool.is_read_only else "destructive" if tool.is_destructive else "",
                "tokens": listed_characters(tool) // CHARS_PER_TOKEN,
                "permission": permission_of(tool, server.spec),
            }
            for tool in tools
        ]

    def instances(self, name: str, caller: Caller) -> list[Json]:
        """Of this gateway, whichever clients started them."""
        instances = self._manager.supervisor.instances_of(self._manager.spec(name, caller))
        return [
            {"pid": one.pid, "state": one.state, "clients": [_named(client) for client in _served_by(one)]}
            for one in instances
            if one.state not in AT_REST
        ]

    def clients(self) -> list[Json]:
        supervisor, found = self._manager.supervisor, []
        running = [one for one in supervisor.pool if one.open_link]
        for client in supervisor.clients:
            caller = client.between_calls or Caller(client)
            listed = ClientView(self._manager.registries.of(client), caller).tools()
            servers = sorted({one.server.spec.name for one in running if client in _served_by(one)})
            cost = {"tools": len(listed), "tokens": len(dumps_text(listed)) // CHARS_PER_TOKEN}
            found.append({**_named(client), **cost, "id": client.id, "servers": servers})
        return found

    async def memory(self, pids: Iterable[int]) -> dict[int, float]:
        """In megabytes, each with the processes that it has started."""
        now = time.monotonic()
        known = {pid: figure for pid, figure in self._measured.items() if figure[0] > now}
        if due := set(pids) - known.keys():
            known |= await asyncio.to_thread(lambda: {pid: (now + MEMORY_SECONDS, megabytes([pid])) for pid in due})
        self._measured = known
        return {pid: figure for pid, (_, figure) in known.items()}


def _served_by(instance: Instance) -> list[Client]:
    return [instance.owner] if instance.owner else instance.clients


def _named(client: Client) -> Json:
    return {"name": client.name, "project": str(client.project) if client.project else None}
