"""The only way out of a sandbox that has a list of domains: the library's HTTP proxy, which runs in the gateway."""

from __future__ import annotations

import asyncio
import contextlib
import socket
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from gateway.tasks import Background

CHUNK_BYTES = 64 * 1024


class Proxy:
    def __init__(self, domains: Sequence[str], env: Mapping[str, str]) -> None:
        """Takes a moment, so call it in a thread. A proxy that `env` names is the next hop."""
        import nono_py

        outer = env.get("HTTPS_PROXY") or env.get("https_proxy")
        next_hop = None
        if outer and (address := urlsplit(outer if "://" in outer else f"//{outer}")).hostname:
            direct = (env.get("NO_PROXY") or env.get("no_proxy") or "").replace(",", " ").split()
            bypassed = [glob for name in direct for glob in (name.lstrip("*."), f"*.{name.lstrip('*.')}")]
            next_hop = nono_py.ExternalProxyConfig(f"{address.hostname}:{address.port or 80}", bypassed)
        self._proxy = nono_py.start_proxy(nono_py.ProxyConfig(allowed_hosts=list(domains), external_proxy=next_hop))
        self._connections = Background()
        self._server: asyncio.Server | None = None
        self.port: int = self._proxy.port

    @property
    def variables(self) -> dict[str, str]:
        url = self._proxy.env_vars()["HTTP_PROXY"]
        usual = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "ALL_PROXY": url, "NO_PROXY": ""}
        lower = {name.lower(): value for name, value in usual.items()}
        return {**usual, **lower, "NODE_USE_ENV_PROXY": "1", "MCP_SANDBOX_PROXY": url}

    async def answer_at(self, listener: socket.socket) -> None:
        """Carry over the connections to a socket that lies in the sandbox's own network."""

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._connections.start(self._carry(reader, writer))

        self._server = await asyncio.start_server(accept, sock=listener)

    async def close(self) -> None:
        if self._server:
            self._server.close()
        self._proxy.shutdown()
        await self._connections.close()

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError):
            from_proxy, to_proxy = await asyncio.open_connection("127.0.0.1", self.port)
            with contextlib.closing(to_proxy):
                await asyncio.gather(_copy(reader, to_proxy), _copy(from_proxy, writer))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while data := await reader.read(CHUNK_BYTES):
            writer.write(data)
            await writer.drain()
        writer.write_eof()
    except OSError:
        writer.close()
