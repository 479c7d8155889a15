"""Takes a screenshot, within a limit of size."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gateway_common.browser.failures import browser_step
from gateway_common.errors import ToolError
from gateway_common.pictures import MAX_PIXELS

if TYPE_CHECKING:
    from playwright.async_api import Locator, Page

_PAGE_SIZE = """() => ["scrollWidth", "scrollHeight"].map(
  side => Math.max(document.documentElement[side], document.body?.[side] ?? 0))"""


async def photograph(page: Page, seconds: float, *, element: Locator | None = None, full_page: bool = False) -> bytes:
    """A PNG of the element, the whole page or else the viewport."""
    with browser_step("Taking the screenshot", seconds):
        if element is not None:
            if box := await element.bounding_box(timeout=seconds * 1000):
                _check_size(box["width"], box["height"])
            return await element.screenshot(timeout=seconds * 1000, animations="disabled")
        if full_page:
            _check_size(*await page.evaluate(_PAGE_SIZE))
        return await page.screenshot(timeout=seconds * 1000, animations="disabled", full_page=full_page)


def _check_size(width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        problem = f"A picture of {width:,.0f} by {height:,.0f} is over {MAX_PIXELS:,} pixels."
        raise ToolError("too_large", f"{problem} Capture it in sections, or one element of it.")
