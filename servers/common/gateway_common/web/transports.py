"""The connection pools behind a fetcher: guarded, direct, and one for each proxy."""

import ssl
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import httpcore
import httpx
import httpx2

from gateway_common.errors import ToolError
from gateway_common.web.guard import UrlGuard
from gateway_common.web.settings import sandbox_proxy

_LIMITS = httpx.Limits(max_connections=100, max_keepalive_connections=20, keepalive_expiry=5)


class _GuardedBackend(httpcore.AsyncNetworkBackend):
    def __init__(self, guard: UrlGuard) -> None:
        self._guard = guard

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        return await self._guard.connect(host, port)


class _GuardedTransport(httpx.AsyncHTTPTransport):
    def __init__(self, guard: UrlGuard, tls: ssl.SSLContext) -> None:
        super().__init__(verify=tls)
        # httpx has no option for the network backend. TLS still verifies the host's name, not its address.
        self._pool = httpcore.AsyncConnectionPool(
            ssl_context=tls,
            max_connections=_LIMITS.max_connections,
            max_keepalive_connections=_LIMITS.max_keepalive_connections,
            keepalive_expiry=_LIMITS.keepalive_expiry,
            network_backend=_GuardedBackend(guard),
        )


class Transports:
    """Pools are made at their first use. The guarded one never shares a connection with the others."""

    def __init__(self, guard: UrlGuard) -> None:
        self._guard = guard
        self._pools: dict[tuple[bool, str | None], httpx.AsyncHTTPTransport] = {}

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return httpx2.create_ssl_context()  # Unlike httpx's, it trusts the system's store, where a company's CA is.

    def get(self, *, trusted: bool, proxy: str | None) -> httpx.AsyncHTTPTransport:
        key = (trusted, proxy)
        if key not in self._pools:
            self._pools[key] = self._plain(proxy) if trusted or proxy else _GuardedTransport(self._guard, self._tls)
        return self._pools[key]

    def _plain(self, proxy: str | None) -> httpx.AsyncHTTPTransport:
        try:
            return httpx.AsyncHTTPTransport(verify=self._tls, limits=_LIMITS, proxy=proxy or sandbox_proxy())
        except (ValueError, httpx.InvalidURL, ImportError):
            # Not chained: the cause quotes the proxy's URL, which may hold a password.
            raise ToolError("invalid_config", "The proxy is unusable. Write it as http://host:port.") from None

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()
