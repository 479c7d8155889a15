"""Every caller's sessions: opened at first use, used by one call at a time, and saved if they have a name."""

import logging
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import anyio

from gateway_browser.logins import TabLogin
from gateway_browser.marks import Mark
from gateway_browser.session import Session
from gateway_browser.settings import Settings
from gateway_common.browser import Browser, Tab
from gateway_common.config import data_dir
from gateway_common.errors import ToolError
from gateway_common.screenshots import Screenshots, folder_name
from gateway_common.tools import Call
from gateway_common.web.logins import Login

logger = logging.getLogger(__name__)

_LAST_SAVE_SECONDS = 1  # A server that is slow to exit gets killed.
_QUEUE_SECONDS = 300
_REPORT_SECONDS = 5
_REST_SECONDS = 3  # A session that was used just now is likely between two steps of a script.
_POLL_SECONDS = 0.1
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
    mark: Mark
    lock: anyio.Lock = field(default_factory=anyio.Lock)
    users: int = 0
    last_used: float = 0
    is_opening: bool = False
    session: Session | None = None
    login: TabLogin | None = None

    @property
    def is_idle(self) -> bool:
        return not self.users and not (self.session and self.session.downloads.running)


class Sessions:
    def __init__(self, settings: Settings, browser: Browser) -> None:
        self.settings = settings
        self.screenshots = Screenshots(settings)
        self._browser = browser
        self._folder = data_dir("browser")
        self._slots: dict[_Key, _Slot] = {}  # The most recently used comes last.
        self._queues: defaultdict[str | None, anyio.Lock] = defaultdict(anyio.Lock)

    @asynccontextmanager
    async def use(
        self, call: Call[Any], name: str | None, *, opens: bool = False, new_tab: bool = False, acts: bool = False
    ) -> AsyncIterator[Session]:
        """A session with a live page. Only a call that `opens` may start one, and one that `acts` allows pop-ups."""
        async with self._hold(_Key.of(call, name)) as slot:
            session = await self._open(call, slot, new_tab) if opens else _live(slot)
            session.activity.reset()
            try:
                if slot.login:
                    await slot.login.cookies.pull()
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
            call.warn(*session.untold())

    async def close(self, call: Call[Any], name: str | None, *, forget: bool) -> bool:
        async with self._hold(_Key.of(call, name)) as slot:
            was_open = await self._put_away(slot)
            slot.mark.clear()
            if forget and name:
                await Login(call.caller, name).forget()
            return was_open

    async def save_all(self) -> None:
        with anyio.move_on_after(_LAST_SAVE_SECONDS, shield=True):
            async with anyio.create_task_group() as saves:
                for slot in self._slots.values():
                    saves.start_soon(partial(self._save, slot, closing=True))

    @asynccontextmanager
    async def _hold(self, key: _Key) -> AsyncIterator[_Slot]:
        slot = self._slots.pop(key) if key in self._slots else _Slot(key.name, Mark(self._folder, *key))
        self._slots[key] = slot
        slot.users += 1
        try:
            async with slot.lock:
                try:
                    yield slot
                finally:
                    slot.is_opening = False
        finally:
            slot.last_used = anyio.current_time()
            slot.users -= 1
            if not slot.users and not slot.session:
                del self._slots[key]

    async def _open(self, call: Call[Any], slot: _Slot, new_tab: bool) -> Session:
        login = Login(call.caller, slot.name) if slot.name else None
        if slot.session:
            try:
                await slot.session.prepare_to_load(new_tab=new_tab)
            except ToolError:  # The whole browser is gone.
                await self._put_away(slot)
        if slot.session is None:
            await self._wait_for_room(call, slot)
        warnings = await login.start() if login else []
        if slot.session is None:
            tab, origins = await self._restore((await login.load()).get("origins", []) if login else [], warnings)
            slot.session = Session(tab, self.settings, self._download_folder(call.caller))
            slot.login = TabLogin(login, tab, origins) if login else None
            slot.mark.set()
        slot.session.warn(*warnings)
        return slot.session

    async def _restore(self, origins: list[Any], warnings: list[str]) -> tuple[Tab, list[Any]]:
        """A tab with the saved storage if the browser takes it, and what it took."""
        if origins:
            try:
                state = {"cookies": [], "origins": origins}
                return await self._browser.open_tab(accept_downloads=True, storage_state=state), origins
            except ToolError as error:
                if error.code not in ("browser_failed", "timeout"):  # Each origin takes a page load.
                    raise
            warnings.append(_COOKIES_ONLY)
        return await self._browser.open_tab(accept_downloads=True), []

    def _download_folder(self, caller: str | None) -> Path:
        folder = (self.settings.download_dir or self._folder / "downloads").expanduser().resolve()
        return folder if folder_name(caller) == folder_name(None) else folder / folder_name(caller)

    async def _wait_for_room(self, call: Call[Any], slot: _Slot) -> None:
        """New sessions are let in in the order in which they came. Progress keeps their calls from timing out."""

        async def report() -> None:
            for waited in range(_REPORT_SECONDS, _QUEUE_SECONDS, _REPORT_SECONDS):
                await anyio.sleep(_REPORT_SECONDS)
                await call.progress(waited, message="Waiting for a free session")
            waiting.cancel_scope.cancel()

        async with anyio.create_task_group() as waiting:
            waiting.start_soon(report)
            async with self._queues[call.caller]:
                await self._make_room(call)
                slot.is_opening = True
            waiting.cancel_scope.cancel()
        if not slot.is_opening:
            problem = f"All {self.settings.max_sessions} sessions have been in use for {_QUEUE_SECONDS} seconds."
            raise ToolError("busy", f"{problem} Try again, or raise max_sessions.")

    async def _make_room(self, call: Call[Any]) -> None:
        while True:
            own = {key: slot for key, slot in self._slots.items() if key == _Key.of(call, key.name)}
            if sum(bool(slot.session) or slot.is_opening for slot in own.values()) < self.settings.max_sessions:
                return
            idle = (key for key, slot in own.items() if slot.is_idle)
            # The default session goes last, since its cookies are not saved.
            oldest = min(idle, key=lambda key: key.name is None, default=None)
            if oldest and anyio.current_time() - own[oldest].last_used > _REST_SECONDS:
                async with self._hold(oldest) as slot:
                    await self._put_away(slot)
            else:
                await anyio.sleep(_POLL_SECONDS)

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
            await login.cookies.push()
            if storage and not session.tab.awaited_url:
                unsaved = "cookies were saved, but some of its storage"
                await login.save_storage(closing=closing)
        except ToolError as error:
            logger.warning("A login was not saved in full: %s", error)
            session.warn(f"This session's {unsaved} could not be saved. See this server's log.")


def _live(slot: _Slot) -> Session:
    if slot.session and not slot.session.tab.lost:
        return slot.session
    which = f"the session {slot.name!r}" if slot.name else "the default session"
    if not slot.mark.is_set:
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
