"""Lets a few processes start at a time. Thirty at once would share the processor until all had timed out."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field

from gateway.tasks import Background

AT_ONCE = (os.cpu_count() or 1) + 1
CHECK_SECONDS = 0.25
# A start that uses less of a core than this, and is not waiting for one, waits for something else: a network, say.
WORKING_SHARE = 0.05


@dataclass(eq=False)
class Start:
    is_urgent: Callable[[], bool]
    """Whether a call waits for it. Such a start goes before those that are only for a listing."""
    pid: int | None = None
    cpu_seconds: float = -1.0
    admitted: asyncio.Event = field(default_factory=asyncio.Event)


class StartQueue:
    def __init__(self, at_once: int = AT_ONCE) -> None:
        self._at_once = at_once
        self._waiting: list[Start] = []
        self._working: list[Start] = []
        self._background = Background()
        self._watcher: asyncio.Task[None] | None = None

    @contextlib.asynccontextmanager
    async def turn(self, start: Start) -> AsyncIterator[None]:
        """Set `start.pid` in the block. Its place goes to the next as soon as that process is not working."""
        self._waiting.append(start)
        try:
            self._admit()
            if self._waiting and (self._watcher is None or self._watcher.done()):
                self._watcher = self._background.start(self._pass_over_the_idle())
            await start.admitted.wait()
            yield
        finally:
            self._waiting = [one for one in self._waiting if one is not start]
            self._working = [one for one in self._working if one is not start]
            self._admit()

    async def close(self) -> None:
        await self._background.close()

    def _admit(self) -> None:
        while self._waiting and len(self._working) < self._at_once:
            start = next((one for one in self._waiting if one.is_urgent()), self._waiting[0])
            self._waiting.remove(start)
            self._working.append(start)
            start.admitted.set()

    async def _pass_over_the_idle(self) -> None:
        while self._waiting:
            await asyncio.sleep(CHECK_SECONDS)
            idle = await asyncio.to_thread(_idle, [start for start in self._working if start.pid])
            self._working = [start for start in self._working if start not in idle]
            self._admit()


def _idle(starts: Sequence[Start]) -> list[Start]:
    """Those whose processes have done next to nothing since the last check."""
    import psutil

    idle = []
    for start in starts:
        with contextlib.suppress(psutil.Error):
            root = psutil.Process(start.pid)
            family = [root, *root.children(recursive=True)]
            before, start.cpu_seconds = start.cpu_seconds, sum(sum(one.cpu_times()[:2]) for one in family)
            # Only Linux says whether a process is waiting for a core. Elsewhere, all count as running.
            wants_a_core = psutil.LINUX and any(one.status() == psutil.STATUS_RUNNING for one in family)
            if start.cpu_seconds - before < WORKING_SHARE * CHECK_SECONDS and not wants_a_core:
                idle.append(start)
    return idle
