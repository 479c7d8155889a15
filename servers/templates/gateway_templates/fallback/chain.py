"""HTTP first; then the caller's HTML, or else a browser."""

from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from gateway_common.cpu import run_cpu
from gateway_common.errors import ToolError
from gateway_common.reading.page import Page
from gateway_common.templates.template import Template, now
from gateway_common.web.guard import parse_url
from gateway_common.web.logins import Login
from gateway_templates.reports import REQUIRED_MISSING, Applied, Metadata, apply
from gateway_templates.state import State

Service = Literal["http", "plugin"]
Source = Literal["http", "html", "browser"]

# A browser must not be the way around these.
_REFUSALS = {"blocked_url", "robots_disallowed", "rate_limited"}


class Failure(TypedDict):
    service: Service
    error: str
    message: str


class ScrapeMetadata(Metadata):
    service: Service
    source: Source
    started_at: str
    failures: list[Failure]
    replayed: bool


class Scraped(TypedDict):
    data: dict[str, Any]
    metadata: ScrapeMetadata
    html: NotRequired[str]


@dataclass
class Chain:
    """One call's way through the services."""

    state: State
    template: Template
    url: str
    given: Page | None
    include_html: bool
    login: Login | None
    _started_at: str = field(default_factory=now)
    _failures: list[Failure] = field(default_factory=list)

    async def run(self) -> Scraped:
        host = parse_url(self.url).netloc.decode()
        fetched: tuple[Page, Applied] | None = None
        try:
            with self.state.primary.attempt(host):
                page = await self.state.fetch(self.url, self.login)
            fetched = page, await self._apply(page)
            _require_data(fetched[1])  # As with a page that its scripts fill in. The host is well, though.
            return self._result("http", *fetched)
        except ToolError as error:
            if error.code in _REFUSALS and self.given is None:
                raise
            self._note("http", error)
        try:
            with self.state.fallback.attempt(host):
                page = self.given or await self._render()
                applied = await self._apply(page)
                _require_data(applied)
            return self._result("html" if self.given else "browser", page, applied)
        except ToolError as error:
            self._note("plugin", error)
            if fetched:
                return self._result("http", *fetched)
            first = self._failures[0]
            if first["error"] == REQUIRED_MISSING:  # That says more than the lack of a browser does.
                raise ToolError(REQUIRED_MISSING, f"{first['message']} The fallback gave {error}") from None
            raise ToolError(error.code, f"{error.message} Before that, {first['error']}: {first['message']}") from None

    async def _apply(self, page: Page) -> Applied:
        applied, read = await run_cpu(apply, self.template, page)
        applied["metadata"]["warnings"] += await self.state.remember(self.template, read)
        return applied

    async def _render(self) -> Page:
        try:
            rendered = await self.state.browser.render(self.url, login=self.login)
        except ToolError as error:
            if error.code != "needs_setup":
                raise
            raise ToolError(error.code, f"The fallback needs the page as html, or a browser. {error.message}") from None
        page = self.state.page(rendered.html, rendered.url)
        if rendered.status and rendered.status >= 400:  # An error page may have a heading that the template matches.
            raise ToolError("fetch_failed", f"The browser got HTTP {rendered.status}. Give the page as html.")
        return page

    def _note(self, service: Service, error: ToolError) -> None:
        self._failures.append(Failure(service=service, error=error.code, message=error.message))

    def _result(self, source: Source, page: Page, applied: Applied) -> Scraped:
        metadata = ScrapeMetadata(
            **applied["metadata"],
            service="http" if source == "http" else "plugin",
            source=source,
            started_at=self._started_at,
            failures=self._failures,
            replayed=False,
        )
        result = Scraped(data=applied["data"], metadata=metadata)
        if self.include_html or not metadata["regions_successful"]:
            result["html"] = page.html
        return result


def _require_data(applied: Applied) -> None:
    if not applied["metadata"]["regions_successful"]:
        reasons = " ".join(applied["metadata"]["errors"][:3]) or "It has none."
        raise ToolError("no_match", f"No region of the template gave a value. {reasons}")
