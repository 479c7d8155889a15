"""An open session: its tab, the pop-ups and dialogs that come up in it, and what to tell the caller of them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
from gateway_common.errors import ToolError

_SETTLE_SECONDS = 3
_PROBE_SECONDS = 10
_STALLED_PROBE_SECONDS = 2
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
        self.acted_on = False
        """Whether the caller has done anything to the page. Until then its pop-ups are closed."""
        self.stalled = False
        """A call timed out, so the page may be stuck in a script."""
        self._warnings: list[str] = []
        self._reported_hosts: set[str] = set()
        self._earlier_pages: list[Page] = []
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
            self.acted_on = False
            self._earlier_pages.clear()
            if self.tab.lost or not await self._responds():
                self.tab.page = await self.tab.context.new_page()
                self._watch(self.page)
            for page in self.tab.context.pages:
                if page is not self.page:
                    await page.close()
        self.stalled = False
        self._reported_hosts.clear()

    async def prepare_to_use(self, *, acts: bool) -> None:
        self.acted_on |= acts
        if self.tab.awaited_url:  # A script or a timer has sent it on.
            await self.tab.settle("domcontentloaded")

    def explained(self, error: ToolError) -> ToolError:
        """The error as the caller may see it."""
        message = error.message
        if error.code == "timeout" and (url := self.tab.awaited_url):
            message += f" The page still waits for {self.secrets.hide(url)[:300]}. Call navigate to leave it."
        return ToolError(error.code, self.secrets.hide(message))

    @contextmanager
    def acting(self, doing: str) -> Iterator[None]:
        """A step that may load a page, or close the pop-up that it is in."""
        page = self.page
        try:
            with browser_step(doing, self.seconds, "action_failed"):
                yield
        except ToolError as error:
            if error.code != "page_lost" or self.page is page or self.tab.lost:
                raise

    async def after_action(self) -> PageState:
        """Let what the action set off finish, and describe where it led."""
        await self.activity.quiet(_SETTLE_SECONDS)
        await self.tab.settle("domcontentloaded")
        if failure := self.tab.load_failure():
            raise failure
        return await self.state()

    async def state(self) -> PageState:
        title, captcha = await self.tab.read(self._title_and_captcha)
        hide = self.secrets.hide
        state = PageState(url=hide(self.tab.url), title=hide(title), status=self.tab.status)
        if captcha:
            state["captcha"] = captcha
            self.warn(f"The page shows a captcha ({captcha}). Only a person can solve it: tell the user.")
        if self.tab.media_type == "application/pdf":
            self.warn("This is a PDF, whose text the browser does not give. Use the search server's get_page_content.")
        if hosts := [host for host in self.tab.blocked_hosts if host not in self._reported_hosts]:
            self._reported_hosts.update(hosts)
            self.warn(f"The URL guard refused the page's requests to {', '.join(hosts[:10])}.")
        if self._warnings:
            state["warnings"], self._warnings = [hide(warning) for warning in self._warnings], []
        return state

    async def _title_and_captcha(self) -> tuple[str, str | None]:
        with browser_step("Reading the page", self.seconds):
            return await self.page.title(), await find_captcha(self.page)

    async def _responds(self) -> bool:
        is_suspect = self.stalled or self.tab.awaited_url
        with anyio.move_on_after(_STALLED_PROBE_SECONDS if is_suspect else min(_PROBE_SECONDS, self.seconds / 2)):
            with suppress(Error):  # It was between two documents.
                await self.page.evaluate("0")
            return not self.tab.lost
        return False

    def _watch(self, page: Page) -> None:
        page.on("popup", self._follow)
        page.on("close", self._leave)
        page.on("download", self._decline)

    async def _follow(self, page: Page) -> None:
        if page.is_closed():
            return
        self._watch(page)
        if not self.acted_on or len(self.tab.context.pages) > _MAX_PAGES:
            self.warn(f"A pop-up was closed: {self.secrets.hide(page.url)[:300]}")
            with suppress(Error):
                await page.close()
            return
        self._earlier_pages.append(self.page)
        self.tab.page = page
        self.warn("A new tab opened, and calls now go to it.")

    def _leave(self, closed: Page) -> None:
        self._earlier_pages = [page for page in self._earlier_pages if page is not closed]
        if closed is self.page and self._earlier_pages:
            self.tab.page = self._earlier_pages.pop()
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
