"""The `html` and `url` arguments that every tool takes."""

from typing import Annotated, TypeVar

from gateway_common.errors import ToolError
from gateway_common.reading.fetching import fetch_page
from gateway_common.reading.page import Page, Parser
from gateway_common.tools import Call
from gateway_common.web.logins import find_login
from gateway_parsing.state import State

Match = TypeVar("Match")

Html = Annotated[str | None, "The HTML: a whole page or a fragment. Give this or url."]
Url = Annotated[str | None, "A page to fetch in place of html. Given both, it is only the base of relative links."]
ParserName = Annotated[
    Parser | None, "Who builds the tree: lexbor, as a browser does, or a slower BeautifulSoup parser."
]


async def load_page(
    call: Call[State], html: str | None, url: str | None, session: str | None, parser: Parser | None = None
) -> Page:
    state = call.state
    if url and not html:  # Models often fill an argument that they do not mean to use with "".
        fetched = await fetch_page(state.fetcher, url, await find_login(call.caller, session))
        call.warn(*fetched.warnings)
        html, url = fetched.html, fetched.url
    if html is None:
        raise ToolError("invalid_arguments", "There is no page to read. Give html or url.")
    if len(html) > state.settings.max_html_chars:
        advice = "Send a part, or raise max_html_chars in this server's config."
        raise ToolError("too_large", f"The HTML is over {state.settings.max_html_chars:,} characters. {advice}")
    return Page(html, url or None, parser or state.settings.default_parser)


def within_limit(call: Call[State], matches: list[Match], limit: int | None) -> list[Match]:
    """Search for one match more than `limit`, and this tells the caller if there was one."""
    if limit and len(matches) > limit:
        call.warn(f"There are more matches than the {limit:,} given. Raise limit, or leave it out, to get them all.")
    return matches[:limit]
