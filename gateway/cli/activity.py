"""`gateway activity`"""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.invocation import invocation
from gateway.cli.output import console, counted, note, print_table, report
from gateway.cli.running import with_gateway
from gateway.errors import UsageError

if TYPE_CHECKING:
    from gateway.activity.entries import Entry, Filter
    from gateway.core import Gateway
    from gateway.protocol.codec import Json

SHOWN = 50
FOLLOW_SECONDS = 0.25
_HEADINGS = ("TIME", "CLIENT", "PROJECT", "TOOL", "OUTCOME", "TOOK", "")
_WIDEST = (8, 20, 20, 48, 20, 8)


def activity(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on to show what happens, until Ctrl-C.")] = False,
    server: Annotated[str | None, typer.Option(help="Only this server.")] = None,
    client: Annotated[str | None, typer.Option(help="Only the client of this name.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only what failed or was refused.")] = False,
    limit: Annotated[
        int | None, typer.Option(min=0, help=f"Only the newest so many. Default: {SHOWN}, or with --json all.")
    ] = None,
    summary: Annotated[bool, typer.Option("--summary", help="Totals for each tool, and the unused tools.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Delete all of the activity.")] = False,
) -> None:
    """Show which client called which tool, and the installs, approvals, restarts and config changes."""
    from gateway.activity.entries import Filter

    if follow + summary + clear > 1:
        raise UsageError("Choose one of --follow, --summary and --clear.")
    if clear and (server or client or failed or limit is not None):
        raise UsageError("--clear deletes all of the activity, so it takes no filter.")
    wanted = Filter(server, client, failed)

    async def work(gateway: Gateway) -> None:
        if clear:
            count = await gateway.activity.clear()
            report({"deleted": count}, f"Deleted {count:,} {'entry' if count == 1 else 'entries'}.")
            return
        if gateway.config.settings.activity == "off":
            note(f'Nothing new is recorded, since {gateway.config.path} has "activity": "off".')
        if summary:
            await _summarise(gateway, wanted)
        else:
            await _show(gateway, wanted, SHOWN if limit is None and not invocation().as_json else limit, follow=follow)

    try:
        with contextlib.suppress(KeyboardInterrupt):
            with_gateway(work)
    except BrokenPipeError:  # As after `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


async def _show(gateway: Gateway, wanted: Filter, limit: int | None, *, follow: bool) -> None:
    import asyncio

    page, listing = await gateway.activity.read(wanted, limit=limit), _Listing()
    if invocation().as_json and not follow:
        print(json.dumps([entry.as_json() for entry in page.entries], indent=2))
        return
    if page.has_older and limit:
        note(f"These are the newest {limit}. --limit shows more.")
    elif not page.entries and not follow:
        note("Nothing fits." if (await gateway.activity.read(limit=1)).entries else "There is no activity yet.")
    listing.print(page.entries)
    while follow:
        await asyncio.sleep(FOLLOW_SECONDS)
        page = await gateway.activity.read(wanted, after=page.cursor)
        listing.print(page.entries)


class _Listing:
    """Prints entries as they come. A column only ever grows, so that later lines stay under the earlier."""

    def __init__(self) -> None:
        self._widths = [len(heading) for heading in _HEADINGS[:-1]]
        self._day = ""

    def print(self, entries: list[Entry]) -> None:
        if invocation().as_json:
            for entry in entries:
                print(json.dumps(entry.as_json()), flush=True)
            return
        rows = [(entry, _cells(entry, depth)) for entry, depth in _under_their_runs(entries)]
        for column, widest in enumerate(_WIDEST):
            self._widths[column] = min(widest, max([self._widths[column], *(len(row[column]) for _, row in rows)]))
        if rows and not self._day:
            self._line(_HEADINGS, ["bold"] * len(_HEADINGS))
        for entry, cells in rows:
            if (day := f"{datetime.fromtimestamp(entry.time).astimezone():%A %Y-%m-%d}") != self._day:
                self._day = day
                self._line([day], ["dim"])
            name, outcome = "cyan" if entry.kind == "call" else "magenta", "red" if entry.has_failed else "green"
            self._line(cells, ["dim", "", "", name, outcome, "", "dim"])

    def _line(self, cells: tuple[str, ...] | list[str], styles: list[str]) -> None:
        padded = [f"{cell:{width}}  " for cell, width in zip(cells, [*self._widths, 1], strict=False)]
        if not sys.stdout.isatty():
            print("".join(padded).rstrip(), flush=True)
            return
        from rich.text import Text

        text = Text.assemble(*zip(padded, styles, strict=True))
        text.rstrip()
        console().print(text, no_wrap=True, overflow="ellipsis")


def _under_their_runs(entries: list[Entry]) -> Iterator[tuple[Entry, int]]:
    """Each entry with its depth. A step whose run is not among them keeps its place in time."""
    ids, steps = {entry.id for entry in entries}, defaultdict(list)
    for entry in entries:
        steps[entry.run if entry.run in ids else None].append(entry)

    def walk(run: str | None, depth: int) -> Iterator[tuple[Entry, int]]:
        for entry in steps.get(run, ()):
            yield entry, depth or bool(entry.run)
            yield from walk(entry.id, (depth or bool(entry.run)) + 1)

    return walk(None, 0)


def _cells(entry: Entry, depth: int) -> list[str]:
    fields = entry.as_json()
    arguments = json.dumps(fields["arguments"], ensure_ascii=False) if fields.get("arguments") else ""
    cells = (
        f"{datetime.fromtimestamp(entry.time).astimezone():%H:%M:%S}",
        entry.client if fields["caller"] == "owner" else f"{entry.client} ({fields['caller'].removeprefix('token:')})",
        PurePath(entry.project).name or entry.project,
        f"{'  ' * (depth - 1)}{'- ' * bool(depth)}{entry.tool if entry.kind == 'call' else f'({entry.kind})'}",
        entry.outcome,
        _duration(entry.seconds) if entry.seconds or entry.kind == "call" else "",
        fields.get("detail") or f"{'(cut) ' if fields.get('arguments_cut') else ''}{arguments}",
    )
    return [_escaped(cell) for cell in cells]


def _escaped(text: str) -> str:
    """Clients choose these names. Spelt out, a control character can neither steer the terminal nor forge a line."""
    return text if text.isprintable() else "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)


def _duration(seconds: float) -> str:
    return (
        f"{seconds * 1000:.0f} ms"
        if seconds < 1
        else f"{seconds:.1f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
    )


async def _summarise(gateway: Gateway, wanted: Filter) -> None:
    from gateway.management.usage import summary
    from gateway.tools.view import ClientView

    found = await summary(gateway.activity, ClientView(gateway.registry, gateway.caller), wanted)
    if invocation().as_json:
        print(json.dumps(found, indent=2))
        return
    if found["tools"]:
        headings = ("TOOL", "CALLS", "FAILURES", "TIME", "AVERAGE", "SLOWEST", "AVERAGE RESULT")
        print_table(headings, [_totals_row(tool) for tool in found["tools"]])
    else:
        note("There are no such calls.")
    if unused := found["unused"]:
        tokens = sum(tool["tokens"] for tool in unused)
        print(f"\nListed but never used: {counted(len(unused), 'tool')}, about {tokens:,} tokens of every conversation")
        print_table(("TOOL", "TOKENS"), [(_escaped(tool["tool"]), f"{tool['tokens']:,}") for tool in unused])
        note('To save these, give a server "excludeTools", or "listed": false, with which search still finds them.')


def _totals_row(tool: Json) -> tuple[str, ...]:
    calls = tool["calls"]
    times = map(_duration, (tool["seconds"], tool["seconds"] / calls, tool["slowest"]))
    size = f"{tool['result_chars'] // calls:,} characters"
    return _escaped(tool["tool"]), f"{calls:,}", f"{tool['failures']:,}", *times, size
