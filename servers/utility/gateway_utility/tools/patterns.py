"""Tools for regular expressions."""

from typing import Annotated, Any

from pydantic import Field

from gateway_common.cpu import run_cpu
from gateway_common.tools import Call, Example, Toolset
from gateway_utility import patterns
from gateway_utility.patterns import Pattern, Report
from gateway_utility.state import State

tools = Toolset("utility")

Source = Annotated[str, Field(max_length=100_000), r"A regular expression in Python's syntax; \p{L} works too."]
Flags = Annotated[
    str, Field(pattern="^[aimsx]*$"), "Letters: i ignores case, m is multiline, s lets . match newlines, x, a."
]


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=5,
    examples=[Example({"pattern": r"\$\d+", "text": "Was $20, now $15"}, ["$20", "$15"])],
)
async def regex_find_all(
    call: Call[State],
    pattern: Source,
    text: Annotated[str, "The text to search."],
    flags: Flags = "",
    limit: Annotated[int | None, Field(ge=1, le=patterns.MAX_MATCHES), "The most matches to return."] = None,
    positions: Annotated[bool, "Give each match as {value, start, end}."] = False,
) -> list[Any]:
    """Find all matches of a regular expression in text. Each is the matched text, or the text of the pattern's one
    group, a list of its several groups, or an object of its named groups."""
    return await run_cpu(patterns.find_all, _timed(call, pattern, flags), text, limit, positions)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=5,
    examples=[Example({"pattern": r"(\d+) USD", "replacement": r"$\1", "text": "Only 15 USD"}, "Only $15")],
)
async def regex_replace(
    call: Call[State],
    pattern: Source,
    replacement: Annotated[str, r"What each match becomes. \1 or \g<name> stands for a group."],
    text: Annotated[str, "The text to change."],
    flags: Flags = "",
    count: Annotated[int | None, Field(ge=1, le=patterns.MAX_MATCHES), "The most matches to replace."] = None,
) -> str:
    """Search and replace in text with a regular expression. Gives the new text."""
    return await run_cpu(patterns.replace, _timed(call, pattern, flags), replacement, text, count)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=5,
    examples=[Example({"pattern": "(a|b"}, {"valid": False, "position": 4})],
)
async def regex_validate(
    call: Call[State],
    pattern: Source,
    text: Annotated[str | None, "A sample. If given, matches says whether the pattern occurs in it."] = None,
    flags: Flags = "",
) -> Report:
    """Check whether a regular expression is valid. Gives its groups, or the problem and its position."""
    return await run_cpu(patterns.examine, _timed(call, pattern, flags), text)


def _timed(call: Call[State], source: str, flags: str) -> Pattern:
    return Pattern(source, flags, call.state.settings.regex_timeout)
