"""Values kept in this process, bounded in size and in age."""

import asyncio
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T", str, bytes)


class MemoryStore(Generic[T]):
    """The oldest values make room for a new one, which is kept even if it is over the limit by itself."""

    def __init__(self, max_size: int, seconds: float) -> None:
        self._max_size = max_size
        self._seconds = seconds
        self._entries: dict[Hashable, tuple[T, asyncio.TimerHandle]] = {}
        self._size = 0

    def get(self, key: Hashable) -> T | None:
        return self._entries[key][0] if key in self._entries else None

    def put(self, key: Hashable, value: T) -> None:
        self._remove(key)
        while self._entries and self._size + len(value) > self._max_size:
            self._remove(next(iter(self._entries)))
        self._entries[key] = value, asyncio.get_running_loop().call_later(self._seconds, self._remove, key)
        self._size += len(value)

    def _remove(self, key: Hashable) -> None:
        if key in self._entries:
            value, expiry = self._entries.pop(key)
            expiry.cancel()
            self._size -= len(value)
