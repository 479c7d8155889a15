"""The gateway's own standard streams, as bytes, without a thread in the way where the system allows."""

from __future__ import annotations

import asyncio
import contextlib
import os
import stat
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from gateway.processes.descriptors import take_input

_CHUNK_BYTES = 1 << 20
FLUSH_SECONDS = 5.0


def _is_pollable(descriptor: int) -> bool:
    """Pipes, and the sockets that Node.js gives its children. A terminal must not be left non-blocking."""
    mode = os.fstat(descriptor).st_mode
    return sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))


def read_input(on_data: Callable[[bytes], None], on_end: Callable[[], None]) -> None:
    loop, descriptor = asyncio.get_running_loop(), take_input()

    def read_ready() -> None:
        try:
            data = os.read(descriptor, _CHUNK_BYTES // 4)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            on_data(data)
        else:
            loop.remove_reader(descriptor)
            on_end()

    def read_all() -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            with contextlib.suppress(OSError):
                while data := os.read(descriptor, _CHUNK_BYTES):
                    loop.call_soon_threadsafe(on_data, data)
            loop.call_soon_threadsafe(on_end)

    if _is_pollable(descriptor):
        loop.add_reader(descriptor, read_ready)
    else:
        threading.Thread(target=read_all, daemon=True).start()


class Output:
    """Takes over standard output, and points stray prints at stderr."""

    def __init__(self, on_broken: Callable[[], None]) -> None:
        sys.stdout.flush()
        self.unsent_bytes = 0
        self._descriptor = os.dup(1)
        os.dup2(2, 1)
        self._on_broken = on_broken
        self._loop = asyncio.get_running_loop()
        self._unsent: deque[memoryview] = deque()
        self._thread = None if _is_pollable(self._descriptor) else ThreadPoolExecutor(1)
        if self._thread is None:
            self._set_blocking(False)

    def write(self, data: bytes) -> None:
        self.unsent_bytes += len(data)
        if self._thread:
            self._thread.submit(self._write_blocking, memoryview(data))
            return
        self._unsent.append(memoryview(data))
        if len(self._unsent) == 1 and not self._write_ready():
            self._loop.add_writer(self._descriptor, self._resume)

    async def close(self) -> None:
        if self._thread:
            await asyncio.to_thread(self._thread.shutdown)
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_SECONDS):
                while self._unsent:
                    await asyncio.sleep(0.01)
        self._set_blocking(True)

    def _set_blocking(self, is_blocking: bool) -> None:
        if sys.platform != "win32":
            os.set_blocking(self._descriptor, is_blocking)

    def _resume(self) -> None:
        if self._write_ready():
            self._loop.remove_writer(self._descriptor)

    def _write_ready(self) -> bool:
        """Whether all has gone out."""
        try:
            while self._unsent:
                written = os.write(self._descriptor, self._unsent[0])
                self.unsent_bytes -= written
                self._unsent[0] = self._unsent[0][written:]
                if not self._unsent[0]:
                    self._unsent.popleft()
        except BlockingIOError:
            return False
        except OSError:
            self._unsent.clear()
            self._on_broken()
        return True

    def _write_blocking(self, data: memoryview) -> None:
        try:
            while data:
                written = os.write(self._descriptor, data)
                self._loop.call_soon_threadsafe(self._count_sent, written)
                data = data[written:]
        except OSError:
            self._loop.call_soon_threadsafe(self._on_broken)

    def _count_sent(self, written: int) -> None:
        self.unsent_bytes -= written
