"""Tools for articles and other running text."""

from typing import Annotated

from pydantic import Field

from gateway_common.cpu import run_cpu
from gateway_common.errors import ToolError
from gateway_common.reading.article import Article, Format, Metadata, find_article, find_metadata
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.logins import SessionName
from gateway_parsing.prose.keywords import find_keywords
from gateway_parsing.prose.summary import summarize_text
from gateway_parsing.state import State
from gateway_parsing.tools.source import Html, Url, load_page

tools = Toolset("extraction")

Text = Annotated[str | None, Field(max_length=5_000_000), "Plain text. Or give html or url, whose article is read."]

_STORY = "Bees pollinate most fruit crops. It rained on Tuesday. Without bees, fruit crops would fail."
_PAGE = (
    "<title>Bees</title><meta name='author' content='Ann Lee'><meta property='article:published_time' "
    f"content='2024-03-04'><nav>Home</nav><article><p>{_STORY}</p></article>"
)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=100,
    cpu_intensive=True,
    examples=[Example({"html": _PAGE}, {"title": "Bees", "author": "Ann Lee", "date": "2024-03-04", "text": _STORY})],
)
async def extract_article(
    call: Call[State],
    *,
    html: Html = None,
    url: Url = None,
    format_: Annotated[Format, "markdown keeps the headings, emphasis and links."] = "text",
    session: SessionName = None,
) -> Article:
    """Extract the main content of a news article, blog post or documentation page, without ads, navigation and
    comments. Gives the readable text with its title, author and date."""
    return await run_cpu(find_article, await load_page(call, html, url, session), format_)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=50,
    examples=[Example({"html": _PAGE}, {"title": "Bees", "author": "Ann Lee", "date": "2024-03-04"})],
)
async def extract_metadata(
    call: Call[State], *, html: Html = None, url: Url = None, session: SessionName = None
) -> Metadata:
    """Get a page's title, author, publication date, description, language, image, canonical URL and feeds, and all
    its meta tags, such as Open Graph's."""
    return await run_cpu(find_metadata, await load_page(call, html, url, session))


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=30,
    examples=[Example({"text": _STORY, "limit": 2}, ["fruit crops", "bees"])],
)
async def extract_keywords(
    call: Call[State],
    *,
    text: Text = None,
    html: Html = None,
    url: Url = None,
    limit: Annotated[int, Field(ge=1, le=200), "The most keywords to return."] = 10,
    session: SessionName = None,
) -> list[str]:
    """Find the keywords and key phrases that say what a text is about, the most important first."""
    return await run_cpu(find_keywords, await _load_text(call, text, html, url, session), limit)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=30,
    examples=[Example({"text": _STORY, "max_length": 50}, "Bees pollinate most fruit crops.")],
)
async def summarize(
    call: Call[State],
    *,
    text: Text = None,
    html: Html = None,
    url: Url = None,
    max_length: Annotated[int, Field(ge=1), "The most characters in the summary."] = 600,
    max_sentences: Annotated[int | None, Field(ge=1), "The most sentences in the summary."] = None,
    session: SessionName = None,
) -> str:
    """Summarize a text or article. The summary is extractive: the text's most central sentences, word for word and
    in their order. No language model is used."""
    return await run_cpu(summarize_text, await _load_text(call, text, html, url, session), max_length, max_sentences)


async def _load_text(
    call: Call[State], text: str | None, html: str | None, url: str | None, session: str | None
) -> str:
    if not text and (html or url):
        return (await run_cpu(find_article, await load_page(call, html, url, session)))["text"]
    if text is None:
        raise ToolError("invalid_arguments", "There is nothing to read. Give text, html or url.")
    return text
