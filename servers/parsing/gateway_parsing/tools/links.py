"""Tools for a page's links."""

from typing import Annotated

from gateway_common.cpu import run_cpu
from gateway_common.reading.links import Link, find_links
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.logins import SessionName
from gateway_parsing.state import State
from gateway_parsing.tools.source import Html, Url, load_page

tools = Toolset("parsing")


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=10,
    examples=[
        Example(
            {"html": "<a href='/product/123'>View Product</a>", "base_url": "https://example.com"},
            [{"url": "https://example.com/product/123", "text": "View Product"}],
        )
    ],
)
async def extract_links(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    base_url: Annotated[str | None, "The address that relative links are resolved against. Default: url."] = None,
    session: SessionName = None,
) -> list[Link]:
    """List the hyperlinks of a web page in order, each with its URL and anchor text. Relative links become absolute
    when the page's address is known."""
    return await run_cpu(find_links, await load_page(call, html, url, session), base_url)
