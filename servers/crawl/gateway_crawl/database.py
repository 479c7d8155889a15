"""The SQLite file of one crawl."""

import json
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

import anyio
import anyio.to_thread

from gateway_common.errors import ToolError

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

FORMAT = 1
_BUSY_SECONDS = 30
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS pages (
    id INTEGER PRIMARY KEY, url TEXT UNIQUE, stem TEXT, title TEXT, digest TEXT, etag TEXT, modified TEXT,
    changed_at TEXT, warnings TEXT, records TEXT, links BLOB, markdown TEXT, previous TEXT
);
CREATE INDEX IF NOT EXISTS pages_by_content ON pages (stem, digest);
CREATE INDEX IF NOT EXISTS pages_by_digest ON pages (digest);
CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5(
    title, heading, text, menu, shown UNINDEXED, tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TABLE IF NOT EXISTS changes (url TEXT PRIMARY KEY, change TEXT);
CREATE TABLE IF NOT EXISTS frontier (
    id INTEGER PRIMARY KEY, url TEXT UNIQUE, kind TEXT, state TEXT, rank INTEGER, depth INTEGER, hops INTEGER,
    source TEXT, note TEXT, target TEXT, source_digest TEXT
);
CREATE INDEX IF NOT EXISTS frontier_by_turn ON frontier (state, rank, id);
CREATE TABLE IF NOT EXISTS series (pattern TEXT PRIMARY KEY, repeats INTEGER);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Database:
    """Its methods block, so they are called through `run`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._turn = anyio.CapacityLimiter(1)
        self._connection: sqlite3.Connection | None = None

    async def run(self, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        """Do `work` in a thread, as one transaction. Cancelling waits for it."""

        def transaction() -> Result:
            with self._errors(), self._connected() as connection:
                connection.execute("BEGIN")
                return work(*arguments)

        return await anyio.to_thread.run_sync(transaction, limiter=self._turn)

    def execute(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self._connected().execute(sql, values)

    def value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(sql, *values).fetchone()
        return row and row[0]

    def column(self, sql: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.execute(sql, *values)]

    def facts(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self.execute("SELECT key, value FROM facts")}

    def note(self, **facts: Any) -> None:
        for key, value in facts.items():
            self.execute("REPLACE INTO facts VALUES (?, ?)", key, json.dumps(value))

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = sqlite3.connect(self._path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            self._connection.row_factory = sqlite3.Row
            if (version := self.value("PRAGMA user_version")) > FORMAT:
                raise ToolError("store_failed", f"A newer release wrote {self._path}. Update this server.")
            # With a write-ahead log, a crawl can be searched while it runs, and a kill loses no finished page.
            self.execute("PRAGMA synchronous = NORMAL")
            if version == 0:
                self.execute("PRAGMA journal_mode = WAL")
                self._connection.executescript(_SCHEMA)
        return self._connection

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            advice = "Check the disk. If the file is damaged, delete the crawl and run it again."
            raise ToolError("store_failed", f"{self._path} cannot be used: {error}. {advice}") from error


@asynccontextmanager
async def open_database(path: Path) -> AsyncIterator[Database]:
    database = Database(path)
    try:
        yield database
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(database.close)
