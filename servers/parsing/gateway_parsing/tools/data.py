"""Tools that turn a page into structured data."""

from typing import Annotated

from gateway_common.cpu import run_cpu
from gateway_common.tools import Call, Example, Toolset
from gateway_parsing.html.tables import Table, find_tables
from gateway_parsing.state import State
from gateway_parsing.tools.source import Html, Url, load_page

tools = Toolset("parsing")

_TABLE = "<table><tr><th>Product<th>Price<tr><td>Widget<td>$49.99</table>"


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=20,
    examples=[
        Example({"html": _TABLE}, [{"caption": None, "headers": ["Product", "Price"], "rows": [["Widget", "$49.99"]]}])
    ],
)
async def extract_tables(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    include_grid: Annotated[bool, "Also give grid: every row as it is shown, header rows included."] = False,
) -> list[Table]:
    """Parse all HTML tables of a page into caption, headers and rows, in document order. Merged cells (rowspan and
    colspan) are filled in, and stacked headers are joined."""
    return await run_cpu(find_tables, await load_page(call.state, html, url), include_grid)
