"""The near end of a connection to the daemon: blocking, with one thread reading while another writes."""

from __future__ import annotations

import contextlib
import io
import socket
import sys
from collections.abc import Callable
from typing import IO, NamedTuple

BUFFER_BYTES = 256 * 1024


class Channel(NamedTuple):
    lines: IO[bytes]
    send: Callable[[bytes], object]
    set_timeout: Callable[[float | None], None]
    """A read that takes longer raises `TimeoutError`."""
    close: Callable[[], None]


if sys.platform == "win32":
    import _winapi
    from typing import Any

    class _Pipe(io.RawIOBase):
        """A named pipe, opened for overlapped use: otherwise a waiting read would hold up every write."""

        def __init__(self, name: str, timeout: float) -> None:
            self.timeout: float | None = timeout
            access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
            while True:
                try:
                    self._handle = _winapi.CreateFile(
                        name, access, 0, _winapi.NULL, _winapi.OPEN_EXISTING, _winapi.FILE_FLAG_OVERLAPPED, _winapi.NULL
                    )
                    return
                except OSError as error:
                    if error.winerror != _winapi.ERROR_PIPE_BUSY:
                        raise
                _winapi.WaitNamedPipe(name, int(timeout * 1000))

        def readable(self) -> bool:
            return True

        def readinto(self, buffer: Any) -> int:
            try:
                reading, _ = _winapi.ReadFile(self._handle, len(buffer), overlapped=True)
                milliseconds = _winapi.INFINITE if self.timeout is None else int(self.timeout * 1000)
                if _winapi.WaitForSingleObject(reading.event, milliseconds) == _winapi.WAIT_TIMEOUT:
                    reading.cancel()
                    raise TimeoutError
                count, _ = reading.GetOverlappedResult(True)
            except BrokenPipeError:
                return 0
            buffer[:count] = reading.getbuffer()
            return int(count)

        def send(self, data: bytes) -> None:
            for start in range(0, len(data), BUFFER_BYTES):
                writing, _ = _winapi.WriteFile(self._handle, data[start : start + BUFFER_BYTES], overlapped=True)
                writing.GetOverlappedResult(True)

        def set_timeout(self, seconds: float | None) -> None:
            self.timeout = seconds

        def close(self) -> None:
            if not self.closed and hasattr(self, "_handle"):
                _winapi.CloseHandle(self._handle)
            super().close()

    def connect(address: str, timeout: float) -> Channel:
        pipe = _Pipe(address, timeout)
        return Channel(io.BufferedReader(pipe, BUFFER_BYTES), pipe.send, pipe.set_timeout, pipe.close)

else:

    def connect(address: str, timeout: float) -> Channel:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(timeout)
        lines = io.BufferedReader(socket.SocketIO(connection, "rb"), BUFFER_BYTES)

        def close() -> None:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            lines.close()
            connection.close()

        try:
            connection.connect(address)
        except OSError:
            close()
            raise
        return Channel(lines, connection.sendall, connection.settimeout, close)
