"""The servers of one workspace, kept in step with the config, and the catalog of what they offer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Protocol

from gateway.context import Caller
from gateway.errors import INVALID_PARAMS, CallError, Code, RpcError, UnknownName
from gateway.protocol.codec import Json
from gateway.runtime.discovery import Discovery
from gateway.runtime.server import Server
from gateway.runtime.supervisor import Supervisor
from gateway.settings.config import Config
from gateway.tools.catalog import Catalog
from gateway.tools.examples import Examples
from gateway.tools.file_watch import FileWatch
from gateway.tools.pins import Pins
from gateway.tools.resources import Resources
from gateway.tools.shapes import shape_of
from gateway.tools.tool import OWN_SERVER, Tool


class Provider(Protocol):
    """Offers tools that run inside the gateway, such as workflows."""

    def listed_names(self, registry: Registry) -> Collection[str]:
        """No server's tool gets one of these."""

    def tools(self, registry: Registry, of_servers: Mapping[str, Tool]) -> Sequence[Tool]: ...


class Registry:
    def __init__(
        self,
        config: Config,
        supervisor: Supervisor,
        providers: Sequence[Provider],
        on_change: Callable[[Registry], None],
        warn: Callable[[str], None],
    ) -> None:
        self.config = config
        self.servers: dict[str, Server] = {}
        """The enabled ones."""
        self.resources = Resources(lambda: self.servers)
        self.examples = Examples(config.source.home.examples)
        self.pins = Pins(config.source.home.approved)
        self.warn = warn
        """Tells this workspace's user, and no other."""
        self._supervisor = supervisor
        self._discovery = Discovery(supervisor, warn)
        self._providers = providers
        self._on_change = on_change
        self._catalog: Catalog | None = None
        self._has_changed = False
        self._warned: set[str] = set()
        self._files = FileWatch(())
        self._unchecked: set[Server] = set()

    @property
    def catalog(self) -> Catalog:
        if self._catalog is None or self._has_changed:
            self._has_changed = False
            self._catalog = Catalog(
                list(self.servers.values()),
                reserved={name for provider in self._providers for name in provider.listed_names(self)},
                local=lambda known: [tool for provider in self._providers for tool in provider.tools(self, known)],
                withheld=self._withheld(),
                previous=self._catalog,
            )
            for name, saved in self.examples.by_tool().items():
                if tool := self._catalog.by_name.get(name):
                    tool.saved_examples = saved
        return self._catalog

    def apply(self, config: Config) -> None:
        """Only the difference is applied: a server whose launch is unchanged stays, with its new limits."""
        self.refresh()
        self.config, home = config, config.source.home
        before, self.servers = self.servers, {}
        for name, spec in config.servers.items():
            if not spec.enabled:
                continue
            kept = before.get(name)
            if kept and kept.spec.identity == spec.identity:
                self.servers[name] = before.pop(name)
                kept.spec = spec
            else:
                self.servers[name] = Server(spec, home, self._supervisor.installer, self.changed)
        for server in before.values():
            server.is_retired = True
            self._discovery.cancel(server)
            self._unchecked.discard(server)
        scripts = (script for server in self.servers.values() for script in server.snapshots.scripts)
        self._files = FileWatch([home.ledger, home.snapshots, *scripts])
        self._discovery.start(self.servers.values())
        self.changed()

    def changed(self) -> None:
        self._has_changed = True
        self.resources.forget_listings()
        if self.config.settings.pin_tools:
            self.pins.approve_newcomers(self.servers.values())
        self._on_change(self)

    def discover_for(self, caller: Caller) -> None:
        """From now on, servers that were never listed are started for this caller, where that needs no consent."""
        if self._discovery.caller is None or self._discovery.caller.client is caller.client:
            self._discovery.caller = caller
            self._discovery.start(self.servers.values())

    def refresh(self) -> None:
        """Notice changed scripts and packages, and what other clients and gateways have learnt."""
        if self._files.has_changed():
            self._unchecked = set(self.servers.values())
        # A running server's own listing holds, so what has changed is taken in when it has stopped.
        instances = self._supervisor.pool.running(self._unchecked)
        due = self._unchecked - {server for instance in instances for server in instance.followers}
        self._unchecked -= due
        for server in due:
            server.snapshots.reload()
        if due or self._discovery.has_failures:
            self._discovery.start(self.servers.values())

    async def settled(self, *, patient: bool = False) -> None:
        """Wait for discoveries and announced changes: briefly, or with `patient` until each discovery has ended."""
        self.refresh()
        await self._discovery.wait(patient=patient)
        await self._supervisor.until_listed(self.servers.values())

    async def close(self) -> None:
        for server in self.servers.values():
            server.is_retired = True
        await self._discovery.close()

    def warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            self.warn(warning)

    def tools_for(self, caller: Caller) -> list[Tool]:
        """Without the gateway's own."""
        return [tool for tool in self.catalog.tools if tool.server != OWN_SERVER and tool.is_for(caller)]

    def tool(self, name: str, caller: Caller) -> Tool:
        """One that is known already, and that the caller may know of."""
        tool = self.catalog.by_name.get(name)
        if tool is None or not tool.is_for(caller):
            raise self.unknown_tool(name, caller)
        return tool

    def describe(self, tool: Tool, results_seen: Sequence[Json] = ()) -> Json:
        """The tool, the shape of its value, and how things stand with its server."""
        if tool.refusal:
            raise tool.refusal.with_traceback(None)
        described = {**tool.describe(), "returns": shape_of(tool.output_schema, tool.examples, results_seen)}
        if (server := tool.upstream) is None:
            return {**described, "installed": True}
        snapshot = server.snapshots.snapshot
        return {
            **described,
            "installed": self.is_installed(server),
            "state": self._supervisor.state_of(server),
            **({"server_instructions": snapshot.instructions} if snapshot and snapshot.instructions else {}),
        }

    def is_installed(self, server: Server) -> bool:
        """True also for one that needs no install."""
        return self._supervisor.installer.is_ready(server.spec)

    def server(self, name: str, caller: Caller) -> Server:
        visible = {server.spec.name: server for server in self.servers_for(caller)}
        if name in visible:
            return visible[name]
        if name in self.config.servers and caller.may_see(name):
            raise RpcError(INVALID_PARAMS, self._is_disabled(name))
        raise UnknownName("server", name, visible, f"Run `{self.config.source.command('servers', 'list')}`.")

    def servers_for(self, caller: Caller) -> list[Server]:
        return [server for name, server in self.servers.items() if caller.may_see(name)]

    def unlisted(self, caller: Caller) -> list[Server]:
        """The servers whose tools are not known at all."""
        return [server for server in self.servers_for(caller) if server.snapshots.snapshot is None]

    def may_yet_appear(self, name: str) -> bool:
        """Whether a server that has not listed its tools might have this one."""
        specs = (server.spec for server in self.servers.values() if server.snapshots.is_stale)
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

    def _withheld(self) -> dict[str, CallError]:
        withheld = {}
        for name, server in self.servers.items() if self.config.settings.pin_tools else ():
            for tool in self.pins.differences(server):
                approve = self.config.source.command("servers", "approve", name)
                advice = f"To see how, and accept it, the owner runs: {approve}"
                text = f"{name}.{tool} is withheld, as it is new or has changed since it was approved. {advice}"
                withheld[f"{name}.{tool}"] = CallError(Code.FORBIDDEN, text)
        return withheld

    def _is_disabled(self, server: str) -> str:
        return (
            f"Server {server!r} is disabled. To use it, run: {self.config.source.command('servers', 'enable', server)}"
        )
