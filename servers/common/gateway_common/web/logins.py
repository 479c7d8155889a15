"""The logins of named sessions, in one folder that every bundled server shares.

A login is one file: Playwright's storage state, with a format and the session's name. Writers hand in only what they
changed, and that is merged under a lock, so that calls in different processes keep each other's cookies.
"""

import hashlib
import json
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from http.cookiejar import CookieJar
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypeVar

import anyio
import anyio.to_thread
import platformdirs
from pydantic import ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.files import write_atomically
from gateway_common.screenshots import folder_name
from gateway_common.web.cookies import Changes, Cookie, Jar, applied, changes

Value = TypeVar("Value")

SessionName = Annotated[str | None, Field(max_length=200), "A named session whose cookies to send."]

FORMAT = 1
DAMAGED = "This session's saved login was damaged, so it starts without one."
_LOCK_SECONDS = 15
_NAMES_SHOWN = 10


@with_config(ConfigDict(extra="allow"))
class Saved(TypedDict):
    format: NotRequired[int]
    name: NotRequired[str]
    cookies: list[Cookie]
    origins: NotRequired[list[Any]]
    """Local storage and IndexedDB, which only a browser reads."""


_SAVED = TypeAdapter(Saved)


class Login:
    """One caller's named session. It holds nothing in memory, so each use sees what other servers have done."""

    def __init__(self, caller: str | None, name: str) -> None:
        self.name = name
        file = Path(folder_name(caller), f"{hashlib.sha256(name.encode()).hexdigest()[:24]}.json")
        self._path, self._older_path = (folder / file for folder in _folders())

    async def start(self) -> list[str]:
        """For a tool that can log in: make the session if it is new, and give warnings if it has no login."""
        return await self._in_thread(self._start)

    async def load(self) -> Saved:
        return await self._in_thread(self._read) or Saved(cookies=[])

    async def update(self, cookies: Changes, origins: list[Any] | None = None) -> None:
        if cookies or origins is not None:
            await self._in_thread(lambda: self._update(cookies, origins))

    async def forget(self) -> None:
        await self._in_thread(self._forget)

    @asynccontextmanager
    async def cookie_jar(self) -> AsyncIterator[CookieJar]:
        """The cookies, for one request. What the site changes is saved even if the request then fails."""
        jar = Jar((await self.load())["cookies"])
        before = jar.listed()
        try:
            yield jar
        finally:
            with anyio.CancelScope(shield=True):
                await self.update(changes(before, jar.listed()))

    async def require(self) -> None:
        if await self._in_thread(self._read) is None:
            problem = f"There is no session {self.name!r}.{await self._in_thread(self._others)}"
            advice = "Log in under that name with browser.navigate or http.post first, or leave session out."
            raise ToolError("unknown_session", f"{problem} {advice}")

    async def _in_thread(self, work: Callable[[], Value]) -> Value:
        try:
            return await anyio.to_thread.run_sync(work)
        except OSError as error:  # A lock that is held for too long is one too.
            problem = f"The login of the session {self.name!r} cannot be read or saved: {error}."
            raise ToolError("session_failed", f"{problem} Check that folder and the disk.") from error

    def _start(self) -> list[str]:
        with suppress(ToolError):
            if self._read() is not None and self._path.exists():
                return []
        with self._lock():
            try:
                saved = self._read()
            except ToolError as error:
                if error.code != "damaged_session":
                    raise
                self._current_path().replace(self._current_path().with_suffix(".damaged"))
                saved, warnings = None, [DAMAGED]
            else:
                warnings = [] if saved else [f"The session {self.name!r} is new, and has no login yet.{self._others()}"]
            self._write(saved or Saved(cookies=[]))
        return warnings

    def _update(self, cookies: Changes, origins: list[Any] | None) -> None:
        with self._lock():
            saved = self._read() or Saved(cookies=[])
            saved["cookies"] = applied(saved["cookies"], cookies)
            if origins is not None:
                saved["origins"] = origins
            self._write(saved)

    def _forget(self) -> None:
        with self._lock():
            for path in (self._path, self._older_path):
                path.unlink(missing_ok=True)
                path.with_suffix(".damaged").unlink(missing_ok=True)

    def _current_path(self) -> Path:
        return self._older_path if not self._path.exists() and self._older_path.exists() else self._path

    def _read(self) -> Saved | None:
        try:
            written = json.loads(self._current_path().read_bytes())
            if isinstance(written, dict) and written.get("format", FORMAT) != FORMAT:
                raise ToolError("session_failed", f"A newer gateway saved the session {self.name!r}. Upgrade this one.")
            return _SAVED.validate_python(written)
        except FileNotFoundError:
            return None
        except PermissionError:
            if self._current_path() == self._path:
                raise
            problem = f"The login of {self.name!r} is still in the browser's folder, which a sandbox closes."
            raise ToolError("session_failed", f"{problem} Use it once with browser.navigate to move it.") from None
        except ValueError:
            advice = "Log in again with browser.navigate or http.post."
            raise ToolError("damaged_session", f"The saved login of {self.name!r} is damaged. {advice}") from None

    def _write(self, saved: Saved) -> None:
        write_atomically(self._path, json.dumps({**saved, "format": FORMAT, "name": self.name}).encode(), private=True)
        with suppress(OSError):
            self._older_path.unlink()

    def _lock(self) -> Any:
        from filelock import FileLock

        for folder in (self._path.parent.parent, self._path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self._path.with_name("lock")).acquire(_LOCK_SECONDS, poll_interval=0.01)

    def _others(self) -> str:
        """A sentence with the caller's latest sessions, in which a misspelt name stands out."""
        names = []
        with suppress(FileNotFoundError):
            files = sorted(self._path.parent.glob("*.json"), key=lambda path: -path.stat().st_mtime)
            for path in files[:_NAMES_SHOWN]:
                with suppress(ValueError, LookupError, TypeError):
                    names.append(repr(json.loads(path.read_bytes())["name"]))
        return f" Your other sessions: {', '.join(names)}." if names else ""


async def find_login(caller: str | None, session: str | None) -> Login | None:
    """The login for a tool's `session` argument. An unknown name is refused, or a typo would fetch anonymously."""
    if not session:
        return None
    await (login := Login(caller, session)).require()
    return login


def _folders() -> tuple[Path, Path]:
    """The shared folder, and the browser's own, where earlier releases kept its logins."""
    if shared := os.environ.get("MCP_LOGINS_DIR"):
        return Path(shared).expanduser(), Path(shared).expanduser().with_name("browser")
    if own := os.environ.get("MCP_SERVER_DATA_DIR"):
        return Path(own).expanduser() / "logins", Path(own).expanduser()
    folder = platformdirs.user_data_path("gateway-logins", appauthor=False)
    return folder, folder.with_name("gateway-browser")
