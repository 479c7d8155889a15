"""Where cached results are kept."""

from __future__ import annotations

import sqlite3
import time
from pathlib import Path
from typing import NamedTuple, Protocol

from gateway.stores.database import Database

MAX_BYTES = 256 * 1024 * 1024
MAX_ENTRY_BYTES = 16 * 1024 * 1024
_ROW_BYTES = 200

_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, server TEXT, stored REAL, size INTEGER, result BLOB);
CREATE INDEX IF NOT EXISTS by_server ON entries (server);
CREATE INDEX IF NOT EXISTS by_age ON entries (stored, size);
CREATE TABLE IF NOT EXISTS generations (server TEXT PRIMARY KEY, generation INTEGER);
"""
_GENERATION = "SELECT COALESCE((SELECT generation FROM generations WHERE server = :server), 0)"
_INSERT = f"REPLACE INTO entries SELECT :key, :server, :now, :size, :result WHERE :generation = ({_GENERATION})"
_TRIM = """
DELETE FROM entries WHERE rowid IN (
    SELECT rowid FROM (SELECT rowid, SUM(size) OVER (ORDER BY stored DESC) AS total FROM entries) WHERE total > ?
)
"""


class Lookup(NamedTuple):
    result: bytes | None
    generation: int
    """Counts the drops of the server's entries, so that a read that overlapped one is not stored."""


class CacheStore(Protocol):
    async def get(self, server: str, key: str, ttl: float) -> Lookup: ...

    async def put(self, server: str, key: str, result: bytes, generation: int, ttl: float) -> None: ...

    async def drop(self, server: str) -> None: ...

    async def clear(self) -> int: ...

    async def close(self) -> None: ...


class LocalCache:
    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self._database = Database(folder / "calls.v1.sqlite", _SCHEMA)
        self._max_bytes = max_bytes
        self._untrimmed = max_bytes

    async def get(self, server: str, key: str, ttl: float) -> Lookup:
        query = f"SELECT (SELECT result FROM entries WHERE key = :key AND stored > :oldest), ({_GENERATION})"
        values = {"key": key, "server": server, "oldest": time.time() - ttl}
        return Lookup(*await self._database.run(lambda database: database.execute(query, values).fetchone()))

    async def put(self, server: str, key: str, result: bytes, generation: int, ttl: float) -> None:
        size = len(result) + _ROW_BYTES
        values = {"key": key, "server": server, "size": size, "result": result, "generation": generation}

        def insert(database: sqlite3.Connection) -> None:
            database.execute(_INSERT, {**values, "now": time.time()})
            self._untrimmed += size
            if self._untrimmed > self._max_bytes // 16:  # Trimming reads every row, so it is done in batches.
                database.execute(_TRIM, (self._max_bytes * 15 // 16,))
                self._untrimmed = 0

        await self._database.run(insert)

    async def drop(self, server: str) -> None:
        def delete(database: sqlite3.Connection) -> None:
            database.execute(f"REPLACE INTO generations VALUES (:server, ({_GENERATION}) + 1)", {"server": server})
            database.execute("DELETE FROM entries WHERE server = ?", (server,))

        await self._database.run(delete)

    async def clear(self) -> int:
        return await self._database.run(lambda database: database.execute("DELETE FROM entries").rowcount)

    async def close(self) -> None:
        self._database.close()
