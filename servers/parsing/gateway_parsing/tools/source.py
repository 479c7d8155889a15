"""The `html` and `url` arguments that every tool takes."""

from typing import Annotated

from gateway_common.errors import ToolError
from gateway_common.reading.page import Page, Parser
from gateway_common.tools import Call
from gateway_parsing.state import State

Html = Annotated[str | None, "The HTML: a whole page or a fragment. Give this or url."]
Url = Annotated[str | None, "A page to fetch in place of html. Given both, it is only the base of relative links."]
ParserName = Annotated[
    Parser | None, "Who builds the tree: lexbor, as a browser does, or a slower BeautifulSoup parser."
]


async def load_page(call: Call[State], html: str | None, url: str | None, parser: Parser | None = None) -> Page:
    state = call.state
    if url and not html:  # Models often fill an argument that they do not mean to use with "".
        response = await state.fetcher.get_page(url, headers={"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"})
        html, url = await response.text(), response.url
    if html is None:
        raise ToolError("invalid_arguments", "There is no page to read. Give html or url.")
    if len(html) > state.settings.max_html_chars:
        advice = "Send a part, or raise max_html_chars in this server's config."
        raise ToolError("too_large", f"The HTML is over {state.settings.max_html_chars:,} characters. {advice}")
    return Page(html, url or None, parser or state.settings.default_parser)
