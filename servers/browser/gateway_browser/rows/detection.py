"""Notices a virtual list, of which the page's HTML holds only a part."""

from contextlib import suppress

from playwright.async_api import Frame, Locator, Page

from gateway_common.browser.failures import browser_step
from gateway_common.errors import ToolError

_FRAME_SECONDS = 1
_MAX_FRAMES = 5
# Such a list scrolls far, over a stretch in which nothing is drawn. Its rows are the longest run of stacked siblings.
_FIND = """within => {
  const root = document.scrollingElement ?? document.documentElement;
  const isLong = one => one.clientHeight > 50 && one.scrollHeight > 2 * one.clientHeight
    && (one === root || /auto|scroll|hidden/.test(getComputedStyle(one).overflowY));
  const draws = one => one.shadowRoot || one.matches("img, svg, canvas, video, iframe, input")
    || [...one.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim());
  const filled = list => [...list.children].filter(row => row.offsetHeight && row.textContent.trim());
  const stacked = list => new Set(filled(list).map(row => Math.round(row.getBoundingClientRect().top))).size;
  for (const pane of [...document.querySelectorAll("*")].filter(isLong).reverse()) {
    const inside = [...pane.querySelectorAll("*")];
    if (inside.length > 10000) continue;
    const start = (pane === root ? 0 : pane.getBoundingClientRect().top) - pane.scrollTop;
    const boxes = inside.filter(draws).map(one => one.getBoundingClientRect()).filter(box => box.height);
    let reached = start, empty = 0;
    for (const box of [...boxes.sort((a, b) => a.top - b.top), {top: start + pane.scrollHeight, bottom: 0}]) {
      if (box.top - reached > pane.clientHeight / 2) empty += box.top - reached;
      reached = Math.max(reached, box.bottom);
    }
    if (empty < Math.max(pane.clientHeight, pane.scrollHeight / 3)) continue;
    const list = [pane, ...inside].filter(one => one.childElementCount > 2).map(one => [stacked(one), one])
      .reduce((best, next) => (next[0] > best[0] ? next : best), [2, null])[1];
    if (!list || !(within ?? document).contains(list)) continue;
    const rows = filled(list), row = rows[rows.length >> 1];
    if (rows.reduce((height, one) => height + one.offsetHeight, 0) < pane.clientHeight / 2) continue;
    if (row.matches("tr, [role=row]")) return "";
    const shared = [...row.classList].find(name => rows.every(one => one.classList.contains(name)));
    const named = one => one.id ? `#${CSS.escape(one.id)}`
      : one.classList.length ? `.${CSS.escape(one.classList[0])}`
      : one.parentElement ? `${named(one.parentElement)} > ${one.localName}` : one.localName;
    return `${named(list)} > ${shared ? `.${CSS.escape(shared)}` : row.localName}`;
  }
  return null;
}"""


async def partial_list_warnings(page: Page, seconds: float, within: Locator | None = None) -> list[str]:
    """For a read of the page, or of one element."""
    frames = [] if within else [frame for frame in page.frames if frame.parent_frame and frame.url]
    places: list[Locator | Frame] = [within or page.main_frame, *frames[:_MAX_FRAMES]]
    for place in places:
        limit = seconds if place is places[0] else _FRAME_SECONDS
        with suppress(ToolError), browser_step("Reading the page", limit):  # The read itself has succeeded.
            if (selector := await place.evaluate(_FIND)) is not None:
                how = f" with selector {selector!r}" if selector else ""
                return [f"The page has a virtual list, which holds only the rows in view. collect_rows{how} gets all."]
    return []
