"""Regular expressions, within limits of time and memory."""

import itertools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import regex
from typing_extensions import TypedDict

from gateway_common.errors import ToolError

MAX_MATCHES = 1_000_000
MAX_RESULT_CHARS = 50_000_000

_MAX_WORKER_BYTES = 1 << 30
_FLAGS = {"a": regex.ASCII, "i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL, "x": regex.VERBOSE}


class Report(TypedDict):
    valid: bool
    problem: str | None
    position: int | None
    groups: int
    group_names: list[str]
    matches: bool | None


@dataclass(frozen=True)
class Pattern:
    source: str
    flags: str
    seconds: float

    def compile(self) -> regex.Pattern[str]:
        return regex.compile(self.source, sum(_FLAGS[letter] for letter in set(self.flags)), cache_pattern=False)


def find_all(pattern: Pattern, text: str, limit: int | None, positions: bool) -> list[Any]:
    with _limits(pattern):
        matches = pattern.compile().finditer(text, timeout=pattern.seconds)
        found, size = [], 0
        for match in itertools.islice(matches, limit):
            value = _value_of(match)
            found.append({"value": value, "start": match.start(), "end": match.end()} if positions else value)
            size += sum(end - start for start, end in match.regs)
            if len(found) > MAX_MATCHES or size > MAX_RESULT_CHARS:
                raise ToolError("too_large", "The matches are too many or too long. Narrow the pattern, or set limit.")
        return found


def _value_of(match: regex.Match[str]) -> Any:
    """As Python's `findall` gives it, except that named groups keep their names."""
    if named := match.groupdict():
        return named
    groups = match.groups()
    return list(groups) if len(groups) > 1 else match[len(groups)]


def replace(pattern: Pattern, replacement: str, text: str, count: int | None) -> str:
    with _limits(pattern):
        compiled = pattern.compile()
        try:
            replaced = compiled.sub(replacement, text, count=count or 0, timeout=pattern.seconds)
        except (regex.error, IndexError) as error:
            advice = r"Name a group as \1 or \g<name>, and write a backslash as \\."
            raise ToolError("invalid_replacement", f"The replacement cannot be used: {error}. {advice}") from None
    if len(replaced) > MAX_RESULT_CHARS:
        raise ToolError("too_large", f"The result is over {MAX_RESULT_CHARS:,} characters. Replace less at a time.")
    return replaced


def examine(pattern: Pattern, text: str | None) -> Report:
    with _limits(pattern):
        try:
            compiled = pattern.compile()
        except (regex.error, ValueError) as error:
            position = getattr(error, "pos", None)
            return Report(valid=False, problem=str(error), position=position, groups=0, group_names=[], matches=None)
        matches = None if text is None else bool(compiled.search(text, timeout=pattern.seconds))
    names = list(compiled.groupindex)
    return Report(valid=True, problem=None, position=None, groups=compiled.groups, group_names=names, matches=matches)


@contextmanager
def _limits(pattern: Pattern) -> Iterator[None]:
    try:
        with _memory_cap():
            yield
    except (regex.error, ValueError) as error:
        raise ToolError("invalid_pattern", f"The pattern is not valid: {error}. Use Python's syntax.") from None
    except TimeoutError:
        advice = "Avoid nested repeats such as (a+)+, or raise regex_timeout in this server's config."
        raise ToolError("timeout", f"Matching was stopped after {pattern.seconds:g} seconds. {advice}") from None


@contextmanager
def _memory_cap() -> Iterator[None]:
    """Compiling unrolls counted repeats, so `((a{999}){999}){999}` would fill the memory before any time limit."""
    if sys.platform != "linux":  # Only Linux enforces the cap.
        yield
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    cap = _MAX_WORKER_BYTES if soft == resource.RLIM_INFINITY else min(soft, _MAX_WORKER_BYTES)
    resource.setrlimit(resource.RLIMIT_AS, (cap, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
