"""The daemon as a process: the only one of its kind, with a log of its own in place of a terminal."""

from __future__ import annotations

import asyncio
import gc
import logging
import os
import sys
from pathlib import Path

from filelock import FileLock

from gateway.daemon.attaching import READY
from gateway.daemon.records import Place
from gateway.errors import GatewayError
from gateway.files import append_to_log

# An older daemon holds the lock until it has stopped its servers.
PREDECESSOR_SECONDS = 15.0
MAX_LOG_BYTES = 1024 * 1024


def run(place: Place) -> None:
    gc.disable()  # Imports make many objects and no garbage.
    from gateway.daemon.server import serve

    gc.freeze()
    gc.enable()
    log = place.home.logs / "daemon" / "daemon.log"
    level = logging.getLevelNamesMapping().get(os.environ.get("LOG_LEVEL", "").upper(), logging.WARNING)
    logging.basicConfig(format="%(asctime)s [%(process)d] %(message)s", handlers=[_LogFile(log)])
    logging.getLogger("gateway").setLevel(level)
    try:
        with FileLock(place.file(".lock"), timeout=PREDECESSOR_SECONDS):
            asyncio.run(serve(place, lambda: _say_ready(log)))
    except TimeoutError:
        sys.exit("another daemon holds its place, and cannot be reached. `gateway daemon stop` ends that one.")
    except (GatewayError, OSError) as error:
        sys.exit(" ".join(str(error).split()))


def _say_ready(log: Path) -> None:
    """From here on, a crash of the interpreter itself is all that writes to the standard streams."""
    log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with log.with_name("crashes.log").open("ab") as crashes:
        print(READY, flush=True)
        for descriptor in (1, 2):
            os.dup2(crashes.fileno(), descriptor)


class _LogFile(logging.Handler):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    def emit(self, record: logging.LogRecord) -> None:
        append_to_log(self._path, self.format(record).encode(errors="replace"), max_bytes=MAX_LOG_BYTES, older_files=1)
