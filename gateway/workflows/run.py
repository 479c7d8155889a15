"""One run of a workflow: its calls, and the record of them that a failure shows."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from gateway.calls.pipeline import Pipeline
from gateway.context import Caller
from gateway.errors import CallError, Code, RpcError, WorkflowError
from gateway.protocol.codec import Json
from gateway.protocol.content import raise_if_failed, text_of, value_of
from gateway.results.sizes import Arguments, T, is_small, off_loop
from gateway.runtime.supervisor import Supervisor
from gateway.tools.schemas import properties_of, takes_only_text
from gateway.tools.tool import OWN_SERVER, Tool
from gateway.workflows.spellings import Spellings
from gateway.workflows.turns import Turn, wait_for_turn

MAX_STEPS_RUN = 100_000
_MAX_CAUSE_CHARS = 2000


class Run:
    def __init__(self, name: str, caller: Caller, pipeline: Pipeline, supervisor: Supervisor, turns: Turn) -> None:
        self.caller = caller
        self.turns = turns
        self._name = name
        self._supervisor = supervisor
        self._pipeline = pipeline
        self._done: Counter[str] = Counter()
        self._steps_run = 0
        self._computing = asyncio.Lock()
        # Each step counts its own progress from zero, so only its words are passed on.
        self._stepper = replace(caller, on_progress=self._pass_on)

    async def prepare(self, names: Iterable[str]) -> None:
        """Settle rights, consent and installs for all tools, so that none of these ends the run halfway."""
        tools = await self._reachable(names, {})
        for tool in tools:
            if tool.server == OWN_SERVER or not tool.is_for(self.caller):
                raise CallError(
                    Code.FORBIDDEN, f"Workflow {self._name!r} may not call {tool.full_name}. Nothing was done."
                )
            if tool.refusal:
                raise tool.refusal.with_traceback(None)
        for server, name in {tool.upstream: tool.full_name for tool in reversed(tools) if tool.upstream}.items():
            await self._supervisor.ensure_installed(server, self.caller, name)

    @property
    def is_exhausted(self) -> bool:
        return self._steps_run > MAX_STEPS_RUN

    def count_step(self) -> None:
        self._steps_run += 1
        if self.is_exhausted:
            raise CallError(Code.TOO_LARGE, f"One run may take {MAX_STEPS_RUN:,} steps. Split the work.")

    async def compute(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Large values are worked on in a thread. A run takes one at a time: more would only slow other callers."""
        if is_small(arguments):
            return work(*arguments)
        async with self._computing:
            return await off_loop(work, *arguments)

    async def call(self, step: str, name: str, arguments: Any, spellings: Spellings) -> Any:
        try:
            tool = await self._pipeline.lookup.tool(name, self.caller)
            await wait_for_turn(tool, arguments)
            taken = await self.compute(_as_taken, arguments, tool, spellings)
            result = await self._pipeline.call(tool, taken, self._stepper)
        except RpcError as error:
            raise CallError("tool_error", error.message) from error
        raise_if_failed(result)
        self._done[step] += 1
        value = await self.compute(value_of, result)
        if result.get("structuredContent") is None and not isinstance(value, str) and (text := text_of(result)):
            spellings.add(value, text)
        return value

    def failure(self, where: str, error: CallError) -> WorkflowError:
        done = ", ".join(step if count == 1 else f"{step} {count} times" for step, count in self._done.items())
        cause = error.message[:_MAX_CAUSE_CHARS]
        return WorkflowError(
            error.code, f"Workflow {self._name!r} failed at {where}: {cause}\nAlready done: {done or 'nothing'}."
        )

    async def _reachable(self, names: Iterable[str], found: dict[str, Tool]) -> list[Tool]:
        for name in names:
            tool = await self._pipeline.lookup.tool(name, self.caller)
            if tool.full_name not in found:
                found[tool.full_name] = tool
                await self._reachable(tool.calls, found)
        return list(found.values())

    def _pass_on(self, params: Json) -> None:
        if params.get("message"):
            self.caller.report(str(params["message"]))


def _as_taken(arguments: Any, tool: Tool, spellings: Spellings) -> Any:
    if not isinstance(arguments, dict):
        return arguments
    texts = [name for name, field in properties_of(tool.input_schema).items() if takes_only_text(field)]
    return arguments | {name: spellings.text_of(arguments[name]) for name in texts if arguments.get(name) is not None}
