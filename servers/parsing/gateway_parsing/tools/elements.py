"""Tools that pick elements by CSS selector."""

from typing import Annotated, cast

from pydantic import Field

from gateway_common.cpu import run_cpu
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.logins import SessionName
from gateway_parsing.html.elements import Element, find_attributes, find_elements, find_text
from gateway_parsing.html.fields import Row, find_rows
from gateway_parsing.state import State
from gateway_parsing.tools.source import Html, ParserName, Url, load_page, within_limit

tools = Toolset("parsing")

Selector = Annotated[str, "A CSS selector, such as 'div.price' or 'ul > li a[href]'."]


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=10,
    examples=[
        Example(
            {"html": "<div class='item'>A</div><div class='item'>B</div>", "selector": ".item"},
            [{"tag": "div", "text": "A", "class": "item"}, {"tag": "div", "text": "B", "class": "item"}],
        ),
        Example(
            {
                "html": "<div class='card'><a href='/w'>Widget</a><b>$49.99</b></div>",
                "selector": "div.card",
                "fields": {"name": "a", "link": "a@href", "price": "b"},
            },
            [{"name": "Widget", "link": "/w", "price": "$49.99"}],
        ),
    ],
)
async def find_all(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    selector: Selector,
    limit: Annotated[int | None, Field(ge=1), "The most elements to return. Default: all."] = None,
    fields: Annotated[
        dict[str, str] | None,
        "Turns each match into a row: a name and a selector inside the match for each column. End one with @name "
        "for an attribute, as in {'title': 'h2', 'link': 'a@href', 'id': '@data-id'}. '::price' reads the current "
        "price, and 'a.tag::all' joins all matches.",
    ] = None,
    parser: ParserName = None,
    session: SessionName = None,
) -> list[Row]:
    """Parse HTML and extract all elements that match a CSS selector. Gives the tag, text and attributes of each, in
    document order, or with fields a row for each, such as the name and price of every product card."""
    page = await load_page(call, html, url, session, parser)
    if fields:
        rows = await run_cpu(find_rows, page, selector, fields, limit and limit + 1)
    else:
        rows = cast(list[Row], await run_cpu(find_elements, page, selector, limit and limit + 1))
    return within_limit(call, rows, limit)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=10,
    examples=[
        Example(
            {"html": "<h1 class='product-title'>Widget Pro</h1>", "selector": "h1.product-title"},
            {"tag": "h1", "text": "Widget Pro", "class": "product-title"},
        )
    ],
)
async def find_one(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    selector: Selector,
    parser: ParserName = None,
    session: SessionName = None,
) -> Element | None:
    """Get only the first match of a CSS selector in a page, such as its heading, with tag, text and attributes. Gives
    null if nothing matches."""
    found = await run_cpu(find_elements, await load_page(call, html, url, session, parser), selector, 1)
    return found[0] if found else None


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=10,
    examples=[
        Example(
            {"html": "<nav>Menu</nav><main><h1>News</h1><p>It <b>works</b>.</p></main>", "selector": "main"},
            "News\nIt works.",
        )
    ],
)
async def extract_text(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    selector: Annotated[str | None, "A CSS selector for the parts to read. Default: the whole body."] = None,
    parser: ParserName = None,
    session: SessionName = None,
) -> str:
    """Get the plain text of a web page or of parts of it, without tags, scripts or styles. Each paragraph, row or
    other block is on its own line."""
    return await run_cpu(find_text, await load_page(call, html, url, session, parser), selector)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=10,
    examples=[
        Example(
            {"html": "<img src='a.png' alt='A'><img src='b.png'>", "selector": "img", "attrs": ["src", "alt"]},
            [{"src": "a.png", "alt": "A"}, {"src": "b.png", "alt": None}],
        )
    ],
)
async def extract_attributes(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    selector: Selector,
    attrs: Annotated[list[str] | None, "The attributes to read. Default: all that each element has."] = None,
    parser: ParserName = None,
    session: SessionName = None,
) -> list[Row]:
    """Get the values of attributes, such as src, href or data-id, from the tags that you select. One that a tag
    lacks is null."""
    return await run_cpu(find_attributes, await load_page(call, html, url, session, parser), selector, attrs)
