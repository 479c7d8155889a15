"""Captures a long page a screen at a time, leaving no row of it unseen."""

from dataclasses import dataclass

from playwright.async_api import Page
from typing_extensions import TypedDict

from gateway_common.browser.activity import Activity
from gateway_common.browser.dom import NODES_IN
from gateway_common.browser.pane import Pane, Position
from gateway_common.browser.photograph import photograph
from gateway_common.tools import Progress

_LOAD_SECONDS = 1.5
_MAX_GROWTHS = 20

# Bars that stay in view would hide a strip of every section. At the top of the page they are left, as a visitor
# sees them, and this gives the height that they hide at the bottom.
_CLEAR_THE_VIEW = (
    "pane => {"
    + NODES_IN
    + """
  const isInner = pane !== (document.scrollingElement ?? document.documentElement);
  if (isInner && pane.scrollTop) pane.scrollIntoView({block: "nearest", behavior: "instant"});
  let hidden = isInner ? Math.max(0, pane.getBoundingClientRect().bottom - innerHeight) : 0;
  for (const one of nodesIn(document)) {
    if (one.nodeType !== 1) continue;
    const position = getComputedStyle(one).position;
    if ((position !== "fixed" && position !== "sticky") || one.contains(pane)) continue;
    const box = one.getBoundingClientRect();
    if (pane.scrollTop === 0) {
      const isLow = box.width && box.top > innerHeight / 2 && box.top < innerHeight;
      if (isLow && one.checkVisibility({visibilityProperty: true, opacityProperty: true}))
        hidden = Math.max(hidden, innerHeight - box.top);
    } else if (position === "sticky") {
      one.style.setProperty("position", "relative", "important");
      one.style.setProperty("inset", "auto", "important");
    } else if (box.height < innerHeight / 2) {
      one.style.setProperty("transition", "none", "important");
      one.style.setProperty("opacity", "0", "important");
    }
  }
  return Math.ceil(hidden);
}"""
)
# A dialog may pin the body, and the document then measures one screen however much it holds.
_HEIGHT = """pane => Math.max(pane.scrollHeight,
  pane === document.scrollingElement && document.body && getComputedStyle(document.body).position === "fixed"
    ? document.body.scrollHeight : 0)"""


class Coverage(TypedDict, total=False):
    start_y: int
    first_captured_y: int
    last_captured_bottom: int
    document_height: int
    remaining_pixels: int
    next_start_y: int | None
    reached_end: bool
    truncated: bool
    max_sections: int
    max_sections_reached: bool
    section_overlap: int


@dataclass(frozen=True)
class Plan:
    start_y: int
    max_sections: int
    overlap: int


@dataclass(frozen=True)
class Shot:
    png: bytes
    y: int | None = None


class Sections:
    def __init__(self, page: Page, pane: Pane, activity: Activity, seconds: float) -> None:
        self._page = page
        self._pane = pane
        self._activity = activity
        self._seconds = seconds

    async def go_to(self, top: int) -> Position:
        """Scroll as near to `top` as the page allows, which may take it several rounds of loading more."""
        position = await self._pane.position()
        for _ in range(_MAX_GROWTHS):
            height = position.height
            self._activity.reset()
            await self._pane.scroll_to(top)
            await self._activity.quiet(_LOAD_SECONDS)
            position = await self._pane.position()
            if position.top >= top or position.height <= height:
                break
        return position

    async def capture(self, plan: Plan, progress: Progress, warnings: list[str]) -> tuple[list[Shot], Coverage]:
        # Snapping would move the view away from where it is put.
        await self._pane.evaluate("pane => pane.style.setProperty('scroll-snap-type', 'none', 'important')")
        shots: list[Shot] = []
        position = await self.go_to(plan.start_y)
        first = position.top
        overlap = min(plan.overlap, position.visible * 3 // 4)
        while True:
            hidden = await self._pane.evaluate(_CLEAR_THE_VIEW)
            shots.append(Shot(await photograph(self._page, self._seconds), position.top))
            await progress(len(shots), plan.max_sections)
            last = Position(position.top, await self._pane.evaluate(_HEIGHT), position.visible)
            following = None if last.at_bottom else last.bottom - min(max(overlap, hidden), last.visible - 1)
            if following is None or len(shots) == plan.max_sections:
                break
            position = await self.go_to(following)
            if not last.top < position.top <= last.bottom:
                warnings.append(f"The page would not scroll to y={following}, so the capture stops there.")
                following = None
                break
        coverage = Coverage(
            start_y=plan.start_y,
            first_captured_y=first,
            last_captured_bottom=last.bottom,
            document_height=last.height,
            remaining_pixels=0 if last.at_bottom else last.height - last.bottom,
            next_start_y=following,
            reached_end=last.at_bottom,
            truncated=not last.at_bottom,
            max_sections=plan.max_sections,
            max_sections_reached=len(shots) == plan.max_sections,
            section_overlap=overlap,
        )
        warnings += _warnings(coverage)
        return shots, coverage


def _warnings(coverage: Coverage) -> list[str]:
    found = []
    if coverage["first_captured_y"] != coverage["start_y"]:
        moved = f"The capture starts at y={coverage['first_captured_y']}, not at start_y={coverage['start_y']}"
        found.append(f"{moved}: the page does not scroll that far, or has changed.")
    if coverage["next_start_y"] is not None:
        left = f"The capture is truncated: {coverage['remaining_pixels']} pixels are left."
        found.append(f"{left} Call again with start_y={coverage['next_start_y']} to continue.")
    return found
