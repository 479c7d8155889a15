"""Turns a failed call into an exception for the script, and the script's end into an error for its caller."""

from __future__ import annotations

import re

import pydantic_monty as monty

from gateway.errors import CallError, Code
from gateway.settings.models import ScriptLimits
from gateway.workflows.scripts.mistakes import ScriptError, with_advice
from gateway.workflows.scripts.values import well_formed

# Monty names code by its turn in the session, and the prelude has the first.
SCRIPT_FILE = "<python-input-1>"
_MAX_ERROR_CHARS = 5000


class Failures:
    def __init__(self, code: str, limits: ScriptLimits) -> None:
        self._code = code
        self._limits = limits
        self._raised: dict[str, tuple[int, CallError]] = {}
        """By the text that the script saw, to know one again that it did not catch."""

    def exception_for(self, error: CallError, line: int) -> RuntimeError:
        """Monty's exceptions carry nothing but a text."""
        text = well_formed(f"{error.code}: {error.message[:_MAX_ERROR_CHARS]}")
        self._raised[text] = line, CallError(error.code, text.partition(": ")[2])
        return RuntimeError(text)

    def explained(self, error: monty.MontyError, last_line: int) -> ScriptError:
        if not isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
            if isinstance(error, monty.MontyCrashedError) and error.timed_out:
                return self.out_of_time(last_line)
            return ScriptError(last_line, Code.SCRIPT_FAILED, f"The interpreter ended: {error}", is_exact=False)
        lines = [frame.line for frame in error.traceback() if frame.filename == SCRIPT_FILE]
        line, cause, text = lines[-1] if lines else last_line, error.exception(), error.display("msg")
        if text in self._raised:
            its_line, failure = self._raised[text]
            return ScriptError(its_line, failure.code, failure.message)
        if isinstance(cause, TimeoutError) and "limit exceeded" in text:
            return self.out_of_time(last_line)
        if isinstance(cause, MemoryError):
            advice = "Keep less of each result, or raise scriptLimits.memoryMb."
            problem = f"A script may use {self._limits.memory_mb} MB of memory. {advice}"
            return ScriptError(line, Code.TOO_LARGE, problem, is_exact=bool(lines))
        codes: dict[type, str] = {SyntaxError: Code.INVALID_ARGUMENTS, AssertionError: Code.ASSERTION_FAILED}
        return ScriptError(line, codes.get(type(cause), Code.SCRIPT_FAILED), with_advice(error.display("type-msg")))

    def out_of_time(self, last_line: int) -> ScriptError:
        """Monty does not say where a script was when its time ran out."""
        loops = [f"line {n}" for n, line in enumerate(self._code.split("\n"), 1) if re.match(r"\s*while\b", line)]
        suspects = f" (see {', '.join(loops[:10])})" if loops else ""
        advice = f"Look for an endless loop{suspects}, or raise scriptLimits.seconds."
        problem = f"A script may compute for {self._limits.seconds:g} s. {advice}"
        return ScriptError(last_line, Code.TIMEOUT, problem, is_exact=False)
