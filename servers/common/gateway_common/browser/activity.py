"""Watches the requests of a tab, to know when the page has done what an action set off."""

from __future__ import annotations

from typing import TYPE_CHECKING

import anyio

from gateway_common.browser.loads import Load

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, Request

_CONTENT = ("document", "script", "xhr", "fetch")
_PICTURES = ("image", "font", "stylesheet")
_QUIET_SECONDS = 0.15
_POLL_SECONDS = 0.03


class Activity:
    def __init__(self, context: BrowserContext, *, pictures: bool = False) -> None:
        self._awaited = (*_CONTENT, *_PICTURES) if pictures else _CONTENT
        self._pending: set[Request] = set()
        self._popups: list[Load] = []
        self._last_change = 0.0
        context.on("request", self._started)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)

    def reset(self) -> None:
        """Disregard what is already in flight, which may be a long poll."""
        self._pending.clear()
        self._popups.clear()

    async def quiet(self, seconds: float) -> bool:
        """Wait for a moment with no request in flight, and say whether it came in time."""
        self._last_change = anyio.current_time()
        with anyio.move_on_after(seconds):
            while self.is_busy() or anyio.current_time() - self._last_change < _QUIET_SECONDS:
                await anyio.sleep(_POLL_SECONDS)
            return True
        return False

    def is_busy(self) -> bool:
        """A pop-up is announced some time after its request has ended."""
        return bool(self._pending) or any(load.page is None and not load.abandoned for load in self._popups)

    def _started(self, request: Request) -> None:
        if request.is_navigation_request() and (load := Load(request)).page is None:
            self._popups.append(load)
        if request.resource_type in self._awaited:
            self._pending.add(request)

    def _ended(self, request: Request) -> None:
        if request in self._pending:
            self._pending.remove(request)
            self._last_change = anyio.current_time()
