"""Keeps a named session's login on disk, at a cost that does not grow with the sites that it has visited."""

import math
from contextlib import suppress

import anyio
import anyio.to_thread
from playwright.async_api import StorageState

from gateway_browser.records import Record
from gateway_common.browser import Tab
from gateway_common.browser.failures import browser_step
from gateway_common.errors import ToolError

_STEP_SECONDS = 5
_CHEAP_SECONDS = 0.3
_REST_FACTOR = 20  # A costly reading takes at most a twentieth of the session's time.
_LOCAL_STORAGE = """() => ({
  origin: location.origin,
  localStorage: Object.keys(localStorage).map(name => ({name, value: localStorage.getItem(name)})),
})"""


class Login:
    def __init__(self, record: Record, tab: Tab, saved: StorageState | None) -> None:
        self._record = record
        self._tab = tab
        self._saved = saved or StorageState(cookies=[], origins=[])
        self._next_full_save = -math.inf

    async def save_cookies(self) -> None:
        """Works even while the page is stuck."""
        with browser_step("Saving the login", _STEP_SECONDS):
            cookies = await self._tab.context.cookies()
        await self._write({**self._saved, "cookies": cookies})  # type: ignore[typeddict-item]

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
        await self._write(state)

    async def _save_local_storage(self) -> None:
        with browser_step("Saving the login", _STEP_SECONDS):
            current = await self._tab.page.evaluate(_LOCAL_STORAGE)
        if not self._tab.page.url.startswith(f"{current['origin']}/"):  # A page may speak only for itself.
            return
        origins = {one["origin"]: one for one in self._saved.get("origins", [])}
        if current["localStorage"] or current["origin"] in origins:
            origins[current["origin"]] = origins.get(current["origin"], {}) | current
            await self._write({**self._saved, "origins": list(origins.values())})

    async def _write(self, state: StorageState) -> None:
        if state != self._saved:
            await anyio.to_thread.run_sync(self._record.save_login, state)
            self._saved = state
