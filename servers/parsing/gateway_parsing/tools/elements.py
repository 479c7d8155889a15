"""Tools that pick elements by CSS selector."""

from typing import Annotated

from pydantic import Field

from gateway_common.cpu import run_cpu
from gateway_common.tools import Call, Example, Toolset
from gateway_parsing.html.elements import Element, find_elements, find_text
from gateway_parsing.state import State
from gateway_parsing.tools.source import Html, Url, load_page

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
        )
    ],
)
async def find_all(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    selector: Selector,
    limit: Annotated[int | None, Field(ge=1), "The most elements to return. Default: all."] = None,
) -> list[Element]:
    """Parse HTML and extract all elements that match a CSS selector. Gives the tag, text and attributes of each, in
    document order."""
    return await run_cpu(find_elements, await load_page(call.state, html, url), selector, limit)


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
async def find_one(call: Call[State], *, html: Html = None, url: Url = None, selector: Selector) -> Element | None:
    """Get only the first match of a CSS selector in a page, such as its heading, with tag, text and attributes. Gives
    null if nothing matches."""
    found = await run_cpu(find_elements, await load_page(call.state, html, url), selector, 1)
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
) -> str:
    """Get the plain text of a web page or of parts of it, without tags, scripts or styles. Each paragraph, row or
    other block is on its own line."""
    return await run_cpu(find_text, await load_page(call.state, html, url), selector)
