"""A remote child over the HTTP and SSE transport of 2024."""

from __future__ import annotations

import asyncio

import httpx2

from gateway.errors import CallError, Code, GatewayError
from gateway.protocol.codec import MAX_MESSAGE_BYTES, Json, dumps
from gateway.protocol.rpc import Peer
from gateway.runtime.remote.base import RemoteTransport, within_origin


class SseTransport(RemoteTransport):
    async def open(self, peer: Peer) -> None:
        await super().open(peer)
        self._endpoint: asyncio.Future[httpx2.URL] = asyncio.Future()
        self._background.start(self._listen())
        await asyncio.wait([self._endpoint, peer.closed], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        if peer.closed.done():
            raise peer.closed.result()

    async def _post(self, message: Json) -> None:
        url, headers = self._endpoint.result(), {"content-type": "application/json"}
        async with self._client.stream("POST", url, content=dumps(message), headers=headers) as response:
            await self._check(response, has_session=True)

    async def _listen(self) -> None:
        reason: GatewayError = CallError(Code.SERVER_EXITED, f"Server {self._spec.name!r} hung up.")
        try:
            async with self._client.stream("GET", self._url, headers={"accept": "text/event-stream"}) as response:
                await self._check(response, has_session=False)
                async for event in httpx2.EventSource(response, max_event_size=MAX_MESSAGE_BYTES):
                    if event.event == "endpoint" and not self._endpoint.done():
                        self._endpoint.set_result(within_origin(response.url, event.data))
                    elif event.data and event.event == "message":
                        self._receive(event.data)
        except (GatewayError, httpx2.HTTPError, ValueError) as error:
            reason = self._explained(error)
        self.is_usable = False
        self._peer.close(reason)
