"""The activity's table, in a SQLite file that all gateways of one home write to."""

from __future__ import annotations

import itertools
import sqlite3
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from gateway.activity.entries import NO_FAILURES, SUCCESSES, Entry, Filter, Grouping, Page, Totals
from gateway.stores.database import Database
from gateway.text import well_formed

T = TypeVar("T")

MAX_AGE_SECONDS = 30 * 24 * 3600
MAX_BYTES = 32 * 1024 * 1024
# One statement for many rows, since each statement takes Python's global lock from the event loop. Old versions of
# SQLite allow 999 values in one.
_ROWS_AT_ONCE = 64
_NAMES_AMONG = 10_000

_SCHEMA = """
PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = 4194304;
CREATE TABLE IF NOT EXISTS entries (
    serial INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, time REAL, kind TEXT, client TEXT, project TEXT,
    caller TEXT, server TEXT, tool TEXT, outcome TEXT, seconds REAL, result_chars INTEGER, run TEXT, details TEXT
);
CREATE INDEX IF NOT EXISTS by_time ON entries (time);
"""
_COLUMNS = ", ".join(Entry._fields)
_ROW = f"({', '.join('?' * len(Entry._fields))})"
_HAS_FAILED = f"outcome NOT IN {NO_FAILURES}"
_TOTALS = f"count(*), sum({_HAS_FAILED}), sum(seconds), max(seconds), sum(result_chars)"


class Store:
    """Each method raises `StoreUnavailable` if the file cannot be used. Reading never creates it."""

    def __init__(self, path: Path, max_bytes: int = MAX_BYTES) -> None:
        self._path = path
        self._max_bytes = max_bytes
        self._database = Database(path, _SCHEMA)

    async def add(self, make_entries: Callable[[], Sequence[Entry]]) -> None:
        """`make_entries` runs in the store's thread."""

        def write(connection: sqlite3.Connection) -> None:
            for kind, group in itertools.groupby(make_entries(), lambda entry: entry.kind):
                # A call's later round takes the place of the earlier. An event that several gateways saw counts once.
                insert = f"INSERT OR {'REPLACE' if kind == 'call' else 'IGNORE'} INTO entries ({_COLUMNS}) VALUES "
                while rows := list(itertools.islice(group, _ROWS_AT_ONCE)):
                    _insert(connection, insert + ", ".join([_ROW] * len(rows)), list(itertools.chain(*rows)))
            self._trim(connection)

        await self._database.run(write)

    async def read(self, wanted: Filter, limit: int | None, after: int) -> Page:
        where, values = _condition(wanted)

        def select(connection: sqlite3.Connection) -> Page:
            last = connection.execute("SELECT coalesce(max(serial), 0) FROM entries").fetchone()[0]
            first = after if after <= last else 0  # Otherwise the file has been made anew.
            # The plus keeps SQLite from walking the whole index of times for the few rows after a cursor.
            order = "+time" if first else "time"
            rows = connection.execute(
                f"SELECT {_COLUMNS} FROM entries WHERE {'' if first else '+'}serial BETWEEN ? AND ? AND {where}"
                f" ORDER BY {order} DESC, id DESC LIMIT ?",
                [first + 1, last, *values, -1 if limit is None else limit + 1],
            ).fetchall()
            return Page([Entry(*row) for row in reversed(rows[:limit])], last, limit is not None and len(rows) > limit)

        return await self._if_any(select, Page([], 0, False))

    async def totals(self, wanted: Filter, by: Grouping) -> list[Totals]:
        where, values = _condition(wanted)
        key = f"CAST(CAST(time / {by} AS INTEGER) * {by} AS TEXT)" if isinstance(by, int) else by
        query = f"SELECT {key}, {_TOTALS} FROM entries WHERE kind = 'call' AND {where} GROUP BY 1 ORDER BY 2 DESC, 1"
        return await self._if_any(lambda one: [Totals(*row) for row in one.execute(query, values)], [])

    async def names(self, wanted: Filter) -> list[tuple[str, str]]:
        where, values = _condition(wanted)
        newest = f"SELECT server, client FROM entries WHERE {where} ORDER BY serial DESC LIMIT {_NAMES_AMONG}"
        return await self._if_any(lambda one: one.execute(f"SELECT DISTINCT * FROM ({newest})", values).fetchall(), [])

    async def successes(self) -> dict[str, int]:
        query = f"SELECT tool, count(*) FROM entries WHERE kind = 'call' AND outcome IN {SUCCESSES} GROUP BY tool"
        return await self._if_any(lambda connection: dict(connection.execute(query)), {})

    async def clear(self) -> int:
        def delete(connection: sqlite3.Connection) -> int:
            count = connection.execute("DELETE FROM entries").rowcount
            connection.commit()
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # Or the journal would still hold them.
            return count

        return await self._if_any(delete, 0)

    def close(self) -> None:
        self._database.close()

    async def _if_any(self, transaction: Callable[[sqlite3.Connection], T], otherwise: T) -> T:
        return await self._database.run(transaction) if self._path.exists() else otherwise

    def _trim(self, connection: sqlite3.Connection) -> None:
        connection.execute("DELETE FROM entries WHERE time < ?", [time.time() - MAX_AGE_SECONDS])
        used = "SELECT (page_count - freelist_count) * page_size"
        used += " FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()"
        oldest = "SELECT serial FROM entries ORDER BY serial LIMIT (SELECT count(*) / 20 + 1 FROM entries)"
        while connection.execute(used).fetchone()[0] > self._max_bytes:
            if not connection.execute(f"DELETE FROM entries WHERE serial IN ({oldest})").rowcount:
                break


def _insert(connection: sqlite3.Connection, statement: str, values: list[object]) -> None:
    try:
        connection.execute(statement, values)
    except UnicodeEncodeError:
        connection.execute(statement, _storable(values))


def _storable(values: Sequence[object]) -> list[object]:
    return [well_formed(value) if isinstance(value, str) else value for value in values]


def _condition(wanted: Filter) -> tuple[str, list[object]]:
    terms: dict[str, object] = {
        "+time >= ?": time.time() - MAX_AGE_SECONDS,
        "time >= ?": wanted.since,
        "server = ? COLLATE NOCASE": wanted.server,
        "client = ? COLLATE NOCASE": wanted.client,
        "caller = ?": wanted.caller,
        "id = ?": wanted.id,
        "run = ?": wanted.run,
        "instr(lower(tool || ' ' || project || ' ' || outcome || ' ' || coalesce(details, '')), lower(?))": wanted.text,
        "(run IS NULL OR run NOT IN (SELECT id FROM entries)) = ?": wanted.without_steps or None,
        f"({_HAS_FAILED}) = ?": wanted.failed or None,
    }
    given = {term: value for term, value in terms.items() if value is not None}
    return " AND ".join(given), _storable(list(given.values()))
