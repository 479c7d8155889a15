"""Scrolls a page, or the pane in it that scrolls, until nothing more loads."""

from dataclasses import dataclass

import anyio
from playwright.async_api import JSHandle, Locator

from gateway_browser.session import Session
from gateway_common.browser.failures import browser_step
from gateway_common.tools import Progress

MAX_SECONDS = 45
_REQUEST_SECONDS = 5
_POLL_SECONDS = 0.1

# Applications often keep the document still and scroll a pane, so the largest such pane stands in for it.
_SCROLLER = """start => {
  const root = document.scrollingElement ?? document.documentElement;
  const overflows = one => one.scrollHeight > one.clientHeight + 1;
  const scrolls = one => overflows(one) && /auto|scroll/.test(getComputedStyle(one).overflowY);
  for (let one = start; one; one = one.parentElement) if (scrolls(one)) return one;
  if (start || overflows(root)) return root;
  const area = one => one.clientWidth * one.clientHeight;
  return [...document.querySelectorAll("*")].filter(scrolls).sort((a, b) => area(b) - area(a))[0] ?? root;
}"""
# A screen at a time, so that whatever loads on coming into view does. A feed that recycles its rows needs that too.
_TO_BOTTOM = """async pane => {
  const frame = () => new Promise(done => { requestAnimationFrame(() => setTimeout(done)); setTimeout(done, 100); });
  const end = pane.scrollHeight - pane.clientHeight;
  const step = Math.max(pane.clientHeight, (end - pane.scrollTop) / 60, 1);
  for (let top = pane.scrollTop; top < end; await frame()) {
    top = Math.min(top + step, end);
    pane.scrollTo({top, behavior: "instant"});
  }
}"""
_BY = "(pane, top) => pane.scrollBy({top, behavior: 'instant'})"
_MEASURE = "pane => [Math.round(pane.scrollTop), pane.scrollHeight, pane.clientHeight]"


@dataclass(frozen=True)
class Position:
    top: int
    height: int
    visible: int

    @property
    def at_bottom(self) -> bool:
        return self.top + self.visible >= self.height - 2


class Scroller:
    def __init__(self, session: Session, pane: JSHandle) -> None:
        self._session = session
        self._pane = pane

    @classmethod
    async def around(cls, session: Session, element: Locator | None) -> "Scroller":
        with browser_step("Scrolling", session.seconds):
            return cls(session, await (element or session.page).evaluate_handle(_SCROLLER))

    async def position(self) -> Position:
        with browser_step("Scrolling", self._session.seconds):
            return Position(*await self._pane.evaluate(_MEASURE))

    async def move(self, pixels: int) -> None:
        with browser_step("Scrolling", self._session.seconds):
            await self._pane.evaluate(_BY, pixels)

    async def exhaust(self, max_scrolls: int, patience: float, progress: Progress) -> tuple[int, bool]:
        """Give the number of times that it went to the bottom, and whether the last brought nothing new."""
        give_up = anyio.current_time() + MAX_SECONDS
        scrolls = 0
        while scrolls < max_scrolls and anyio.current_time() < give_up:
            before = await self.position()
            self._session.activity.reset()
            with browser_step("Scrolling", self._session.seconds):
                await self._pane.evaluate(_TO_BOTTOM)
            scrolls += 1
            await progress(scrolls, max_scrolls)
            if not await self._grows(before.height, patience):
                return scrolls, True
        return scrolls, False

    async def _grows(self, height: int, patience: float) -> bool:
        # A spinner makes the page taller before the rows come, so the requests are waited for in any case.
        give_up = anyio.current_time() + patience
        while (await self.position()).height == height and anyio.current_time() < give_up:
            await anyio.sleep(_POLL_SECONDS)
        await self._session.activity.quiet(_REQUEST_SECONDS)
        position = await self.position()
        return position.height > height or not position.at_bottom
