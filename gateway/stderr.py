"""Writes to stderr without ever waiting for it: some clients start a server and never read that pipe."""

from __future__ import annotations

import atexit
import contextlib
import os
import queue
import threading
import time

MAX_WAITING = 1000
FLUSH_SECONDS = 0.5


class Stderr:
    """Enough of a text stream for `logging`. While too much is waiting, further text is left out, and counted."""

    def __init__(self) -> None:
        self._waiting: queue.Queue[str] = queue.Queue(MAX_WAITING)
        self._left_out = 0
        self._thread = threading.Thread(target=self._write_all, name="stderr", daemon=True)
        self._thread.start()
        atexit.register(self.drain)

    def write(self, text: str) -> None:
        try:
            self._waiting.put_nowait(text)
        except queue.Full:
            self._left_out += 1

    def flush(self) -> None:
        """`logging` calls this after each message, so it must not wait."""

    def drain(self) -> None:
        give_up = time.monotonic() + FLUSH_SECONDS
        while self._waiting.unfinished_tasks and time.monotonic() < give_up:
            time.sleep(0.005)

    def _write_all(self) -> None:
        while True:
            text = self._waiting.get()
            if self._left_out and self._waiting.empty():
                count, self._left_out = self._left_out, 0
                text += f"gateway: {count} messages were left out, since stderr was not being read.\n"
            # Not through sys.stderr, whose lock a stuck write would still hold when Python exits.
            data = text.encode(errors="backslashreplace")
            with contextlib.suppress(OSError):
                while data:
                    data = data[os.write(2, data) :]
            self._waiting.task_done()
