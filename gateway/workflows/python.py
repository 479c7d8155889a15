"""Workflows whose arguments are Python functions."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Protocol

from gateway.errors import CallError, GatewayError
from gateway.workflows.run import Run
from gateway.workflows.spellings import Spellings

Context = dict[str, Any]


class Runner(Protocol):
    async def run_workflow(self, workflow: Workflow, inputs: Context) -> Any: ...


current_gateway: ContextVar[Runner | None] = ContextVar("current_gateway", default=None)


@dataclass(frozen=True)
class WorkflowStep:
    tool: str
    params: Mapping[str, Any] | Callable[[Context], Mapping[str, Any] | Awaitable[Mapping[str, Any]]] = field(
        default_factory=dict
    )
    """The tool's arguments, or a function from the context to them."""
    output_var: str | None = None
    """The key under which the tool's value joins the context."""
    when: Callable[[Context], object] | None = None


@dataclass(frozen=True)
class Workflow:
    name: str
    steps: Sequence[WorkflowStep]

    async def execute(self, initial_input: Mapping[str, Any] | None = None, gateway: Runner | None = None) -> Context:
        """The context after the last step. `gateway` defaults to that of the enclosing `async with`."""
        if (gateway := gateway or current_gateway.get()) is None:
            raise GatewayError("A workflow needs a gateway. Execute it inside `async with Gateway.from_config()`.")
        context: Context = await gateway.run_workflow(self, dict(initial_input or {}))
        return context

    async def run_with(self, run: Run, inputs: Context) -> Context:
        await run.prepare(step.tool for step in self.steps)
        with run.turns.inner():
            return await self._run_steps(run, dict(inputs))

    async def _run_steps(self, run: Run, context: Context) -> Context:
        spellings = Spellings()
        for number, step in enumerate(self.steps, 1):
            where = f"step {number} ({step.tool})"
            try:
                if step.when is None or step.when(context):
                    value = await run.call(where, step.tool, await _arguments(step, context), spellings)
                    context |= {step.output_var: value} if step.output_var else {}
            except CallError as error:
                raise run.failure(where, error) from error
            except Exception as error:
                error.add_note(run.failure(where, CallError("", repr(error))).message)
                raise
        return context


async def _arguments(step: WorkflowStep, context: Context) -> Context:
    given = step.params(context) if callable(step.params) else step.params
    return dict(await given if inspect.isawaitable(given) else given)
