"""Every caller's sessions: opened at first use, used by one call at a time, and saved if they have a name."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import anyio
from playwright.async_api import StorageState

from gateway_browser.logins import Login
from gateway_browser.records import Record
from gateway_browser.session import Session
from gateway_browser.settings import Settings
from gateway_common.browser import Browser, Tab
from gateway_common.config import data_dir
from gateway_common.errors import ToolError
from gateway_common.screenshots import Screenshots
from gateway_common.tools import Call

logger = logging.getLogger(__name__)

_LAST_SAVE_SECONDS = 1  # A server that is slow to exit gets killed.
_DAMAGED = "This session's saved login was damaged, so it starts without one."
_COOKIES_ONLY = "This session's saved storage could not be restored, so it starts with its cookies alone."


class _Key(NamedTuple):
    caller: str | None
    name: str | None
    window: str | None
    """Each of a caller's windows has a default session of its own, and all of them share the named ones."""

    @classmethod
    def of(cls, call: Call[Any], name: str | None) -> "_Key":
        return cls(call.caller, name or None, None if name else call.window)


@dataclass
class _Slot:
    name: str | None
    record: Record
    lock: anyio.Lock = field(default_factory=anyio.Lock)
    users: int = 0
    session: Session | None = None
    login: Login | None = None


class Sessions:
    def __init__(self, settings: Settings, browser: Browser) -> None:
        self.settings = settings
        self.screenshots = Screenshots(settings)
        self._browser = browser
        self._folder = data_dir("browser")
        self._slots: dict[_Key, _Slot] = {}  # The most recently used comes last.

    @asynccontextmanager
    async def use(
        self, call: Call[Any], name: str | None, *, opens: bool = False, acts: bool = False
    ) -> AsyncIterator[Session]:
        """A session with a live page. Only a call that `opens` may start one, and one that `acts` allows pop-ups."""
        async with self._hold(_Key.of(call, name)) as slot:
            session = await self._open(call, slot) if opens else _live(slot)
            session.activity.reset()
            try:
                await session.prepare_to_use(acts=acts)
                yield session
            except ToolError as error:
                session.stalled |= error.code == "timeout"
                await self._save(slot, storage=False)  # A click that failed may still have logged in.
                raise session.explained(error) from None
            except anyio.get_cancelled_exc_class():
                session.stalled = True
                raise
            await self._save(slot)

    async def close(self, call: Call[Any], name: str | None, *, forget: bool) -> bool:
        async with self._hold(_Key.of(call, name)) as slot:
            was_open = await self._put_away(slot)
            slot.record.mark_closed()
            if forget:
                slot.record.forget_login()
            return was_open

    async def save_all(self) -> None:
        with anyio.move_on_after(_LAST_SAVE_SECONDS, shield=True):
            async with anyio.create_task_group() as saves:
                for slot in self._slots.values():
                    saves.start_soon(partial(self._save, slot, closing=True))

    @asynccontextmanager
    async def _hold(self, key: _Key) -> AsyncIterator[_Slot]:
        slot = self._slots.pop(key) if key in self._slots else _Slot(key.name, Record(self._folder, *key))
        self._slots[key] = slot
        slot.users += 1
        try:
            async with slot.lock:
                yield slot
        finally:
            slot.users -= 1
            if not slot.users and not slot.session:
                del self._slots[key]

    async def _open(self, call: Call[Any], slot: _Slot) -> Session:
        if slot.session:
            try:
                await slot.session.prepare_to_load()
                return slot.session
            except ToolError:  # The whole browser is gone.
                await self._put_away(slot)
        await self._make_room(call)
        tab, saved, warning = await self._restore(slot.record)
        slot.session = Session(tab, self.settings)
        slot.login = Login(slot.record, tab, saved) if slot.name else None
        slot.record.mark_open()
        if warning:
            slot.session.warn(warning)
        return slot.session

    async def _restore(self, record: Record) -> tuple[Tab, StorageState | None, str | None]:
        """A tab with as much of the saved login as the browser takes, what that was, and a warning if not all."""
        try:
            saved = record.load_login()
        except ValueError:
            return await self._browser.open_tab(), None, _DAMAGED
        try:
            return await self._browser.open_tab(storage_state=saved), saved, None
        except ToolError as error:
            is_slow = error.code == "timeout" and saved and saved.get("origins")  # Each origin takes a page load.
            if saved is None or not (error.code == "browser_failed" or is_slow):
                raise
        if saved.get("origins"):
            cookies = StorageState(cookies=saved["cookies"], origins=[])
            try:
                return await self._browser.open_tab(storage_state=cookies), cookies, _COOKIES_ONLY
            except ToolError as error:
                if error.code != "browser_failed":
                    raise
        tab = await self._browser.open_tab()  # If this works, it was the login that the browser refused.
        record.set_login_aside()
        return tab, None, _DAMAGED

    async def _make_room(self, call: Call[Any]) -> None:
        while True:
            own = {key: slot for key, slot in self._slots.items() if key == _Key.of(call, key.name)}
            if sum(bool(slot.session) or slot.lock.locked() for slot in own.values()) <= self.settings.max_sessions:
                return
            # The default session goes last, since its cookies are not saved.
            idle = sorted((key for key, slot in own.items() if not slot.users), key=lambda key: key.name is None)
            if not idle:
                limit = self.settings.max_sessions
                raise ToolError("busy", f"All {limit} sessions are in use. Try again, or raise max_sessions.")
            async with self._hold(idle[0]) as oldest:
                await self._put_away(oldest)

    async def _put_away(self, slot: _Slot) -> bool:
        await self._save(slot, closing=True)
        session, slot.session, slot.login = slot.session, None, None
        if session:
            await session.tab.close()
        return session is not None

    async def _save(self, slot: _Slot, *, storage: bool = True, closing: bool = False) -> None:
        session, login = slot.session, slot.login
        if not (session and login) or session.tab.lost:
            return
        unsaved = "login"
        try:
            await login.save_cookies()
            if storage and not session.tab.awaited_url:
                unsaved = "cookies were saved, but some of its storage"
                await login.save_storage(closing=closing)
        except (ToolError, OSError) as error:
            logger.warning("A login was not saved in full: %s", error)
            session.warn(f"This session's {unsaved} could not be saved. See this server's log.")


def _live(slot: _Slot) -> Session:
    if slot.session and not slot.session.tab.lost:
        return slot.session
    which = f"the session {slot.name!r}" if slot.name else "the default session"
    if not slot.record.was_open:
        raise ToolError("no_page", f"No page is open in {which}. Call navigate first.")
    cause = "it closed or crashed" if slot.session else "the server restarted, or more than max_sessions were opened"
    kept = " Its login is kept." if slot.name else ""
    raise ToolError("page_lost", f"The page of {which} is lost: {cause}. Call navigate again.{kept}")


@asynccontextmanager
async def lifespan(settings: Settings) -> AsyncIterator[Sessions]:
    async with Browser(settings) as browser:
        sessions = Sessions(settings, browser)
        try:
            yield sessions
        finally:
            await sessions.save_all()
