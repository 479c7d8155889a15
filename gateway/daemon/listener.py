"""The daemon's end of its socket or named pipe. Only a caller that has the secret gets as far as a greeting."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import secrets
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from gateway.daemon.attaching import GREETING_SECONDS
from gateway.daemon.records import Place, Record
from gateway.files import write_atomically
from gateway.processes.pacing import Pacer
from gateway.protocol.codec import MAX_MESSAGE_BYTES, Json, as_object, dumps, loads
from gateway.protocol.framing import LineFramer

MAX_SOCKET_PATH_BYTES = 100  # macOS allows 104, and Linux 108.
MAX_GREETING_BYTES = 4 * 1024 * 1024
# Past this, a client that has stopped reading is dropped, before its replies fill the memory that all share.
MAX_UNSENT_BYTES = 2 * MAX_MESSAGE_BYTES
_SHORT_FOLDER_PREFIX = "mcp-gateway-"


class Attachment(asyncio.Protocol):
    """One connection from a relay or a command."""

    def __init__(self, record: Record, on_greeting: Callable[[Attachment, Json], object]) -> None:
        self.closed = asyncio.Event()
        self._on_data: Callable[[bytes], None] = LineFramer(self._on_line, self._hang_up, MAX_GREETING_BYTES).feed
        self._record = record
        self._on_greeting = on_greeting
        self._is_trusted = False
        self._held: list[bytes] | None = []

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._impatience = asyncio.get_running_loop().call_later(GREETING_SECONDS, self._hang_up)

    def data_received(self, data: bytes) -> None:
        self._on_data(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._impatience.cancel()
        self.closed.set()

    def read_into(self, sink: Callable[[bytes], None]) -> None:
        """From now on, and in short turns, so that a client that sends thousands of requests holds up no other."""

        def take(data: bytes) -> bool:
            sink(data)
            return True

        self._on_data = Pacer(self._transport, take).feed

    def unsent_bytes(self) -> int:
        return self._transport.get_write_buffer_size()

    def write(self, data: bytes) -> None:
        if self.unsent_bytes() > MAX_UNSENT_BYTES:
            self._hang_up()
        elif not self._transport.is_closing():
            self._transport.write(data)

    def reply(self, value: Json) -> None:
        """To the greeting, which must be answered before anything else is said."""
        held, self._held = self._held or [], None
        self.write(b"".join([dumps(value) + b"\n", *held]))

    def tell_relay(self, **fields: Any) -> None:
        """A line for the relay itself, which its client never sees."""
        line = b"!" + dumps(fields) + b"\n"
        self.write(line) if self._held is None else self._held.append(line)

    def close(self) -> None:
        self._transport.close()

    def _hang_up(self, *_: object) -> None:
        self._transport.abort()

    def _on_line(self, line: bytes) -> None:
        if self._transport.is_closing():
            return
        if self._is_trusted:
            self._impatience.cancel()
            self._on_data = lambda data: None
            try:
                self._on_greeting(self, as_object(loads(line)))
            except ValueError:
                self._hang_up()
        elif secrets.compare_digest(line.strip(), self._record.secret.encode()):
            self._is_trusted = True
            self.write(f"{self._record.answer}\n".encode())
        else:
            self._hang_up()


class Listener:
    """The caller holds the daemon's lock, so whatever is found in its place was left by a dead one."""

    def __init__(self, place: Place, on_greeting: Callable[[Attachment, Json], object]) -> None:
        self._place = place
        self._on_greeting = on_greeting
        self._record: Record | None = None
        self._servers: list[Any] = []

    @property
    def is_lost(self) -> bool:
        """Whether its files have been removed, as cleaners of temporary folders do."""
        found = self._place.read()
        return found is None or (found == self._record and sys.platform != "win32" and not Path(found.address).exists())

    async def open(self) -> None:
        self._remove(self._place.read())
        self._place.home.daemons.mkdir(mode=0o700, parents=True, exist_ok=True)
        record = Record(os.getpid(), self._new_address(), secrets.token_hex(32), secrets.token_hex(32))
        loop = asyncio.get_running_loop()

        def attachment() -> Attachment:
            return Attachment(record, self._on_greeting)

        if sys.platform == "win32":
            # Its type stub asks for a stream protocol, but it takes any.
            self._servers += await cast(Any, loop).start_serving_pipe(attachment, record.address)
        else:
            self._servers.append(await loop.create_unix_server(attachment, record.address))
            Path(record.address).chmod(0o600)
        write_atomically(self._place.file(".json"), json.dumps(record._asdict()).encode(), durable=False)
        self._record = record

    def close(self) -> None:
        if self._place.read() == self._record:
            self._remove(self._record)
        while self._servers:
            self._servers.pop().close()

    def _new_address(self) -> str:
        if sys.platform == "win32":
            return rf"\\.\pipe\mcp-tool-gateway-{secrets.token_hex(16)}"
        beside = self._place.file(".sock")
        if len(os.fsencode(beside)) <= MAX_SOCKET_PATH_BYTES:
            beside.unlink(missing_ok=True)
            return str(beside)
        # Not TMPDIR, which may be as long as the home.
        return str(Path(tempfile.mkdtemp(prefix=_SHORT_FOLDER_PREFIX, dir="/tmp"), "socket"))

    def _remove(self, record: Record | None) -> None:
        with contextlib.suppress(OSError):
            self._place.file(".json").unlink(missing_ok=True)
            if record and sys.platform != "win32" and (socket := Path(record.address)).is_socket():
                socket.unlink()
                if socket.parent.name.startswith(_SHORT_FOLDER_PREFIX):
                    socket.parent.rmdir()
