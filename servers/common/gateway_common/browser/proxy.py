"""A SOCKS5 proxy on loopback, through which a browser makes every connection.

Playwright's request interception misses redirects, and cannot choose the address that is connected to. A proxy sees
each hop, frame, subresource and WebSocket, and passes their bytes on untouched.
"""

import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import anyio
import httpcore
from anyio.abc import SocketAttribute, SocketStream, TaskGroup, TaskStatus
from anyio.streams.buffered import BufferedByteReceiveStream

from gateway_common.errors import ToolError

Dial = Callable[[str, int], Awaitable[httpcore.AsyncNetworkStream]]

_NO_AUTHENTICATION = b"\x05\x00"
_CONNECTED = b"\x05\x00\x00\x01" + bytes(6)
_REFUSED = b"\x05\x02\x00\x01" + bytes(6)
_CONNECT, _IPV4, _NAME = 1, 1, 3
_CONNECT_SECONDS = 20
_FAILURES_KEPT = 100
_BROKEN = (
    OSError,
    anyio.BrokenResourceError,
    anyio.ClosedResourceError,
    anyio.EndOfStream,
    anyio.IncompleteRead,
    httpcore.NetworkError,
)


class Proxy:
    def __init__(self, dial: Dial | None) -> None:
        """Without `dial`, every connection is refused."""
        self.url = ""
        self.failures: dict[tuple[str, int], ToolError] = {}
        """Why the last connection to each host and port was not made. The browser is told only that it failed."""
        self.bytes_received = 0
        self._dial = dial
        self._scope = anyio.CancelScope()

    async def start(self, tasks: TaskGroup) -> None:
        await tasks.start(self._serve)

    def stop(self) -> None:
        self._scope.cancel()

    async def _serve(self, *, task_status: TaskStatus[None]) -> None:
        with self._scope:
            async with await anyio.create_tcp_listener(local_host="127.0.0.1") as listener:
                self.url = f"socks5://127.0.0.1:{listener.extra(SocketAttribute.local_port)}"
                task_status.started()
                await listener.serve(self._handle)

    async def _handle(self, browser: SocketStream) -> None:
        with suppress(*_BROKEN):
            async with browser:
                target = await _read_target(browser)
                site = await self._connect(*target) if target else None
                if site is None:
                    await browser.send(_REFUSED)
                    return
                async with _closing(site):
                    await browser.send(_CONNECTED)
                    await _relay(browser, site, self._count)

    def _count(self, received: int) -> None:
        self.bytes_received += received

    async def _connect(self, host: str, port: int) -> httpcore.AsyncNetworkStream | None:
        if self._dial is None:
            return None
        self.failures.pop((host, port), None)
        try:
            with anyio.fail_after(_CONNECT_SECONDS):
                return await self._dial(host, port)
        except ToolError as error:
            failure = error
        except (OSError, ValueError, httpcore.NetworkError, httpcore.TimeoutException) as error:
            reason = str(error).rstrip(".") or "it did not answer"
            failure = ToolError("fetch_failed", f"Cannot connect to {host}: {reason}. Check the URL and retry.")
        self.failures[host, port] = failure
        if len(self.failures) > _FAILURES_KEPT:
            del self.failures[next(iter(self.failures))]
        return None


async def _read_target(browser: SocketStream) -> tuple[str, int] | None:
    read = BufferedByteReceiveStream(browser).receive_exactly
    version, methods = await read(2)
    if version != 5:
        return None
    await read(methods)
    await browser.send(_NO_AUTHENTICATION)
    _, command, _, kind = await read(4)
    if kind == _NAME:
        host = (await read((await read(1))[0])).decode("latin-1").strip("[]")
    elif kind == _IPV4:
        host = socket.inet_ntop(socket.AF_INET, await read(4))
    else:
        host = socket.inet_ntop(socket.AF_INET6, await read(16))
    port = int.from_bytes(await read(2))
    return (host, port) if command == _CONNECT else None


@asynccontextmanager
async def _closing(site: httpcore.AsyncNetworkStream) -> AsyncIterator[None]:
    try:
        yield
    finally:
        with anyio.CancelScope(shield=True):
            await site.aclose()


async def _relay(browser: SocketStream, site: httpcore.AsyncNetworkStream, count: Callable[[int], None]) -> None:
    async def upload() -> None:
        with suppress(*_BROKEN):
            async for chunk in browser:
                await site.write(chunk)
        both.cancel_scope.cancel()

    async with anyio.create_task_group() as both:
        both.start_soon(upload)
        with suppress(*_BROKEN):
            while chunk := await site.read(65536):
                count(len(chunk))
                await browser.send(chunk)
        both.cancel_scope.cancel()
