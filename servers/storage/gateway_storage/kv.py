"""Values under keys, and where they live when there is no Redis."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from gateway_common.errors import ToolError
from gateway_storage.deadline import Deadline
from gateway_storage.sql.session import Session
from gateway_storage.sql.sqlite import Sqlite
from gateway_storage.values import json_text, to_json

_JSON_MARK = b"\xffjson:"  # No UTF-8 text starts so, which lets text be stored as it is for other programs to read.

_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL, expires REAL)",
    "CREATE INDEX IF NOT EXISTS by_expiry ON entries (expires)",
)


def encode(value: Any) -> bytes:
    return value.encode() if isinstance(value, str) else _JSON_MARK + json_text(value).encode()


def decode(stored: bytes) -> Any:
    try:
        return json.loads(stored.removeprefix(_JSON_MARK)) if stored.startswith(_JSON_MARK) else stored.decode()
    except ValueError:
        return to_json(stored)


class KeyValues(Protocol):
    def get(self, key: str) -> bytes | None: ...
    def set(self, key: str, value: bytes, ttl: float | None) -> None: ...
    def delete(self, key: str) -> bool: ...
    def publish(self, channel: str, message: str) -> int: ...


@dataclass(frozen=True)
class SqliteKeyValues:
    database: Sqlite
    timeout: float

    def get(self, key: str) -> bytes | None:
        with self._live_entries() as session:
            rows = session.run("SELECT value FROM entries WHERE key = %s", [key]).fetchall()
        return bytes(rows[0][0]) if rows else None

    def set(self, key: str, value: bytes, ttl: float | None) -> None:
        with self._live_entries() as session:
            session.run("REPLACE INTO entries VALUES (%s, %s, %s)", [key, value, time.time() + ttl if ttl else None])

    def delete(self, key: str) -> bool:
        with self._live_entries() as session:
            return session.run("DELETE FROM entries WHERE key = %s", [key]).rowcount > 0

    def publish(self, channel: str, message: str) -> int:
        advice = 'Add "redis": "redis://localhost" to this server\'s config.'
        raise ToolError("needs_setup", f"Publishing needs Redis, which is not configured. {advice}")

    @contextmanager
    def _live_entries(self) -> Iterator[Session]:
        with self.database.session(Deadline(self.timeout)) as session, session.transaction("entries"):
            for statement in _SCHEMA:
                session.run(statement)
            session.run("DELETE FROM entries WHERE expires <= %s", [time.time()])
            yield session
