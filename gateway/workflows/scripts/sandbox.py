"""Drives one script in a Monty process, from a thread of its own.

Monty pauses a script whenever that needs something from outside, and the thread answers. Monty's asyncio interface
would hide the line of each call, take twice the time for one, and convert large values on the event loop.
"""

from __future__ import annotations

import asyncio
import contextlib
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol

import psutil
import pydantic_monty as monty

from gateway.errors import CallError, Code
from gateway.protocol.codec import Json
from gateway.settings.models import ScriptLimits
from gateway.settings.scripts import syntax_tree
from gateway.workflows.expressions import MAX_VALUE_WEIGHT, bounded, weight_of
from gateway.workflows.scripts import modules
from gateway.workflows.scripts.awaits import without_awaits
from gateway.workflows.scripts.failures import SCRIPT_FILE, Failures
from gateway.workflows.scripts.mistakes import ScriptError, refuse_late_failures
from gateway.workflows.scripts.values import as_json, well_formed

MAX_SLEEP_SECONDS = 300
_HOW_TO_CALL = 'write call("server.tool", name=value, ...)'

_Results = dict[int, monty.ExternalSettledResult]


class Host(Protocol):
    """The script's side on the event loop."""

    def start_call(self, line: int, name: str, arguments: Json, settle: Callable[[Any], None]) -> None:
        """`settle` gets the tool's value, or a CallError."""

    def print(self, text: str) -> None:
        """Called from the thread."""


class Sandbox:
    def __init__(self, code: str, limits: ScriptLimits, host: Host) -> None:
        self._code = code
        self._encoded = code.encode(errors="replace")
        self._blocking: set[int] = set()
        self._limits = limits
        self._host = host
        self._loop = asyncio.get_running_loop()
        self._settled: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        """Of calls that block. Other calls and sleeps end up in `_settled`."""
        self._is_stopped = threading.Event()
        self._worker: psutil.Process | None = None
        self._line = 1
        self._calls = 0
        self._weights: dict[int, int] = {}
        self._waiting_weight = 0
        self._last_active = time.monotonic()
        self._failures = Failures(code, limits)
        self.unanswered: dict[int, int] = {}
        """The line of each call whose outcome the script has not been given."""

    async def run(self, inputs: Json) -> Any:
        """The script's value as JSON. Raises ScriptError. Its process is gone afterwards, also if this is cancelled."""
        thread = ThreadPoolExecutor(1, thread_name_prefix="script")
        try:
            return await self._loop.run_in_executor(thread, self._run, inputs)
        finally:
            thread.shutdown(wait=False)
            self._is_stopped.set()
            for waited_on in (self._settled, self._answers):
                waited_on.put((-1, None))
            if worker := self._worker:
                with contextlib.suppress(psutil.Error):
                    worker.kill()

    def _run(self, inputs: Json) -> Any:
        with contextlib.suppress(SyntaxError):  # Monty has the last word, and may know a newer Python than this one.
            tree = syntax_tree(self._code)
            refuse_late_failures(tree)
            self._encoded, self._blocking = without_awaits(self._code, tree)
        limits: monty.ResourceLimits = {
            "max_feed_duration_secs": self._limits.seconds,
            "max_memory": self._limits.memory_mb << 20,
            "max_suspensions": 2**31,  # They are bounded by this thread's time instead.
        }
        imports = {modules.HOST_MODULE: monty.ExternalModule(modules.host_functions())}
        try:
            with (
                monty.Monty(min_processes=0, max_processes=1) as pool,
                pool.checkout(limits=limits, external_modules=imports, os_policy={"sleep": "call_host"}) as session,
            ):
                session.feed_run(modules.PRELUDE, os=_read_module)
                self._worker = psutil.Process(session.worker_pid) if session.worker_pid else None
                return self._drive(session, inputs)
        except monty.MontyError as error:
            raise self._failures.explained(error, self._line) from None
        finally:
            self._worker = None

    def _drive(self, session: monty.MontySession, inputs: Json) -> Any:
        self._check_not_stopped()
        paused = session.feed_start(
            self._encoded.decode(),
            inputs={"inputs": well_formed(inputs)},
            external_lookup={"call": _called_by_another_name},
            print_callback=lambda _, text: self._host.print(text),
            os=_read_module,
        )
        while not isinstance(paused, monty.MontyComplete):
            if paused.position.filename == SCRIPT_FILE:
                self._line = self._encoded.count(b"\n", 0, paused.position.start) + 1
            self._check_not_stopped()
            if time.thread_time() > self._limits.seconds:  # Monty's own clock stands still while this thread works.
                raise self._failures.out_of_time(self._line)
            paused = self._answer(paused)
        try:
            return bounded(as_json(paused.output))
        except ValueError as error:
            raise ScriptError(None, Code.SCRIPT_FAILED, f"In the script's value, {error}.") from None
        except CallError as error:
            raise ScriptError(None, error.code, error.message) from None

    def _check_not_stopped(self) -> None:
        if self._is_stopped.is_set():
            raise ScriptError(self._line, Code.SCRIPT_FAILED, "It was cancelled.")

    def _answer(self, paused: monty.SyncSnapshot) -> monty.SyncSnapshot:
        assert not isinstance(paused, monty.MontyComplete)
        if isinstance(paused, monty.FutureSnapshot):
            return self._hand_over(paused)
        if isinstance(paused, monty.FunctionSnapshot):
            if paused.function_name in ("call", _called_by_another_name.__name__):
                return self._call(paused)
            if paused.function_name in ("time.sleep", "asyncio.sleep"):
                return paused.resume(self._sleep(paused))
        return paused.resume_auto()

    def _call(self, paused: monty.FunctionSnapshot) -> monty.SyncSnapshot:
        if self._calls >= self._limits.calls:
            advice = "Split the work, or raise scriptLimits.calls."
            raise ScriptError(self._line, Code.TOO_LARGE, f"A script may make {self._limits.calls:,} calls. {advice}")
        try:
            name, arguments = _name_and_arguments(paused.args, paused.kwargs)
        except ValueError as error:
            return paused.resume({"exception": TypeError(f"call() cannot be made: {error}")})
        number, place = paused.call_id, paused.position
        self._calls += 1
        self._weights[number] = weight_of(arguments)
        self._waiting_weight += self._weights[number]
        if self._waiting_weight > MAX_VALUE_WEIGHT:  # They lie in the gateway, outside the script's limit of memory.
            problem = "The arguments of the calls under way are too large. Gather fewer at once, or pass less."
            raise ScriptError(self._line, Code.TOO_LARGE, problem)
        self.unanswered[number] = self._line
        is_blocking = place.start in self._blocking and place.filename == SCRIPT_FILE
        outcomes = self._answers if is_blocking else self._settled
        self._loop.call_soon_threadsafe(
            self._host.start_call, self._line, name, arguments, lambda outcome: outcomes.put((number, outcome))
        )
        if not is_blocking:
            return paused.resume({"future": ...})
        return _resumed(lambda results: paused.resume(results[number]), self._results([outcomes.get()]))

    def _sleep(self, paused: monty.FunctionSnapshot) -> monty.ExternalResult:
        seconds = paused.args[0]
        if not seconds + (0 if self.unanswered else time.monotonic() - self._last_active) <= MAX_SLEEP_SECONDS:
            raise ScriptError(self._line, Code.TIMEOUT, f"A script may sleep {MAX_SLEEP_SECONDS} s between two calls.")
        if paused.function_name == "time.sleep":
            self._is_stopped.wait(seconds)
            return {"return_value": None}
        wake = partial(self._settled.put, (paused.call_id, None))
        self._loop.call_soon_threadsafe(lambda: self._loop.call_later(seconds, wake))
        return {"future": ...}

    def _hand_over(self, paused: monty.FutureSnapshot) -> monty.SyncSnapshot:
        """Wait until a call or a sleep has ended, and give the script all that have."""
        outcomes = [self._settled.get()]
        while not self._settled.empty():
            outcomes.append(self._settled.get())
        return _resumed(paused.resume, self._results(outcomes))

    def _results(self, outcomes: list[tuple[int, Any]]) -> _Results:
        self._check_not_stopped()
        results: _Results = {}
        for number, outcome in outcomes:
            results[number] = {"return_value": outcome}
            if (line := self.unanswered.pop(number, None)) is not None:
                self._last_active = time.monotonic()
                self._waiting_weight -= self._weights.pop(number)
                if isinstance(outcome, CallError):
                    results[number] = {"exception": self._failures.exception_for(outcome, line)}
        return results


def _resumed(resume: Callable[[_Results], monty.SyncSnapshot], results: _Results) -> monty.SyncSnapshot:
    try:
        return resume(results)
    except monty.MontyRuntimeError as error:
        if error.traceback() or "surrogates" not in str(error):  # With no traceback, the script is still paused.
            raise
    return resume({number: well_formed(one) if "return_value" in one else one for number, one in results.items()})


def _called_by_another_name() -> None:
    """Stands for `call` where a script uses that as a value. It never runs, since the thread answers first."""


def _name_and_arguments(given: tuple[Any, ...], keywords: Json) -> tuple[str, Json]:
    match given:
        case [str(name)]:
            return name, as_json(keywords)
        case [str(name), dict(arguments)]:
            return name, as_json(arguments | keywords)
    raise ValueError(_HOW_TO_CALL)


def _read_module(*, name: str, args: tuple[Any, ...], **_: Any) -> Any:
    """All other requests for files and variables are left to Monty, which refuses them."""
    return modules.SOURCES.get(str(args[0]), monty.NOT_HANDLED) if name == "Path.read_text" else monty.NOT_HANDLED
