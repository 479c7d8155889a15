"""Each gateway process keeps a file of what it is running, for the others that share its home."""

from __future__ import annotations

import contextlib
import os
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, TypeAdapter

from gateway.files import write_atomically
from gateway.runtime.states import State

if TYPE_CHECKING:
    from filelock import BaseFileLock


class InstanceStatus(BaseModel):
    format: int = 1
    gateway_pid: int
    config: str = ""
    server: str
    """Its qualified name."""
    fingerprint: str
    state: State
    pids: list[int]
    install_folder: str


_STATUSES = TypeAdapter(list[InstanceStatus])


class StatusFiles:
    """A process holds a lock beside its file, so a file whose lock is free was left by one that died."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"{os.getpid()}-{secrets.token_hex(3)}.json"
        self._lock: BaseFileLock | None = None

    def write(self, statuses: list[InstanceStatus]) -> None:
        with contextlib.suppress(OSError):
            if self._lock is None and statuses:
                self._lock = _lock_for(self._path)
                self._lock.acquire()
            if self._lock:
                write_atomically(self._path, _STATUSES.dump_json(statuses), durable=False)

    def others(self) -> list[InstanceStatus]:
        statuses: list[InstanceStatus] = []
        for path in self._path.parent.glob("*.json"):
            with contextlib.suppress(OSError, ValueError):
                if path != self._path and _is_held(path):
                    statuses += _STATUSES.validate_json(path.read_bytes())
        return statuses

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
