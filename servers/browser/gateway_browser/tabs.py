"""A session's tabs: their numbers, which one calls go to, and what happens when a page opens or closes one."""

import itertools
from collections.abc import Callable
from contextlib import suppress

from playwright.async_api import Error, Page

from gateway_common.browser import Tab
from gateway_common.errors import ToolError

MAX_TABS = 10


class Tabs:
    def __init__(self, tab: Tab, warn: Callable[[str], None], shorten: Callable[[str], str]) -> None:
        self.acted_on = False
        """Whether the caller has done anything to the page. Until then its pop-ups are closed."""
        self.numbers: dict[Page, int] = {}  # The most recently used comes last.
        self._tab = tab
        self._warn = warn
        self._shorten = shorten
        self._counter = itertools.count(1)
        self._add(tab.page)

    def numbered(self, number: int) -> Page:
        if page := next((page for page, own in self.numbers.items() if own == number), None):
            return page
        raise ToolError("not_found", f"There is no tab {number}. The open ones are {sorted(self.numbers.values())}.")

    def switch_to(self, page: Page) -> None:
        self.numbers[page] = self.numbers.pop(page)
        self._tab.page = page

    async def open(self) -> None:
        self._add(page := await self._tab.context.new_page())
        self.switch_to(page)
        await self._keep_within_limit()

    async def replace_all(self) -> None:
        """A page that is stuck takes with it the tabs that share its process."""
        stale = self._tab.context.pages
        await self.open()
        for page in stale:
            await self.close(page)
        if len(stale) > 1:
            self._warn("The page was stuck or gone, so the other tabs were closed with it.")

    async def close(self, page: Page) -> None:
        self._remove(page)
        with suppress(Error):
            await page.close()

    def _add(self, page: Page) -> None:
        self.numbers = {page: next(self._counter), **self.numbers}
        page.on("popup", lambda popup: self._follow(popup, page))
        page.on("close", self._leave)

    def _remove(self, page: Page) -> None:
        self.numbers.pop(page, None)
        if page is self._tab.page and self.numbers:
            self._tab.page = next(reversed(self.numbers))

    async def _keep_within_limit(self) -> None:
        while len(self.numbers) > MAX_TABS:
            oldest, number = next(iter(self.numbers.items()))
            self._warn(f"Tab {number} was closed, since at most {MAX_TABS} stay open.")
            await self.close(oldest)

    async def _follow(self, page: Page, opener: Page) -> None:
        if page.is_closed():
            return
        if not self.acted_on or (opener is not self._tab.page and len(self.numbers) >= MAX_TABS):
            self._warn(f"A pop-up was closed: {self._shorten(page.url)}")
            await self.close(page)
            return
        self._add(page)
        if opener is self._tab.page:
            self.switch_to(page)
            back = f"tabs can switch back to {self.numbers.get(opener)}."
            self._warn(f"A new tab opened, and calls now go to it. It is tab {self.numbers[page]}; {back}")
            await self._keep_within_limit()
        else:
            self._warn(f"Tab {self.numbers[page]} opened in the background: {self._shorten(page.url)}")

    def _leave(self, closed: Page) -> None:
        number, was_current = self.numbers.get(closed), closed is self._tab.page
        self._remove(closed)
        if number and self.numbers:
            now = self.numbers[self._tab.page]
            self._warn(f"The tab closed, and calls now go to tab {now}." if was_current else f"Tab {number} closed.")
