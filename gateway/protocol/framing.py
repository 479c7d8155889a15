"""Cuts a byte stream into lines, in bounded memory."""

from collections.abc import Callable

from gateway.protocol.codec import MAX_MESSAGE_BYTES


class LineFramer:
    """Hands each line to `on_line`. A line over `limit` is dropped, after `on_overflow` has seen its start."""

    def __init__(
        self,
        on_line: Callable[[bytes], None],
        on_overflow: Callable[[bytes], None],
        limit: int = MAX_MESSAGE_BYTES,
    ) -> None:
        self._on_line = on_line
        self._on_overflow = on_overflow
        self._limit = limit
        self._parts: list[bytes] = []
        self._size = 0

    def feed(self, data: bytes) -> None:
        start = 0
        while (end := data.find(b"\n", start)) >= 0:
            self._add(data[start:end])
            self.flush()
            start = end + 1
        if start < len(data):
            self._add(data[start:])

    def flush(self) -> None:
        """End the current line."""
        line = b"".join(self._parts)
        self._parts.clear()
        self._size = 0
        if line and not line.isspace():
            self._on_line(line)

    def _add(self, part: bytes) -> None:
        if self._size > self._limit:
            return
        self._size += len(part)
        self._parts.append(part)
        if self._size > self._limit:
            start = b"".join(piece[:4096] for piece in self._parts[:4096])[:4096]
            self._parts.clear()
            self._on_overflow(start)
