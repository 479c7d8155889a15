"""The tools that walk a site."""

import tempfile
from pathlib import Path
from typing import Annotated, Any

import anyio.to_thread
from pydantic import Field, ValidationError
from typing_extensions import TypedDict

from gateway_common.config import data_dir, describe_problems
from gateway_common.cpu import run_cpu
from gateway_common.errors import ToolError
from gateway_common.templates.store import Store
from gateway_common.templates.template import Template
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.guard import parse_url
from gateway_common.web.logins import SessionName, find_login
from gateway_crawl import report
from gateway_crawl.addresses import canonical, stem
from gateway_crawl.crawler import Crawler, StartFailed
from gateway_crawl.database import Database, open_database
from gateway_crawl.frontier import Frontier
from gateway_crawl.library import Library, name_for
from gateway_crawl.pages import Pages
from gateway_crawl.plan import Plan
from gateway_crawl.progress import Meter, metered
from gateway_crawl.report import Failure, Report
from gateway_crawl.scope import check_patterns
from gateway_crawl.state import State
from gateway_crawl.visitor import Visitor

tools = Toolset("crawl")

MAX_PAGES = 100_000

Url = Annotated[str, "The address to start at. Only pages under it are read."]
Patterns = list[str] | str | None
Include = Annotated[Patterns, "Keep only addresses that hold one of these texts, or fit a pattern such as /blog/*."]
Exclude = Annotated[Patterns, "Never fetch addresses that hold one of these texts, or fit a pattern such as */tag/*."]
PageLimit = Annotated[int, Field(ge=1, le=MAX_PAGES)]

_DOCS = "https://example.com/docs/"


class Map(TypedDict):
    urls: list[str]
    complete: bool
    failed: list[Failure]
    warnings: list[str]


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=20_000,
    examples=[Example({"url": _DOCS}, {"urls": [_DOCS, f"{_DOCS}descaling"], "complete": True})],
)
async def map_(
    call: Call[State],
    url: Url,
    include: Include = None,
    exclude: Exclude = None,
    max_pages: Annotated[PageLimit, "The most addresses to give."] = 1000,
    session: SessionName = None,
) -> Map:
    """List the URLs of all pages of a website, or of a section of it, from its sitemaps, feeds and links. It keeps no
    content; use crawl for that."""
    plan = Plan(url=_start(url), session=session, links_only=True, **_patterns(include=include, exclude=exclude))
    with tempfile.TemporaryDirectory() as folder:
        async with metered(call.progress) as meter, open_database(Path(folder, "map.sqlite")) as database:
            try:
                is_complete = await _run(call, database, plan, max_pages, meter) is None
            except StartFailed as failed:
                raise _about(plan.url, failed.error) from None
            urls = await database.run(Frontier(database).wanted_pages, max_pages)
            failures = await database.run(report.failures, database)
            warnings = await database.run(report.warnings, database)
    if failures and not urls:
        raise _first_failure(failures)
    if not is_complete:
        warnings.insert(0, "There may be more, and not all of these were checked. Raise max_pages, or try again.")
    return Map(urls=urls, complete=is_complete, failed=failures, warnings=warnings)


@tools.tool(
    read_only=False,
    destructive=False,
    open_world=True,
    time_ms=60_000,
    cpu_intensive=True,
    examples=[
        Example({"url": _DOCS, "name": "docs"}, {"name": "docs", "pages": 2, "complete": True, "failed": []}),
        Example({"url": _DOCS, "name": "docs"}, {"pages": 2, "added": [], "changed": [], "removed": []}),
    ],
)
async def crawl(
    call: Call[State],
    url: Url,
    name: Annotated[str | None, Field(max_length=200), "What to call the crawl. Default: its address."] = None,
    include: Include = None,
    exclude: Exclude = None,
    max_pages: Annotated[PageLimit, "The most pages to read in this call."] = 5000,
    render: Annotated[bool | None, "Use the browser always or never. Default: for pages that need it."] = None,
    session: SessionName = None,
    external_documents: Annotated[bool | None, "Also keep linked documents that are on other sites."] = None,
    template: Annotated[str | dict[str, Any] | None, "A saved template's name, or one whole, to get records."] = None,
    root_selector: Annotated[
        str | None, "With template: the selector of each item, for several records a page."
    ] = None,
) -> Report:
    """Crawl a whole website, documentation site or blog: keep every page under a URL as Markdown, and linked PDFs and
    other documents too, to search, read or export afterwards. Called again with the same name, it resumes an unfinished
    crawl, or else reports which pages were added, changed or removed. Options that are left out stay as they were."""
    start = _start(url)
    name = (name or "").strip() or name_for(start)
    options = {"render": render, "session": session, "external_documents": external_documents}
    options |= _patterns(include=include, exclude=exclude) | {"root_selector": root_selector}
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    if template is not None:
        given["template"] = await _load_template(call.state, template) if template else None
    library = Library(call.caller)
    async with metered(call.progress) as meter:

        async def wait() -> None:
            if meter.is_due:
                await meter.show(0, 1, "Waiting for another call on this crawl")

        async with library.locked(name, wait), library.open_or_create(name) as database:
            found = await _crawl(call, database, name, start, given, max_pages, meter)
    return found


async def _crawl(
    call: Call[State], database: Database, name: str, start: str, given: dict[str, Any], max_pages: int, meter: Meter
) -> Report:
    earlier = (await database.run(database.facts)).get("plan")
    plan = await _plan(earlier, name, start, given)
    try:
        call.warn(*filter(None, [await _run(call, database, plan, max_pages, meter)]))
    except StartFailed as failed:
        if not (count := await database.run(Pages(database).count)):
            raise _about(start, failed.error) from None
        call.warn("The start address failed, so nothing was checked, and all pages are kept. Call again later.")
        failure = Failure(url=start, error=str(failed.error))
        return Report(
            name=name,
            pages=count,
            complete=False,
            failed=[failure],
            skipped={},
            warnings=[],
            added=[],
            changed=[],
            removed=[],
        )
    found = await database.run(report.report, database, name)
    if found["failed"] and not (found["pages"] or earlier or plan.include):
        raise _first_failure(found["failed"])
    return found


async def _plan(earlier: dict[str, Any] | None, name: str, start: str, given: dict[str, Any]) -> Plan:
    plan = Plan.model_validate({"url": start, **(earlier or {}), **given})
    if _spelling(plan.url) != _spelling(start):
        raise ToolError("name_taken", f"The crawl {name!r} is of {plan.url}. Give another name, or delete that crawl.")
    if plan.template:
        from gateway_crawl.records import check_template

        await run_cpu(check_template, plan.template, plan.root_selector)
    elif given.get("root_selector"):
        raise ToolError("invalid_arguments", "root_selector needs a template. Give both, or neither.")
    return plan


async def _run(call: Call[State], database: Database, plan: Plan, max_pages: int, meter: Meter) -> str | None:
    state, login = call.state, await find_login(call.caller, plan.session)
    visitor = Visitor(state.settings, state.fetcher, state.browser, plan, login)
    return await Crawler(database, visitor, state.settings, plan, max_pages, meter).run()


def _start(url: str) -> str:
    parsed = parse_url(url)
    if parsed.userinfo:
        raise ToolError("invalid_url", "The address holds a login, which would be stored. Use a session for that.")
    if (start := canonical(str(parsed))) is None:
        raise ToolError("invalid_url", "A browser would refuse this address. Check it.")
    return start


def _spelling(url: str) -> tuple[str, str]:
    return stem(url).partition("://")[2], url.partition("?")[2]


def _patterns(**given: Patterns) -> dict[str, Any]:
    return {name: check_patterns(patterns) for name, patterns in given.items() if patterns is not None}


async def _load_template(state: State, template: str | dict[str, Any]) -> Template:
    if isinstance(template, str):
        # The gateway keeps the servers' data side by side.
        folder = state.settings.templates_dir or data_dir("crawl").with_name("templates") / "templates"
        loaded = await anyio.to_thread.run_sync(Store(folder).get, template)
    else:
        try:
            loaded = Template.model_validate({"name": "given", **template})
        except ValidationError as error:
            advice = "Give what templates.get_template gives, or a name."
            raise ToolError("invalid_template", f"{describe_problems(error)}. {advice}") from None
    if not loaded.regions:
        raise ToolError("empty_template", "The template has no regions. Add one with templates.add_region.")
    return loaded


def _about(url: str, error: ToolError) -> ToolError:
    return ToolError(error.code, f"{url} cannot be crawled. {error.message}")


def _first_failure(failures: list[Failure]) -> ToolError:
    code, _, message = failures[0]["error"].partition(": ")
    return _about(failures[0]["url"], ToolError(code, f"{message} Check the address."))
