"""Where large results are kept, bounded in bytes and in age."""

from __future__ import annotations

import sqlite3
import time
from pathlib import Path
from typing import Protocol

from gateway.stores.database import Database

MAX_BYTES = 512 * 1024 * 1024
MAX_AGE_SECONDS = 24 * 3600

_SCHEMA = """
CREATE TABLE IF NOT EXISTS results (id TEXT PRIMARY KEY, owner TEXT, stored REAL, size INTEGER, result BLOB);
CREATE INDEX IF NOT EXISTS by_age ON results (stored, size);
"""
_TRIM = """
DELETE FROM results WHERE rowid IN (
    SELECT rowid FROM (SELECT rowid, stored, SUM(size) OVER (ORDER BY stored DESC) AS total FROM results)
    WHERE total > ? OR stored < ?
)
"""


class ResultStore(Protocol):
    async def put(self, result_id: str, owner: str, result: bytes) -> None: ...

    async def get(self, result_id: str, owner: str) -> bytes | None: ...

    async def clear(self) -> int: ...

    async def close(self) -> None: ...


class LocalResults:
    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self._database = Database(folder / "results.v1.sqlite", _SCHEMA)
        self._max_bytes = max_bytes

    async def put(self, result_id: str, owner: str, result: bytes) -> None:
        def insert(database: sqlite3.Connection) -> None:
            now = time.time()
            database.execute(
                "REPLACE INTO results VALUES (?, ?, ?, ?, ?)", (result_id, owner, now, len(result), result)
            )
            database.execute(_TRIM, (self._max_bytes, now - MAX_AGE_SECONDS))

        await self._database.run(insert)

    async def get(self, result_id: str, owner: str) -> bytes | None:
        query = "SELECT result FROM results WHERE id = ? AND owner = ? AND stored > ?"
        values = result_id, owner, time.time() - MAX_AGE_SECONDS
        row = await self._database.run(lambda database: database.execute(query, values).fetchone())
        return row[0] if row else None

    async def clear(self) -> int:
        return await self._database.run(lambda database: database.execute("DELETE FROM results").rowcount)

    async def close(self) -> None:
        self._database.close()
