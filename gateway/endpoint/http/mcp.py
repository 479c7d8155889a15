"""The `/mcp` route."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping

from mcp.shared import inbound
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from gateway.context import TRACE_KEYS
from gateway.endpoint.connection import Connection
from gateway.endpoint.http.sessions import Session, Sessions
from gateway.endpoint.http.wire import Outbox, Refusal, json_response, read_json
from gateway.endpoint.methods import Endpoint
from gateway.errors import INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR, RpcError
from gateway.protocol import eras
from gateway.protocol.codec import Json, as_object
from gateway.protocol.rpc import malformed

SESSION_HEADER = "mcp-session-id"
HEADER_MISMATCH = -32020
# These codes mean a bad message only when the transport finds it; from a method, they go out with 200.
_STATUS_OF = {
    code: status
    for code, status in inbound.ERROR_CODE_HTTP_STATUS.items()
    if code not in (PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS)
}


class McpRoute:
    def __init__(self, endpoint: Endpoint) -> None:
        self.sessions = Sessions(endpoint)
        self.ending = asyncio.Event()
        self._endpoint = endpoint

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if response := await self._serve(Request(scope, receive), send):
            await response(scope, receive, send)

    async def _serve(self, request: Request, send: Send) -> Response | None:
        """None where the response has been streamed."""
        version = request.headers.get("mcp-protocol-version")
        is_modern = version is not None and version not in eras.LEGACY_VERSIONS
        if request.method != "POST":
            if is_modern or request.method not in ("GET", "DELETE") or SESSION_HEADER not in request.headers:
                raise Refusal(405, "This is an MCP endpoint. Send it JSON-RPC by POST.", headers={"allow": "POST"})
            return await self._serve_session(request, send)
        message = await read_json(request)
        if refusal := malformed(message):
            return json_response(refusal, 400)
        if "traceparent" in request.headers and isinstance(params := message.get("params"), dict):
            in_headers = {key: request.headers[key] for key in TRACE_KEYS if key in request.headers}
            params["_meta"] = in_headers | as_object(params.get("_meta"))
        has_envelope = eras.is_modern(as_object(message.get("params")))
        if has_envelope or (is_modern and message.get("method") != "initialize"):
            return await self._post_modern(request, message, send)
        return await self._post_legacy(request, message, send)

    async def _serve_session(self, request: Request, send: Send) -> Response | None:
        session = self.sessions.find(request.headers[SESSION_HEADER], request.scope["principal"])
        if request.method == "DELETE":
            self.sessions.end(session)
            return Response()
        if self.ending.is_set():
            raise Refusal(503, "The gateway is stopping.")
        if session.stream:
            session.stream.end()
        session.open_responses += 1
        try:
            with Outbox(request.receive) as session.stream:
                await session.stream.stream(send, {})
        finally:
            session.open_responses -= 1
        return None

    async def _post_modern(self, request: Request, message: Json, send: Send) -> Response | None:
        if "id" not in message or "method" not in message:
            return Response(status_code=202)
        self._check_modern(request, message)
        with Outbox(request.receive) as outbox:
            principal = request.scope["principal"]
            client = self._endpoint.new_client(principal, has_session=False)
            connection = Connection(self._endpoint, outbox.put, principal, client)
            connection.ending = self.ending
            try:
                if task := connection.peer.receive(message):
                    task.add_done_callback(lambda _: outbox.end())
                return await _respond(request, outbox, send, {}, _STATUS_OF)
            finally:
                connection.close()  # Closing the response is how a modern client cancels.

    def _check_modern(self, request: Request, message: Json) -> None:
        if repeated := inbound.find_duplicated_routing_header(request.headers.items()):
            raise Refusal(400, RpcError(HEADER_MISMATCH, f"The {repeated} header is given twice."), message["id"])
        verdict: object = inbound.classify_inbound_request(message, headers=request.headers)
        if isinstance(verdict, inbound.InboundModernRoute) and message["method"] == "tools/call":
            params = message["params"]
            catalog = self._endpoint.gateway.registries.of(self._endpoint.client).catalog
            if tool := catalog.by_name.get(str(params.get("name"))):
                arguments = tool.listed_input.own_arguments(as_object(params.get("arguments")))
                verdict = inbound.validate_mcp_param_headers(tool.input_schema, arguments, request.headers)
        if isinstance(verdict, inbound.InboundLadderRejection):
            raise Refusal(400, RpcError(verdict.code, verdict.message, verdict.data), message["id"])

    async def _post_legacy(self, request: Request, message: Json, send: Send) -> Response | None:
        if message.get("method") == "initialize" and "id" in message:
            session = self.sessions.open(request.scope["principal"])
        else:
            session = self.sessions.find(request.headers.get(SESSION_HEADER), request.scope["principal"])
        if "id" not in message or "method" not in message:
            session.connection.peer.receive(message)
            return Response(status_code=202)
        session.open_responses += 1
        try:
            with Outbox(request.receive) as outbox:
                return await _answer_in_session(request, session, message, outbox, send)
        finally:
            session.open_responses -= 1


async def _answer_in_session(
    request: Request, session: Session, message: Json, outbox: Outbox, send: Send
) -> Response | None:
    peer = session.connection.peer
    asked: list[int] = []
    takes_events = _takes_events(request)

    def route(outgoing: Json) -> None:
        if "method" in outgoing and not (outbox.is_open and takes_events):
            session.send(outgoing)
            return
        if "method" in outgoing and "id" in outgoing:
            asked.append(outgoing["id"])
        outbox.put(outgoing)

    if task := peer.receive(message, route):
        task.add_done_callback(lambda _: outbox.end())
    try:
        return await _respond(request, outbox, send, {SESSION_HEADER: session.id}, {})
    finally:
        # In this era a dropped connection does not cancel, but nobody is left to answer its questions.
        for question in asked if outbox.was_abandoned else ():
            peer.fail(question, RpcError(INTERNAL_ERROR, "The client left without answering."))


async def _respond(
    request: Request, outbox: Outbox, send: Send, headers: Mapping[str, str], status_of: Mapping[int, int]
) -> Response | None:
    """Plain JSON if the reply is all there is to say, else a stream."""
    first = await outbox.next()
    while first is not None and (not first or "method" in first) and not _takes_events(request):
        first = await outbox.next()
    if first and "method" not in first:
        return json_response(first, status_of.get(as_object(first.get("error")).get("code", 0), 200), headers)
    await outbox.stream(send, first, headers)
    return None


def _takes_events(request: Request) -> bool:
    accepted = request.headers.get("accept", "*/*")
    return "text/event-stream" in accepted or "*/*" in accepted
