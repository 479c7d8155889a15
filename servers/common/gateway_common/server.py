"""Serves toolsets over stdio, to clients of both protocol eras."""

import json
import logging
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from importlib.metadata import version
from typing import Any, TypeVar

import anyio
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from gateway_common.config import ServerSettings
from gateway_common.errors import ToolError
from gateway_common.text import well_formed
from gateway_common.tools import Call, Tool, Toolset

Settings = TypeVar("Settings", bound=ServerSettings)

logger = logging.getLogger(__name__)


def serve(
    name: str,
    toolsets: Sequence[Toolset],
    *,
    settings: type[Settings],
    lifespan: Callable[[Settings], AbstractAsyncContextManager[Any]] = nullcontext,
    instructions: str | None = None,
) -> None:
    """Run until the client closes stdin. Tools find what `lifespan` yields, by default the settings, in `call.state`.

    The lifespan also runs when a client only lists the tools, so it should connect to things at their first use.
    """
    logging.basicConfig(level=logging.WARNING)  # Any lower, and httpx logs whole URLs with their keys.
    try:
        loaded = settings.load()
    except ToolError as error:
        print(f"{name}: {error}", file=sys.stderr)
        raise SystemExit(2) from None
    handlers = _Handlers([tool for toolset in toolsets for tool in toolset.tools])
    server: Server[Any] = Server(
        name,
        version=version("mcp-tool-gateway-common"),
        instructions=instructions,
        lifespan=lambda _: lifespan(loaded),
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )
    with suppress(KeyboardInterrupt):
        anyio.run(_serve_stdio, server)


async def _serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


class _Handlers:
    def __init__(self, tools: list[Tool]) -> None:
        self._tools = {tool.name: tool for tool in tools}
        if len(self._tools) < len(tools):
            raise ValueError(f"Two tools share a name among {sorted(tool.name for tool in tools)}")

    async def list_tools(self, context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.listing for tool in self._tools.values()])

    async def call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        tool = self._tools.get(params.name)
        if tool is None:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool {params.name!r}. Use one of: {', '.join(self._tools)}.")
        caller, window = _named(context, "gateway/caller"), _named(context, "gateway/window")
        call = Call(context.lifespan_context, caller, context.session.report_progress, window=window)
        try:
            content = await tool.run(params.arguments or {}, call)
        except Exception as error:
            return _failure(_as_tool_error(error, tool), call)
        return _success(content, call)


def _success(content: dict[str, Any], call: Call[Any]) -> types.CallToolResult:
    notes = [f"Warning: {warning}" for warning in call.warnings]
    if isinstance(own := content.get("warnings"), list):
        content, notes = content | {"warnings": [each for each in call.warnings if each not in own] + own}, []
    text, content = _sendable(content)
    texts = [types.TextContent(text=each) for each in (text, *_sendable(notes)[1])]
    return types.CallToolResult(content=[*texts, *call.images], structured_content=content)


def _sendable(value: Any) -> tuple[str, Any]:
    """As JSON and as a value. Half an emoji, as JavaScript leaves in a cut text, would end the SDK's writer."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    try:
        text.encode()
    except UnicodeEncodeError:
        text = well_formed(text)
        value = json.loads(text)
    return text, value


def _named(context: ServerRequestContext[Any], key: str) -> str | None:
    identity = ((context.params or {}).get("_meta") or {}).get(key)
    return identity if identity is None or isinstance(identity, str) else json.dumps(identity, sort_keys=True)


def _as_tool_error(error: Exception, tool: Tool) -> ToolError:
    while isinstance(error, ExceptionGroup):  # A tool's task group wraps what its tasks raise.
        error = error.exceptions[0]
    if isinstance(error, ToolError):
        return error
    logger.error("%s failed", tool.name, exc_info=error)
    # The exception's own text stays out of the reply, since it may quote a secret.
    return ToolError("internal_error", f"{tool.name} failed with {type(error).__name__}. See the server's log.")


def _failure(error: ToolError, call: Call[Any]) -> types.CallToolResult:
    _, (text, content) = _sendable([str(error), {**error.details, "error": error.code, "message": error.message}])
    blocks: list[types.ContentBlock] = [types.TextContent(text=text), *call.images]
    return types.CallToolResult(content=blocks, structured_content=content, is_error=True)
