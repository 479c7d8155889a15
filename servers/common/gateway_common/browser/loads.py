"""Follows the requests for the top documents of a tab's pages, of which Playwright keeps no record."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, Frame, Page, Request, Response

_KEPT = 100


@dataclass
class Load:
    request: Request
    status: int | None = None
    media_type: str = ""
    arrived: bool = False

    @property
    def page(self) -> Page | None:
        """None for a pop-up that Playwright has yet to announce."""
        from playwright.async_api import Error

        with suppress(Error):
            return self.request.frame.page
        return None

    @property
    def pending(self) -> bool:
        return not (self.arrived or self.request.failure)

    @property
    def abandoned(self) -> bool:
        """It left the page as it was, as a download or an answer of 204 does."""
        return not self.arrived and "ABORTED" in (self.request.failure or "")


class Loads:
    def __init__(self, context: BrowserContext) -> None:
        self._recent: deque[Load] = deque(maxlen=_KEPT)  # The newest comes first.
        context.on("request", self._started)
        context.on("response", self._answered)
        context.on("requestfinished", self._finished)

    def watch(self, page: Page) -> None:
        page.on("framenavigated", self._committed)

    def last(self, page: Page) -> Load | None:
        return next((load for load in self._recent if load.page is page), None)

    def pending(self, page: Page) -> Load | None:
        return load if (load := self.last(page)) and load.pending else None

    def shown(self, page: Page) -> Load | None:
        ended = (load for load in self._recent if load.status or not load.pending)
        return next((load for load in ended if load.page is page and not load.abandoned), None)

    def _started(self, request: Request) -> None:
        if request.redirected_from and (hop := self._of(request.redirected_from)):
            self._recent.remove(hop)
        if request.is_navigation_request():
            load = Load(request)
            if load.page is None or request.frame.parent_frame is None:
                self._recent.appendleft(load)

    def _answered(self, response: Response) -> None:
        if load := self._of(response.request):
            load.status = response.status
            load.media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
            load.arrived |= load.page is None  # A pop-up is announced only once its document is there.

    def _committed(self, frame: Frame) -> None:
        if frame.parent_frame is None and (load := self.pending(frame.page)) and load.status:
            load.arrived = True

    def _finished(self, request: Request) -> None:
        if load := self._of(request):
            load.arrived = True

    def _of(self, request: Request) -> Load | None:
        return next((load for load in self._recent if load.request is request), None)
