"""Where large results are kept, bounded in bytes and in age."""

from __future__ import annotations

import sqlite3
import time
from pathlib import Path
from typing import Any, Protocol

from gateway.stores.database import Database

MAX_BYTES = 512 * 1024 * 1024
MAX_AGE_SECONDS = 24 * 3600

# The total is kept by triggers, so that storing a result need not add up the others.
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS results (id TEXT PRIMARY KEY, owner TEXT, stored REAL, size INTEGER, result BLOB);
CREATE INDEX IF NOT EXISTS by_age ON results (stored, size);
CREATE TABLE IF NOT EXISTS total AS SELECT COALESCE(SUM(size), 0) AS size FROM results;
CREATE TRIGGER IF NOT EXISTS added AFTER INSERT ON results BEGIN UPDATE total SET size = size + new.size; END;
CREATE TRIGGER IF NOT EXISTS removed AFTER DELETE ON results BEGIN UPDATE total SET size = size - old.size; END;
COMMIT;
"""
_REMOVE_OLDEST = """
DELETE FROM results WHERE rowid = (SELECT rowid FROM results ORDER BY stored LIMIT 1) AND (SELECT size FROM total) > ?
"""


class ResultStore(Protocol):
    async def put(self, result_id: str, owner: str, result: bytes) -> None: ...

    async def get(self, result_id: str, owner: str) -> bytes | None: ...

    async def has(self, result_id: str, owner: str) -> bool: ...

    async def clear(self) -> int: ...

    async def close(self) -> None: ...


class LocalResults:
    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self._database = Database(folder / "results.v1.sqlite", _SCHEMA)
        self._max_bytes = max_bytes

    async def put(self, result_id: str, owner: str, result: bytes) -> None:
        def insert(database: sqlite3.Connection) -> None:
            now = time.time()
            # Room is made first: the new result then reuses those pages, and none has to be moved.
            database.execute("DELETE FROM results WHERE stored < ? OR id = ?", (now - MAX_AGE_SECONDS, result_id))
            while database.execute(_REMOVE_OLDEST, (self._max_bytes - len(result),)).rowcount:
                pass
            database.execute("INSERT INTO results VALUES (?, ?, ?, ?, ?)", (result_id, owner, now, len(result), result))

        await self._database.run(insert)

    async def get(self, result_id: str, owner: str) -> bytes | None:
        row = await self._find("result", result_id, owner)
        return row[0] if row else None

    async def has(self, result_id: str, owner: str) -> bool:
        return await self._find("1", result_id, owner) is not None

    async def clear(self) -> int:
        return await self._database.run(lambda database: database.execute("DELETE FROM results").rowcount)

    async def close(self) -> None:
        self._database.close()

    async def _find(self, column: str, result_id: str, owner: str) -> Any:
        query = f"SELECT {column} FROM results WHERE id = ? AND owner = ? AND stored > ?"
        values = result_id, owner, time.time() - MAX_AGE_SECONDS
        return await self._database.run(lambda database: database.execute(query, values).fetchone())
