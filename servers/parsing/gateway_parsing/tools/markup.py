"""Tools that give a page back in another form."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from gateway_common.cpu import run_cpu
from gateway_common.reading.markdown import find_markdown
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.logins import SessionName
from gateway_parsing.html.rewriting import Markup, clean, sanitize
from gateway_parsing.html.splitting import split
from gateway_parsing.state import State
from gateway_parsing.tools.source import Html, Url, load_page

tools = Toolset("parsing")


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=20,
    examples=[Example({"html": "<p>Hi<script>track()</script><!-- ad --></p>"}, {"html": "<p>Hi</p>"})],
)
async def clean_html(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    remove: Annotated[Sequence[str], "The tags or CSS selectors to remove."] = ("script", "style", "noscript"),
    session: SessionName = None,
) -> Markup:
    """Remove scripts, styles, comments or other unwanted elements, such as navigation and ads, from HTML. To make
    untrusted HTML safe, use sanitize_html."""
    return await run_cpu(clean, await load_page(call, html, url, session), list(remove))


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=30,
    examples=[
        Example(
            {"html": "<p onclick='x()'><b>Hi</b> <i>you</i></p>", "allowed_tags": ["p", "b"]},
            {"html": "<p><b>Hi</b> you</p>"},
        )
    ],
)
async def sanitize_html(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    allowed_tags: Annotated[list[str] | None, "The tags to keep. Default: common formatting and structure."] = None,
    allowed_attributes: Annotated[list[str] | None, "The attributes to keep. Default: href, src, alt and such."] = None,
    session: SessionName = None,
) -> Markup:
    """Make untrusted HTML safe to display, against XSS. Keeps only allowed tags and attributes, and drops scripts,
    event handlers and javascript: links."""
    return await run_cpu(sanitize, await load_page(call, html, url, session), allowed_tags, allowed_attributes)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=50,
    examples=[Example({"html": "<h1>News</h1><p>See <a href='/a'>this</a>.</p>"}, "# News\n\nSee [this](/a).")],
)
async def to_markdown(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    selector: Annotated[str | None, "A CSS selector for the parts to convert. Default: the whole body."] = None,
    session: SessionName = None,
) -> str:
    """Convert a web page or HTML to Markdown, keeping headings, links, lists, tables and code blocks."""
    return await run_cpu(find_markdown, await load_page(call, html, url, session), selector)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=50,
    examples=[Example({"html": "<p>First</p><p>Second</p>", "chunk_size": 20}, ["<p>First</p>", "<p>Second</p>"])],
)
async def split_html(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    chunk_size: Annotated[int, Field(ge=10), "The most characters in a chunk."] = 50_000,
    session: SessionName = None,
) -> list[str]:
    """Split large HTML into chunks at element boundaries, for batch processing. An element that fits in a chunk is
    never cut, and the chunks joined are the original. The other tools need no splitting."""
    return await run_cpu(split, await load_page(call, html, url, session), chunk_size)
