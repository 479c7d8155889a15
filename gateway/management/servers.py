"""Installing, updating, restarting and approving the servers that a caller sees."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from gateway.activity.log import Activity
from gateway.calls.breaker import Breaker
from gateway.context import Caller
from gateway.errors import CallError, ConfigError, GatewayError, UnknownName
from gateway.install.ledger import Install
from gateway.management.extras import missing_setup, run_setup
from gateway.management.status import ServerStatus, statuses
from gateway.management.trial import try_install
from gateway.processes.secret_reader import with_secrets
from gateway.runtime.instance import Instance
from gateway.runtime.server import Server
from gateway.runtime.supervisor import Supervisor
from gateway.settings.specs import ServerSpec
from gateway.settings.variables import references_in
from gateway.settings.workspace import Workspace
from gateway.tools.registries import Registries
from gateway.tools.registry import Registry
from gateway.tools.tool import Tool

# How long an update waits for running gateways to let go of the old version. They look once a second.
HANDOVER_SECONDS = 3.0


@dataclass(frozen=True)
class ServerManager:
    """Servers go by their names in the caller's project. An unknown or disabled one raises an `RpcError`."""

    registries: Registries
    supervisor: Supervisor
    breaker: Breaker
    activity: Activity

    def statuses(self, caller: Caller) -> list[ServerStatus]:
        return statuses(self._registry(caller), self.supervisor, caller)

    def find(self, name: str, caller: Caller) -> Server:
        return self._registry(caller).server(name, caller)

    def spec(self, name: str, caller: Caller) -> ServerSpec:
        """Also of a disabled server."""
        specs = {name: spec for name, spec in self._registry(caller).config.servers.items() if caller.may_see(name)}
        if name not in specs:
            raise UnknownName("server", name, specs, "`gateway servers list` shows them.")
        return specs[name]

    def is_installed(self, name: str, caller: Caller) -> bool:
        return self.supervisor.installer.is_ready(self.spec(name, caller))

    def needs_consent(self, name: str, caller: Caller) -> bool:
        return self.supervisor.installer.needs_consent(self.spec(name, caller))

    def version(self, name: str, caller: Caller) -> str | None:
        install = self.supervisor.installer.find(self.spec(name, caller).package)
        return (install.version or None) if install else None

    async def start(self, name: str, caller: Caller, tool: str | None = None) -> list[Tool]:
        """Install the server if need be, after asking, and start it. Gives its tools as it lists them now.

        With `tool`, as what the server is needed for, a remembered no holds. Without, the person is asked again.
        """
        server = self.find(name, caller)
        await self.supervisor.ensure_started(server, caller, tool)
        return [one for one in self._registry(caller).tools_for(caller) if one.upstream is server]

    async def stop(self, name: str, caller: Caller) -> None:
        """Only the instance that this caller's calls reach."""
        await self.supervisor.stop(self.find(name, caller), caller.client)

    async def install(self, name: str, caller: Caller) -> list[Tool]:
        """Like `start`, but also installs a server whose variables are yet to be set."""
        spec, installer = self.find(name, caller).spec, self.supervisor.installer
        if spec.problem:
            await installer.require_consent(spec, caller)
            await installer.install(spec, caller)
        return await self.start(name, caller)

    async def finish_setup(self, name: str, caller: Caller, confirm: Callable[[str], bool]) -> None:
        """Offer an installed server's further download, such as a browser, to `confirm`."""
        spec = self.find(name, caller).spec
        if (setup := await missing_setup(spec, self.supervisor)) and confirm(setup.question):
            await run_setup(spec, self.supervisor, setup)

    async def update(self, name: str, caller: Caller) -> bool:
        """Move to the newest version that the entry allows, if that starts. Gives whether it is another."""
        server, installer = self.find(name, caller), self.supervisor.installer
        server.check_usable()
        before = installer.find(server.spec.package)
        await installer.update(server.spec, caller, partial(try_install, self.supervisor.source, server.spec, caller))
        if is_another := installer.find(server.spec.package) != before:
            await self._take_over(name, caller, before)
        return is_another

    async def roll_back(self, name: str, caller: Caller) -> None:
        """Return to the version that the last update replaced. Doing so again undoes it."""
        spec, installer = self.find(name, caller).spec, self.supervisor.installer
        before = installer.find(spec.package)
        await installer.roll_back(spec)
        self.activity.note("install", f"{name} was rolled back", caller, server=name)
        await self._take_over(name, caller, before)

    async def uninstall(self, name: str, caller: Caller) -> bool:
        """Gives whether it was installed."""
        if was_installed := await self.supervisor.installer.uninstall(self.spec(name, caller)):
            self.activity.note("install", f"{name} was uninstalled", caller, server=name)
        return was_installed

    async def restart(self, name: str, caller: Caller) -> int:
        """Restart the server's instances, whichever clients they serve, and give how many were running.

        If none was, one is started for the caller, so that a failure to start shows now.
        """
        server = self.find(name, caller)
        self.activity.note("restart", f"{name} is restarted on request", caller, server=name)
        instances = self.supervisor.instances_of(server.spec)
        running = sum(await asyncio.gather(*map(self._restart, instances)))
        if not running:
            await self.supervisor.ensure_started(server, caller, linger=server.spec.idle_timeout)
        return running

    def log(self, name: str, caller: Caller, lines: int) -> list[str]:
        return self.supervisor.log_of(self.spec(name, caller)).read(lines)

    async def approve(self, name: str, caller: Caller, confirm: Callable[[dict[str, str]], bool]) -> dict[str, str]:
        """With `pinTools`: show `confirm` how each tool has changed, and accept that if it agrees."""
        server, pins = self.find(name, caller), self._registry(caller).pins
        await self.start(name, caller)
        await self.stop(name, caller)  # What is approved must be what was shown.
        if differences := pins.differences(server):
            if not confirm(differences):
                raise GatewayError("These tools stay withheld. Where nobody can be asked, --yes approves them.")
            pins.approve(server)
            self.activity.note(
                "approval", f"changed tools were accepted: {', '.join(differences)}", caller, server=name
            )
        return differences

    async def log_in(self, name: str, caller: Caller, *, by_questions: bool = False) -> list[Tool]:
        """The link is shown in the terminal or, `by_questions`, put to the caller."""
        from gateway.management.signing_in import invite_by_questions
        from gateway.runtime.remote.oauth import log_in

        invite = partial(invite_by_questions, name, caller) if by_questions else None
        await log_in(await self._remote(name, caller), self._registry(caller).config.source, invite)
        return await self.start(name, caller) if self.spec(name, caller).enabled else []

    async def encrypt_sign_ins(self, caller: Caller) -> list[str]:
        """Put the sign-ins that lie in the plain file under the keychain's protection, and give their servers."""
        specs = [spec for spec in self._registry(caller).config.servers.values() if spec.entry.url and not spec.problem]
        if not specs:
            return []
        from gateway.runtime.remote.sign_in_store import SignInStore

        moved = []
        for spec in specs:
            with contextlib.suppress(CallError):  # A secret in its address cannot be read, so its sign-in stays.
                known = await self._remote(spec.name, caller) if references_in(spec.entry.url) else spec
                if await (store := SignInStore(known, self.supervisor.source.home)).has_plain_tokens():
                    await store.encrypt()
                    moved += [] if await store.has_plain_tokens() else [spec.name]
        return moved

    async def log_out(self, name: str, caller: Caller) -> None:
        from gateway.runtime.remote.oauth import log_out

        registry = self._registry(caller)
        await log_out(await self._remote(name, caller), registry.config.source)
        if server := registry.servers.get(name):
            login = registry.config.source.command("servers", "login", name)
            server.snapshots.note_error(f"You signed out of {name!r}. To sign in, run: {login}")

    @contextlib.asynccontextmanager
    async def in_project(self, project: Path | None, caller: Caller) -> AsyncIterator[Caller]:
        """The caller as if it worked in that project or, with None, where it is but in no project."""
        here = caller.client.workspace
        workspace = Workspace(project or here.folder, here.variables, picks_project=project is not None)
        client = replace(caller.client, workspace=workspace, project=None, chosen_project=None)
        self.registries.open(self.registries.load(workspace), lambda warning: None)
        try:
            yield replace(caller, client=client)
        finally:
            await self.registries.close(workspace)

    async def _take_over(self, name: str, caller: Caller, old: Install | None) -> None:
        """Once this returns, the next call in any gateway reaches the new install, unless the server was busy."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(HANDOVER_SECONDS):
                while old and old.folder in self.supervisor.installer.folders_in_use():
                    await asyncio.sleep(0.1)
        await self.start(name, caller)

    async def _restart(self, instance: Instance) -> bool:
        link = instance.open_link
        await instance.stop()
        self.breaker.reset(instance)
        if link:
            await instance.link(link.era)
        return link is not None

    async def _remote(self, name: str, caller: Caller) -> ServerSpec:
        spec = self.spec(name, caller)
        if spec.problem or not spec.entry.url:
            raise ConfigError(spec.problem or f"{name} has no 'url'. Only remote servers have a sign-in.")
        return await with_secrets(spec, self._registry(caller).config.source, self.supervisor.launcher)

    def _registry(self, caller: Caller) -> Registry:
        return self.registries.of(caller.client)
