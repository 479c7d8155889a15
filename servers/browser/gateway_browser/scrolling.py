"""Scrolls until nothing more loads."""

import anyio

from gateway_common.browser.activity import Activity
from gateway_common.browser.pane import Pane
from gateway_common.tools import Progress

MAX_SECONDS = 45
_REQUEST_SECONDS = 5
_POLL_SECONDS = 0.1


async def scroll_until_done(
    pane: Pane, activity: Activity, max_scrolls: int, wait_ms: int, progress: Progress
) -> tuple[int, bool]:
    """Give the number of times that it went to the bottom, and whether the last brought nothing new."""
    give_up = anyio.current_time() + MAX_SECONDS
    scrolls = 0
    while scrolls < max_scrolls and anyio.current_time() < give_up:
        before = await pane.position()
        activity.reset()
        await pane.scroll_through()
        scrolls += 1
        await progress(scrolls, max_scrolls)
        if not await _grows(pane, activity, before.height, wait_ms / 1000):
            return scrolls, True
    return scrolls, False


async def _grows(pane: Pane, activity: Activity, height: int, patience: float) -> bool:
    give_up = anyio.current_time() + patience
    while (await pane.position()).height == height and anyio.current_time() < give_up:
        await anyio.sleep(_POLL_SECONDS)
    # A spinner makes the page taller before the rows come, so the requests are waited for in any case.
    await activity.quiet(_REQUEST_SECONDS)
    position = await pane.position()
    return position.height > height or not position.at_bottom
