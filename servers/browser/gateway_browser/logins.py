"""Keeps a named session's login on disk, at a cost that does not grow with the sites that it has visited."""

import math
from contextlib import suppress
from typing import Any

import anyio

from gateway_common.browser import Tab
from gateway_common.browser.cookies import CookieSync
from gateway_common.browser.failures import browser_step
from gateway_common.errors import ToolError
from gateway_common.web.logins import Login

_STEP_SECONDS = 5
_CHEAP_SECONDS = 0.3
_REST_FACTOR = 20  # A costly reading takes at most a twentieth of the session's time.
_LOCAL_STORAGE = """() => ({
  origin: location.origin,
  localStorage: Object.keys(localStorage).map(name => ({name, value: localStorage.getItem(name)})),
})"""


class TabLogin:
    def __init__(self, login: Login, tab: Tab, origins: list[Any]) -> None:
        self.cookies = CookieSync(login, tab.context)
        self._login = login
        self._tab = tab
        self._origins = origins
        self._next_full_save = -math.inf

    async def save_storage(self, *, closing: bool = False) -> None:
        """The open page's local storage, and now and then all storage, for which Playwright visits every origin."""
        with suppress(ToolError):  # An error page has none.
            await self._save_local_storage()
        started = anyio.current_time()
        if not closing and started < self._next_full_save:
            return
        try:
            with browser_step("Saving the login", _STEP_SECONDS):
                state = await self._tab.context.storage_state(indexed_db=True)
        finally:
            if (spent := anyio.current_time() - started) > _CHEAP_SECONDS:
                self._next_full_save = started + spent * _REST_FACTOR
        await self._write(state["origins"])

    async def _save_local_storage(self) -> None:
        with browser_step("Saving the login", _STEP_SECONDS):
            current = await self._tab.page.evaluate(_LOCAL_STORAGE)
        if not self._tab.page.url.startswith(f"{current['origin']}/"):  # A page may speak only for itself.
            return
        origins = {one["origin"]: one for one in self._origins}
        if current["localStorage"] or current["origin"] in origins:
            origins[current["origin"]] = origins.get(current["origin"], {}) | current
            await self._write(list(origins.values()))

    async def _write(self, origins: list[Any]) -> None:
        if origins != self._origins:
            await self._login.update({}, origins)
            self._origins = origins
