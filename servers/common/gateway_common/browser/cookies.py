"""Keeps a tab's cookies and a named session's saved ones in step."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gateway_common.browser.failures import browser_step
from gateway_common.web.cookies import Cookie, applied, changes, key_of, unexpired
from gateway_common.web.logins import Login

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext

_STEP_SECONDS = 10


class CookieSync:
    """Each side is compared with how it last was, since a browser rewrites some cookies and refuses others."""

    def __init__(self, login: Login, context: BrowserContext) -> None:
        self._login = login
        self._context = context
        self._saved: list[Cookie] = []
        self._in_tab: list[Cookie] = []

    async def pull(self) -> None:
        """Give the tab what other calls have changed."""
        saved = (await self._login.load())["cookies"]
        if changed := changes(unexpired(self._saved), unexpired(saved)):
            with browser_step("Restoring the login", _STEP_SECONDS):
                for old in await self._listed():
                    new = changed.get(key_of(old), old)
                    if new is None or new.get("secure") != old.get("secure"):  # A secure one cannot be overwritten.
                        await self._context.clear_cookies(name=old["name"], domain=old["domain"], path=old["path"])
                await self._add([cookie for cookie in changed.values() if cookie])
                taken = {key_of(cookie): cookie for cookie in await self._listed()}
            self._in_tab = applied(self._in_tab, {key: taken.get(key) for key in changed})
        self._saved = saved

    async def push(self) -> None:
        """Save what the tab has changed. This works even while its page is stuck."""
        with browser_step("Saving the login", _STEP_SECONDS):
            in_tab = await self._listed()
        changed = changes(self._in_tab, in_tab)
        await self._login.update(changed)
        self._saved, self._in_tab = applied(self._saved, changed), in_tab

    async def _listed(self) -> list[Cookie]:
        return await self._context.cookies()  # type: ignore[return-value]

    async def _add(self, cookies: list[Any]) -> None:
        from playwright.async_api import Error

        try:
            await self._context.add_cookies(cookies)
        except Error:  # A plain request keeps cookies that a browser would never have accepted.
            for cookie in cookies:
                with suppress(Error):
                    await self._context.add_cookies([cookie])
