"""A page with cookies of its own, whose every connection passes the URL guard."""

from __future__ import annotations

from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

import anyio

from gateway_common.browser.failures import browser_step
from gateway_common.browser.proxy import Proxy
from gateway_common.browser.settings import BrowserSettings
from gateway_common.errors import ToolError
from gateway_common.web.fetch import Fetcher
from gateway_common.web.guard import parse_url

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, Page, Request, Response

LoadState = Literal["commit", "domcontentloaded", "load", "networkidle"]

_SETTLE_SECONDS = 5  # Many pages poll or stream, and so are never idle.
_CLOSE_SECONDS = 5
_ERROR_PAGE = "chrome-error://"
# Chromium shows a page of its own for an error status with no body, and for a demand for HTTP authentication.
_ANSWERED = ("ERR_HTTP_RESPONSE_CODE_FAILURE", "ERR_INVALID_AUTH_CREDENTIALS")


def endpoint(url: str) -> tuple[str, int]:
    """A URL's host and port, as a browser names them to its proxy."""
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


class Tab:
    def __init__(
        self,
        page: Page,
        proxy: Proxy,
        fetcher: Fetcher,
        settings: BrowserSettings,
        trusted: tuple[str, int] | None,
    ) -> None:
        self.page = page
        self.context: BrowserContext = page.context
        self._proxy = proxy
        self._fetcher = fetcher
        self._settings = settings
        self._trusted = trusted
        self._crashed: set[Page] = set()
        self._last_request: dict[Page, Request] = {}
        self._statuses: dict[Page, int] = {}
        self.context.on("request", self._note_request)
        self.context.on("response", self._note_response)
        self.context.on("page", self._watch)
        self._watch(page)

    @property
    def lost(self) -> bool:
        browser = self.context.browser
        return self.page.is_closed() or self.page in self._crashed or browser is None or not browser.is_connected()

    @property
    def url(self) -> str:
        """The address that the address bar would show."""
        request = self._last_request.get(self.page)
        return request.url if request and self.page.url.startswith(_ERROR_PAGE) else self.page.url

    @property
    def status(self) -> int | None:
        """The HTTP status of the document that is shown."""
        return self._statuses.get(self.page)

    @property
    def blocked_hosts(self) -> list[str]:
        """The hosts that the guard refused since the last `goto`."""
        return sorted({host for (host, _), error in self._proxy.failures.items() if error.code == "blocked_url"})

    def load_failure(self) -> ToolError | None:
        """Why the last document, after its redirects, could not be connected to."""
        request = self._last_request.get(self.page)
        return self._proxy.failures.get(endpoint(request.url)) if request and request.failure else None

    async def goto(self, url: str, wait_until: LoadState = "load", seconds: float | None = None) -> bool:
        """Load a page, whatever its status, and say whether it reached `wait_until`.

        A page whose document has arrived is usable, so one that is still busy is no failure.
        """
        seconds = seconds or self._settings.navigation_timeout_s
        parsed = parse_url(url)
        trusted = endpoint(str(parsed)) == self._trusted
        if not trusted:
            await self._fetcher.guard.check(parsed)
        delay = await self._fetcher.robots.check(parsed) if self._settings.respect_robots and not trusted else 0
        async with nullcontext() if trusted else self._fetcher.politeness.turn(parsed.netloc.decode(), delay):
            deadline = anyio.current_time() + seconds
            await self._open(str(parsed), "commit" if wait_until == "commit" else "domcontentloaded", seconds)
        reached = await self.settle(wait_until, deadline - anyio.current_time())
        if failure := self.load_failure():  # The page's script or meta tag sent it on.
            raise failure
        return reached

    async def settle(self, state: LoadState, seconds: float = _SETTLE_SECONDS) -> bool:
        """Wait a short while for a load state, and say whether it came."""
        from playwright.async_api import TimeoutError as PlaywrightTimeout

        if state == "commit":
            return True
        seconds = max(0.1, min(seconds, _SETTLE_SECONDS))
        with browser_step("Loading the page", seconds), suppress(PlaywrightTimeout):
            await self.page.wait_for_load_state(state, timeout=seconds * 1000)
            return True
        return False

    async def html(self) -> str:
        """The document as it now stands."""
        from playwright.async_api import Error

        if self.page.url.startswith(_ERROR_PAGE):
            return ""
        with browser_step("Reading the page", self._settings.browser_timeout_s):
            try:
                html = await self.page.content()
            except Error:  # It was between two documents.
                await self.settle("load")
                html = await self.page.content()
        if len(html) > self._settings.max_body_bytes:
            advice = "Raise max_body_bytes in this server's config."
            raise ToolError("too_large", f"The page is over {self._settings.max_body_bytes:,} characters. {advice}")
        return html

    async def close(self) -> None:
        self._proxy.stop()
        with anyio.move_on_after(_CLOSE_SECONDS, shield=True), suppress(Exception):  # The browser may be gone.
            await self.context.close()

    async def _open(self, url: str, state: LoadState, seconds: float) -> None:
        self._proxy.failures.clear()
        try:
            with browser_step("Loading the page", seconds, "fetch_failed"):
                await self.page.goto(url, wait_until=state, timeout=seconds * 1000)
        except ToolError as error:
            if error.code != "fetch_failed":
                raise
            if "Download is starting" in error.message:
                raise ToolError("fetch_failed", "The URL is a file to download, not a page to show.") from error
            # The browser goes on to its own error page, which would interrupt the next load.
            with anyio.move_on_after(1), suppress(Exception):
                await self.page.wait_for_url(lambda shown: shown.startswith(_ERROR_PAGE))
            if not any(reason in error.message for reason in _ANSWERED):
                raise self.load_failure() or error from None

    def _watch(self, page: Page) -> None:
        page.on("crash", lambda crashed: self._crashed.add(crashed))

    def _note_request(self, request: Request) -> None:
        if page := _page_loading(request):
            self._last_request[page] = request

    def _note_response(self, response: Response) -> None:
        if page := _page_loading(response.request):
            self._statuses[page] = response.status


def _page_loading(request: Request) -> Page | None:
    """The page whose top document this request is for, if any."""
    from playwright.async_api import Error

    with suppress(Error):  # A pop-up's first request has no frame yet.
        if request.is_navigation_request() and request.frame.parent_frame is None:
            return request.frame.page
    return None
