"""One run of a workflow or a script: its calls, their warnings, and the record of them that a failure shows."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from gateway.calls.pipeline import Pipeline
from gateway.context import Caller
from gateway.errors import CallError, Code, RpcError, UnknownName, WorkflowError
from gateway.protocol.codec import Json
from gateway.protocol.content import WARNING, raise_if_failed, result_of, text_of, value_of, warnings_of, with_note
from gateway.results.sizes import Arguments, T, is_small, off_loop
from gateway.runtime.supervisor import Supervisor
from gateway.tools.schemas import properties_of, takes_only_text
from gateway.tools.tool import OWN_SERVER, Tool
from gateway.workflows.spellings import Spellings
from gateway.workflows.turns import Turn, wait_for_turn

MAX_STEPS_RUN = 100_000
MAX_WARNINGS = 20
_MAX_WARNING_CHARS = 500
_MAX_CAUSE_CHARS = 2000


@dataclass(frozen=True)
class Outcome:
    value: Any
    warnings: list[str] = field(default_factory=list)
    printed: str = ""
    calls: int = 0
    """Only a script prints, and counts its calls."""

    def as_result(self) -> Json:
        """The value, with all else in notes beside it."""
        notes = [f"Printed:\n{self.printed}"] if self.printed else []
        return reduce(with_note, [*notes, *(WARNING + text for text in self.warnings)], result_of(self.value))

    def as_report(self) -> Json:
        report = {"value": self.value, "printed": self.printed, "calls": self.calls}
        return {**report, "warnings": self.warnings} if self.warnings else report


class Run:
    def __init__(self, title: str, caller: Caller, pipeline: Pipeline, supervisor: Supervisor, turns: Turn) -> None:
        self.caller = caller
        self.turns = turns
        self._title = title
        self._supervisor = supervisor
        self._pipeline = pipeline
        self._done: Counter[str] = Counter()
        self._warnings: Counter[str] = Counter()
        self._more_warnings = 0
        self._steps_run = 0
        self._computing = asyncio.Lock()
        # Each step counts its own progress from zero, so only its words are passed on.
        self._stepper = replace(caller, on_progress=self._pass_on)

    async def prepare(self, names: Iterable[str], check: Callable[[Mapping[str, Tool]], None] | None = None) -> None:
        """Settle rights, consent and installs for all tools, so that none of these ends the run halfway.

        `check` gets the tools, each by the name that a step calls it, before anything is installed for them.
        """
        reachable = await self._reachable(names, {})
        tools = list(reachable.values())
        for tool in tools:
            if tool.server == OWN_SERVER or not tool.is_for(self.caller):
                raise CallError(Code.FORBIDDEN, f"{self._title} may not call {tool.full_name}. Nothing was done.")
            if tool.refusal:
                raise tool.refusal.with_traceback(None)
        if check:
            check(reachable)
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
            tool = await self._pipeline.lookup.tool(name, self.caller, arguments)
            if tool.server == OWN_SERVER:
                raise CallError(Code.FORBIDDEN, f"{tool.full_name} is the gateway's own. Call a server's tool.")
            await wait_for_turn(tool, arguments)
            if isinstance(arguments, dict) and not all(isinstance(one, str) for one in arguments.values()):
                arguments = await self.compute(_as_taken, arguments, tool, spellings)
            result = await self._pipeline.call(tool, arguments, self._stepper)
        except UnknownName as error:
            raise CallError(Code.UNKNOWN_TOOL, error.message) from error
        except RpcError as error:
            raise CallError("tool_error", error.message) from error
        raise_if_failed(result)
        self._done[step] += 1
        for warning in warnings_of(result):
            self._note_warning(f"{step}: {warning[:_MAX_WARNING_CHARS]}")
        value = await self.compute(value_of, result)
        if result.get("structuredContent") is None and not isinstance(value, str) and (text := text_of(result)):
            spellings.add(value, text)
        return value

    def warn(self, warning: str) -> None:
        """For the run's own warnings, which no number of its tools' may crowd out."""
        self._warnings[warning] += 1

    def outcome(self, value: Any) -> Outcome:
        warnings = [text if count == 1 else f"{text} ({count} times)" for text, count in self._warnings.items()]
        more = [f"The tools gave {self._more_warnings:,} more warnings."] if self._more_warnings else []
        return Outcome(value, warnings + more)

    def failure(self, where: str, error: CallError, more: str = "") -> WorkflowError:
        done = ", ".join(step if count == 1 else f"{step} {count} times" for step, count in self._done.items())
        lines = [
            f"{self._title} failed at {where}: {error.message[:_MAX_CAUSE_CHARS]}",
            f"Already done: {done or 'nothing'}.",
            *(WARNING + text for text in self.outcome(None).warnings),
            more,
        ]
        return WorkflowError(error.code, "\n".join(lines).rstrip())

    def _note_warning(self, warning: str) -> None:
        if warning in self._warnings or len(self._warnings) < MAX_WARNINGS:
            self.warn(warning)
        else:
            self._more_warnings += 1

    async def _reachable(self, names: Iterable[str], found: dict[str, Tool]) -> dict[str, Tool]:
        for name in names:
            if name not in found:
                found[name] = await self._pipeline.lookup.tool(name, self.caller)
                await self._reachable(found[name].calls, found)
        return found

    def _pass_on(self, params: Json) -> None:
        if params.get("message"):
            self.caller.report(str(params["message"]))


def _as_taken(arguments: Json, tool: Tool, spellings: Spellings) -> Json:
    texts = [name for name, schema in properties_of(tool.input_schema).items() if takes_only_text(schema)]
    return arguments | {name: spellings.text_of(arguments[name]) for name in texts if arguments.get(name) is not None}
