"""A remote child over the HTTP and SSE transport of 2024."""

from __future__ import annotations

import asyncio
import contextlib

import httpx2

from gateway.errors import CallError, Code, GatewayError
from gateway.protocol.codec import MAX_MESSAGE_BYTES, Json, dumps
from gateway.protocol.rpc import CANCELLED, Peer
from gateway.runtime.remote.base import FAILURES, PING, RemoteTransport, within_origin


class SseTransport(RemoteTransport):
    async def open(self, peer: Peer) -> None:
        await super().open(peer)
        self._endpoint: asyncio.Future[httpx2.URL] = asyncio.Future()
        self._events_heard = 0
        self._background.start(self._listen())
        await asyncio.wait([self._endpoint, peer.closed], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        if peer.closed.done():
            raise peer.closed.result()

    def send(self, message: Json) -> None:
        super().send(message)
        if message.get("method") == CANCELLED:
            self._background.start(self._check_stream())

    async def _check_stream(self) -> None:
        """All replies come on one stream, which can die without a sign. A busy server would not even take the ping."""
        heard, seconds = self._events_heard, self._spec.start_timeout
        with contextlib.suppress(TimeoutError, *FAILURES):
            await asyncio.wait_for(self._post(PING), seconds)
            await asyncio.sleep(seconds)
            if self._events_heard == heard:
                self._lost(f"Server {self._spec.name!r} takes requests, but its stream of replies is dead.")

    async def _post(self, message: Json) -> None:
        async with self._posting(message) as response:
            await self._check(response, has_session=True)

    def _posting(self, message: Json) -> contextlib.AbstractAsyncContextManager[httpx2.Response]:
        headers = {"content-type": "application/json"}
        return self._client.stream("POST", self._endpoint.result(), content=dumps(message), headers=headers)

    async def _listen(self) -> None:
        reason: GatewayError = CallError(Code.SERVER_EXITED, f"Server {self._spec.name!r} hung up.")
        try:
            async with self._client.stream("GET", self._url, headers={"accept": "text/event-stream"}) as response:
                await self._check(response, has_session=False)
                async for event in httpx2.EventSource(response, max_event_size=MAX_MESSAGE_BYTES):
                    self._events_heard += 1
                    if event.event == "endpoint" and not self._endpoint.done():
                        self._endpoint.set_result(within_origin(response.url, event.data))
                    else:
                        self._receive_event(event)
        except FAILURES as error:
            reason = self._explained(error)
        self.is_usable = False
        self._peer.close(reason)
