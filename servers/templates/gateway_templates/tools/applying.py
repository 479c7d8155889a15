"""Tools that read a page."""

from typing import Annotated

from gateway_common.cpu import run_cpu
from gateway_common.errors import ToolError
from gateway_common.templates.template import Region
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.logins import SessionName
from gateway_templates import reports
from gateway_templates.state import State
from gateway_templates.tools.arguments import (
    Attribute,
    Css,
    ExtractArgument,
    Html,
    MatchesArgument,
    TemplateId,
    Url,
    XPath,
    load_page,
    load_with_regions,
)

tools = Toolset("parsing")

_KETTLE = "<li><h2>Kettle</h2><b class='price'>$24.50</b></li>"
_MUG = "<li><h2>Mug</h2></li>"


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=15,
    examples=[
        Example(
            {"template_id": "Product", "html": _KETTLE, "url": "https://example.com/kettle"},
            {"data": {"title": "Kettle", "price": 24.5}, "metadata": {"regions_successful": 2, "errors": []}},
        )
    ],
)
async def apply_template(
    call: Call[State], template_id: TemplateId, html: Html = None, url: Url = None, session: SessionName = None
) -> reports.Applied:
    """Extract one record from a web page with a saved template. A region that no longer matches is null in data, and
    is explained in metadata.errors; if it is required, the call fails."""
    template = await load_with_regions(call.state, template_id)
    applied, read = await run_cpu(reports.apply, template, await load_page(call, html, url, session))
    applied["metadata"]["warnings"] += await call.state.remember(template, read)
    return applied


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=30,
    examples=[
        Example(
            {"template_id": "Product", "html": _KETTLE + _MUG, "root_selector": "li"},
            {
                "total_matched": 2,
                "results": [{"data": {"title": "Kettle", "price": 24.5}}, {"data": {"title": "Mug", "price": None}}],
                "metadata": {"errors": ["price (1 of 2 items): Nothing matches .price."]},
            },
        )
    ],
)
async def extract_batch(
    call: Call[State],
    template_id: TemplateId,
    root_selector: Annotated[str, "The CSS selector, or an XPath from //, of each item's container."],
    html: Html = None,
    url: Url = None,
    session: SessionName = None,
) -> reports.Batch:
    """Extract a record from each repeated item of a web page, such as product cards, list entries or table rows, with
    a saved template. The records are results[].data."""
    template = await load_with_regions(call.state, template_id)
    batch, read = await run_cpu(
        reports.apply_to_items, template, await load_page(call, html, url, session), root_selector
    )
    batch["metadata"]["warnings"] += await call.state.remember(template, read)
    return batch


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=10,
    examples=[
        Example(
            {"html": _KETTLE + _MUG, "selector_xpath": "//h2"},
            {"selector_type": "xpath", "valid": True, "matched": True, "match_count": 2, "preview": ["Kettle", "Mug"]},
        )
    ],
)
async def inspect_selector(
    call: Call[State],
    html: Html = None,
    selector_css: Css = None,
    selector_xpath: XPath = None,
    attribute: Attribute = None,
    url: Url = None,
    session: SessionName = None,
) -> reports.Inspection:
    """Test a CSS selector or an XPath on a page before saving it: whether it is valid, how many elements it matches,
    and a preview of the first five."""
    if not selector_css and not selector_xpath:
        raise ToolError("invalid_arguments", "There is no selector to test. Give selector_css or selector_xpath.")
    region = Region(name="selector", selector_css=selector_css, selector_xpath=selector_xpath, attribute=attribute)
    return await run_cpu(reports.inspect, region, await load_page(call, html, url, session))


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=15,
    examples=[
        Example(
            {"html": _KETTLE + _MUG, "root_selector": "li", "selector_css": "b", "transformations": ["ParsePrice"]},
            {"values": [24.5, None], "total": 2, "problem": "No value in 1 of 2 items. Nothing matches b."},
        )
    ],
)
async def preview_region(
    call: Call[State],
    html: Html = None,
    url: Url = None,
    root_selector: Annotated[str | None, "Read the region from each item that this matches."] = None,
    selector_css: Css = None,
    selector_xpath: XPath = None,
    transformations: Annotated[list[str] | None, "As in add_region."] = None,
    attribute: Attribute = None,
    extract: ExtractArgument = "text",
    matches: MatchesArgument = "auto",
    session: SessionName = None,
) -> reports.Preview:
    """Try a region of a scraping template on a page without saving it: the values that it would give after its
    transformations, for the page or for each of the first 20 items."""
    region = Region(
        name="preview",
        selector_css=selector_css,
        selector_xpath=selector_xpath,
        attribute=attribute,
        extract=extract,
        matches=matches,
        transformations=transformations or [],
    )
    return await run_cpu(reports.preview, region, await load_page(call, html, url, session), root_selector)
