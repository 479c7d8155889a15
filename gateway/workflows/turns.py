"""Taking turns at a caller's default browser page.

One step loads a page and a later one reads it, so a run or an item that came between them would swap the data unseen.
"""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from gateway.tools.tool import Tool

_current: ContextVar[Turn | None] = ContextVar("turn", default=None)


class Turn:
    """Turns nest: a caller's holds its runs, and a run's holds its items and the workflows that it calls."""

    def __init__(self, outer: Turn | None = None) -> None:
        self._outer = outer
        self._among_inner = asyncio.Lock()
        self._taking = asyncio.Lock()  # Calls that a script gathers share one turn.
        self._held = ExitStack()
        self._is_taken = False

    @contextmanager
    def inner(self) -> Iterator[None]:
        """A turn within the one under way, or else within this. Once taken, it lasts to the end of the block."""
        turn = Turn(_current.get() or self)
        token = _current.set(turn)
        try:
            with turn._held:
                yield
        finally:
            turn._outer = None  # A task that outlives the block must not take what nobody would release.
            _current.reset(token)

    async def take(self) -> None:
        if (outer := self._outer) is None:
            return
        async with self._taking:
            if not self._is_taken:
                await outer._among_inner.acquire()
                self._held.callback(outer._among_inner.release)
                self._is_taken = True
        await outer.take()


async def wait_for_turn(tool: Tool, arguments: Any) -> None:
    names_session = isinstance(arguments, dict) and arguments.get("session")
    if tool.category == "browser" and not names_session and (turn := _current.get()):
        await turn.take()
