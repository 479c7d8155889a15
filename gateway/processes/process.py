"""A running program, with everything that it starts."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from gateway.processes import windows
from gateway.processes.pacing import OnData, Pacer
from gateway.processes.reaper import Reaper
from gateway.settings.sandbox import Policy

# Clients give the gateway itself about two seconds after closing its input, so both steps fit in that.
EXIT_AFTER_EOF_SECONDS = 1.0
EXIT_AFTER_TERM_SECONDS = 0.8
# A descendant in another session may hold the pipes open for ever.
LAST_OUTPUT_SECONDS = 0.5


@dataclass(frozen=True)
class Sandbox:
    """A server's policy, and what belongs to one program that runs under it."""

    server: str
    policy: Policy
    home: Path | None = None
    """The folder that it keeps as its `HOME`. Default: a temporary one."""
    own_readable: tuple[Path, ...] = ()
    own_writable: tuple[Path, ...] = ()
    """These two are opened although they lie in the gateway's home."""
    programs: tuple[Path, ...] = ()
    """Those that it starts in turn, whose runtimes it needs too."""


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    env: Mapping[str, str]
    folder: Path
    sandbox: Sandbox | None = None


class Process(asyncio.SubprocessProtocol):
    """Made by `Launcher.spawn`."""

    def __init__(self, reaper: Reaper, on_stdout: OnData, on_stderr: OnData) -> None:
        self.exited: asyncio.Future[int] = asyncio.Future()
        self.output_ended: asyncio.Future[None] = asyncio.Future()
        self.disconnected: asyncio.Future[None] = asyncio.Future()
        self.resources = contextlib.AsyncExitStack()
        """What is released when it has stopped."""
        self._reaper = reaper
        self._sinks = {1: on_stdout, 2: on_stderr}
        self._end_job: Callable[[], None] = lambda: None

    @property
    def unread_bytes(self) -> int:
        return self.stdin.get_write_buffer_size()

    def describe_exit(self) -> str:
        status = self.exited.result()
        return f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"

    async def stop(self) -> None:
        """Close its input, then terminate, then kill; nothing of its group is left, even if this is cancelled."""
        try:
            self.stdin.close()
            await asyncio.wait([self.exited], timeout=EXIT_AFTER_EOF_SECONDS)
            if self._signal(signal.SIGTERM):
                await asyncio.wait([self.disconnected], timeout=EXIT_AFTER_TERM_SECONDS)
        finally:
            self._kill()
            async with self.resources:
                await asyncio.wait([self.disconnected], timeout=LAST_OUTPUT_SECONDS)
                self._transport.close()

    def _kill(self) -> None:
        if sys.platform == "win32":
            self._end_job()
        else:
            self._signal(signal.SIGKILL)
            self._reaper.forget_group(self.pid)

    def _signal(self, number: int) -> bool:
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS says the latter of zombies.
                os.killpg(self.pid, number)
                return True
        return False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self.stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        self._pacers = {
            fd: Pacer(cast(asyncio.ReadTransport, self._transport.get_pipe_transport(fd)), sink)
            for fd, sink in self._sinks.items()
        }
        self.pid = self._transport.get_pid()
        if sys.platform == "win32":
            self._end_job = windows.run_in_job(self.pid)
        self._reaper.watch_group(self.pid)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._pacers[fd].feed(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd in self._pacers:
            self._pacers[fd].flush()
        if fd == 1:
            self.output_ended.set_result(None)

    def process_exited(self) -> None:
        for pacer in self._pacers.values():
            pacer.stop_resting()
        self.exited.set_result(self._transport.get_returncode() or 0)

    def connection_lost(self, exc: Exception | None) -> None:
        self.disconnected.set_result(None)
