"""What commands print: JSON for programs, tables for people, plain text in a pipe."""

from __future__ import annotations

import functools
import json
import re
import sys
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import typer

from gateway.cli.invocation import invocation
from gateway.errors import GatewayError, code_of, is_wrong_call

if TYPE_CHECKING:
    from rich.console import Console

FAILURE = 1
WRONG_CALL = 2
LOG_FORMAT = "gateway: %(message)s"

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_COLOURS = {
    **dict.fromkeys(("running", "ok"), "green"),
    **dict.fromkeys(("starting", "stopping", "installing", "backoff", "needs_setup", "warning"), "yellow"),
    **dict.fromkeys(("failed", "problem"), "red"),
    **dict.fromkeys(("disabled", "not_installed"), "dim"),
}


@functools.cache
def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """A server's text must not steer the terminal."""
    return _CONTROL.sub("", text)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def ago(moment: float) -> str:
    seconds = max(0, time.time() - moment)
    return (
        f"{seconds:.0f} s"
        if seconds < 90
        else f"{seconds / 60:.0f} min"
        if seconds < 5400
        else f"{seconds / 3600:.0f} h"
    )


def print_json(value: Any) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False, default=str)
    try:
        text.encode(sys.stdout.encoding)
    except UnicodeEncodeError:
        text = json.dumps(value, indent=2, default=str)
    print(text)


def print_value(value: Any) -> None:
    if isinstance(value, str) and not invocation().as_json:
        print(printable(value) if sys.stdout.isatty() else value, end="" if value.endswith("\n") else "\n")
    else:
        print_json(value)


def report(value: Any, sentence: str) -> None:
    print_json(value) if invocation().as_json else print(printable(sentence))


def note(text: str) -> None:
    """For the person, beside the output."""
    if sys.stderr.isatty():
        console(stderr=True).print(printable(text), style="dim", soft_wrap=True)
    else:
        print(printable(text), file=sys.stderr)


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str, *, unattended: bool) -> bool:
    """`unattended` is the answer where nobody can be asked, and what Enter gives."""
    if invocation().yes or not is_interactive():
        return invocation().yes or unattended
    return typer.confirm(printable(question), default=unattended, err=True)


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """On a terminal the last column is cut to fit."""
    lines = [
        [" ".join(printable("" if cell is None else str(cell)).split()) for cell in row] for row in (headings, *rows)
    ]
    widths = [max(len(line[column]) for line in lines) for column in range(len(headings))]
    for number, line in enumerate(lines):
        cells = [f"{cell:{width}}  " for cell, width in zip(line, widths, strict=True)]
        if not sys.stdout.isatty():
            print("".join(cells).rstrip())
            continue
        from rich.text import Text

        styles = [
            _COLOURS.get(cell, "" if column else "cyan") if number else "bold" for column, cell in enumerate(line)
        ]
        text = Text.assemble(*zip(cells, styles, strict=True))
        text.rstrip()
        console().print(text, no_wrap=True, overflow="ellipsis")


def print_plan(servers: Sequence[Mapping[str, Any]], notes: Sequence[str]) -> None:
    """Nothing is cut, since people agree to what they read here. What does not fit gets a line of its own."""
    headings = {"action": "", "name": "SERVER", "from": "FROM", "project": "FOR"}
    keys = [key for key in headings if all(key in one for one in servers)]
    rows = [[headings[key] for key in keys], *([str(one[key] or "everywhere") for key in keys] for one in servers)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    starts = ["".join(f"{cell:{width}}  " for cell, width in zip(row, widths, strict=True)) for row in rows]
    whats = ["; ".join(filter(None, [one["remark"], one["runs"]])) for one in servers]
    fits = not sys.stdout.isatty() or len(starts[0]) + max(map(len, whats), default=0) <= console().width
    lines = [starts[0] + "WHAT" * fits] if servers else []
    for server, start, what in zip(servers, starts[1:], whats, strict=True):
        lines += [start + what] if fits else [start, f"      {what}"]
        lines += [f"      note: {text}" for text in server["notes"]]
    for line in (*lines, *(f"note: {text}" for text in notes)):
        print(printable(line).replace("\n", "\\n").rstrip(), flush=True)


def print_error(message: str) -> None:
    if sys.stderr.isatty():
        from rich.text import Text

        console(stderr=True).print(Text.assemble(("error: ", "bold red"), printable(message)), soft_wrap=True)
    else:
        print(f"error: {printable(message)}", file=sys.stderr)


def fail(error: Exception) -> int:
    """Say what went wrong, and give the exit status."""
    if isinstance(error, GatewayError):
        message = str(error)
    elif isinstance(error, OSError):
        message = f"{error}. Check that path, its permissions and the free space."
    else:
        message = f"The gateway failed: {error!r}. Run the command again with --verbose to see where."
    if invocation().as_json:
        print_json({"error": code_of(error), "message": message})
    print_error(message)
    return WRONG_CALL if is_wrong_call(error) else FAILURE
