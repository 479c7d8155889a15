"""Opens a link in the wanted era, or in the one that the child speaks."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from gateway.errors import UNSUPPORTED_VERSION, CallError, Code, GatewayError, RpcError
from gateway.protocol import eras
from gateway.protocol.eras import Era
from gateway.runtime.link import Link

PROBE_SECONDS = 1.0
_ABANDONED = CallError(Code.START_FAILED, "The start was abandoned.")


@dataclass
class Handshake:
    new_link: Callable[[], Link]
    speaks: dict[Era, bool]
    """What earlier starts found out. Updated here."""
    probe_seconds: float = PROBE_SECONDS
    _link: Link | None = None

    async def open(self, wanted: Era, *, only: bool) -> Link:
        try:
            if only:
                await (self._discover() if wanted is Era.MODERN else self._initialize())
            elif self.speaks.get(Era.LEGACY) is False or (
                wanted is Era.MODERN and self.speaks.get(wanted) is not False
            ):
                await self._modern_first()
            else:
                await self._legacy_first()
        except BaseException:
            if self._link:
                await self._link.close(_ABANDONED)
            raise
        assert self._link
        self.speaks[self._link.era] = True
        self._link.opened_at = asyncio.get_running_loop().time()
        return self._link

    async def _legacy_first(self) -> None:
        try:
            await self._initialize()
        except RpcError as refusal:
            try:
                await self._discover()
            except GatewayError:
                raise refusal from None
            self.speaks[Era.LEGACY] = False

    async def _modern_first(self) -> None:
        """Old children answer the probe with any error, stay silent, or crash. Slow starters answer it late."""
        link = await self._connected()
        probe = link.background.start_awaited(self._discover())
        await asyncio.wait([probe], timeout=None if self.speaks.get(Era.MODERN) else self.probe_seconds)
        if probe.done() and not probe.exception():
            return
        try:
            await self._initialize()
        except RpcError:
            await probe  # The probe arrived first after all, and settled the child's era.
            return
        except CallError:
            if self._link is not link or link.transport.pid is None:
                raise
            await self._initialize()  # It was still starting, and the probe then crashed it.
        if not probe.done() or probe.cancelled() or probe.exception():
            self.speaks[Era.MODERN] = False
        probe.cancel()

    async def _discover(self) -> None:
        link = await self._connected()
        params = {"_meta": eras.envelope(link.declared_capabilities)}
        hello = await link.peer.request("server/discover", params, cancellable=False)
        versions = hello.get("supportedVersions")
        if not isinstance(versions, list) or eras.MODERN_VERSION not in versions:
            raise RpcError(UNSUPPORTED_VERSION, f"It does not speak MCP {eras.MODERN_VERSION}.")
        link.era, link.hello = Era.MODERN, hello

    async def _initialize(self) -> None:
        link = await self._connected()
        params = {
            "protocolVersion": eras.LEGACY_VERSIONS[-1],
            "capabilities": link.declared_capabilities,
            "clientInfo": eras.GATEWAY_INFO,
        }
        hello = await link.peer.request("initialize", params, cancellable=False)
        link.era, link.hello = Era.LEGACY, hello
        link.peer.notify("notifications/initialized")

    async def _connected(self) -> Link:
        """The current link, or a new one if the child has died."""
        if self._link is None or self._link.peer.closed.done():
            if self._link:
                await self._link.close(_ABANDONED)
            self._link = self.new_link()
            await self._link.transport.open(self._link.peer)
        return self._link
