"""Tools that examine a page's tree."""

from typing import Annotated

from pydantic import Field

from gateway_common.cpu import TIME_LIMIT, run_cpu
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.logins import SessionName
from gateway_parsing.html.outline import Outline, find_outline
from gateway_parsing.html.validity import Validity, check
from gateway_parsing.html.xpath import Found, query
from gateway_parsing.state import State
from gateway_parsing.tools.source import Html, ParserName, Url, load_page, within_limit

tools = Toolset("parsing")

_VALIDATED_CHARS_PER_SECOND = 100_000  # html5lib is pure Python, and this is its pace on a busy machine.
_MAX_VALIDATION_SECONDS = 100  # Under this tool's timeout in the manifest.


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=50,
    examples=[
        Example(
            {"html": "<h1>Shop</h1><div class='card'>Tea</div><div class='card'>Jam</div>"},
            {"outline": 'body\n h1 "Shop"\n div.card ×2 "Tea"', "truncated": False},
        )
    ],
)
async def parse_html(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    parser: ParserName = None,
    selector: Annotated[str | None, "A CSS selector for the part to look into. Default: the body."] = None,
    max_chars: Annotated[int, Field(ge=200, le=100_000), "The longest outline."] = 6000,
    session: SessionName = None,
) -> Outline:
    """Get a short outline of a page's DOM tree, to see its structure and choose selectors. Each line has an element's
    selector, how often it repeats, and a sample of its text."""
    return await run_cpu(find_outline, await load_page(call, html, url, session, parser), selector, max_chars)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=20,
    examples=[Example({"html": "<a href='/a'>A</a><a href='/b'>B</a>", "xpath": "//a/@href"}, ["/a", "/b"])],
)
async def xpath_query(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    xpath: Annotated[str, "An XPath 1.0 expression, such as //h2/text() or count(//a)."],
    limit: Annotated[int | None, Field(ge=1), "The most matches to return. Default: all."] = None,
    session: SessionName = None,
) -> Found:
    """Evaluate an XPath expression on HTML, or on XML such as a feed or sitemap. Gives a list of elements (tag, text
    and attributes) or strings, or the one value of a function such as count()."""
    found = await run_cpu(query, await load_page(call, html, url, session), xpath, limit and limit + 1)
    return within_limit(call, found, limit) if isinstance(found, list) else found


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=300,
    cpu_intensive=True,
    examples=[
        Example({"html": "<p>Hi</span></p>"}, {"valid": False, "errors": [{"line": 1, "code": "unexpected-end-tag"}]})
    ],
)
async def validate_html(
    call: Call[State], *, html: Html = None, url: Url = None, session: SessionName = None
) -> Validity:
    """Check whether HTML is well-formed. Lists syntax errors, such as unclosed, stray or misnested tags, with their
    line and column."""
    page = await load_page(call, html, url, session)
    seconds = min(max(TIME_LIMIT, len(page.html) / _VALIDATED_CHARS_PER_SECOND), _MAX_VALIDATION_SECONDS)
    return await run_cpu(check, page, seconds=seconds)
