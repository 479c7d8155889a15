"""Gets servers installed and started, and knows the state of each. One serves all workspaces of a gateway."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable

from gateway.activity.log import Activity
from gateway.context import Caller, Client
from gateway.errors import GatewayError
from gateway.install.installer import Installer
from gateway.jobs.jobs import Jobs
from gateway.processes.launcher import Launcher
from gateway.processes.log import ServerLog
from gateway.protocol.eras import Era
from gateway.runtime.connect import Connector
from gateway.runtime.instance import Instance
from gateway.runtime.instance_status import InstanceStatus
from gateway.runtime.link import Link
from gateway.runtime.pool import Pool
from gateway.runtime.server import Server
from gateway.runtime.states import AT_REST, Event, State
from gateway.settings.source import ConfigSource
from gateway.settings.specs import ServerSpec
from gateway.stores.status_files import StatusFiles
from gateway.tasks import Background, Coalesced

# A server that was started to be listed is often called next.
LINGER_SECONDS = 30.0
RELIST_PATIENCE_SECONDS = 1.0
LEAVE_SECONDS = 10.0
# Of several instances of one server, the first of these that any is in stands for all.
_STATES_BY_WEIGHT = (State.RUNNING, State.STARTING, State.STOPPING, State.FAILED, State.BACKOFF, State.STOPPED)


class Supervisor:
    def __init__(
        self, source: ConfigSource, reload_config: Callable[[], Awaitable[None]], activity: Activity | None = None
    ) -> None:
        self.source = source
        self.launcher = Launcher()
        self.jobs = Jobs(source.home.jobs)
        self.installer = Installer(source, self.launcher, self.jobs, self._folders_in_use, activity)
        self._connector = Connector(source, self.installer, self.launcher)
        self.pool = Pool(self._connector, self._on_event)
        self.starts: Counter[str] = Counter()
        self.restarts: Counter[str] = Counter()
        """Starts after a failure. Both are by the server's qualified name."""
        self.clients: list[Client] = []
        """The MCP clients that are connected."""
        self.observers: list[Callable[[], None]] = []
        """Told when an instance changes its state, and when a client comes or goes."""
        self._activity = activity
        self._reload_config = reload_config
        self._status_files = StatusFiles(source.home.run, InstanceStatus)
        self._publishing = Coalesced(lambda: self._status_files.write(self._statuses()))
        self._background = Background()
        self._is_closed = False

    async def ensure_installed(self, server: Server, caller: Caller, tool: str | None = None) -> None:
        """Install the server if need be, after asking. `tool` is what the person is told that it is needed for."""
        if self._is_closed:
            raise GatewayError("This gateway is closed. Make calls inside its `async with` block.")
        server.check_usable()
        if not self.installer.is_ready(server.spec):
            await self.installer.require_consent(server.spec, caller, tool)
            await self._reload_config()  # A question can stay open for long, and the server be disabled meanwhile.
            server.check_usable()
            await self.installer.install(server.spec, caller)

    async def ensure_started(
        self, server: Server, caller: Caller, tool: str | None = None, linger: float = LINGER_SECONDS
    ) -> Link:
        """Install and start the caller's instance of the server, and wait until its snapshot is current."""
        await self.ensure_installed(server, caller, tool)
        lease = await self.pool.lease(server, caller)
        try:
            link = await lease.link()
            await lease.instance.until_listed()
            return link
        finally:
            lease.release(linger=linger)

    async def until_listed(self, servers: Iterable[Server]) -> None:
        """Wait briefly until the changes that running servers have announced are in their snapshots."""
        if relisting := [instance for instance in self.pool if instance.is_relisting]:
            wanted = set(servers)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(RELIST_PATIENCE_SECONDS):
                    for instance in relisting:
                        if not wanted.isdisjoint(instance.followers):
                            await instance.until_listed()

    async def stop(self, server: Server, client: Client) -> None:
        """Stop the instances that this client's calls reach."""
        await asyncio.gather(*(instance.stop() for instance in self.pool.used_by(server, client)))

    def instances_of(self, spec: ServerSpec) -> list[Instance]:
        """Whichever clients they serve."""
        return [one for one in self.pool if one.key.server == spec.qualified_name and not one.is_retired]

    def state_of(self, server: Server) -> State:
        spec = server.spec
        state = weightiest([instance.state for instance in self.instances_of(spec)])
        if state not in AT_REST:
            return state
        if spec.problem:
            return State.NEEDS_SETUP
        if self.installer.is_installing(spec):
            return State.INSTALLING
        return state if self.installer.is_ready(spec) else State.NOT_INSTALLED

    def log_of(self, spec: ServerSpec) -> ServerLog:
        return self._connector.log_of(spec)

    def elsewhere(self) -> list[InstanceStatus]:
        """What the other gateway processes that share this home are running."""
        return self._status_files.others()

    def roots_changed(self, client: Client) -> None:
        """The client's own instances are told. Of shared ones, its next call finds one that has the new roots."""
        client.roots = None
        for instance in self.pool:
            if instance.owner is client and (link := instance.open_link) and link.era is Era.LEGACY:
                link.peer.notify("notifications/roots/list_changed")

    def note_connected(self, client: Client) -> None:
        if client.is_connection and client not in self.clients:
            self.clients.append(client)
            self._announce()

    def note_disconnected(self, client: Client) -> None:
        """What runs for it ends only with `leave`."""
        if client in self.clients:
            self.clients.remove(client)
            self._announce()

    def leave(self, client: Client) -> None:
        """The client's own instances stay for as long as a job of its runs."""
        client.has_left = True
        if any(job.caller.client is client for job in self.jobs):
            self._background.start(self._leave_after_jobs(client))
            return
        for instance in self.pool if client.window else ():
            manifest, link = instance.server.spec.manifest, instance.open_link
            if link and manifest and manifest.base.on_leave and client in instance.clients and not instance.owner:
                self._background.start(_say_goodbye(link, manifest.base.on_leave, client))
        self.pool.leave(client)

    async def close(self) -> None:
        self._is_closed = True
        await self._background.close()
        await self.jobs.close()
        await self.installer.close()
        await self.pool.close()
        await self._connector.starts.close()
        self._publishing.cancel()
        self._status_files.close()
        self.launcher.close()

    async def _leave_after_jobs(self, client: Client) -> None:
        await self.jobs.wait_for(lambda job: job.caller.client is client)
        self.leave(client)

    def _on_event(self, instance: Instance, event: Event) -> None:
        if event is Event.START:
            self.starts[instance.key.server] += 1
            self.restarts[instance.key.server] += bool(instance.lifecycle.failures)
            if instance.lifecycle.failures and self._activity:
                name, caller = instance.server.spec.name, Caller(instance.owner) if instance.owner else None
                self._activity.note("restart", f"{name} is started again after a failure", caller, server=name)
        self._publishing.request()
        self._announce()

    def _announce(self) -> None:
        for observer in self.observers:
            observer()

    def _statuses(self) -> list[InstanceStatus]:
        return [
            InstanceStatus(
                gateway_pid=os.getpid(),
                config=str(self.source.path),
                server=instance.key.server,
                fingerprint=instance.server.spec.fingerprint,
                # Older releases read these files too, and know no `stopping`.
                state=State.STOPPED if instance.state is State.STOPPING else instance.state,
                pids=[instance.pid] if instance.pid else [],
                install_folder="" if instance.state in AT_REST else instance.install_folder,
            )
            for instance in self.pool
            if instance.state is not State.STOPPED
        ]

    def _folders_in_use(self) -> set[str]:
        return {status.install_folder for status in (*self._statuses(), *self.elsewhere())}


def weightiest(states: list[State]) -> State:
    return next((state for state in _STATES_BY_WEIGHT if state in states), State.STOPPED)


async def _say_goodbye(link: Link, tool: str, client: Client) -> None:
    with contextlib.suppress(GatewayError, TimeoutError):  # It only frees memory.
        async with asyncio.timeout(LEAVE_SECONDS):
            await link.call("tools/call", {"name": tool, "arguments": {}}, Caller(client))
