"""A script's side on the event loop: its calls, what it prints, and how it ended."""

from __future__ import annotations

import asyncio
import contextvars
import importlib
import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gateway.errors import CallError, Code
from gateway.protocol.codec import Json
from gateway.results.sizes import off_loop
from gateway.settings.models import ScriptLimits
from gateway.workflows.run import Outcome, Run
from gateway.workflows.scripts.mistakes import ScriptError
from gateway.workflows.spellings import Spellings

if TYPE_CHECKING:
    from gateway.workflows.scripts.sandbox import Sandbox

# As many as a server gets by default. More would spend their time-out in its queue.
MAX_PARALLEL_CALLS = 16
MAX_PRINTED_CHARS = 20_000
_PRINTED_CHARS_IN_ERROR = 1000
_QUOTED_LINE_CHARS = 200
_REPORT_SECONDS = 0.25


async def run_script(code: str, inputs: Json, limits: ScriptLimits, run: Run) -> Outcome:
    code = code.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    sandbox_class = await off_loop(_load_sandbox)
    with run.turns.inner():
        host = _Host(run)
        sandbox = sandbox_class(code, limits, host)
        try:
            value = await sandbox.run(inputs)
            await host.finish()
        except ScriptError as failed:
            await host.finish(begin_no_more=True)
            raise _failure(run, code, failed, host.last_printed) from None
        finally:
            await host.cancel()
    for line in sorted(set(sandbox.unanswered.values())):
        run.warn(f"The script ended without awaiting a call in line {line}, which may have failed.")
    if host.dropped_chars:
        run.warn(f"Only the first {MAX_PRINTED_CHARS:,} characters printed are kept; {host.dropped_chars:,} are not.")
    return replace(run.outcome(value), printed=host.printed, calls=host.calls)


def _load_sandbox() -> type[Sandbox]:
    try:
        importlib.import_module("pydantic_monty._binary").find_monty_binary()
    except (ImportError, FileNotFoundError):
        raise CallError(
            Code.NEEDS_SETUP,
            "Scripts need the package pydantic-monty, which is missing. It has no build for Windows on Arm: there, "
            "use a JSON workflow (gateway_run_workflow). Anywhere else, install the gateway again.",
        ) from None
    from gateway.workflows.scripts.sandbox import Sandbox

    return Sandbox


def _failure(run: Run, code: str, failed: ScriptError, printed: str) -> CallError:
    where = "its end"
    if failed.line:
        quoted = "".join(code.split("\n")[failed.line - 1 : failed.line]).strip()[:_QUOTED_LINE_CHARS]
        where = f"line {failed.line} (`{quoted}`)" if quoted else f"line {failed.line}"
        where = where if failed.is_exact else f"or after {where}"
    return run.failure(where, failed.error, f"Last printed:\n{printed}" if printed else "")


class _Host:
    def __init__(self, run: Run) -> None:
        self.calls = 0
        self.printed = ""
        self.last_printed = ""
        self.dropped_chars = 0
        self._run = run
        self._context = contextvars.copy_context()  # It holds the run's turn, and the thread has none to pass on.
        self._slots = asyncio.Semaphore(MAX_PARALLEL_CALLS)
        self._tasks: set[asyncio.Task[None]] = set()
        self._begins_calls = True
        self._next_report = -math.inf

    def print(self, text: str) -> None:
        room = MAX_PRINTED_CHARS - len(self.printed)
        self.printed += text[:room]
        self.dropped_chars += max(0, len(text) - room)
        self.last_printed = (self.last_printed + text[-_PRINTED_CHARS_IN_ERROR:])[-_PRINTED_CHARS_IN_ERROR:]

    def start_call(self, line: int, name: str, arguments: Json, settle: Callable[[Any], None]) -> None:
        task = asyncio.create_task(self._call(line, name, arguments, settle), context=self._context.copy())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def finish(self, *, begin_no_more: bool = False) -> None:
        """Calls under way end first, so that the record of what was done is true."""
        self._begins_calls = not begin_no_more
        await asyncio.gather(*self._tasks)

    async def cancel(self) -> None:
        self._begins_calls = False
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _call(self, line: int, name: str, arguments: Json, settle: Callable[[Any], None]) -> None:
        async with self._slots:
            if not self._begins_calls:
                return
            self.calls += 1
            step = f"line {line} ({name[:200]})"
            if (now := time.monotonic()) >= self._next_report:
                self._next_report = now + _REPORT_SECONDS
                self._run.caller.report(f"Running {step}, call {self.calls}")
            # Whatever else goes wrong here, the script must not wait for ever.
            outcome: Any = CallError(Code.SCRIPT_FAILED, f"The gateway could not finish the call to {name[:200]}.")
            try:
                outcome = await self._run.call(step, name, arguments, Spellings())
            except CallError as error:
                outcome = error
            finally:
                settle(outcome)
