"""When each host may next be asked, in a file that all bundled servers of one gateway home keep to."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# The lock is held for one small read and write. Past this, its holder is stuck, and each server goes by its own count.
_LOCK_SECONDS = 0.2

Pauses = dict[str, list[float]]
"""For each host, the start and the end of its pause."""


class SharedPace:
    """It does nothing for a server that runs without the gateway, and never fails a request."""

    def __init__(self) -> None:
        folder = os.environ.get("MCP_LOGINS_DIR")
        self._path = Path(folder, "hosts-v1.json") if folder else None

    def claim(self, host: str, delay: float) -> float:
        """The seconds still to wait. With 0, the turn is the caller's, and the next comes after `delay`."""
        with suppress(OSError), self._pauses() as pauses:
            if host in pauses:
                return max(pauses[host][1] - time.time(), 0.001)
            if delay:
                pauses[host] = [now := time.time(), now + delay]
        return 0

    def pause(self, host: str, seconds: float) -> None:
        with suppress(OSError), self._pauses() as pauses:
            now = time.time()
            pauses[host] = [now, max(now + seconds, pauses.get(host, [0, 0])[1])]

    @contextmanager
    def _pauses(self) -> Iterator[Pauses]:
        """Those in force. One that begins in the future was noted before the clock was set back."""
        if self._path is None:
            yield {}
            return
        from filelock import FileLock

        with FileLock(self._path.with_suffix(".lock"), timeout=_LOCK_SECONDS, poll_interval=0.002):
            before: Pauses = {}
            with suppress(FileNotFoundError, ValueError):
                before = json.loads(self._path.read_bytes())
            now = time.time()
            pauses = {host: span for host, span in before.items() if span[0] <= now < span[1]}
            yield pauses
            if pauses != before:
                self._path.write_text(json.dumps(pauses))
