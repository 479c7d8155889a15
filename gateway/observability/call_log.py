"""The record of calls, as JSON Lines: who called what, and how it ended."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path

from gateway.calls.record import CallRecord
from gateway.files import append_to_log
from gateway.protocol.codec import dumps
from gateway.stores.tokens import caller_name

FORMAT = 1
MAX_BYTES = 10 * 1024 * 1024
OLDER_FILES = 5


class CallLog:
    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self._path = folder / "calls.jsonl"
        self._max_bytes = max_bytes

    def __call__(self, record: CallRecord) -> None:
        when = datetime.fromtimestamp(record.time, UTC).isoformat(timespec="milliseconds")
        shown = {"time": when, "caller": caller_name(record.caller), "seconds": round(record.seconds, 4)}
        line = dumps({"format": FORMAT, **record._asdict(), **shown})
        append_to_log(self._path, line, max_bytes=self._max_bytes, older_files=OLDER_FILES)
