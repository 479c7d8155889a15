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

# A listing waits for servers that were never seen before: this long for the next of them, and that long in all, since
# clients give up after 30 s. Later ones are announced as a change.
PATIENCE_SECONDS = 4.0
MAX_PATIENCE_SECONDS = 20.0
# With more than this to list, none is left running for a call that may come.
MAX_LINGERING = 8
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
        self._last_success = 0.0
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

    @property
    def has_failures(self) -> bool:
        return any(attempt.task.done() for attempt in self._attempts.values())

    def cancel(self, server: Server) -> None:
        if attempt := self._attempts.pop(server, None):
            attempt.task.cancel()

    async def wait(self, *, patient: bool) -> None:
        """For those under way: while they keep ending, or with `patient` until each has."""

        def is_awaited(server: Server) -> bool:
            return not server.snapshots.is_slow or (patient and not server.snapshots.last_error)

        while awaited := {
            server: one for server, one in self._attempts.items() if not one.task.done() and is_awaited(server)
        }:
            began = max(attempt.began for attempt in awaited.values())
            give_up = min(max(began, self._last_success) + PATIENCE_SECONDS, began + MAX_PATIENCE_SECONDS)
            if not patient and give_up <= time.monotonic():
                for server in awaited:
                    server.snapshots.note_slow()
                return
            tasks = [attempt.task for attempt in awaited.values()]
            await asyncio.wait(tasks, timeout=None if patient else give_up - time.monotonic())

    async def close(self) -> None:
        self.caller = None
        await self._background.close()

    async def _discover(self, server: Server, caller: Caller) -> None:
        started = time.monotonic()
        try:
            # With no connection to go by, the first call decides the era, so the server must not be left running.
            linger = LINGER_SECONDS if caller.client.is_connection and len(self._attempts) <= MAX_LINGERING else 0
            await self._supervisor.ensure_started(server, caller, linger=linger)
            self._attempts.pop(server, None)
            self._last_success = time.monotonic()
        except CallError as error:  # Its attempt stays on record, so that it is not made again at once.
            server.snapshots.note_error(error.message)
            if time.monotonic() > started + PATIENCE_SECONDS:
                server.snapshots.note_slow()
            self._warn(error.message)
