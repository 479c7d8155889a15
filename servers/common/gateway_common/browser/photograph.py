"""Takes a screenshot, within a limit of size."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

import anyio

from gateway_common.browser.dom import NODES_IN
from gateway_common.browser.failures import browser_step
from gateway_common.browser.pane import Pane
from gateway_common.errors import ToolError
from gateway_common.pictures import MAX_PIXELS

if TYPE_CHECKING:
    from playwright.async_api import Locator, Page

_FONT_SECONDS = 3  # By then the browser shows the text in another font.
_UNDO_SECONDS = 5
_PAGE_SIZE = """() => ["scrollWidth", "scrollHeight"].map(
  side => Math.max(document.documentElement[side], document.body?.[side] ?? 0))"""
# By animations, which leave the markup as it is and can be undone.
_HIDE_BARS = (
    "subject => {"
    + NODES_IN
    + """
  const own = new Set(nodesIn(subject));
  const isBar = one => one.nodeType === 1 && !own.has(one) && /fixed|sticky/.test(getComputedStyle(one).position)
    && one.getBoundingClientRect().height < innerHeight / 2 && ![...nodesIn(one)].includes(subject);
  return [...nodesIn(document)].filter(isBar).map(bar => bar.animate({opacity: 0}, {fill: "forwards"}));
}"""
)


async def photograph(page: Page, seconds: float, *, element: Locator | None = None, full_page: bool = False) -> bytes:
    """A PNG of the element, the whole page or else the viewport."""
    with browser_step("Taking the screenshot", seconds):
        with anyio.move_on_after(_FONT_SECONDS):
            await page.evaluate("async () => { await document.fonts.ready; }")
        if element is not None:
            return await _of_element(page, element, seconds)
        if not full_page:
            return await page.screenshot(timeout=seconds * 1000, animations="disabled")
        pane = await Pane.find(page, seconds)
        async with _pane_showing(page, pane, (await pane.position()).height):
            _check_size(*await page.evaluate(_PAGE_SIZE))
            return await page.screenshot(timeout=seconds * 1000, animations="disabled", full_page=True)


async def _of_element(page: Page, element: Locator, seconds: float) -> bytes:
    box = await element.bounding_box(timeout=seconds * 1000)
    width, height = (box["width"], box["height"]) if box else (0, 0)
    _check_size(width, height)
    async with _pane_showing(page, await Pane.find(element, seconds), round(height)):
        hidden = await element.evaluate_handle(_HIDE_BARS)
        try:
            return await element.screenshot(timeout=seconds * 1000, animations="disabled")
        finally:
            with anyio.move_on_after(_UNDO_SECONDS, shield=True), suppress(Exception):  # The page may be gone.
                await hidden.evaluate("animations => animations.forEach(one => one.cancel())")


@asynccontextmanager
async def _pane_showing(page: Page, pane: Pane, height: int) -> AsyncIterator[None]:
    """A pane clips what it holds, so the window grows for a while, if the pane grows with it."""
    before, window = await pane.position(), page.viewport_size
    if not window or height <= before.visible or before.height <= before.visible or await pane.is_document():
        yield
        return
    taller = window["height"] + height - before.visible
    _check_size(window["width"], taller)
    try:
        await page.set_viewport_size({"width": window["width"], "height": taller})
        if (await pane.position()).visible == before.visible:
            await page.set_viewport_size(window)
        yield
    finally:
        with anyio.move_on_after(_UNDO_SECONDS, shield=True), suppress(Exception):  # The page may be gone.
            await page.set_viewport_size(window)
            await pane.scroll_to(before.top)


def _check_size(width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        problem = f"A picture of {width:,.0f} by {height:,.0f} is over {MAX_PIXELS:,} pixels."
        raise ToolError("too_large", f"{problem} Capture it in sections, or one element of it.")
