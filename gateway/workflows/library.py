"""The configured workflows, as tools."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from gateway.calls.pipeline import Pipeline
from gateway.context import Caller
from gateway.errors import CallError, Code, ConfigError, SwitchedOff, UnknownName, nearest
from gateway.protocol.codec import Json
from gateway.protocol.content import result_of
from gateway.results.sizes import off_loop_if_large
from gateway.runtime.supervisor import Supervisor
from gateway.settings.workflows import Definition, parse
from gateway.tools.aliases import TOOL_META
from gateway.tools.arguments import Checker
from gateway.tools.names import Claim, assign
from gateway.tools.registry import Registry
from gateway.tools.tool import Tool
from gateway.workflows.checks import check, tools_of
from gateway.workflows.interpreter import interpret
from gateway.workflows.run import Run
from gateway.workflows.turns import Turn

SERVER = "workflow"


class Workflows:
    def __init__(self, pipeline: Pipeline, supervisor: Supervisor) -> None:
        self._pipeline = pipeline
        self._supervisor = supervisor
        self._turns: WeakValueDictionary[tuple[str, str | None], Turn] = WeakValueDictionary()

    def listed_names(self, registry: Registry) -> list[str]:
        return assign([Claim(SERVER, SERVER, name) for name in registry.config.workflows])

    def tools(self, registry: Registry, of_servers: Mapping[str, Tool]) -> list[Tool]:
        declared, names = registry.config.workflows, self.listed_names(registry)
        tools = [self._tool(*entry, listed) for entry, listed in zip(declared.items(), names, strict=True)]
        known = {**of_servers, **{name: tool for tool in tools for name in (tool.full_name, tool.listed_name)}}
        linked: set[Tool] = set()
        for tool in tools:
            self._link(registry, tool, known, [], linked)
            if type(tool.refusal) is CallError:
                registry.warn_once(tool.refusal.message)
        return tools

    def new_run(self, name: str, caller: Caller) -> Run:
        turns = self._turns.setdefault((caller.identity, caller.client.window), Turn())  # One for each default page.
        return Run(name, caller, self._pipeline, self._supervisor, turns)

    async def run_written(self, written: Any, inputs: Any, caller: Caller) -> Any:
        """Run a definition that is not in the config, with the caller's rights."""
        written = await self._pipeline.as_object(written, "The definition", caller)
        inputs = await self._pipeline.as_object(inputs, "The inputs", caller)
        try:
            definition = await off_loop_if_large(_checked, written)
            inputs = await self._pipeline.resolver.resolve(inputs, definition.input_schema, caller)
            inputs, problems = Checker(definition.input_schema, is_last_check=True)(inputs)
            if problems:
                raise ConfigError(f"its inputs are wrong: {'; '.join(problems)}")
            return await self._run(definition.name or "unnamed", definition, inputs, caller)
        except (ConfigError, SwitchedOff, UnknownName) as error:
            raise CallError(Code.INVALID_ARGUMENTS, f"The workflow was not run: {error}") from None

    async def _run(self, name: str, definition: Definition, inputs: Json, caller: Caller) -> Any:
        return await interpret(definition, inputs, self.new_run(name, caller))

    async def _run_as_tool(self, name: str, definition: Definition, inputs: Json, caller: Caller) -> Json:
        return await off_loop_if_large(result_of, await self._run(name, definition, inputs, caller))

    def _tool(self, name: str, definition: Definition | str, listed_name: str) -> Tool:
        tool = Tool(SERVER, {"name": name, "_meta": {TOOL_META: {"category": SERVER}}}, listed_name)
        try:
            if isinstance(definition, str):
                raise ConfigError(definition)
            check(definition)
        except ConfigError as error:
            _refuse(tool, str(error))
            return tool
        tool.calls = tools_of(definition)
        tool.run = partial(self._run_as_tool, name, definition)
        description = definition.description or f"A workflow that calls {', '.join(tool.calls) or 'no tool'}."
        tool.definition |= {"description": description, "inputSchema": definition.input_schema}
        return tool

    def _link(
        self, registry: Registry, tool: Tool, known: Mapping[str, Tool], callers: list[Tool], linked: set[Tool]
    ) -> None:
        """Find the tools that a workflow calls, and say of it what holds for all of them."""
        if tool in callers:
            _refuse(tool, f"it calls itself: {' → '.join(one.name for one in (*callers[callers.index(tool) :], tool))}")
        if tool.server != SERVER or tool in linked or tool.refusal:
            return
        tool.parts = [known[name] for name in tool.calls if name in known]
        for part in tool.parts:
            self._link(registry, part, known, [*callers, tool], linked)
            if part.refusal:
                _refuse(tool, f"it calls {part.full_name}, which cannot be used", type(part.refusal))
        for name in (name for name in tool.calls if name not in known):
            if server := registry.disabled_server_of(name):
                _refuse(tool, f"it needs the server {server!r}, which is disabled", SwitchedOff)
            elif not registry.may_yet_appear(name):
                advice = f"did you mean {near[0]}?" if (near := nearest(name, known)) else "add its server"
                _refuse(tool, f"it calls the unknown tool {name!r}; {advice}")
        is_known = len(tool.parts) == len(tool.calls)
        tool.definition["annotations"] = {
            "readOnlyHint": is_known and all(part.is_read_only for part in tool.parts),
            "openWorldHint": not is_known or any(part.annotations.get("openWorldHint") for part in tool.parts),
        }
        linked.add(tool)


def _checked(written: Any) -> Definition:
    check(definition := parse(written))
    return definition


def _refuse(tool: Tool, problem: str, kind: type[CallError] = CallError) -> None:
    sentence = problem if problem.endswith("?") else f"{problem}."
    tool.refusal = tool.refusal or kind(Code.NEEDS_SETUP, f"Workflow {tool.name!r} is skipped: {sentence}")
