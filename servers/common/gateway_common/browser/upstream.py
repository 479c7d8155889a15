"""Carries a browser's connection through the HTTP proxy that the user configured."""

import base64
import re

import anyio
import httpcore
import httpx

from gateway_common.errors import ToolError
from gateway_common.web.guard import connect_by_tcp

_MAX_HEAD_BYTES = 65536


class Upstream:
    def __init__(self, url: str) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme != "http" or not self._url.host:
            raise ToolError("invalid_config", "The browser cannot use this proxy. Write it as http://host:port.")
        login = base64.b64encode(f"{self._url.username}:{self._url.password}".encode())
        self._authorization = b"Proxy-Authorization: Basic %b\r\n" % login if self._url.userinfo else b""

    async def connect(self, target: httpx.URL, port: int) -> httpcore.AsyncNetworkStream:
        stream = await connect_by_tcp(self._url.host, self._url.port or 80)
        return _Proxied(stream, b"%b:%d" % (target.netloc, port), self._authorization)


class _Proxied(httpcore.AsyncNetworkStream):
    """Waits for the browser's first bytes, since most proxies tunnel TLS but want plain HTTP sent as a request."""

    def __init__(self, stream: httpcore.AsyncNetworkStream, authority: bytes, authorization: bytes) -> None:
        self._stream = stream
        self._authority = authority
        self._authorization = authorization
        self._opened = anyio.Event()

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        await self._opened.wait()
        return await self._stream.read(max_bytes)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if not self._opened.is_set():
            if re.match(rb"[A-Z]+ /", buffer) and b"\r\nUpgrade: websocket" not in buffer:
                buffer = self._as_proxy_request(buffer)
            else:
                await self._open_tunnel()
            self._opened.set()
        await self._stream.write(buffer)

    async def aclose(self) -> None:
        await self._stream.aclose()

    def _as_proxy_request(self, request: bytes) -> bytes:
        line, _, rest = request.partition(b"\r\n")
        line = line.replace(b" /", b" http://%b/" % self._authority, 1)
        # Only a connection's first request is rewritten, so it must be the last too.
        rest = rest.replace(b"Connection: keep-alive\r\n", b"", 1)
        return b"%b\r\n%bConnection: close\r\n%b" % (line, self._authorization, rest)

    async def _open_tunnel(self) -> None:
        request = b"CONNECT %b HTTP/1.1\r\nHost: %b\r\n%b\r\n" % (self._authority, self._authority, self._authorization)
        await self._stream.write(request)
        head = b""
        while b"\r\n\r\n" not in head and len(head) < _MAX_HEAD_BYTES and (chunk := await self._stream.read(4096)):
            head += chunk
        if not re.match(rb"HTTP/1\.\d 2", head):
            raise httpcore.ConnectError("the proxy refused the tunnel")
