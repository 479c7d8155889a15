"""Reading a request's JSON and writing replies, as JSON or as a stream of events."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Send

from gateway.endpoint.lines import TOO_LARGE
from gateway.errors import INVALID_REQUEST, PARSE_ERROR, RpcError
from gateway.protocol.codec import MAX_MESSAGE_BYTES, Json, TooDeep, dumps, loads
from gateway.protocol.rpc import RequestId, error_reply

# Proxies close a connection that stays silent.
KEEP_ALIVE_SECONDS = 15.0
MAX_UNSENT_NOTIFICATIONS = 10_000


class Refusal(Exception):
    def __init__(
        self, status: int, error: RpcError | str, request_id: RequestId | None = None, headers: Mapping[str, str] = {}
    ) -> None:
        error = RpcError(INVALID_REQUEST, error) if isinstance(error, str) else error
        self.response = json_response(error_reply(request_id, error), status, headers)


def json_response(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(dumps(value), status, headers, "application/json")


async def read_json(request: Request) -> Any:
    # A web page can send a form or plain text anywhere without asking, but not this type.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal(415, "Send the body with Content-Type: application/json.")
    if int(request.headers.get("content-length") or 0) > MAX_MESSAGE_BYTES:
        raise Refusal(413, TOO_LARGE)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_MESSAGE_BYTES:
            raise Refusal(413, TOO_LARGE)
    try:
        return loads(body)
    except TooDeep:
        raise Refusal(400, TOO_LARGE) from None
    except ValueError:
        raise Refusal(400, RpcError(PARSE_ERROR, "The body is not JSON.")) from None


class Outbox:
    """The messages for one HTTP response. Use it with `with`, so that it notices when the client leaves."""

    def __init__(self, receive: Receive) -> None:
        self.is_open = True
        self.was_abandoned = False
        self._receive = receive
        self._messages: asyncio.Queue[Json | None] = asyncio.Queue()

    def __enter__(self) -> Outbox:
        self._watcher = asyncio.create_task(self._watch())
        return self

    def __exit__(self, *_: object) -> None:
        self.is_open = False
        self._watcher.cancel()

    def put(self, message: Json) -> None:
        if self.is_open and ("id" in message or self._messages.qsize() < MAX_UNSENT_NOTIFICATIONS):
            self._messages.put_nowait(message)

    def end(self) -> None:
        self.is_open = False
        self._messages.put_nowait(None)

    async def next(self) -> Json | None:
        """None at the end, and an empty message after a silence."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                return await self._messages.get()
        return {}

    async def stream(self, send: Send, first: Json | None, headers: Mapping[str, str] = {}) -> None:
        fields = {
            "content-type": "text/event-stream",
            "cache-control": "no-store",
            "x-accel-buffering": "no",
            **headers,
        }
        encoded = [(name.encode(), value.encode()) for name, value in fields.items()]
        await send({"type": "http.response.start", "status": 200, "headers": encoded})
        message = first
        while message is not None:
            event = b"event: message\ndata: " + dumps(message) + b"\n\n" if message else b": waiting\n\n"
            await send({"type": "http.response.body", "body": event, "more_body": True})
            message = await self.next()
        await send({"type": "http.response.body", "body": b""})

    async def _watch(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self.was_abandoned = self.is_open
        self.end()
