"""The part of a page that scrolls: the document, or in many applications a pane inside a still one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from gateway_common.browser.failures import browser_step

if TYPE_CHECKING:
    from playwright.async_api import JSHandle, Locator, Page

_FIND = """(start, clipped) => {
  const root = document.scrollingElement ?? document.documentElement;
  const range = one => one.scrollHeight - one.clientHeight;
  const overflow = one => getComputedStyle(one).overflowY;
  // The body's overflow is the window's, unless the root has its own. A banner often sets it to hidden.
  const scrolls = one => range(one) > 1 && (one === document.body
    ? overflow(document.documentElement) !== "visible" && /auto|scroll|hidden/.test(overflow(one))
    : /auto|scroll/.test(overflow(one)));
  // Some lists hide their overflow, and draw a scroll bar of their own.
  const isClipped = one => clipped && one !== root && overflow(one) === "hidden" && range(one) > one.clientHeight;
  for (let one = start; one; one = one.assignedSlot ?? one.parentElement ?? one.getRootNode().host) {
    if (scrolls(one) || (one !== start && isClipped(one))) return one;
  }
  if (start || range(root) > innerHeight / 4) return root;
  const area = one => one.clientWidth * one.clientHeight;
  const panes = [...document.querySelectorAll("*")].filter(one => scrolls(one) && one.clientHeight > innerHeight / 3);
  const [pane] = panes.sort((a, b) => area(b) - area(a));
  // A margin or a header around a pane as tall as the window makes the document scroll a little too.
  const isMain = pane && (range(root) <= 1 || (range(pane) > range(root) && area(pane) > innerWidth * innerHeight / 2));
  return isMain ? pane : root;
}"""
# A screen at a time, so that whatever loads on coming into view does.
_TO_BOTTOM = """async pane => {
  const frame = () => new Promise(done => { requestAnimationFrame(() => setTimeout(done)); setTimeout(done, 100); });
  const end = pane.scrollHeight - pane.clientHeight;
  const step = Math.max(pane.clientHeight, (end - pane.scrollTop) / 60, 1);
  for (let top = pane.scrollTop; top < end; await frame()) {
    top = Math.min(top + step, end);
    pane.scrollTo({top, behavior: "instant"});
  }
}"""
_TO = "(pane, top) => pane.scrollTo({top, behavior: 'instant'})"
_IS_DOCUMENT = "pane => pane === (document.scrollingElement ?? document.documentElement)"
_MEASURE = "pane => [Math.round(pane.scrollTop), pane.scrollHeight, pane.clientHeight]"


@dataclass(frozen=True)
class Position:
    top: int
    height: int
    visible: int

    @property
    def bottom(self) -> int:
        return min(self.top + self.visible, self.height)

    @property
    def at_bottom(self) -> bool:
        return self.bottom >= self.height - 1  # The browser rounds each figure.


class Pane:
    def __init__(self, element: JSHandle, seconds: float) -> None:
        self.element = element
        self._seconds = seconds

    @classmethod
    async def find(cls, within: Page | Locator, seconds: float, *, clipped: bool = False) -> Self:
        """A page's main pane, or the nearest one around an element. A `clipped` one need have no scroll bar."""
        with browser_step("Scrolling", seconds):
            return cls(await within.evaluate_handle(_FIND, clipped or None), seconds)

    async def position(self) -> Position:
        return Position(*await self.evaluate(_MEASURE))

    async def is_document(self) -> bool:
        return bool(await self.evaluate(_IS_DOCUMENT))

    async def scroll_to(self, top: int) -> None:
        await self.evaluate(_TO, top)

    async def scroll_through(self) -> None:
        await self.evaluate(_TO_BOTTOM)

    async def evaluate(self, function: str, argument: Any = None) -> Any:
        with browser_step("Scrolling", self._seconds):
            return await self.element.evaluate(function, argument)
