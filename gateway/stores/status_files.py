"""Each gateway process keeps a file of what it is running, for the others that share its home."""

from __future__ import annotations

import contextlib
import os
import secrets
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from pydantic import BaseModel, TypeAdapter

from gateway.files import write_atomically

if TYPE_CHECKING:
    from filelock import BaseFileLock

Status = TypeVar("Status", bound=BaseModel)


class StatusFiles(Generic[Status]):
    """A process holds a lock beside its file, so a file whose lock is free was left by one that died."""

    def __init__(self, folder: Path, kind: type[Status]) -> None:
        self.folder = folder
        self._kind = kind
        self._path = folder / f"{os.getpid()}-{secrets.token_hex(3)}.json"
        self._lock: BaseFileLock | None = None

    def write(self, statuses: list[Status]) -> None:
        with contextlib.suppress(OSError):
            if self._lock is None and statuses:
                self._lock = _lock_for(self._path)
                self._lock.acquire()
            if self._lock:
                write_atomically(self._path, self._codec.dump_json(statuses), durable=False)

    def others(self) -> list[Status]:
        statuses: list[Status] = []
        for path in self.folder.glob("*.json"):
            with contextlib.suppress(OSError, ValueError):
                if path != self._path and _is_held(path):
                    statuses += self._codec.validate_json(path.read_bytes())
        return statuses

    def close(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None
            _remove(self._path)

    @cached_property
    def _codec(self) -> TypeAdapter[list[Status]]:
        return TypeAdapter(list[self._kind])  # type: ignore[name-defined]


def _lock_for(path: Path) -> BaseFileLock:
    from filelock import FileLock

    return FileLock(path.with_suffix(".lock"), thread_local=False)


def _is_held(path: Path) -> bool:
    try:
        with _lock_for(path).acquire(blocking=False):
            pass
    except TimeoutError:
        return True
    _remove(path)
    return False


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink(missing_ok=True)
        path.with_suffix(".lock").unlink(missing_ok=True)
