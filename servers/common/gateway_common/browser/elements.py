"""Finds the element that a selector or a snapshot's reference names, in the page or in its frames."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from gateway_common.browser.failures import browser_step
from gateway_common.errors import ToolError

if TYPE_CHECKING:
    from playwright.async_api import FrameLocator, Locator, Page

_REFERENCE = re.compile(r"\[?(?:(?:aria-)?ref=)?((?:f\d+)?e\d+)\]?")
_CHAIN_OR_QUOTE = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(>>)(?!\s*(?:nth=|visible=))""")
_NAMES_A_FRAME = re.compile(r"(?:^|[\s>/])i?frame(?:[#.:][\w()-]+|\[[^\]]*\])*\s*$")
_IS_FRAME = "elements => elements.some(element => element.matches('iframe, frame'))"
_FRAME_SECONDS = 2


async def matches(page: Page, selector: str) -> Locator:
    """All that the selector matches, now or later. Refuses a bad selector, and a reference that can never match."""
    reference = _REFERENCE.fullmatch(selector.strip())
    with browser_step(f"Reading the selector {selector!r}", 10, "not_found" if reference else "invalid_selector"):
        locator = page.locator(f"aria-ref={reference[1]}") if reference else await _entering_frames(page, selector)
        count = await locator.count()
    if reference and not count:
        raise ToolError("not_found", f"{reference[1]} is not on the page now. Take a new snapshot.")
    return locator


async def find(page: Page, selector: str, seconds: float, *, visible: bool = True) -> Locator:
    """The first match, once there is one."""
    return _wanted(await find_all(page, selector, seconds, visible=visible), visible).first


async def find_all(page: Page, selector: str, seconds: float, *, visible: bool = True) -> Locator:
    """All matches, once there is one. Frames come last, so that an ad's button is not taken for the page's late one."""
    locator = await matches(page, selector)
    first = _wanted(locator, visible).first
    try:
        with browser_step(f"Finding {selector!r}", seconds):
            await first.wait_for(state="attached", timeout=seconds * 1000)
    except ToolError as error:
        if error.code != "timeout":
            raise
        with browser_step(f"Finding {selector!r}", seconds):
            if await first.count():  # The time went on a busy page or machine.
                return locator
            has_hidden = await locator.count()
        if not has_hidden and (framed := await in_a_frame(page, selector, visible=visible)):
            return framed
        problem = "Only hidden elements match" if has_hidden else "Nothing matches"
        raise ToolError("not_found", f"{problem} {selector!r} after {seconds:g} seconds. Check the selector.") from None
    return locator


async def in_a_frame(page: Page, selector: str, *, visible: bool) -> Locator | None:
    """The matches in the first frame that has one now."""
    for frame in page.frames:
        if frame.parent_frame and frame.url:
            with suppress(ToolError), browser_step("Searching a frame", _FRAME_SECONDS):  # It may be stuck or gone.
                if await _wanted(locator := frame.locator(selector), visible).count():
                    return locator
    return None


def _wanted(locator: Locator, visible: bool) -> Locator:
    return locator.filter(visible=True) if visible else locator


async def _entering_frames(scope: Page | FrameLocator, selector: str) -> Locator:
    """In Playwright's chain `A >> B`, B is inside A. Here that also holds where A is a frame."""
    if "internal:control" in selector:  # Playwright's own way into a frame.
        return scope.locator(selector)
    for chain in (found for found in _CHAIN_OR_QUOTE.finditer(selector) if found[1]):
        outer, inner = selector[: chain.start()].strip(), selector[chain.end() :].strip()
        frames = scope.locator(outer)
        if _NAMES_A_FRAME.search(outer) or await frames.evaluate_all(_IS_FRAME):
            for frame in await frames.all():
                if await (locator := await _entering_frames(frame.content_frame, inner)).count():
                    return locator
            return await _entering_frames(frames.first.content_frame, inner)
    return scope.locator(selector)
