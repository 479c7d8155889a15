"""Finds the element that a selector or a snapshot's reference names."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gateway_common.browser.failures import browser_step
from gateway_common.errors import ToolError

if TYPE_CHECKING:
    from playwright.async_api import Locator, Page

_REFERENCE = re.compile(r"\[?(?:(?:aria-)?ref=)?((?:f\d+)?e\d+)\]?")


async def matches(page: Page, selector: str) -> Locator:
    """All that the selector matches, now or later. Refuses a bad selector, and a reference that can never match."""
    reference = _REFERENCE.fullmatch(selector.strip())
    locator = page.locator(f"aria-ref={reference[1]}" if reference else selector)
    with browser_step(f"Reading the selector {selector!r}", 10, "not_found" if reference else "invalid_selector"):
        count = await locator.count()
    if reference and not count:
        raise ToolError("not_found", f"{reference[1]} is not on the page now. Take a new snapshot.")
    return locator


async def find(page: Page, selector: str, seconds: float, *, visible: bool = True) -> Locator:
    """The first match, once there is one."""
    locator = await matches(page, selector)
    first = (locator.filter(visible=True) if visible else locator).first
    try:
        with browser_step(f"Finding {selector!r}", seconds):
            await first.wait_for(state="attached", timeout=seconds * 1000)
    except ToolError as error:
        if error.code != "timeout":
            raise
        with browser_step(f"Finding {selector!r}", seconds):
            if await first.count():  # The time went on a busy page or machine.
                return first
            problem = "Only hidden elements match" if await locator.count() else "Nothing matches"
        raise ToolError("not_found", f"{problem} {selector!r} after {seconds:g} seconds. Check the selector.") from None
    return first
