"""The crawls of one caller: a file each, in a folder of that caller's own."""

import hashlib
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
from filelock import FileLock, Timeout

from gateway_common.config import data_dir
from gateway_common.errors import ToolError
from gateway_common.filenames import composed
from gateway_common.screenshots import folder_name
from gateway_crawl.database import Database, open_database
from gateway_crawl.pages import Pages

_POLL_SECONDS = 0.1
_NAMES_SHOWN = 10


def name_for(url: str) -> str:
    """Such as `example.com/docs`. A long one ends in a hash, so that two addresses never share a name."""
    name = url.partition("://")[2].removesuffix("/")
    return name if len(name) <= 100 else f"{name[:90]}-{_hash(name)[:8]}"


def file_name(name: str) -> str:
    """Safe on any file system."""
    safe = re.sub(r"[^\w.-]+", "_", name).encode()[:80].decode(errors="ignore").strip(".") or "_"
    return f"_{safe}" if re.match(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", safe, re.IGNORECASE) else safe


def _hash(name: str) -> str:
    return hashlib.sha256(composed(name).encode(errors="replace")).hexdigest()[:24]


class Library:
    def __init__(self, caller: str | None) -> None:
        self._folder = data_dir("crawl") / "crawls" / folder_name(caller)

    def path(self, name: str) -> Path:
        return self._folder / f"{_hash(name)}.sqlite"

    def paths(self) -> list[Path]:
        return sorted(self._folder.glob("*.sqlite"))

    async def require(self, name: str) -> None:
        if not self.path(name).exists():
            raise await self._unknown(name)

    @asynccontextmanager
    async def open(self, name: str) -> AsyncIterator[Database]:
        """An existing crawl, to read. It may be running meanwhile."""
        await self.require(name)
        async with open_database(self.path(name)) as database:
            if "plan" not in await database.run(database.facts):
                raise await self._unknown(name)
            yield database

    @asynccontextmanager
    async def open_or_create(self, name: str) -> AsyncIterator[Database]:
        """For the holder of the lock. A crawl that fails without a page is not kept, so its name is free again."""
        is_empty = False
        try:
            async with open_database(self.path(name)) as database:
                await database.run(lambda: database.note(name=name))
                try:
                    yield database
                except ToolError:
                    is_empty = not await database.run(Pages(database).count)
                    raise
        finally:
            if is_empty:
                self.remove(name)

    @asynccontextmanager
    async def locked(self, name: str, when_busy: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
        """The sole right to change a crawl. It holds across processes, and ends with one that is killed."""
        self._folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path(name).with_suffix(".lock"), blocking=False, thread_local=False)
        while True:
            with suppress(Timeout):
                lock.acquire()
                break
            await when_busy()
            await anyio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            lock.release()

    def remove(self, name: str) -> None:
        try:
            for suffix in (".sqlite", ".sqlite-wal", ".sqlite-shm"):
                self.path(name).with_suffix(suffix).unlink(missing_ok=True)
        except OSError as error:
            raise ToolError("store_failed", f"{error.filename} cannot be removed: {error.strerror}. Retry.") from None

    async def _unknown(self, name: str) -> ToolError:
        names = []
        for path in self.paths()[:_NAMES_SHOWN]:
            with suppress(ToolError):
                async with open_database(path) as database:
                    facts = await database.run(database.facts)
                names += [repr(facts["name"])] if "plan" in facts else []
        advice = f"Yours include {', '.join(names)}." if names else "Make one with crawl."
        return ToolError("unknown_crawl", f"There is no crawl called {name!r}. {advice}")
