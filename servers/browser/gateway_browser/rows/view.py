"""Reads the rows that a list shows at its present scroll position."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Self

from playwright.async_api import JSHandle, Locator, Page

from gateway_browser.rows.joining import Row
from gateway_common.browser.elements import find_all
from gateway_common.browser.failures import browser_step
from gateway_common.browser.pane import Pane
from gateway_common.errors import ToolError

_ROWS = ":is([role=row], tr):not(thead *):not(:has([role=columnheader])):not(tr:not(:has(td)))"
_FIND_SECONDS = 5
_MOST_NUMEROUS = """rows => {
  const grids = rows.map(row => row.closest("[role$=grid], [role=table]") ?? row.closest("table")), counts = new Map();
  for (const grid of grids) counts.set(grid, (counts.get(grid) ?? 0) + 1);
  const most = Math.max(...counts.values());
  return grids.flatMap((grid, index) => (counts.get(grid) === most ? [index] : []))[most >> 1];
}"""
_GRID = """row => row.closest("[role$=grid], [role=table]") ?? row.closest("table") ?? row.getRootNode()"""
_READ = files(__package__).joinpath("read.js").read_text("utf-8")
_SCROLL = """async (pane, top) => {
  const origin = getComputedStyle(pane).flexDirection === "column-reverse" ? pane.scrollHeight - pane.clientHeight : 0;
  if (top !== null) pane.scrollTo({top: top - origin, behavior: "instant"});
  await new Promise(done => { requestAnimationFrame(() => setTimeout(done)); setTimeout(done, 100); });
}"""


@dataclass(frozen=True)
class View:
    rows: list[Row]
    columns: dict[str, str]
    """The heading of each key of the rows' cells."""
    declared: int
    """How many rows the grid says that it has, or 0."""
    declared_columns: int
    top: float
    visible: int
    height: int

    @property
    def at_bottom(self) -> bool:
        return self.top + self.visible >= self.height - 2


@dataclass(frozen=True)
class RowList:
    rows: Locator
    pane: Pane
    grid: JSHandle
    is_one_grid: bool
    fields: dict[str, str] | None
    seconds: float

    @classmethod
    async def find(cls, page: Page, selector: str | None, fields: dict[str, str] | None, seconds: float) -> Self:
        """`selector` names the rows, or a grid that holds them. Without one, the largest grid or table is taken."""
        try:
            rows = await find_all(page, selector or _ROWS, _FIND_SECONDS)
        except ToolError as error:
            if selector or error.code != "not_found":
                raise
            raise ToolError("not_found", "The page shows no table or grid. Give a selector for the rows.") from None
        with browser_step("Finding the rows", seconds):
            if is_holder := bool(selector and await rows.count() == 1 and await rows.locator(_ROWS).count()):
                rows = rows.locator(_ROWS)
            shown = rows.filter(visible=True)
            sample = shown.nth(await shown.evaluate_all(_MOST_NUMEROUS))
            grid = await sample.evaluate_handle(_GRID)
        return cls(
            rows, await Pane.find(sample, seconds, clipped=True), grid, is_holder or not selector, fields, seconds
        )

    async def view(self, top: float | None = None) -> View:
        """What shows after the next frame, and after scrolling to `top` if that is given."""
        await self.pane.evaluate(_SCROLL, top)
        with browser_step("Reading the rows", self.seconds, "invalid_selector"):
            arguments = [self.pane.element, self.grid, self.is_one_grid, self.fields]
            seen: dict[str, Any] = await self.rows.evaluate_all(_READ, arguments)
        return View([Row(**row) for row in seen.pop("rows")], **seen)
