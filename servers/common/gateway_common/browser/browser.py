"""One browser process for a server: launched at first use, relaunched after a crash, and closed with the server."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import anyio
import httpcore

from gateway_common.browser.cookies import CookieSync
from gateway_common.browser.failures import browser_step
from gateway_common.browser.launch import launch, start_playwright
from gateway_common.browser.proxy import Proxy
from gateway_common.browser.settings import BrowserSettings
from gateway_common.browser.tab import LoadState, Tab, endpoint
from gateway_common.browser.upstream import Upstream
from gateway_common.errors import ToolError
from gateway_common.web.fetch import Fetcher
from gateway_common.web.guard import UrlGuard, connect_by_tcp, parse_url
from gateway_common.web.logins import Login

if TYPE_CHECKING:
    from playwright import async_api

_TABS_AT_ONCE = 4
_CLOSE_SECONDS = 5
_PROBE_SECONDS = 10


@dataclass(frozen=True)
class Rendered:
    url: str
    """Where the redirects ended."""
    status: int | None
    html: str


class Browser:
    """Hold one for the server's lifetime, with `async with`. Entering starts no process."""

    def __init__(
        self, settings: BrowserSettings, guard: UrlGuard | None = None, *, fetcher: Fetcher | None = None
    ) -> None:
        """With the server's own `fetcher`, pages and plain requests take turns at each host."""
        self._settings = settings
        self._fetcher = fetcher or Fetcher(settings, guard)
        self._dead_end = Proxy(None)
        self._launching = anyio.Lock()
        self._turns = anyio.Semaphore(_TABS_AT_ONCE)
        self._exits = AsyncExitStack()
        self._playwright: async_api.Playwright | None = None
        self._process: async_api.Browser | None = None

    async def __aenter__(self) -> Self:
        await self._exits.enter_async_context(self._fetcher)
        self._tasks = await self._exits.enter_async_context(anyio.create_task_group())
        self._exits.callback(self._tasks.cancel_scope.cancel)
        self._exits.push_async_callback(self._shut_down)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exits.aclose()

    async def render(
        self,
        url: str,
        *,
        wait_until: LoadState = "networkidle",
        wait_for: str | None = None,
        timeout: float | None = None,
        trusted: bool = False,
        login: Login | None = None,
        **context_options: Any,
    ) -> Rendered:
        """A URL's HTML once its scripts have run, whatever its status, from a tab with no cookies but `login`'s.

        `wait_for` is a selector that must then appear, and `timeout` is in seconds. A `trusted` URL is one that the
        user configured: its host and port skip the guard. `context_options` go to Playwright's `new_context`.
        """
        seconds = timeout or self._settings.navigation_timeout_s
        parse_url(url)
        async with self.tab(trusted=url if trusted else None, login=login, **context_options) as tab:
            await tab.goto(url, wait_until, seconds)
            if wait_for:
                with browser_step(f"Waiting for {wait_for!r}", seconds, "invalid_selector"):
                    await tab.page.locator(wait_for).first.wait_for(state="attached", timeout=seconds * 1000)
            html = await tab.html()
            return Rendered(tab.url, tab.status, html)

    @asynccontextmanager
    async def tab(
        self, *, trusted: str | None = None, login: Login | None = None, **context_options: Any
    ) -> AsyncIterator[Tab]:
        """A tab for the length of one call. Only a few are open at once."""
        async with self._turns, AsyncExitStack() as exits:
            if login:
                context_options["storage_state"] = {"cookies": [], "origins": (await login.load()).get("origins", [])}
            tab = await self.open_tab(trusted=trusted, **context_options)
            exits.push_async_callback(tab.close)
            if login:
                cookies = CookieSync(login, tab.context)
                await cookies.pull()
                exits.push_async_callback(cookies.push)  # Some sites renew the login's cookie with every page.
            yield tab

    async def open_tab(self, *, trusted: str | None = None, **context_options: Any) -> Tab:
        """A tab that the caller must close."""
        exempt = endpoint(str(parse_url(trusted))) if trusted else None
        upstream = Upstream(self._settings.proxy.get_secret_value()) if self._settings.proxy else None
        proxy = Proxy(partial(self._dial, exempt, upstream))
        await proxy.start(self._tasks)
        try:
            page = await self._open_page(proxy, context_options)
        except BaseException:
            proxy.stop()
            raise
        return Tab(page, proxy, self._fetcher, self._settings, exempt)

    async def _open_page(self, proxy: Proxy, context_options: dict[str, Any]) -> async_api.Page:
        process = await self._running()
        try:
            return await self._new_page(process, proxy, context_options)
        except ToolError as error:
            if error.code != "page_lost" and not (error.code == "timeout" and await _is_frozen(process)):
                raise
        return await self._new_page(await self._running(dead=process), proxy, context_options)

    async def _new_page(self, process: async_api.Browser, proxy: Proxy, given: dict[str, Any]) -> async_api.Page:
        settings = self._settings
        options: dict[str, Any] = {
            "viewport": settings.viewport.model_dump(),
            "user_agent": settings.browser_user_agent,
        }
        options |= {"accept_downloads": False, **given}
        # Shielded, or a cancelled call would leave a context that nobody closes.
        with anyio.CancelScope(shield=True), browser_step("Opening a tab", max(30, settings.browser_timeout_s)):
            context = await process.new_context(**options, proxy={"server": proxy.url})
            context.set_default_timeout(settings.browser_timeout_s * 1000)
            page = await context.new_page()
        return page  # noqa: RET504 (mypy takes a cancel scope to swallow errors)

    async def _running(self, dead: async_api.Browser | None = None) -> async_api.Browser:
        async with self._launching:
            if self._process is None or self._process is dead or not self._process.is_connected():
                if not self._dead_end.url:
                    await self._dead_end.start(self._tasks)
                with anyio.CancelScope(shield=True):  # So that a call with a short timeout leaves it for the next.
                    await self._shut_down()
                    self._playwright = await start_playwright()
                    self._process = await launch(self._playwright, self._settings, self._dead_end.url)
            assert self._process
            return self._process

    async def _shut_down(self) -> None:
        """Should the server be killed instead, Playwright's driver sees its input end and closes the browser."""
        process, playwright, self._process, self._playwright = self._process, self._playwright, None, None
        for close in (process and process.close, playwright and playwright.stop):
            if close:
                with anyio.move_on_after(_CLOSE_SECONDS, shield=True), suppress(Exception):  # It may have crashed.
                    await close()

    async def _dial(
        self, exempt: tuple[str, int] | None, upstream: Upstream | None, host: str, port: int
    ) -> httpcore.AsyncNetworkStream:
        if (host, port) == exempt:
            return await connect_by_tcp(host, port)
        if upstream is None:
            return await self._fetcher.guard.connect(host, port)
        target = parse_url(f"http://[{host}]" if ":" in host else f"http://{host}")
        return await upstream.connect(await self._fetcher.guard.check(target), port)


async def _is_frozen(process: async_api.Browser) -> bool:
    """One slow tab is no reason to end the others, so the browser gets a task that involves no page."""
    with suppress(ToolError), browser_step("Checking the browser", _PROBE_SECONDS):
        await (await process.new_context()).close()
        return False
    return True
