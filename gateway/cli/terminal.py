"""The person at the terminal, as a caller: they see progress, and are asked for consent and approval."""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

from gateway.cli.output import console, is_interactive, note, printable
from gateway.context import ApprovalAnswer, ApprovalRequest, Caller, ConsentAnswer, ConsentRequest
from gateway.protocol.codec import Json
from gateway.text import visible_json

if TYPE_CHECKING:
    from rich.status import Status

T = TypeVar("T")

_ANSWERS = {
    **dict.fromkeys(("y", "yes", "i", "install"), ConsentAnswer(install=True)),
    **dict.fromkeys(("a", "always"), ConsentAnswer(install=True, remember=True)),
    **dict.fromkeys(("n", "no", "s", "skip", ""), ConsentAnswer(install=False)),
    **dict.fromkeys(("v", "never"), ConsentAnswer(install=False, remember=True)),
}
_APPROVALS = {
    **dict.fromkeys(("y", "yes"), ApprovalAnswer(allow=True)),
    **dict.fromkeys(("a", "always"), ApprovalAnswer(allow=True, remember=True)),
    **dict.fromkeys(("n", "no", ""), ApprovalAnswer(allow=False)),
}
_CHOICES = "[y] install  [n] skip  [a] install and remember  [v] skip and remember"


async def say_yes(request: ConsentRequest) -> ConsentAnswer:
    return ConsentAnswer(install=True)


async def _allow(request: ApprovalRequest) -> ApprovalAnswer:
    return ApprovalAnswer(allow=True)


class Terminal:
    _status: Status | None = None

    def __init__(self, caller: Caller, *, assume_yes: bool) -> None:
        self._last_message = ""
        self._one_question = asyncio.Lock()
        self._line: asyncio.Future[str] | None = None
        caller.on_progress = self._show_progress
        caller.on_consent = say_yes if assume_yes else self._ask if is_interactive() else None
        caller.on_approval = _allow if assume_yes else self._ask_approval if is_interactive() else None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.clear()

    @classmethod
    def clear(cls) -> None:
        """Take the spinner away."""
        if cls._status:
            cls._status.stop()
            cls._status = None

    def _show_progress(self, params: Json) -> None:
        message = printable(str(params.get("message") or "Working"))
        if not sys.stderr.isatty():
            if (step := message.partition(" (")[0]) != self._last_message and params.get("message"):
                self._last_message = step
                note(message)
        elif not self._one_question.locked():
            from rich.text import Text

            if Terminal._status is None:
                Terminal._status = console(stderr=True).status("")
                Terminal._status.start()
            Terminal._status.update(Text(message))

    async def _ask(self, request: ConsentRequest) -> ConsentAnswer:
        async with self._one_question:
            self.clear()
            _show_request(request)
            return await self._choose("Install it? [y/N/a/v] ", _ANSWERS)

    async def _ask_approval(self, request: ApprovalRequest) -> ApprovalAnswer:
        async with self._one_question:
            self.clear()
            console(stderr=True).print(printable(f"{request.tool} {visible_json(request.arguments)}"), soft_wrap=True)
            return await self._choose(
                "Allow this call? [y] yes  [N] no  [a] all of this tool's in this command ", _APPROVALS
            )

    async def _choose(self, prompt: str, answers: Mapping[str, T]) -> T:
        while True:
            console(stderr=True).print(prompt, style="bold", end="")
            # A question that was answered elsewhere leaves its read behind, which would swallow the next answer.
            if self._line is None or self._line.done():
                self._line = _next_line()
            try:
                line = await asyncio.shield(self._line)
            except asyncio.CancelledError:
                console(stderr=True).print()
                raise
            if answer := answers.get(line.strip().lower()):
                return answer


def _show_request(request: ConsentRequest) -> None:
    from rich.console import Group
    from rich.panel import Panel
    from rich.table import Table
    from rich.text import Text

    size = f"about {request.size_mb:g} MB" if request.size_mb else "unknown"
    facts = {"Tool": request.tool, "Server": request.server, "Package": request.package, "Source": request.source}
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim")
    grid.add_column(overflow="fold")
    for label, value in {**facts, "Size": size}.items():
        if value:
            grid.add_row(label, Text(printable(value)))
    body = Group(grid, Text(), Text(_CHOICES))
    console(stderr=True).print(Panel.fit(body, title=Text("This server is not installed"), border_style="cyan"))


def _next_line() -> asyncio.Future[str]:
    """It is read on a thread that nothing waits for, so that Ctrl-C ends the command at once."""
    loop = asyncio.get_running_loop()
    line: asyncio.Future[str] = loop.create_future()

    def read() -> None:
        text = os.read(0, 4096).decode(errors="replace")
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(line.set_result, text)

    threading.Thread(target=read, daemon=True).start()
    return line
