"""An open session: its tab, what comes up in it, and what to tell the caller of them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NotRequired

import anyio
from playwright.async_api import Dialog, Error, Page
from typing_extensions import TypedDict

from gateway_browser.downloads import Downloads, Saved
from gateway_browser.logs import ConsoleLog, RequestLog
from gateway_browser.rows.collecting import Collector
from gateway_browser.secrets import Secrets
from gateway_browser.settings import Settings
from gateway_browser.tabs import Tabs
from gateway_common.browser import Tab
from gateway_common.browser.activity import Activity
from gateway_common.browser.captcha import find_captcha
from gateway_common.browser.failures import browser_step
from gateway_common.errors import ToolError

_SETTLE_SECONDS = 3
_PROBE_SECONDS = 10
_STALLED_PROBE_SECONDS = 2
_MAX_WARNINGS = 10


class PageState(TypedDict):
    url: str
    title: str
    status: int | None
    tab: NotRequired[int]
    downloads: NotRequired[list[Saved]]
    captcha: NotRequired[str]
    warnings: NotRequired[list[str]]


class Session:
    def __init__(self, tab: Tab, settings: Settings, download_folder: Path) -> None:
        self.tab = tab
        self.secrets = Secrets(settings.secrets)
        self.activity = Activity(tab.context)
        self.tabs = Tabs(tab, self.tell, self.secrets.shorten)
        self.downloads = Downloads(tab, download_folder, settings.max_download_bytes, self.tell, self.secrets.shorten)
        self.requests = RequestLog(tab.context, self.secrets)
        self.console = ConsoleLog(tab.context, self.secrets)
        self.collector: Collector | None = None
        self.seconds = settings.browser_timeout_s
        self.accepts_dialogs = False
        self.stalled = False
        """A call timed out, so the page may be stuck in a script."""
        self._warnings: list[str] = []
        self._untold: list[str] = []
        self._reported_hosts: set[str] = set()
        tab.context.on("dialog", self._answer)

    @property
    def page(self) -> Page:
        return self.tab.page

    def warn(self, *warnings: str) -> None:
        """In the next result that describes the page."""
        self._warnings += [warning for warning in warnings if warning not in self._warnings]

    def tell(self, event: str) -> None:
        """Warn of something that the page did, also in a result that has no place for the page's state."""
        if len(self._warnings) < _MAX_WARNINGS:
            self.warn(event)
            self._untold.append(event)

    def untold(self) -> list[str]:
        events, self._untold = self._untold, []
        return events

    async def prepare_to_load(self, *, new_tab: bool) -> None:
        """Leave a page that works. The cookies stay, since they belong to the context."""
        with browser_step("Opening a page", self.seconds):
            await self.tab.context.cookies()  # Playwright notices that its driver died only when a call fails.
            self.tabs.acted_on = False
            if self.tab.lost or not await self._responds():
                await self.tabs.replace_all()
            elif new_tab:
                await self.tabs.open()
        self.stalled, self.collector = False, None
        self._reported_hosts.clear()
        self.requests.clear()
        self.console.clear()

    async def prepare_to_use(self, *, acts: bool) -> None:
        self.tabs.acted_on |= acts
        if self.tab.awaited_url:  # A script or a timer has sent it on.
            await self.tab.settle("domcontentloaded")

    def explained(self, error: ToolError) -> ToolError:
        """The error as the caller may see it."""
        message = error.message
        if error.code == "timeout" and (url := self.tab.awaited_url):
            message += f" The page still waits for {self.secrets.shorten(url)}. Call navigate to leave it."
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
        await self.downloads.wait(self.seconds, only_new=True)
        return await self.state()

    async def state(self) -> PageState:
        title, captcha = await self.tab.read(self._title_and_captcha)
        hide = self.secrets.hide
        state = PageState(url=hide(self.tab.url), title=hide(title), status=self.tab.status)
        if len(self.tabs.numbers) > 1:
            state["tab"] = self.tabs.numbers[self.page]
        if saved := self.downloads.unreported():
            state["downloads"] = saved
        if self.downloads.running:
            self.warn("A download is still running. get_downloads waits for it.")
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
            self._untold.clear()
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

    async def _answer(self, dialog: Dialog) -> None:
        accepts = self.accepts_dialogs or dialog.type in ("alert", "beforeunload")
        if dialog.type != "beforeunload":
            outcome = "accepted" if accepts else "dismissed (click can accept it with accept_dialog)"
            self.tell(f"A dialog was {outcome}: {self.secrets.shorten(dialog.message)}")
        with suppress(Error):  # Its page may have closed.
            await (dialog.accept(dialog.default_value) if accepts else dialog.dismiss())
