"""One end of a JSON-RPC connection, on plain dicts. Of MCP it knows only how a request is cancelled."""

from __future__ import annotations

import asyncio
import itertools
import logging
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from gateway.errors import GATEWAY_FAILURE, INTERNAL_ERROR, INVALID_REQUEST, CallError, GatewayError, RpcError
from gateway.protocol.codec import Json, as_object, loads

logger = logging.getLogger(__name__)

RequestId = int | str
Send = Callable[[Json], None]

CANCELLED = "notifications/cancelled"
_LEADING_ID = re.compile(rb'\s*\{(?:\s*"\w+"\s*:\s*"[^"\\]*"\s*,)*\s*"id"\s*:\s*(-?\d{1,18}|"[\w.:-]*")')
_TRAILING_ID = re.compile(rb'"id"\s*:\s*(-?\d{1,18}|"[\w.:-]*")\s*(?:,\s*"\w+"\s*:\s*"[^"\\]*"\s*)*\}\s*$')


@dataclass(slots=True)
class Request:
    id: RequestId
    method: str
    params: Json
    send: Send
    """Carries what belongs to this request. Over HTTP, each request has a stream of its own."""


def notification(method: str, params: Json | None = None) -> Json:
    return {"jsonrpc": "2.0", "method": method, **({} if params is None else {"params": params})}


def error_reply(request_id: RequestId | None, error: RpcError) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "error": error.as_error()}


def guess_id(unparsed: bytes) -> RequestId | None:
    """The id of a message that cannot be parsed, where it can be told, so that its sender need not wait."""
    match = _LEADING_ID.match(unparsed[:4096]) or _TRAILING_ID.search(unparsed[-512:])
    try:
        return loads(match[1]) if match else None
    except ValueError:
        return None


def malformed(message: Any) -> Json | None:
    """The reply that refuses `message`, if it is no request, notification or response."""
    if not isinstance(message, dict):
        return error_reply(None, RpcError(INVALID_REQUEST, "Send one JSON-RPC object at a time."))
    request_id = message.get("id")
    has_id = type(request_id) in (int, str)
    if "method" not in message and ("result" in message or "error" in message):
        return None
    if not isinstance(message.get("method"), str):
        problem = "'method' must be a string."
    elif "id" in message and not has_id:
        problem = "'id' must be a string or an integer."
    elif not isinstance(message.get("params") or {}, dict):
        problem = "'params' must be an object."
    else:
        return None
    return error_reply(request_id if has_id else None, RpcError(INVALID_REQUEST, problem))


class Peer:
    def __init__(
        self,
        send: Send,
        on_request: Callable[[Request], Awaitable[Json]],
        on_notification: Callable[[str, Json], None],
        *,
        first_id: int = 1,
    ) -> None:
        self.send = send
        self.closed: asyncio.Future[GatewayError] = asyncio.Future()
        self._on_request = on_request
        self._on_notification = on_notification
        self._ids = itertools.count(first_id)
        self._awaited: dict[RequestId, asyncio.Future[Json]] = {}
        # By task, since a careless peer may use one id for overlapping requests.
        self._serving: dict[asyncio.Task[None], Request] = {}

    @property
    def serving(self) -> list[str]:
        """The method of each request in hand."""
        return [request.method for request in self._serving.values()]

    async def request(self, method: str, params: Json, *, via: Send | None = None, cancellable: bool = True) -> Json:
        if self.closed.done():
            raise self.closed.result()
        send = via or self.send
        request_id = next(self._ids)
        reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._awaited[request_id] = reply
        try:
            send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
            return await reply
        except asyncio.CancelledError:
            if cancellable and reply.cancelled() and not self.closed.done():
                send(notification(CANCELLED, {"requestId": request_id}))
            raise
        finally:
            del self._awaited[request_id]

    def notify(self, method: str, params: Json | None = None) -> None:
        if not self.closed.done():
            self.send(notification(method, params))

    def receive(self, message: Json, reply_via: Send | None = None) -> asyncio.Task[None] | None:
        """Take in a message that is not `malformed`. A request gives the task that serves it."""
        method = message.get("method")
        if method is None:
            self._settle(message)
            return None
        params = message.get("params") or {}
        if "id" in message:
            request = Request(message["id"], method, params, reply_via or self.send)
            task = asyncio.create_task(self._serve(request))
            self._serving[task] = request
            task.add_done_callback(self._serving.pop)
            return task
        if method == CANCELLED:
            for task, request in self._serving.items():
                if request.id == params.get("requestId"):
                    task.cancel()
        else:
            self._on_notification(method, params)
        return None

    def fail(self, request_id: RequestId, error: GatewayError) -> None:
        if (reply := self._awaited.get(request_id)) and not reply.done():
            reply.set_exception(error)

    def fail_all(self, error: GatewayError) -> None:
        for request_id in self._awaited:
            self.fail(request_id, error)

    def close(self, reason: GatewayError) -> None:
        if not self.closed.done():
            self.closed.set_result(reason)
            self.fail_all(reason)
            for task in self._serving:
                task.cancel()

    async def drain(self, timeout: float) -> None:
        """Give the requests being served this long to finish."""
        if self._serving:
            await asyncio.wait(self._serving, timeout=timeout)

    def _settle(self, message: Json) -> None:
        request_id = message.get("id")
        reply = self._awaited.get(request_id) if isinstance(request_id, int) else None
        if reply is None or reply.done():
            return
        if isinstance(result := message.get("result"), dict):
            reply.set_result(result)
            return
        error = as_object(message.get("error"))
        code = error["code"] if isinstance(error.get("code"), int) else INTERNAL_ERROR
        text = str(error.get("message", "The reply held neither a result object nor an error."))
        reply.set_exception(RpcError(code, text, error.get("data")))

    async def _serve(self, request: Request) -> None:
        try:
            reply = {"jsonrpc": "2.0", "id": request.id, "result": await self._on_request(request)}
        except RpcError as error:
            reply = error_reply(request.id, error)
        except CallError as error:
            reply = error_reply(request.id, RpcError(GATEWAY_FAILURE, str(error), {"code": str(error.code)}))
        except GatewayError as error:
            reply = error_reply(request.id, RpcError(INTERNAL_ERROR, str(error)))
        except Exception:
            logger.exception("Serving %s failed", request.method)
            reply = error_reply(request.id, RpcError(INTERNAL_ERROR, "The gateway failed. Its stderr says where."))
        request.send(reply)
