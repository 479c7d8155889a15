"""The tools that use a stored crawl."""

import json
from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gateway_common.config import data_dir
from gateway_common.cpu import run_cpu
from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset
from gateway_crawl import exports
from gateway_crawl.addresses import canonical
from gateway_crawl.database import Database, open_database
from gateway_crawl.diffs import difference
from gateway_crawl.library import Library, file_name
from gateway_crawl.pages import Change, Hit, Pages
from gateway_crawl.passages import query_for
from gateway_crawl.state import State

tools = Toolset("crawl")

Name = Annotated[str, Field(min_length=1), "The crawl's name."]

_PAGE = "https://example.com/docs/descaling"
_UNFINISHED = "This crawl is unfinished, so pages may be missing. Call crawl again to go on."


class Found(TypedDict):
    passages: list[Hit]


class Text(TypedDict):
    url: str
    title: str
    markdown: NotRequired[str]
    diff: NotRequired[str]
    next_offset: int | None
    changed_at: str
    records: NotRequired[list[dict[str, Any]]]
    warnings: list[str]


class Entry(TypedDict):
    url: str
    title: str | None
    change: Change | None


class Summary(TypedDict):
    name: str
    url: str
    pages: int
    complete: bool
    crawled_at: str
    entries: NotRequired[list[Entry]]


class Listing(TypedDict):
    crawls: list[Summary]


class Deleted(TypedDict):
    deleted: str


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=20,
    examples=[
        Example(
            {"name": "docs", "query": "How often should I descale it?", "limit": 1},
            {"passages": [{"url": _PAGE, "heading": "Descaling", "text": "Descale the kettle once a month."}]},
        )
    ],
)
async def search(
    call: Call[State],
    name: Name,
    query: Annotated[str, "A question, or some words."],
    limit: Annotated[int, Field(ge=1, le=100), "The most passages to give."] = 5,
) -> Found:
    """Answer a question from a crawled site: a full-text search of its stored pages and documents gives the best
    passages, each with its URL and heading. Call crawl first."""
    if not query_for(query):
        raise ToolError("invalid_query", "The query has no letter or digit. Give the words to look for.")
    async with Library(call.caller).open(name.strip()) as database:
        hits = await database.run(Pages(database).search, query, limit)
        await _warn_if_unfinished(call, database)
    if not hits:
        call.warn("No page has any of these words. Try the words that the site itself would use.")
    return Found(passages=hits)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=10,
    examples=[Example({"name": "docs", "url": _PAGE}, {"markdown": "# Descaling\n\nDescale the kettle once a month."})],
)
async def read(
    call: Call[State],
    name: Name,
    url: Annotated[str, "The page's address, whole or relative to the crawl's."],
    changes: Annotated[bool, "Give a diff of the page's last change, in place of its text."] = False,
    offset: Annotated[int, Field(ge=0), "The character to start at, from next_offset."] = 0,
    max_chars: Annotated[int, Field(ge=1), "The most characters to give."] = 15_000,
) -> Text:
    """Read one stored page of a crawl as Markdown, or see what changed in it. Nothing is fetched."""
    async with Library(call.caller).open(name.strip()) as database:
        page = await database.run(_find_page, database, url)
    text, warnings = page["markdown"], json.loads(page["warnings"])
    if changes and page["previous"] is None:
        text, warnings = "", [*warnings, "The page has not changed since it was first kept."]
    elif changes:
        text = await run_cpu(difference, page["previous"], text)
        warnings += [] if text else ["Only the page's records changed."]
    end = offset + max_chars
    next_offset = end if end < len(text) else None
    found = Text(
        url=page["url"], title=page["title"], next_offset=next_offset, changed_at=page["changed_at"], warnings=warnings
    )
    if changes:
        found["diff"] = text[offset:end]
    else:
        found["markdown"] = text[offset:end]
    if page["records"]:
        found["records"] = json.loads(page["records"])
    return found


@tools.tool(
    read_only=False,
    open_world=False,
    time_ms=200,
    examples=[Example({"name": "docs", "path": "docs.md"}, {"format": "markdown", "count": 2})],
)
async def export(
    call: Call[State],
    name: Name,
    path: Annotated[str | None, "A file or folder in the export folder. Default: the crawl's name."] = None,
    format: Annotated[
        exports.Format | None,
        "markdown is one file, folder a file for each page, jsonl a line for each page, and records a line for each "
        "record of the template. Default: by the path's ending, else markdown.",
    ] = None,
    overwrite: Annotated[bool, "Replace what is there."] = False,
) -> exports.Export:
    """Save all pages and documents of a crawled site in one Markdown file, in a folder, or as JSON Lines."""
    kind, root = format or exports.format_for(path), call.state.settings.export_dir or data_dir("crawl") / "exports"
    path = path or file_name(name.strip()) + exports.SUFFIXES[kind]
    async with Library(call.caller).open(name.strip()) as database:
        if kind == "records" and not (await database.run(database.facts))["plan"]["template"]:
            raise ToolError("invalid_arguments", "This crawl has no records. Call crawl again with a template.")
        await _warn_if_unfinished(call, database)
        return await database.run(exports.export, Pages(database), root, path, kind, overwrite)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=10,
    examples=[Example({}, {"crawls": [{"name": "docs", "url": "https://example.com/docs/", "pages": 2}]})],
)
async def list_(
    call: Call[State], name: Annotated[str | None, "Show only this crawl, with its pages and their changes."] = None
) -> Listing:
    """List your stored crawls of websites, or the pages of one."""
    library, crawls = Library(call.caller), []
    if name:
        async with library.open(name.strip()) as database:
            return Listing(crawls=await database.run(_summaries, database, True))
    for path in library.paths():
        try:
            async with open_database(path) as database:
                crawls += await database.run(_summaries, database, False)
        except ToolError as error:
            call.warn(error.message)
    return Listing(crawls=sorted(crawls, key=lambda crawl: crawl["name"]))


@tools.tool(read_only=False, open_world=False, time_ms=10, examples=[Example({"name": "docs"}, {"deleted": "docs"})])
async def delete(call: Call[State], name: Name) -> Deleted:
    """Delete a stored crawl with all its pages. Files that were exported stay."""

    async def refuse() -> None:
        raise ToolError("crawl_running", f"The crawl {name!r} is running. Cancel that call, or wait for it.")

    library, name = Library(call.caller), name.strip()
    await library.require(name)
    async with library.locked(name, refuse):
        library.remove(name)
    return Deleted(deleted=name)


async def _warn_if_unfinished(call: Call[State], database: Database) -> None:
    if not (await database.run(database.facts))["complete"]:
        call.warn(_UNFINISHED)


def _find_page(database: Database, url: str) -> Any:
    pages, address = Pages(database), canonical(url, database.facts()["folder"]) or ""
    alike = pages.alike(address)
    page = pages.get(address) or (pages.get(alike[0]) if alike and "?" not in address + alike[0] else None)
    if page is None:
        advice = f"It has {', '.join(alike)}." if alike else "Call list with its name to see its pages."
        was = "no longer has" if pages.change_of(address) == "removed" else "does not have"
        raise ToolError("unknown_page", f"The crawl {was} {url[:200]}. {advice}")
    return page


def _summaries(database: Database, with_entries: bool) -> list[Summary]:
    """None for a crawl that has not yet read its start page."""
    if "plan" not in (facts := database.facts()):
        return []
    pages = Pages(database)
    summary = Summary(
        name=facts["name"],
        url=facts["plan"]["url"],
        pages=pages.count(),
        complete=facts["complete"],
        crawled_at=facts["crawled_at"],
    )
    if with_entries:
        kept = database.execute("SELECT url, title, change FROM pages LEFT JOIN changes USING (url) ORDER BY url")
        summary["entries"] = [Entry(url=url, title=title, change=change) for url, title, change in kept]
        summary["entries"] += [Entry(url=url, title=None, change="removed") for url in pages.changes("removed")]
    return [summary]
