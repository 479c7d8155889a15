"""The `gateway_*` tools."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property

from gateway.builtin.hits import report
from gateway.calls import background
from gateway.calls.replies import Replies
from gateway.context import Caller
from gateway.errors import CallError, Code
from gateway.management.servers import ServerManager
from gateway.protocol.codec import Json
from gateway.protocol.content import result_of
from gateway.results import reading
from gateway.results.sizes import off_loop_if_large
from gateway.tools.arguments import Checker
from gateway.tools.finder import Finder
from gateway.tools.registry import Registry
from gateway.tools.tool import OWN_SERVER, Run, Tool
from gateway.tools.view import ClientView
from gateway.workflows.library import Workflows

# How long a search waits for the model before it answers from keywords.
MODEL_PATIENCE_SECONDS = 8.0
# Below the 60 s after which some clients give up.
READ_PATIENCE_SECONDS = 50.0

_READS = {"readOnlyHint": True, "openWorldHint": False}
_TOOL_NAME = {"type": "string", "description": "As search gave it: server.tool"}
_PHRASE = "A tool's name, or a short English phrase of service, verb and object: slack send message"
_ANYTHING = {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True}
_OBJECT = {"type": "object", "additionalProperties": True}
_CALL = {"name": _TOOL_NAME, "arguments": _OBJECT}
_WORKFLOW_LESSON = (
    "Chain tools in one call; only the final output comes back. definition: "
    '{"steps": [{"tool": "server.tool", "arguments": {"url": "{{ inputs.url }}"}, "output": "page"}, ...], '
    '"output": "{{ page.title }}"}. {{ }} holds a JMESPath over inputs and earlier outputs. A step may also have: '
    "when, assert (JMESPath; result is the step's own); forEach (a list or {from, to}; gives item) with parallel; "
    "repeat (a count) with until; onError (a fallback step); steps (a group) or value in place of tool."
)
_SCRIPT_LESSON = (
    "Run Python that calls tools; only the last expression and prints come back. "
    "`await call('server.tool', arg=value)` gives the value (shape: returns in gateway_describe_tool) or raises "
    "RuntimeError('code: message'). `inputs` is a dict. References work in both. asyncio.gather runs in parallel. "
    "Imports: json re math datetime time random collections itertools functools statistics csv base64 hashlib html "
    "urllib.parse. No files, network, io, yield, del, async with, Semaphore, return_exceptions, exception classes, "
    "@property, key=str.lower or function in re.sub. Wrap dict views and map() in list(). "
    "Limits: 30 s of computing, 512 MB, 10,000 calls, 20,000 printed characters."
)


class _OwnTool(Tool):
    @cached_property
    def check(self) -> Checker:
        """An unknown argument is refused, and a reference may stand for an object."""
        properties = self.input_schema["properties"]
        lenient: Json = {key: {} if value.get("type") == "object" else value for key, value in properties.items()}
        return Checker({**self.input_schema, "properties": lenient, "additionalProperties": False})


def own_tool(name: str, run: Run, description: str, properties: Json, required: list[str], hints: Json) -> Tool:
    schema = {"type": "object", "properties": properties, "required": required}
    definition = {"name": name, "description": description, "inputSchema": schema, "annotations": hints}
    return _OwnTool(OWN_SERVER, definition, f"{OWN_SERVER}_{name}", run=run)


class BuiltinTools:
    def __init__(self, replies: Replies, finder: Finder, manager: ServerManager, workflows: Workflows) -> None:
        self._replies = replies
        self._finder = finder
        self._manager = manager
        self._workflows = workflows
        self._tools = [
            own_tool(
                "search_tools",
                self._search,
                "Find tools on all servers. Gives each one's arguments, and what it needs first, if anything.",
                {
                    "query": {"type": "string", "description": _PHRASE},
                    "queries": {
                        "type": "array",
                        "items": {"type": "string"},
                        "description": "Several needs or phrasings",
                    },
                    "category": {"type": "string"},
                    "server": {"type": "string"},
                    "limit": {"type": "integer", "minimum": 1, "maximum": 100},
                },
                [],
                _READS,
            ),
            own_tool(
                "describe_tool",
                self._describe,
                "A tool's full schemas, examples, cost and install state, and its server's instructions.",
                {"name": _TOOL_NAME},
                ["name"],
                _READS,
            ),
            own_tool(
                "call_tool",
                self._call,
                "Call any tool, listed or not. An argument may be a gateway://results/ reference.",
                _CALL | background.ARGUMENT,
                ["name"],
                _ANYTHING,
            ),
            own_tool(
                "call_readonly_tool",
                self._call_read_only,
                "Call a tool that search marks read_only. Refuses all others.",
                _CALL,
                ["name"],
                _READS,
            ),
            own_tool(
                "read_result",
                self._read_result,
                "Page through, grep or query a stored result, or wait for a call that is still running.",
                {
                    "ref": {"type": "string", "description": "gateway://results/ID"},
                    "offset": {"type": "integer", "minimum": 0, "description": "In characters"},
                    "limit": {"type": "integer", "minimum": 1, "default": reading.DEFAULT_PAGE_CHARS},
                    "pattern": {"type": "string", "description": "A regular expression to look for"},
                    "query": {"type": "string", "description": "A JMESPath, applied first"},
                },
                ["ref"],
                _READS,
            ),
            own_tool(
                "list_servers",
                self._list_servers,
                "The state and last error of each configured server.",
                {},
                [],
                _READS,
            ),
            own_tool(
                "install_server",
                self._install,
                "Ask the user to install a configured server, so that its tools become known.",
                {"name": {"type": "string", "description": "The server's name"}},
                ["name"],
                {"readOnlyHint": False, "destructiveHint": False, "idempotentHint": True, "openWorldHint": True},
            ),
            own_tool(
                "run_workflow",
                self._run_workflow,
                _WORKFLOW_LESSON,
                {"definition": _OBJECT, "inputs": _OBJECT} | background.ARGUMENT,
                ["definition"],
                _ANYTHING,
            ),
            own_tool(
                "run_script",
                self._run_script,
                _SCRIPT_LESSON,
                {"code": {"type": "string"}, "inputs": _OBJECT} | background.ARGUMENT,
                ["code"],
                _ANYTHING,
            ),
        ]

    def listed_names(self, registry: Registry) -> list[str]:
        return [tool.listed_name for tool in self._tools]

    def tools(self, registry: Registry, of_servers: Mapping[str, Tool]) -> list[Tool]:
        return self._tools

    async def _search(self, arguments: Json, caller: Caller) -> Json:
        view = self._view(caller)
        await view.registry.settled()
        findings = await self._finder.find(
            [query for query in (arguments.get("query"), *(arguments.get("queries") or ())) if query],
            caller,
            category=arguments.get("category") or None,
            server=arguments.get("server") or None,
            limit=int(arguments["limit"]) if arguments.get("limit") else None,
            patience=min(MODEL_PATIENCE_SECONDS, view.reply_within or MODEL_PATIENCE_SECONDS),
        )
        return result_of(report(findings, view.registry))

    async def _describe(self, arguments: Json, caller: Caller) -> Json:
        registry = self._view(caller).registry
        await registry.settled()
        tool = registry.tool(arguments["name"], caller)
        return result_of(registry.describe(tool, self._replies.pipeline.shapes.seen(tool, caller)))

    async def _call(self, arguments: Json, caller: Caller) -> Json:
        return await self._replies.call(arguments["name"], arguments.get("arguments"), caller)

    async def _call_read_only(self, arguments: Json, caller: Caller) -> Json:
        tool = await self._replies.pipeline.lookup.tool(arguments["name"], caller, arguments.get("arguments"))
        if not tool.is_read_only or tool.annotations.get("openWorldHint") is True:
            reason = "reaches the open world" if tool.is_read_only else "is not marked read-only"
            raise CallError(Code.FORBIDDEN, f"{tool.full_name} {reason}. Call it with gateway_call_tool.")
        return await self._call(arguments, caller)

    async def _read_result(self, arguments: Json, caller: Caller) -> Json:
        offset = int(arguments.get("offset") or 0)
        limit = min(int(arguments.get("limit") or reading.DEFAULT_PAGE_CHARS), reading.MAX_PAGE_CHARS)
        wants_part = any(value is not None for key, value in arguments.items() if key != "ref")
        part = reading.Part(offset, limit, arguments.get("query"), arguments.get("pattern")) if wants_part else None
        patience = self._view(caller).reply_within or READ_PATIENCE_SECONDS
        return await self._replies.references.read(arguments["ref"].strip(), caller, part, patience)

    async def _list_servers(self, arguments: Json, caller: Caller) -> Json:
        return result_of({"servers": [asdict(status) for status in self._manager.statuses(caller)]})

    async def _install(self, arguments: Json, caller: Caller) -> Json:
        name = arguments["name"]
        # In a tool's name, so that a model cannot put a question again that the person has settled with no.
        tools = [tool.full_name for tool in await self._manager.start(name, caller, f"{OWN_SERVER}_install_server")]
        return result_of({"name": name, "installed": True, "tool_count": len(tools), "tools": tools[:50]})

    async def _run_workflow(self, arguments: Json, caller: Caller) -> Json:
        outcome = await self._workflows.run_written(arguments["definition"], arguments.get("inputs"), caller)
        return await off_loop_if_large(lambda _: outcome.as_result(), outcome.value)

    async def _run_script(self, arguments: Json, caller: Caller) -> Json:
        report = await self._workflows.run_code(arguments["code"], arguments.get("inputs"), caller)
        return await off_loop_if_large(result_of, report)

    def _view(self, caller: Caller) -> ClientView:
        return ClientView(self._replies.registries.of(caller.client), caller)
