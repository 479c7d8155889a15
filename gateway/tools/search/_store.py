"""Bytes kept on disk by the digest of what they were made from."""

import hashlib
import logging
import sqlite3
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

logger = logging.getLogger(__name__)

BUSY_TIMEOUT_SECONDS = 5
KEYS_PER_QUERY = 500
NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_CANTOPEN")


def digest(*parts: str) -> bytes:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).digest()[:16]


class Store:
    """A cache for several processes. It never fails: what it cannot read or write is simply made again."""

    def __init__(self, path: Path, capacity: int) -> None:
        self._path = path
        self._capacity = capacity

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}

        def select(database: sqlite3.Connection) -> None:
            rows = []
            for start in range(0, len(keys), KEYS_PER_QUERY):
                batch = keys[start : start + KEYS_PER_QUERY]
                query = f"SELECT key, value, checksum FROM entries WHERE key IN ({','.join('?' * len(batch))})"
                rows += database.execute(query, batch).fetchall()
            # Only now: a damaged file is deleted, and what was taken from it would not be stored again.
            found.update(
                (key, value) for key, value, crc in rows if isinstance(value, bytes) and zlib.crc32(value) == crc
            )

        self._use(select)
        return found

    def write(self, entries: Mapping[bytes, bytes]) -> None:
        def insert(database: sqlite3.Connection) -> None:
            rows = [(key, value, zlib.crc32(value)) for key, value in entries.items()]
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            database.execute(
                "DELETE FROM entries WHERE rowid <= (SELECT max(rowid) FROM entries) - ?", [self._capacity]
            )

        self._use(insert)

    def _use(self, action: Callable[[sqlite3.Connection], None]) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=BUSY_TIMEOUT_SECONDS)) as database, database:
                database.execute("PRAGMA synchronous = OFF")  # The checksums catch what a power cut leaves.
                database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, value BLOB, checksum INTEGER)")
                action(database)
        except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
            logger.debug("Cannot use %s: %s", self._path, error)
            if not isinstance(error, OSError) and not getattr(error, "sqlite_errorname", "").startswith(NOT_DAMAGE):
                with suppress(OSError):
                    self._path.unlink()
