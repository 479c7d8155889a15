"""Routes for scripts and the recorder, which list and call tools without an MCP handshake."""

from __future__ import annotations

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from gateway.context import Caller, trace_of
from gateway.endpoint.http.wire import Refusal, json_response, read_json
from gateway.endpoint.methods import Endpoint, text_param
from gateway.errors import INVALID_REQUEST, METHOD_NOT_FOUND, CallError, RpcError
from gateway.protocol.codec import Json, as_object
from gateway.protocol.eras import LEGACY_VERSIONS, Era
from gateway.protocol.rpc import error_reply
from gateway.protocol.translate import result_for_client


def caller_of(request: Request, endpoint: Endpoint) -> Caller:
    principal = request.scope["principal"]
    return Caller(
        endpoint.new_client(principal, has_session=False),
        principal.identity,
        principal.profile(endpoint.gateway.config),
        trace=trace_of({"_meta": dict(request.headers)}),
    )


def plain_routes(endpoint: Endpoint) -> list[Route]:
    gateway = endpoint.gateway

    async def list_tools(request: Request) -> Response:
        listed = await endpoint.methods["tools/list"]({}, caller_of(request, endpoint))
        return json_response({"jsonrpc": "2.0", "id": None, "result": listed})

    async def call_tool(request: Request) -> Response:
        message, caller = await read_json(request), caller_of(request, endpoint)
        request_id = as_object(message).get("id")
        try:
            params = _params_of(message)
            tool = await gateway.pipeline.lookup.tool(text_param(params, "name"), caller, params.get("arguments"))
            result = await gateway.pipeline.call(tool, params.get("arguments"), caller)
        except CallError as error:
            result = error.as_result()
        except RpcError as error:
            return json_response(error_reply(request_id, error))
        result = result_for_client("tools/call", {"isError": False, **result}, Era.LEGACY, LEGACY_VERSIONS[-1])
        return json_response({"jsonrpc": "2.0", "id": request_id, "result": result})

    return [Route("/mcp/tools/list", list_tools), Route("/mcp/tools/call", call_tool, methods=["POST"])]


def _params_of(message: object) -> Json:
    """A bare call is its own params."""
    if isinstance(message, dict) and not {"jsonrpc", "method", "params"} & message.keys():
        return message
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
        problem = """Send {"name", "arguments"}, or a JSON-RPC request with 'jsonrpc' and 'method'."""
        raise Refusal(400, RpcError(INVALID_REQUEST, problem), as_object(message).get("id"))
    if message["method"] != "tools/call":
        raise RpcError(METHOD_NOT_FOUND, "This route serves tools/call only. Other methods go to /mcp.")
    return as_object(message.get("params"))
