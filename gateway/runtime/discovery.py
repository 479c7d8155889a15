"""Learns the tools of a workspace's servers that have never been listed, by starting each once."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gateway.context import Caller
from gateway.errors import CallError
from gateway.runtime.server import Server
from gateway.runtime.supervisor import LINGER_SECONDS, Supervisor
from gateway.tasks import Background

# How long a listing waits for servers that were never seen before. Later ones are announced as a change.
PATIENCE_SECONDS = 4.0
TRY_AGAIN_SECONDS = 60.0


class _Attempt(NamedTuple):
    task: asyncio.Task[None]
    began: float
    code_version: str

    def is_outdated(self, server: Server) -> bool:
        """One that failed is made again when the server's code has changed, or after a while."""
        is_old = time.monotonic() > self.began + TRY_AGAIN_SECONDS
        return self.task.done() and (is_old or self.code_version != server.snapshots.code_version)


class Discovery:
    def __init__(self, supervisor: Supervisor, warn: Callable[[str], None]) -> None:
        self.caller: Caller | None = None
        """On whose behalf servers are started. Until there is one, none is."""
        self._supervisor = supervisor
        self._warn = warn
        self._attempts: dict[Server, _Attempt] = {}
        self._background = Background()

    def start(self, servers: Iterable[Server]) -> None:
        """Start, in the background, each that has no snapshot and needs nobody's consent."""
        for server in servers if self.caller else ():
            spec, earlier = server.spec, self._attempts.get(server)
            is_wanted = server.snapshots.is_stale and spec.settings.auto_discover_tools and not spec.problem
            is_due = earlier is None or earlier.is_outdated(server)
            if self.caller and is_wanted and is_due and not self._supervisor.installer.needs_consent(spec):
                task = self._background.start(self._discover(server, self.caller))
                self._attempts[server] = _Attempt(task, time.monotonic(), server.snapshots.code_version)

    def cancel(self, server: Server) -> None:
        if attempt := self._attempts.pop(server, None):
            attempt.task.cancel()

    async def wait(self, *, patient: bool) -> None:
        """For those under way: briefly, or with `patient` until each has ended."""
        for server, (task, began, _) in list(self._attempts.items()):
            if not server.snapshots.is_slow or (patient and not server.snapshots.last_error):
                patience = max(0, began + PATIENCE_SECONDS - time.monotonic())
                await asyncio.wait([task], timeout=None if patient else patience)
                if not task.done():
                    server.snapshots.note_slow()

    async def close(self) -> None:
        self.caller = None
        await self._background.close()

    async def _discover(self, server: Server, caller: Caller) -> None:
        started = time.monotonic()
        try:
            # With no connection to go by, the first call decides the era, so the server must not be left running.
            linger = LINGER_SECONDS if caller.client.is_connection else 0
            await self._supervisor.ensure_started(server, caller, linger=linger)
            self._attempts.pop(server, None)
        except CallError as error:  # Its attempt stays on record, so that it is not made again at once.
            server.snapshots.note_error(error.message)
            if time.monotonic() > started + PATIENCE_SECONDS:
                server.snapshots.note_slow()
            self._warn(error.message)
