"""Reads a part of a stored text: a page of it, or the places where a pattern matches."""

import time
from typing import NamedTuple

from gateway.errors import CallError, Code
from gateway.protocol.codec import Json

DEFAULT_PAGE_CHARS = 10_000
MAX_PAGE_CHARS = 1_000_000
PATTERN_SECONDS = 2.0
MAX_PATTERN_CHARS = 1000
_CONTEXT_CHARS = 100
_MAX_MATCH_CHARS = 500
_MATCH_OVERHEAD = 40


class Part(NamedTuple):
    offset: int = 0
    limit: int = DEFAULT_PAGE_CHARS
    query: str | None = None
    pattern: str | None = None


def page(text: str, offset: int, limit: int) -> Json:
    end = min(len(text), offset + limit)
    return {
        "text": text[offset:end],
        "offset": offset,
        "next_offset": end if end < len(text) else None,
        "size": len(text),
    }


def grep(text: str, pattern: str, offset: int, limit: int) -> Json:
    """Each match from `offset` on, with some of its line, until they fill `limit` characters. Blocks."""
    import regex

    if len(pattern) > MAX_PATTERN_CHARS or regex.search(r"\{\d{5}|\{\d{3,}(,\d*)?\}\)*\{", pattern):
        # The library unrolls counted repeats while it compiles, where no time limit applies.
        raise CallError(Code.INVALID_ARGUMENTS, "The pattern is too long or repeats too often. Use a simpler one.")
    matches: list[Json] = []
    line, counted, shown = 1, 0, offset
    give_up = time.monotonic() + PATTERN_SECONDS
    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
        while shown < len(text):
            match = compiled.search(text, shown, timeout=max(0.001, give_up - time.monotonic()), concurrent=True)
            if match is None:
                break
            start, end = _around(text, match.start(), min(match.end(), match.start() + _MAX_MATCH_CHARS))
            if (limit := limit - (end - start) - _MATCH_OVERHEAD) < 0 and matches:
                return {"matches": matches, "next_offset": match.start(), "size": len(text)}
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            matches.append({"offset": match.start(), "line": line, "text": text[start:end]})
            shown = max(match.end(), match.start() + 1) if end < len(text) and text[end] != "\n" else end + 1
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise CallError(Code.INVALID_ARGUMENTS, f"The pattern is no regular expression: {error}.") from None
    except (TimeoutError, MemoryError):
        raise CallError(
            Code.TIMEOUT, f"The pattern was stopped after {PATTERN_SECONDS:g} s. Use a simpler one."
        ) from None
    return {"matches": matches, "next_offset": None, "size": len(text)}


def _around(text: str, start: int, end: int) -> tuple[int, int]:
    earliest, latest = max(0, start - _CONTEXT_CHARS), min(len(text), end + _CONTEXT_CHARS)
    line_end = text.find("\n", end, latest)
    return max(earliest, text.rfind("\n", earliest, start) + 1), latest if line_end < 0 else line_end
