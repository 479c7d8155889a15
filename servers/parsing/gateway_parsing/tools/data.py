"""Tools that turn a page into structured data."""

from typing import Annotated

from pydantic import Field

from gateway_common.cpu import run_cpu
from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.logins import SessionName
from gateway_parsing.data.harvest import Harvest, Kind, Wanted, harvest
from gateway_parsing.data.tables import Table, find_tables
from gateway_parsing.smart.extract import Finding, find_field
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
    session: SessionName = None,
) -> list[Table]:
    """Parse all HTML tables of a page into caption, headers and rows, in document order. Merged cells (rowspan and
    colspan) are filled in, and stacked headers are joined."""
    tables, following = await run_cpu(find_tables, await load_page(call, html, url, session), include_grid)
    if following.url:
        call.warn(f"There is a next page, {following.url}. To read on, use extract_data with max_pages.")
    elif following.warning:
        call.warn(following.warning)
    return tables


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=50,
    examples=[
        Example(
            {"html": "<h1>Widget</h1><span class='product-price'>$49.99</span>", "field_name": "price"},
            {"value": "$49.99", "selector": "span.product-price", "amount": 49.99, "currency": "$"},
        )
    ],
)
async def smart_extract(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    field_name: Annotated[
        str, Field(min_length=1, max_length=200), "What to find, such as price, title, sku, author or battery life."
    ],
    session: SessionName = None,
) -> Finding:
    """Find one value on a page by its name, without a selector: a product's price, brand or rating, or any labelled
    field. Weighs schema.org data, meta tags, labels, class names and patterns. Gives the value, a confidence and
    where it was found; the value is null if the page has no evidence."""
    return await run_cpu(find_field, await load_page(call, html, url, session), field_name)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=200,
    cpu_intensive=True,
    examples=[
        Example(
            {"html": _TABLE, "extract_type": "table"},
            {"type": "table", "tables": [{"rows": [{"Product": "Widget", "Price": "$49.99"}]}]},
        )
    ],
)
async def extract_data(
    call: Call[State],
    *,
    url: Url = None,
    html: Html = None,
    extract_type: Annotated[Kind, "What to extract. records finds repeated cards; auto gives every kind."] = "auto",
    selectors: Annotated[
        dict[str, str] | None, "For fields: a CSS selector for each name. End one with @name for an attribute."
    ] = None,
    max_items: Annotated[int, Field(ge=1), "The most rows, items or values in any one list of the result."] = 100,
    max_pages: Annotated[int, Field(ge=1, le=100), "Follow next-page links until this many pages are read."] = 1,
    reasoning: Annotated[str | None, "Why the data is wanted. It does not change the result."] = None,
    session: SessionName = None,
) -> Harvest:
    """Scrape structured data from a web page as JSON: tables, lists, fields by CSS selector, JSON-LD, microdata, or
    records, the repeated cards of a product listing or of search results. Can follow pagination across pages."""
    if extract_type == "fields" and not selectors:
        raise ToolError("invalid_arguments", "fields needs selectors, such as {'price': '.price'}. Or use auto.")
    wanted = Wanted(extract_type, selectors or {}, max_items)
    page = await load_page(call, html, url, session)
    total = await run_cpu(harvest, page, wanted, None)
    visited, has_failed = {url, page.url}, False
    while (following := total["next_url"]) and following not in visited and total["pages"] < max_pages:
        if total["truncated"] and extract_type != "auto":  # There, one full list says nothing of the others.
            break
        await call.progress(total["pages"], max_pages, "Following the next page")
        try:
            page = await load_page(call, None, following, session)
            if page.url not in visited:
                total = await run_cpu(harvest, page, wanted, total)
        except ToolError as error:
            advice = "Call again with next_url as url to go on."
            total["warnings"].append(f"Stopped before page {total['pages'] + 1}: {error} {advice}")
            has_failed = True
            break
        visited |= {following, page.url}
    if total["next_url"] in visited:
        total["next_url"] = None
    if extract_type == "records" and not total["records"]:
        call.warn("No repeated cards were found. Try extract_type auto, or find_all with a selector from parse_html.")
    if total["truncated"]:
        call.warn(f"A list was cut at {max_items:,} items. Raise max_items to get the rest.")
    if total["next_url"] and not has_failed:
        limit = "max_pages" if total["pages"] == max_pages else "max_items"
        call.warn(f"The next page was not read. Raise {limit}, or call again with next_url as url.")
    return total
