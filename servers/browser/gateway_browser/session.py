"""An open session: its tab, the pop-ups and dialogs that come up in it, and what to tell the caller of them."""

from contextlib import suppress
from typing import NotRequired

import anyio
from playwright.async_api import Dialog, Download, Error, Page
from typing_extensions import TypedDict

from gateway_browser.secrets import Secrets
from gateway_browser.settings import Settings
from gateway_common.browser import Tab
from gateway_common.browser.activity import Activity
from gateway_common.browser.captcha import find_captcha
from gateway_common.browser.failures import browser_step

_SETTLE_SECONDS = 3
_PROBE_SECONDS = 2
_MAX_WARNINGS = 10
_MAX_PAGES = 10


class PageState(TypedDict):
    url: str
    title: str
    status: int | None
    captcha: NotRequired[str]
    warnings: NotRequired[list[str]]


class Session:
    def __init__(self, tab: Tab, settings: Settings) -> None:
        self.tab = tab
        self.secrets = Secrets(settings.secrets)
        self.activity = Activity(tab.context)
        self.seconds = settings.browser_timeout_s
        self.accepts_dialogs = False
        self.stalled = False
        """A call timed out, so the page may be stuck in a script."""
        self._warnings: list[str] = []
        self._reported_hosts: set[str] = set()
        self._opening_own_page = False
        tab.context.on("page", self._follow)
        tab.context.on("dialog", self._answer)
        self._watch(tab.page)

    @property
    def page(self) -> Page:
        return self.tab.page

    def warn(self, warning: str) -> None:
        if len(self._warnings) < _MAX_WARNINGS and warning not in self._warnings:
            self._warnings.append(warning)

    async def prepare_to_load(self) -> None:
        """Leave one page that works. The cookies stay, since they belong to the context."""
        with browser_step("Opening a page", self.seconds):
            await self.tab.context.cookies()  # Playwright notices that its driver died only when a call fails.
            if self.tab.lost or (self.stalled and not await self._responds()):
                self._opening_own_page = True
                try:
                    self.tab.page = await self.tab.context.new_page()
                finally:
                    self._opening_own_page = False
            for page in self.tab.context.pages:
                if page is not self.page:
                    await page.close()
        self.stalled = False
        self._reported_hosts.clear()

    async def after_action(self) -> PageState:
        """Let what the action set off finish, and describe where it led."""
        await self.activity.quiet(_SETTLE_SECONDS)
        await self.tab.settle("domcontentloaded")
        if failure := self.tab.load_failure():
            raise failure
        return await self.state()

    async def state(self) -> PageState:
        with browser_step("Reading the page", self.seconds):
            try:
                title, captcha = await self.page.title(), await find_captcha(self.page)
            except Error:  # It was between two documents.
                await self.tab.settle("domcontentloaded")
                title, captcha = await self.page.title(), await find_captcha(self.page)
        hide = self.secrets.hide
        state = PageState(url=hide(self.tab.url), title=hide(title), status=self.tab.status)
        if captcha:
            state["captcha"] = captcha
            self.warn(f"The page shows a captcha ({captcha}). Only a person can solve it: tell the user.")
        if hosts := [host for host in self.tab.blocked_hosts if host not in self._reported_hosts]:
            self._reported_hosts.update(hosts)
            self.warn(f"The URL guard refused the page's requests to {', '.join(hosts[:10])}.")
        if self._warnings:
            state["warnings"], self._warnings = [hide(warning) for warning in self._warnings], []
        return state

    async def _responds(self) -> bool:
        with anyio.move_on_after(_PROBE_SECONDS), suppress(Error):
            await self.page.evaluate("0")
            return True
        return False

    def _watch(self, page: Page) -> None:
        page.on("close", self._leave)
        page.on("download", self._decline)

    async def _follow(self, page: Page) -> None:
        self._watch(page)
        if self._opening_own_page:
            return
        if len(self.tab.context.pages) > _MAX_PAGES:
            with suppress(Error):
                await page.close()
            return
        self.tab.page = page
        self.warn("A new tab opened, and calls now go to it.")

    def _leave(self, closed: Page) -> None:
        if closed is self.page and (others := [page for page in self.tab.context.pages if page is not closed]):
            self.tab.page = others[-1]
            self.warn("The tab closed, and calls now go to the one before it.")

    def _decline(self, download: Download) -> None:
        self.warn(f"The page offered a download, which was not saved: {download.url[:300]}")

    async def _answer(self, dialog: Dialog) -> None:
        accepts = self.accepts_dialogs or dialog.type in ("alert", "beforeunload")
        if dialog.type != "beforeunload":
            outcome = "accepted" if accepts else "dismissed (click can accept it with accept_dialog)"
            self.warn(f"A dialog was {outcome}: {self.secrets.hide(dialog.message)[:300]}")
        with suppress(Error):  # Its page may have closed.
            await (dialog.accept(dialog.default_value) if accepts else dialog.dismiss())
