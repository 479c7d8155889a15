"""A uvicorn server that stops without dropping a request which a load balancer has already handed it."""

from __future__ import annotations

import asyncio
import contextlib
import socket
from collections.abc import Iterator

import uvicorn

# For a connection that is open, but whose request is still on its way.
ARRIVAL_SECONDS = 0.5
_ATTACH_SECONDS = 0.02


class DrainingServer(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again when it ends, before the children are stopped."""
        yield

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        with contextlib.suppress(NotImplementedError):  # The event loop of Windows cannot pause a listener.
            for listener in sockets or ():
                await self._close_after_backlog(listener)
        if any(getattr(connection, "cycle", None) is None for connection in self.server_state.connections):
            await asyncio.sleep(ARRIVAL_SECONDS)
        await super().shutdown(sockets)

    async def _close_after_backlog(self, listener: socket.socket) -> None:
        """Closing a listener resets the connections that the kernel has accepted for it."""
        loop = asyncio.get_running_loop()
        loop.remove_reader(listener)
        await asyncio.sleep(_ATTACH_SECONDS)
        waiting = []
        with contextlib.suppress(OSError):
            while True:
                waiting.append(listener.accept()[0])
        for server in self.servers:
            server.close()
        for connection in waiting:
            await loop.connect_accepted_socket(self._protocol, connection)

    def _protocol(self) -> asyncio.Protocol:
        state = {"config": self.config, "server_state": self.server_state, "app_state": self.lifespan.state}
        return self.config.http_protocol_class(**state)
