"""A page with cookies of its own, whose every connection passes the URL guard."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Literal, TypeVar
from urllib.parse import urlsplit

import anyio

from gateway_common.browser.dom import WITH_SHADOW_ROOTS
from gateway_common.browser.failures import browser_step
from gateway_common.browser.loads import Loads
from gateway_common.browser.proxy import Proxy
from gateway_common.browser.settings import BrowserSettings
from gateway_common.errors import ToolError
from gateway_common.web.fetch import Fetcher
from gateway_common.web.guard import parse_url

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, Page

LoadState = Literal["commit", "domcontentloaded", "load", "networkidle"]
Value = TypeVar("Value")

_SETTLE_SECONDS = 5  # Many pages poll or stream, and so are never idle.
_CLOSE_SECONDS = 5
_POLL_SECONDS = 0.03
_REREADS = 3
_INTERRUPTED = re.compile(r"context was destroyed|page is navigating|Cannot find context")
_ERROR_PAGE = "chrome-error://"
# Chromium shows a page of its own for an error status with no body, and for a demand for HTTP authentication.
_ANSWERED = ("ERR_HTTP_RESPONSE_CODE_FAILURE", "ERR_INVALID_AUTH_CREDENTIALS")


def endpoint(url: str) -> tuple[str, int]:
    """A URL's host and port, as a browser names them to its proxy."""
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


class IsDownload(ToolError):
    """The address gave a file, and the page stayed as it was."""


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
        self._loads = Loads(self.context)
        self.context.on("page", self._watch)
        self._watch(page)

    @property
    def lost(self) -> bool:
        browser = self.context.browser
        return self.page.is_closed() or self.page in self._crashed or browser is None or not browser.is_connected()

    @property
    def url(self) -> str:
        """The address that the address bar would show."""
        return self.url_of(self.page)

    def url_of(self, page: Page) -> str:
        load = self._loads.last(page)
        return load.request.url if load and page.url.startswith(_ERROR_PAGE) else page.url

    @property
    def status(self) -> int | None:
        """The HTTP status of the document that is shown."""
        return load.status if (load := self._loads.shown(self.page)) else None

    @property
    def media_type(self) -> str:
        return load.media_type if (load := self._loads.shown(self.page)) else ""

    @property
    def awaited_url(self) -> str | None:
        """Where the page is going. Until that answers, the browser lets nothing read the page."""
        return load.request.url if (load := self._loads.pending(self.page)) else None

    @property
    def blocked_hosts(self) -> list[str]:
        """The hosts that the guard refused since the last `goto`."""
        return sorted({host for (host, _), error in self._proxy.failures.items() if error.code == "blocked_url"})

    @property
    def bytes_received(self) -> int:
        return self._proxy.bytes_received

    def load_failure(self) -> ToolError | None:
        """Why the last document, after its redirects, could not be connected to."""
        load = self._loads.last(self.page)
        return self._proxy.failures.get(endpoint(load.request.url)) if load and load.request.failure else None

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
            await self._open(str(parsed), seconds)
            if wait_until != "commit":
                await self._reach("domcontentloaded", deadline - anyio.current_time())
        reached = await self.settle(wait_until, deadline - anyio.current_time())
        if failure := self.load_failure():  # The page's script or meta tag sent it on.
            raise failure
        return reached

    async def settle(self, state: LoadState, seconds: float = _SETTLE_SECONDS) -> bool:
        """Wait a short while for a load state, and say whether it came."""
        return state == "commit" or await self._reach(state, min(seconds, _SETTLE_SECONDS))

    async def read(self, reading: Callable[[], Awaitable[Value]], state: LoadState = "domcontentloaded") -> Value:
        """What `reading` gives for one document. It is run again, at `state`, if the page moved on meanwhile."""
        for _ in range(_REREADS):
            page, load, awaited = self.page, self._loads.last(self.page), self.awaited_url
            try:
                value = await reading()
                if self.page is page and self._loads.last(page) is load and not awaited:
                    return value
            except ToolError as error:
                if not (_INTERRUPTED.search(error.message) or (error.code == "page_lost" and self.page is not page)):
                    raise
            await self.settle(state)
        return await reading()

    async def html(self) -> str:
        """The document as it now stands, with what its web components show."""

        async def content() -> str:
            with browser_step("Reading the page", self._settings.browser_timeout_s):
                if self.page.url.startswith(_ERROR_PAGE):
                    return ""
                return await self.page.evaluate(f"() => ({WITH_SHADOW_ROOTS})()") or await self.page.content()

        html = await self.read(content)
        if len(html) > self._settings.max_body_bytes:
            advice = "Raise max_body_bytes in this server's config."
            raise ToolError("too_large", f"The page is over {self._settings.max_body_bytes:,} characters. {advice}")
        return html

    async def close(self) -> None:
        self._proxy.stop()
        with anyio.move_on_after(_CLOSE_SECONDS, shield=True), suppress(Exception):  # The browser may be gone.
            await self.context.close()

    async def _reach(self, state: Literal["domcontentloaded", "load", "networkidle"], seconds: float) -> bool:
        """The state must be that of the last document, if the page sends the browser on."""
        from playwright.async_api import TimeoutError as PlaywrightTimeout

        seconds = max(0.1, seconds)
        deadline = anyio.current_time() + seconds
        with browser_step("Loading the page", seconds), suppress(PlaywrightTimeout):
            while (left := deadline - anyio.current_time()) > 0:
                if self.awaited_url and not self.lost:
                    await anyio.sleep(_POLL_SECONDS)
                    continue
                await self.page.wait_for_load_state(state, timeout=left * 1000)
                if self.lost or not self.awaited_url:
                    return True
        return False

    async def _open(self, url: str, seconds: float) -> None:
        self._proxy.failures.clear()
        try:
            with browser_step("Loading the page", seconds, "fetch_failed"):
                await self.page.goto(url, wait_until="commit", timeout=seconds * 1000)
        except ToolError as error:
            if error.code != "fetch_failed":
                raise
            if "Download is starting" in error.message:
                raise IsDownload("fetch_failed", "The URL is a file to download, not a page to show.") from error
            # The browser goes on to its own error page, which would interrupt the next load.
            with anyio.move_on_after(1), suppress(Exception):
                await self.page.wait_for_url(lambda shown: shown.startswith(_ERROR_PAGE))
            if not any(reason in error.message for reason in _ANSWERED):
                raise self.load_failure() or error from None

    def _watch(self, page: Page) -> None:
        page.on("crash", lambda crashed: self._crashed.add(crashed))
        self._loads.watch(page)
