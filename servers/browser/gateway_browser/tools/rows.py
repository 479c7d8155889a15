"""The tool that reads a whole virtual list."""

from typing import Annotated, Any

from pydantic import Field

from gateway_browser.rows.collecting import Collector
from gateway_browser.rows.view import RowList
from gateway_browser.session import PageState
from gateway_browser.sessions import Sessions
from gateway_browser.tools.arguments import SessionName
from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset

tools = Toolset("browser")


class Rows(PageState):
    count: int
    reached_end: bool
    rows: list[dict[str, Any]]


@tools.tool(
    read_only=False,
    destructive=False,
    open_world=True,
    time_ms=10_000,
    examples=[Example({}, {"count": 1, "reached_end": True, "rows": [{"Item": "Widget", "Stock": "12"}]})],
)
async def collect_rows(
    call: Call[Sessions],
    selector: Annotated[str | None, "The rows, or the grid that holds them. Default: the largest grid."] = None,
    fields: Annotated[
        dict[str, str] | None,
        "A CSS selector inside a row for each name. End one with @name for an attribute. Default: cells by heading.",
    ] = None,
    max_rows: Annotated[int, Field(ge=1, le=100_000), "The most rows to give."] = 10_000,
    wait_ms: Annotated[int, Field(ge=0, le=10_000), "How long to wait for rows to be drawn or to load."] = 1000,
    resume: Annotated[bool, "Go on where the last call stopped, with its selector and fields."] = False,
    session: SessionName = None,
) -> Rows:
    """Get all rows of a virtual list, data grid or infinite feed on the open browser page, by scrolling from its top to
    its end. For tables that draw only the rows in view. rows can go to storage.save_records."""
    async with call.state.use(call, session) as current:
        if not resume:
            found = await RowList.find(current.page, selector, fields or None, current.seconds)
            current.collector = Collector(found, current.activity)
        if (collector := current.collector) is None:
            raise ToolError("invalid_arguments", "There is nothing to resume. Call collect_rows without resume first.")
        rows = await collector.collect(max_rows, wait_ms / 1000, call.progress)
        current.warn(*collector.warnings(rows))
        hidden = current.secrets.hide_within(rows)
        return Rows(**await current.state(), count=len(rows), reached_end=collector.reached_end, rows=hidden)
