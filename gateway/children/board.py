"""Where each gateway process shows what it is running, for the others that share its home."""

from __future__ import annotations

import contextlib
import os
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, TypeAdapter

from gateway.children.states import State
from gateway.files import write_atomically

if TYPE_CHECKING:
    from filelock import BaseFileLock


class Notice(BaseModel):
    format: int = 1
    gateway_pid: int
    server: str
    fingerprint: str
    state: State
    pids: list[int]
    install_folder: str


_NOTICES = TypeAdapter(list[Notice])


class Board:
    """A process holds a lock beside its file, so a file whose lock is free was left by one that died."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"{os.getpid()}-{secrets.token_hex(3)}.json"
        self._lock: BaseFileLock | None = None

    def post(self, notices: list[Notice]) -> None:
        with contextlib.suppress(OSError):
            if self._lock is None and notices:
                self._lock = _lock_for(self._path)
                self._lock.acquire()
            if self._lock:
                write_atomically(self._path, _NOTICES.dump_json(notices), durable=False)

    def others(self) -> list[Notice]:
        notices: list[Notice] = []
        for path in self._path.parent.glob("*.json"):
            with contextlib.suppress(OSError, ValueError):
                if path != self._path and _is_held(path):
                    notices += _NOTICES.validate_json(path.read_bytes())
        return notices

    def close(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None
            _remove(self._path)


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
