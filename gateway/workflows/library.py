"""Runs workflows and scripts, and offers the configured ones as tools."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from gateway.calls.pipeline import Pipeline
from gateway.context import Caller
from gateway.errors import CallError, Code, ConfigError, SwitchedOff, UnknownName, nearest
from gateway.protocol.codec import Json, as_object
from gateway.results.sizes import off_loop_if_large
from gateway.runtime.supervisor import Supervisor
from gateway.settings.scripts import MAX_CODE_CHARS, Script
from gateway.settings.workflows import Definition, Written, parse
from gateway.tools.aliases import TOOL_META
from gateway.tools.arguments import Checker
from gateway.tools.names import Claim, assign
from gateway.tools.registry import Registry
from gateway.tools.schemas import properties_of
from gateway.tools.tool import Tool
from gateway.workflows.arguments import check_arguments
from gateway.workflows.checks import check, tools_of
from gateway.workflows.interpreter import interpret
from gateway.workflows.python import Workflow
from gateway.workflows.run import Outcome, Run
from gateway.workflows.scripts.runner import run_script
from gateway.workflows.turns import Turn

SERVER = "workflow"
# For each user or token. Each has a process, and this also ends a script that calls itself.
MAX_RUNNING_SCRIPTS = 32


class Workflows:
    def __init__(self, pipeline: Pipeline, supervisor: Supervisor) -> None:
        self._pipeline = pipeline
        self._supervisor = supervisor
        self._turns: WeakValueDictionary[tuple[str, str | None], Turn] = WeakValueDictionary()
        self._running_scripts: Counter[str] = Counter()

    def listed_names(self, registry: Registry) -> list[str]:
        return assign([Claim(SERVER, SERVER, name) for name in registry.config.workflows])

    def tools(self, registry: Registry, of_servers: Mapping[str, Tool]) -> list[Tool]:
        declared, names = registry.config.workflows, self.listed_names(registry)
        tools = [self._tool(*entry, listed) for entry, listed in zip(declared.items(), names, strict=True)]
        known = {**of_servers, **{name: tool for tool in tools for name in (tool.full_name, tool.listed_name)}}
        linked: set[Tool] = set()
        for tool in tools:
            if isinstance(script := declared[tool.name], Script):
                _link_script(registry, tool, script.named_tools, of_servers)
            self._link(registry, tool, known, [], linked)
            if type(tool.refusal) is CallError:
                registry.warn_once(tool.refusal.message)
        return tools

    async def run_directly(
        self, workflow: Workflow | Written | Json, inputs: Json | None, caller: Caller, name: str | None = None
    ) -> Outcome:
        """For the Python API and the command line, whose run is no tool's call, and so notes itself in the activity."""
        outcome = Outcome(None)

        async def work(caller: Caller) -> Any:
            nonlocal outcome
            if isinstance(workflow, Workflow):
                run = self._new_run(f"Workflow {workflow.name!r}", caller)
                outcome = run.outcome(await workflow.run_with(run, inputs or {}))
            else:
                outcome = await self.run_written(workflow, inputs, caller, name)
            return outcome.value

        name = getattr(workflow, "name", None) or as_object(workflow).get("name") or name
        await self._pipeline.noter.run(name or "unnamed", inputs, caller, work)
        return outcome

    def _new_run(self, title: str, caller: Caller) -> Run:
        turns = self._turns.setdefault((caller.identity, caller.client.window), Turn())  # One for each default page.
        return Run(title, caller, self._pipeline, self._supervisor, turns)

    async def run_written(self, written: Any, inputs: Any, caller: Caller, name: str | None = None) -> Outcome:
        """Run a script, a definition or its JSON, which is not in the config, with the caller's rights."""
        if not isinstance(written, Written):
            written = await self._pipeline.as_object(written, "The definition", caller)
        inputs = await self._pipeline.as_object(inputs, "The inputs", caller)
        try:
            written = await off_loop_if_large(_checked, written)
            inputs = await self._pipeline.resolver.resolve(inputs, written.input_schema, caller)
            inputs, problems = Checker(written.input_schema, is_last_check=True)(inputs)
            if problems:
                raise ConfigError(f"its inputs are wrong: {'; '.join(problems)}")
            return await self._run(_title(written, name), written, inputs, caller)
        except (ConfigError, SwitchedOff, UnknownName) as error:
            kind = "script" if isinstance(written, Script) else "workflow"
            raise CallError(Code.INVALID_ARGUMENTS, f"The {kind} was not run: {error}") from None

    async def run_code(self, code: str, inputs: Any, caller: Caller) -> Json:
        """What `gateway_run_script` gives."""
        if len(code) > MAX_CODE_CHARS:
            raise CallError(Code.TOO_LARGE, f"A script may have {MAX_CODE_CHARS:,} characters. Pass data as inputs.")
        return (await self.run_written(Script(code), inputs, caller)).as_report()

    async def _run(self, title: str, written: Written, inputs: Json, caller: Caller) -> Outcome:
        declared = properties_of(written.input_schema)
        inputs = {name: field["default"] for name, field in declared.items() if "default" in field} | inputs
        run = self._new_run(title, caller)
        config = self._pipeline.lookup.registries.of(caller.client).config
        if isinstance(written, Definition):
            await run.prepare(tools_of(written), partial(_check_calls, title, written, config.workflows, run))
            return run.outcome(await interpret(written, inputs, run))
        if self._running_scripts[caller.identity] >= MAX_RUNNING_SCRIPTS:
            raise CallError(Code.BUSY, f"{MAX_RUNNING_SCRIPTS} scripts of yours are running. Wait for one to end.")
        self._running_scripts[caller.identity] += 1
        try:
            return await run_script(written.code, inputs, config.settings.script_limits, run)
        finally:
            self._running_scripts[caller.identity] -= 1

    async def _run_as_tool(self, name: str, written: Written, inputs: Json, caller: Caller) -> Json:
        outcome = await self._run(_title(written, name), written, inputs, caller)
        return await off_loop_if_large(lambda _: outcome.as_result(), outcome.value)

    def _tool(self, name: str, definition: Written | str, listed_name: str) -> Tool:
        tool = Tool(SERVER, {"name": name, "_meta": {TOOL_META: {"category": SERVER}}}, listed_name)
        try:
            if isinstance(definition, str):
                raise ConfigError(definition)
            check(definition)
        except ConfigError as error:
            _refuse(tool, str(error))
            return tool
        tool.run = partial(self._run_as_tool, name, definition)
        if isinstance(definition, Script):  # What it will call is known only as it runs.
            tool.definition["annotations"] = {"readOnlyHint": False, "openWorldHint": True}
            description = definition.description or "A script."
        else:
            tool.calls = tools_of(definition)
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
        hints = {
            "readOnlyHint": is_known and all(part.is_read_only for part in tool.parts),
            "openWorldHint": not is_known or any(part.annotations.get("openWorldHint") for part in tool.parts),
        }
        tool.definition.setdefault("annotations", hints)
        linked.add(tool)


def _link_script(registry: Registry, tool: Tool, names: list[str], of_servers: Mapping[str, Tool]) -> None:
    """A script follows the tools that it names out of the list, when none of them is listed or switched on."""
    if all(name in of_servers for name in names):
        tool.mentions = [of_servers[name] for name in names]
    elif all(servers := [registry.disabled_server_of(name) for name in names]):
        _refuse(tool, f"it needs the server {servers[0]!r}, which is disabled", SwitchedOff)


def _checked(written: Any) -> Written:
    check(parsed := written if isinstance(written, Written) else parse(written))
    return parsed


def _check_calls(
    title: str, definition: Definition, configured: Mapping[str, Written | str], run: Run, tools: Mapping[str, Tool]
) -> None:
    """Also those of the workflows that it calls, which give their own warnings when they run."""
    where = ""
    try:
        for warning in check_arguments(definition.steps, tools):
            run.warn(warning)
        for tool in tools.values():
            if tool.server == SERVER and isinstance(inner := configured.get(tool.name), Definition):
                where = f"it calls {tool.full_name}, where, "
                check_arguments(inner.steps, tools)
    except ConfigError as error:
        raise CallError(Code.INVALID_ARGUMENTS, f"{title} was not run: {where}{error}") from None


def _title(written: Written, name: str | None) -> str:
    if isinstance(written, Script):
        return f"Script {name!r}" if name else "The script"
    return f"Workflow {name or written.name or 'unnamed'!r}"


def _refuse(tool: Tool, problem: str, kind: type[CallError] = CallError) -> None:
    sentence = problem if problem.endswith("?") else f"{problem}."
    tool.refusal = tool.refusal or kind(Code.NEEDS_SETUP, f"Workflow {tool.name!r} is skipped: {sentence}")
