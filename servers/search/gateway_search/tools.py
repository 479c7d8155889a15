"""The tools."""

import logging
import time
from typing import Annotated

import anyio
from pydantic import Field

from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.logins import SessionName, find_login
from gateway_search.chain import Found
from gateway_search.outcomes import Query, SafeSearch, TimeRange, one_line
from gateway_search.results import ImageResult, ImageResults, PageContent, Result, Results, Summary
from gateway_search.settings import EngineName
from gateway_search.state import State

logger = logging.getLogger(__name__)

tools = Toolset("search")

MAX_QUERY_CHARS = 2000

Words = Annotated[str, "A question or keywords, of up to 2,000 characters."]
Limit = Annotated[int, Field(ge=1, le=10), "The most results."]
Order = Annotated[list[EngineName] | None, "The engines to try, in order. Default: the configured order."]
Timeout = Annotated[float | None, Field(gt=0, le=120), "Seconds for each engine. Default: 15, or as configured."]
Region = Annotated[str | None, Field(pattern=r"^[A-Za-z]{2}[-_][A-Za-z]{2}$"), "A language and country, such as de-DE."]
Safety = Annotated[SafeSearch, "How firmly to filter adult content."]


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=1500,
    examples=[
        Example(
            {"query": "blue widgets", "limit": 1},
            {
                "count": 1,
                "results": [{"title": "Widgets", "url": "https://example.com/widgets", "snippet": "In blue."}],
            },
        )
    ],
)
async def web_search(
    call: Call[State],
    query: Words,
    limit: Limit = 5,
    include_content: Annotated[bool, "Also fetch the main text of each result. Slower."] = False,
    engine_order: Order = None,
    timeout_s: Timeout = None,
    max_content_chars: Annotated[int, Field(ge=1), "With include_content: the most text for each result."] = 3500,
    time_range: Annotated[TimeRange | None, "Only pages from the past day, week, month or year."] = None,
    region: Region = None,
    safe_search: Safety = "moderate",
) -> Results:
    """Search the web and get ranked results with title, URL and snippet, ready to cite, and optionally each page's
    text. Needs no API key. If an engine fails the next is tried, and attempts says why."""
    started = time.monotonic()
    seconds = timeout_s or call.state.settings.navigation_timeout_s
    asked = Query(_checked(query), limit, seconds, False, region, safe_search, time_range)
    found = await call.state.chain.search(asked, engine_order, call.progress)
    results = [Result(title=hit.title, url=hit.url, snippet=hit.snippet, engine=found.engine) for hit in found.hits]
    if include_content:
        async with anyio.create_task_group() as fetches:
            for result in results:
                fetches.start_soon(_add_content, call, result, max_content_chars, seconds)
    return Results(**_summary(asked, found, started), results=results)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=1500,
    examples=[
        Example(
            {"query": "blue widgets", "limit": 1},
            {"results": [{"url": "https://example.com/widget.png", "page_url": "https://example.com/widgets"}]},
        )
    ],
)
async def search_images(
    call: Call[State],
    query: Words,
    limit: Limit = 5,
    engine_order: Order = None,
    timeout_s: Timeout = None,
    region: Region = None,
    safe_search: Safety = "moderate",
) -> ImageResults:
    """Search the web for pictures and photos. Gives each image's URL, its thumbnail and the page that it is on."""
    started = time.monotonic()
    seconds = timeout_s or call.state.settings.navigation_timeout_s
    asked = Query(_checked(query), limit, seconds, True, region, safe_search)
    found = await call.state.chain.search(asked, engine_order, call.progress)
    results = [
        ImageResult(
            title=hit.title,
            url=hit.image_url or "",
            page_url=hit.url,
            thumbnail_url=hit.thumbnail_url or None,
            engine=found.engine,
        )
        for hit in found.hits
    ]
    return ImageResults(**_summary(asked, found, started), results=results)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=800,
    examples=[
        Example(
            {"url": "https://example.com/widgets", "max_chars": 16},
            {"title": "Widgets", "text": "Our blue widgets", "text_chars": 16, "next_offset": 16},
        )
    ],
)
async def get_page_content(
    call: Call[State],
    url: Annotated[str, "The http(s) address of a page or a document."],
    max_chars: Annotated[int, Field(ge=1), "The most text to return."] = 10_000,
    offset: Annotated[int, Field(ge=0), "Where to start. Pass the last call's next_offset to read on."] = 0,
    session: SessionName = None,
) -> PageContent:
    """Read the main text of a web page, a PDF or an office document at a known URL, without menus and ads. Scripts are
    not run."""
    started = time.monotonic()
    login = await find_login(call.caller, session)
    reading = await call.state.reader.read(url, call.caller, login, continuing=offset > 0)
    whole = reading.content.text
    text = whole[offset : offset + max_chars]
    next_offset = offset + max_chars if offset + max_chars < len(whole) else None
    if next_offset:
        call.warn(f"The text is cut. It has {len(whole):,} characters; set offset={next_offset} to read on.")
    return PageContent(
        url=url,
        final_url=reading.final_url,
        title=reading.content.title,
        text=text,
        text_chars=len(text),
        total_chars=len(whole),
        next_offset=next_offset,
        warnings=list(reading.content.warnings),
        duration_s=_since(started),
    )


def _checked(query: str) -> str:
    if len(query) > MAX_QUERY_CHARS:
        raise ToolError("invalid_query", f"The query is over {MAX_QUERY_CHARS:,} characters. Shorten it.")
    if not (text := one_line(query)):
        raise ToolError("invalid_query", "The query is empty. Give a question or some keywords.")
    return text


async def _add_content(call: Call[State], result: Result, max_chars: int, seconds: float) -> None:
    text = ""
    try:
        with anyio.fail_after(seconds):
            content = (await call.state.reader.read(result["url"], call.caller)).content
        text = content.text
        if content.warnings:
            result["content_warnings"] = list(content.warnings)
    except TimeoutError:
        result["content_error"] = f"timeout: The page took over {seconds:g} seconds. Try get_page_content."
    except ToolError as error:
        result["content_error"] = str(error)
    except Exception as error:  # The other results are still good.
        logger.exception("A result's page could not be read")
        result["content_error"] = f"extraction_failed: Reading the page failed with {type(error).__name__}."
    result["content"] = text[:max_chars]
    result["content_chars"] = len(result["content"])
    if len(text) > max_chars:
        result["content_next_offset"] = max_chars


def _summary(query: Query, found: Found, started: float) -> Summary:
    return Summary(
        query=query.text,
        engine=found.engine,
        count=len(found.hits),
        attempts=found.attempts,
        warnings=query.warnings,
        duration_s=_since(started),
    )


def _since(started: float) -> float:
    return round(time.monotonic() - started, 3)
