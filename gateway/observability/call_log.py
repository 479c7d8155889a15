"""The record of calls, as JSON Lines: who called what, and how it ended."""

from __future__ import annotations

import contextlib
import itertools
from datetime import UTC, datetime
from pathlib import Path

from gateway.calls.record import CallRecord
from gateway.protocol.codec import dumps

FORMAT = 1
MAX_BYTES = 10 * 1024 * 1024
OLDER_FILES = 5


class CallLog:
    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self._path = folder / "calls.jsonl"
        self._max_bytes = max_bytes
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def __call__(self, record: CallRecord) -> None:
        when = datetime.fromtimestamp(record.time, UTC).isoformat(timespec="milliseconds")
        line = dumps({"format": FORMAT, **record._asdict(), "time": when, "seconds": round(record.seconds, 4)})
        # Opened for each line, since other gateway processes write and rotate it too. A full disk fails no call.
        with contextlib.suppress(OSError):
            with self._path.open("ab") as file:
                file.write(line + b"\n")
                is_full = file.tell() > self._max_bytes
            if is_full:
                self._rotate()

    def _rotate(self) -> None:
        paths = [self._path, *(self._path.with_suffix(f".jsonl.{number + 1}") for number in range(OLDER_FILES))]
        for newer, older in reversed(list(itertools.pairwise(paths))):
            with contextlib.suppress(FileNotFoundError):
                newer.replace(older)
