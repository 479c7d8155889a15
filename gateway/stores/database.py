"""A SQLite file that several gateway processes share, for data that can be lost without harm."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import sqlite3
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from gateway.errors import StoreUnavailable

T = TypeVar("T")
logger = logging.getLogger(__name__)

BUSY_SECONDS = 2.0
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


class Database:
    """Runs transactions in order, on one thread of its own. A damaged file is replaced with an empty one."""

    def __init__(self, path: Path, schema: str) -> None:
        self._path = path
        self._schema = schema
        self._connection: sqlite3.Connection | None = None
        self._file: tuple[int, int] | None = None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=path.stem)

    async def run(self, transaction: Callable[[sqlite3.Connection], T]) -> T:
        """Once begun, the transaction takes place even if the caller is cancelled."""
        future: Future[T] = self._thread.submit(self._run, transaction)
        return await asyncio.shield(asyncio.wrap_future(future))

    def close(self) -> None:
        self._thread.submit(self._disconnect)
        self._thread.shutdown()

    def _run(self, transaction: Callable[[sqlite3.Connection], T], *, may_rebuild: bool = True) -> T:
        try:
            with self._connect() as connection:
                return transaction(connection)
        except (sqlite3.Error, OSError) as error:
            self._disconnect()
            if not (may_rebuild and getattr(error, "sqlite_errorname", "").startswith(_DAMAGED)):
                raise StoreUnavailable(f"Cannot use {self._path}: {error}") from error
        logger.warning("%s is damaged, and is rebuilt.", self._path)
        for suffix in ("", "-wal", "-shm"):
            with contextlib.suppress(OSError):
                Path(f"{self._path}{suffix}").unlink()
        return self._run(transaction, may_rebuild=False)

    def _connect(self) -> sqlite3.Connection:
        if self._file != _identity(self._path):  # It was removed, and another process may have made it anew.
            self._disconnect()
        if self._connection is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):  # Closing a descriptor of an open database drops its locks.
                self._path.touch(mode=0o600, exist_ok=False)
            self._file = _identity(self._path)
            self._connection = sqlite3.connect(self._path, timeout=BUSY_SECONDS, isolation_level="IMMEDIATE")
            self._connection.executescript(
                f"PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {self._schema}"
            )
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_dev, status.st_ino
