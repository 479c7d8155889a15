"""A remote child over Streamable HTTP, in either era."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

import httpx2
from mcp.shared import inbound

from gateway.errors import INVALID_REQUEST, CallError, Code, NotDelivered, RpcError
from gateway.protocol import eras
from gateway.protocol.codec import MAX_MESSAGE_BYTES, Json, as_object, dumps
from gateway.protocol.rpc import CANCELLED, RequestId
from gateway.runtime.remote.base import FAILURES, GOODBYE_SECONDS, INITIALIZED, UNSENT, RemoteTransport
from gateway.settings.source import ConfigSource
from gateway.settings.specs import ServerSpec

SESSION_ID = "mcp-session-id"
RECONNECT_SECONDS = 1.0
# A stream that is silent for this long may be dead without a sign of it, and is opened again.
SILENCE_SECONDS = 300.0


class StreamableHttpTransport(RemoteTransport):
    def __init__(self, spec: ServerSpec, source: ConfigSource, input_schema: Callable[[str], Any]) -> None:
        super().__init__(spec, source)
        self._input_schema = input_schema
        self._session: dict[str, str] = {}

    def send(self, message: Json) -> None:
        if message.get("method") == CANCELLED and not self._session:
            self._hang_up(message)  # In the modern era, that alone is how a request is cancelled.
            return
        super().send(message)
        if message.get("method") == INITIALIZED:
            self._background.start(self._listen())

    async def close(self) -> None:
        if self.is_usable and SESSION_ID in self._session:
            with contextlib.suppress(TimeoutError, *FAILURES):
                async with asyncio.timeout(GOODBYE_SECONDS):
                    await self._client.delete(self._url, headers=self._session)
        await super().close()

    async def _post(self, message: Json) -> None:
        method = message.get("method")
        stream = _Stream(message.get("id") if method else None)
        async with self._posting(message) as response:
            await self._check(response, has_session=SESSION_ID in response.request.headers)
            if method == "initialize" and SESSION_ID in response.headers:
                self._session[SESSION_ID] = response.headers[SESSION_ID]
            if stream.request_id is not None:
                await self._read(response, stream)
        while stream.request_id is not None and stream.reply is None:
            if not stream.last_event:
                raise CallError(Code.SERVER_EXITED, f"Server {self._spec.name!r} hung up without answering.")
            await asyncio.sleep(stream.retry)  # A server may hang up on purpose, for us to come back.
            await self._resume(stream)
        if method == "initialize" and stream.reply:
            version = as_object(stream.reply.get("result")).get("protocolVersion")
            self._session[inbound.MCP_PROTOCOL_VERSION_HEADER] = str(version)

    def _posting(self, message: Json) -> contextlib.AbstractAsyncContextManager[httpx2.Response]:
        headers = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
        headers |= self._session | self._routing_headers(message)
        return self._client.stream("POST", self._url, content=dumps(message), headers=headers)

    async def _read(self, response: httpx2.Response, stream: _Stream) -> None:
        kind = response.headers.get("content-type", "").lower()
        if kind.startswith("application/json"):
            stream.saw(self._receive(await self._body(response)))
        elif not kind.startswith("text/event-stream"):
            raise RpcError(INVALID_REQUEST, f"Server {self._spec.name!r} answered with no MCP. Check its 'url'.")
        else:
            async for event in httpx2.EventSource(response, max_event_size=MAX_MESSAGE_BYTES):
                stream.last_event = event.id or stream.last_event
                stream.retry = stream.retry if event.retry is None else max(event.retry / 1000, 0.05)
                if stream.saw(self._receive_event(event)):
                    return

    async def _resume(self, stream: _Stream) -> None:
        resume = {"last-event-id": stream.last_event} if stream.last_event else {}
        headers = {"accept": "text/event-stream", **self._session, **resume}
        timeout = httpx2.Timeout(self._spec.start_timeout, read=SILENCE_SECONDS if stream.request_id is None else None)
        try:
            async with self._client.stream("GET", self._url, headers=headers, timeout=timeout) as response:
                await self._check(response, has_session=SESSION_ID in headers and stream.was_open)
                stream.was_open = True
                await self._read(response, stream)
        except (NotDelivered, *UNSENT) as error:  # The request itself did arrive, so it must not be sent again.
            raise CallError(Code.SERVER_EXITED, f"Server {self._spec.name!r} went away.") from error

    async def _listen(self) -> None:
        """The stream for what a legacy server says unasked. Offering one is optional."""
        await self._until_initialized()
        stream = _Stream(None)
        while self.is_usable:
            try:
                await self._resume(stream)
            except httpx2.ReadTimeout:
                pass
            except FAILURES:
                if not stream.was_open:
                    return
                stream.retry = min(stream.retry * 2, 30)
            await asyncio.sleep(stream.retry)

    def _routing_headers(self, message: Json) -> dict[str, str]:
        params = as_object(message.get("params"))
        if not eras.is_modern(params):
            return {}
        method = message["method"]
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: eras.MODERN_VERSION, inbound.MCP_METHOD_HEADER: method}
        if isinstance(name := params.get(inbound.NAME_BEARING_METHODS.get(method, "")), str):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
            if method == "tools/call" and not inbound.find_invalid_x_mcp_header(schema := self._input_schema(name)):
                arguments = as_object(params.get("arguments"))
                headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)
        return headers


class _Stream:
    """Where one stream of events stands, across reconnections."""

    def __init__(self, request_id: RequestId | None) -> None:
        self.request_id = request_id
        self.reply: Json | None = None
        self.last_event = ""
        self.retry = RECONNECT_SECONDS
        self.was_open = False

    def saw(self, message: Any) -> bool:
        """Whether that was the reply that ends the stream."""
        if self.request_id is not None and "method" not in (message := as_object(message)):
            self.reply = message if message.get("id") == self.request_id else None
        return self.reply is not None
