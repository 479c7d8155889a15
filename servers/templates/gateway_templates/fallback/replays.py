"""Results kept under idempotency keys, across restarts and processes."""

import hashlib
import json
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import anyio
import anyio.to_thread
from filelock import FileLock, Timeout

from gateway_common.errors import ToolError

Result = TypeVar("Result")

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS replays (id TEXT PRIMARY KEY, request TEXT, result TEXT, expires REAL);
    CREATE INDEX IF NOT EXISTS by_expiry ON replays (expires)"""
_POLL_SECONDS = 0.05


class Replays:
    def __init__(self, folder: Path, ttl: float) -> None:
        self._folder = folder
        self._ttl = ttl

    async def once(
        self,
        caller: str | None,
        key: str,
        request: list[str],
        work: Callable[[], Awaitable[Result]],
        is_success: Callable[[Result], bool],
    ) -> tuple[Result, bool]:
        """The result of this caller's first success under `key`, and whether it is a replay."""
        identifier = _digest([caller, key])
        async with self._turn(identifier):
            if kept := await anyio.to_thread.run_sync(self._load, identifier):
                if kept[0] != _digest(request):
                    raise ToolError(
                        "idempotency_conflict", "This key was used for another URL, template or session. Use a new one."
                    )
                return json.loads(kept[1]), True
            if not is_success(result := await work()):
                return result, False
            with anyio.CancelScope(shield=True):  # A caller that gave up is the one most likely to ask again.
                await anyio.to_thread.run_sync(self._save, identifier, _digest(request), json.dumps(result))
            return result, False

    @asynccontextmanager
    async def _turn(self, identifier: str) -> AsyncIterator[None]:
        """A lock on a file, which a crash releases. Keys share 4,096 of them, so that the folder stays small."""
        lock = FileLock(self._folder / "locks" / identifier[:3])
        while True:
            try:
                lock.acquire(blocking=False)
                break
            except Timeout:
                await anyio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            lock.release()

    def _load(self, identifier: str) -> Any:
        with self._database() as database:
            database.execute("DELETE FROM replays WHERE expires <= ?", [time.time()])
            return database.execute("SELECT request, result FROM replays WHERE id = ?", [identifier]).fetchone()

    def _save(self, identifier: str, request: str, result: str) -> None:
        with self._database() as database:
            database.execute(
                "REPLACE INTO replays VALUES (?, ?, ?, ?)", [identifier, request, result, time.time() + self._ttl]
            )

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        path = self._folder / "replays.sqlite3"
        try:
            with closing(sqlite3.connect(path, timeout=15, isolation_level=None)) as database:
                database.executescript(_SCHEMA)
                yield database
        except sqlite3.Error as error:
            raise ToolError("file_error", f"{path} cannot be used: {error}. Delete it to forget all keys.") from None


def _digest(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
