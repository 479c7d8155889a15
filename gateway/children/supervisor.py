"""All children of one gateway: keeps them in step with the config, and learns what new ones offer."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from gateway.children.board import Board, Notice
from gateway.children.child import Child
from gateway.children.connect import Services
from gateway.children.link import Link
from gateway.children.states import State
from gateway.context import Caller
from gateway.errors import CallError, Code, GatewayError
from gateway.install.installer import Installer
from gateway.processes.reaper import Reaper
from gateway.protocol.eras import Era
from gateway.settings.config import ConfigSource
from gateway.settings.specs import ServerSpec
from gateway.tasks import Background

logger = logging.getLogger(__name__)

# How long a listing waits for servers that were never seen before. Later ones are announced as a change.
DISCOVERY_PATIENCE_SECONDS = 4.0
# A child that was started to be listed is often called next.
LINGER_SECONDS = 30.0
RELIST_PATIENCE_SECONDS = 1.0
DISCOVER_AGAIN_SECONDS = 60.0


class _Discovery(NamedTuple):
    task: asyncio.Task[None]
    began: float
    code_version: str

    def is_outdated(self, child: Child) -> bool:
        """One that failed is tried again when the child's code has changed, or after a while."""
        is_old = time.monotonic() > self.began + DISCOVER_AGAIN_SECONDS
        return self.task.done() and (is_old or self.code_version != child.known.code_version)


class Supervisor:
    def __init__(self, source: ConfigSource, on_change: Callable[[], None]) -> None:
        reaper = Reaper()
        self.children: dict[str, Child] = {}
        self.installer = Installer(source, reaper, self._folders_in_use)
        self.services = Services(source, self.installer, reaper)
        self.board = Board(source.home.run)
        self._is_closed = False
        self._is_discovering = False
        self._discovery_era: Era | None = None
        self._on_change = on_change
        self._retiring: set[Child] = set()
        self._discoveries: dict[Child, _Discovery] = {}
        self._background = Background()

    def apply(self, specs: Mapping[str, ServerSpec]) -> None:
        """Only the difference is applied: a child whose launch is unchanged keeps running, with its new limits."""
        before, self.children = self.children, {}
        for name, spec in specs.items():
            if not spec.enabled:
                continue
            if name in before and before[name].spec.fingerprint == spec.fingerprint:
                child = self.children[name] = before.pop(name)
                child.spec = spec
                child.known.reload()
            else:
                child = self.children[name] = Child(spec, self.services, self._on_change, self._post)
                if name in before:
                    child.take_subscriptions(before[name])
        for child in before.values():
            self._retiring.add(child)
            self._background.start(self._retire(child))
        self._on_change()

    async def prepare(self, child: Child, caller: Caller, tool: str | None = None) -> None:
        """Install the child if need be, after asking."""
        if self._is_closed:
            raise GatewayError("This gateway is closed. Make calls inside its `async with` block.")
        if child.spec.problem:
            raise CallError(Code.NEEDS_SETUP, child.spec.problem)
        await self.installer.ensure(child.spec, caller, tool)

    async def meet(self, child: Child, caller: Caller, tool: str | None = None, linger: float = LINGER_SECONDS) -> Link:
        """Install and start the child, and wait until its snapshot is current."""
        await self.prepare(child, caller, tool)
        child.acquire()
        try:
            link = await child.link(caller.era)
            await child.settled()
            return link
        finally:
            child.release(linger=linger)

    def discover(self, era: Era | None) -> None:
        """Start, in the background, each child that has no snapshot and needs nobody's consent."""
        self._is_discovering, self._discovery_era = True, era
        for child in self.children.values():
            spec, earlier = child.spec, self._discoveries.get(child)
            is_wanted = child.known.is_stale and spec.settings.auto_discover_tools and not spec.problem
            if is_wanted and (earlier is None or earlier.is_outdated(child)) and not self.installer.needs_consent(spec):
                task = self._background.start(self._discover(child, era))
                self._discoveries[child] = _Discovery(task, time.monotonic(), child.known.code_version)

    def look_again(self) -> None:
        """Notice changed scripts and packages, and what other gateways have learnt."""
        for child in list(self.children.values()):
            if not child.links:
                child.known.reload()
        if self._is_discovering:
            self.discover(self._discovery_era)

    async def settled(self, *, patient: bool = False) -> None:
        """Wait for discoveries and announced changes: briefly, or with `patient` until each has ended."""
        self.look_again()
        for child, (task, began, _) in list(self._discoveries.items()):
            if not child.known.is_slow or (patient and not child.known.last_error):
                patience = max(0, began + DISCOVERY_PATIENCE_SECONDS - time.monotonic())
                await asyncio.wait([task], timeout=None if patient else patience)
                if not task.done():
                    child.known.note_slow()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(RELIST_PATIENCE_SECONDS):
                for child in list(self.children.values()):
                    if child.links:
                        await child.settled()

    async def close(self) -> None:
        self._is_closed, self._is_discovering = True, False
        await self._background.close()
        await self.installer.close()
        await asyncio.gather(*(child.stop() for child in (*self.children.values(), *self._retiring)))
        self.board.close()
        self.services.reaper.close()

    async def _discover(self, child: Child, era: Era | None) -> None:
        started = time.monotonic()
        try:
            # Without a client to go by, the first caller decides the era, so the child must not be left running.
            await self.meet(child, Caller(era=era or Era.LEGACY), linger=LINGER_SECONDS if era else 0)
            self._discoveries.pop(child, None)
        except CallError as error:  # It stays among the discoveries, so that it is not tried again at once.
            child.known.note_error(error.message)
            if time.monotonic() > started + DISCOVERY_PATIENCE_SECONDS:
                child.known.note_slow()
            logger.warning("%s", error.message)

    async def _retire(self, child: Child) -> None:
        if discovery := self._discoveries.pop(child, None):
            discovery.task.cancel()
        await child.retire()
        self._retiring.discard(child)

    def _notices(self) -> list[Notice]:
        return [
            Notice(
                gateway_pid=os.getpid(),
                server=child.spec.name,
                fingerprint=child.spec.fingerprint,
                state=state,
                pids=[pid for link in child.links if (pid := link.transport.pid)],
                install_folder=child.install_folder if state in (State.STARTING, State.RUNNING) else "",
            )
            for child in (*self.children.values(), *self._retiring)
            if child.starts and (state := child.state) is not State.STOPPED
        ]

    def _post(self) -> None:
        self.board.post(self._notices())

    def _folders_in_use(self) -> set[str]:
        return {notice.install_folder for notice in (*self._notices(), *self.board.others())}
