"""A child process that speaks MCP on its standard streams."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from gateway.errors import CallError, Code
from gateway.processes.launcher import Launcher
from gateway.processes.log import ServerLog
from gateway.processes.process import LAST_OUTPUT_SECONDS, Command
from gateway.processes.sandbox.report import explain
from gateway.protocol.codec import MAX_MESSAGE_BYTES, Json, TooDeep, dumps, loads
from gateway.protocol.framing import LineFramer
from gateway.protocol.rpc import Peer, guess_id, malformed
from gateway.runtime.transport import too_large

MAX_UNREAD_BYTES = 4 * MAX_MESSAGE_BYTES


class StdioTransport:
    def __init__(
        self, server: str, command: Command, log: ServerLog, launcher: Launcher, on_spawn: Callable[[int], None]
    ) -> None:
        self._server = server
        self._command = command
        self._log = log
        self._stdout = LineFramer(self._on_line, self._on_overflow)
        self._stderr = log.framer()
        self._launcher = launcher
        self._on_spawn = on_spawn
        self._has_replied = False
        self._watcher: asyncio.Task[None] | None = None

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_usable(self) -> bool:
        process = self._process
        return not (process.exited.done() or process.output_ended.done() or process.stdin.is_closing())

    async def open(self, peer: Peer) -> None:
        self._peer = peer
        self._process = await self._launcher.spawn(self._command, self._on_output, self._stderr.feed)
        self._on_spawn(self._process.pid)
        self._watcher = asyncio.create_task(self._watch())

    def send(self, message: Json) -> None:
        if self._watcher is None:  # It spoke before it was fully started, and nothing was asked of it yet.
            asyncio.get_running_loop().call_soon(self.send, message)
        elif self._process.unread_bytes > MAX_UNREAD_BYTES:
            self._peer.close(CallError(Code.SERVER_EXITED, f"Server {self._server!r} stopped reading its input."))
        elif not self._process.stdin.is_closing():
            self._process.stdin.write(dumps(message) + b"\n")

    async def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
            await self._process.stop()

    async def _watch(self) -> None:
        process = self._process
        ends: list[asyncio.Future[Any]] = [process.exited, process.output_ended]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        # Its last reply and last words may still be in the pipes.
        await asyncio.wait([process.disconnected], timeout=LAST_OUTPUT_SECONDS)
        self._stdout.flush()
        self._stderr.flush()
        ending = process.describe_exit() if process.exited.done() else "closed its output"
        text = f"Server {self._server!r} {ending}.{self._log.last_output()}"
        sandbox = self._command.sandbox
        self._peer.close(CallError(Code.SERVER_EXITED, f"{text}\n{explain(sandbox.policy)}" if sandbox else text))

    def _on_output(self, data: bytes) -> bool:
        """Gives whether that held a reply, as against only logs, progress or stray prints."""
        self._has_replied = False
        self._stdout.feed(data)
        return self._has_replied

    def _on_line(self, line: bytes) -> None:
        if b"{" not in line:  # The usual stray print, which is not worth two attempts to parse it.
            self._log.output(line[:65536])
            return
        try:
            message = loads(line)
        except TooDeep:
            self._on_overflow(line)
            return
        except ValueError:
            message = _after_noise(line)
        if malformed(message):
            self._log.output(line[:65536])
        else:
            self._has_replied = self._has_replied or "method" not in message
            self._peer.receive(message)

    def _on_overflow(self, start: bytes) -> None:
        error = too_large(self._server)
        self._log.note(error.message)
        if (request_id := guess_id(start)) is not None and b'"method"' not in start[:100]:
            self._peer.fail(request_id, error)
        else:
            self._peer.fail_all(error)


def _after_noise(line: bytes) -> Any:
    """A print without a newline ends up in front of the next message."""
    for opening in (b'{"jsonrpc"', b'{"result"', b'{"method"', b'{"id"'):
        if (start := line.find(opening)) > 0:
            with contextlib.suppress(ValueError):
                return loads(line[start:])
    return None
