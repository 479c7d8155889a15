"""The folders under `installs/`: who may change them, which are whole, and which are left over."""

from __future__ import annotations

import asyncio
import contextlib
import filecmp
import re
import secrets
import shutil
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.files import write_atomically
from gateway.install.ledger import RECEIPT, Install

if TYPE_CHECKING:
    from filelock import BaseFileLock

PARTIAL = ".partial"
LOCK_RETRY_SECONDS = 0.1
# What differs between two installs of the very same code.
_INCIDENTAL = {"__pycache__", "RECORD", "uv_cache.json", ".package-lock.json"}
_PACKAGES = ("lib/*/site-packages", "Lib/site-packages", "node_modules")


class InstallFolders:
    """A folder's name begins with its package's key, and only the holder of that key's lock changes it."""

    def __init__(self, root: Path, needed: Callable[[], set[str]]) -> None:
        self.root = root
        self._needed = needed

    def new(self, key: str) -> Path:
        """Each install gets a new folder, so a child that runs from the old one is not disturbed."""
        return self.root / f"{key}.{secrets.token_hex(3)}"

    def is_whole(self, install: Install) -> bool:
        folder = self.root / install.folder
        # An environment's Python is a link, which breaks when the system's Python is upgraded.
        return (folder / RECEIPT).exists() and ((folder / "bin/python").exists() or not (folder / "bin").exists())

    def seal(self, install: Install) -> None:
        """Mark it as whole. A damaged ledger is rebuilt from each package's newest receipt."""
        write_atomically(self.root / install.folder / RECEIPT, install.model_dump_json().encode())

    async def are_alike(self, one: Install, other: Install) -> bool:
        def compare() -> bool:
            left, right = self.root / one.folder, self.root / other.folder
            files = _package_files(left)
            return files == _package_files(right) and all(filecmp.cmp(left / x, right / x, False) for x in files)

        return (one.version, one.pins) == (other.version, other.pins) and await asyncio.to_thread(compare)

    @contextlib.asynccontextmanager
    async def changing(self, key: str, report: Callable[[str], None] = lambda _: None) -> AsyncIterator[None]:
        """Holds the package's lock. Afterwards, those of its folders that nothing needs are removed."""
        self.root.mkdir(parents=True, exist_ok=True)
        if (lock := self._try_lock(key)) is None:
            report("Waiting for another gateway that is installing the same package")
            while (lock := self._try_lock(key)) is None:
                await asyncio.sleep(LOCK_RETRY_SECONDS)
        try:
            yield
        finally:
            with contextlib.ExitStack() as stack:
                stack.callback(lock.release)
                needed = self._needed()
                for folder in self.root.glob(f"{key}[._]*"):
                    if folder.name not in needed:
                        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    async def sweep(self) -> None:
        """Remove what installs left that were killed along with the watchdog, as by a power cut."""
        for folder in await asyncio.to_thread(lambda: list(filter(_is_unfinished, self.root.glob("*-*.*")))):
            if lock := self._try_lock(re.split(r"[._]", folder.name)[0]):
                try:
                    if _is_unfinished(folder) and folder.name not in self._needed():
                        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
                finally:
                    lock.release()

    def _try_lock(self, key: str) -> BaseFileLock | None:
        from filelock import FileLock, Timeout

        lock = FileLock(self.root.parent / "locks" / f"{key}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock


def _is_unfinished(folder: Path) -> bool:
    return folder.suffix == PARTIAL or not (folder / RECEIPT).exists()


def _package_files(folder: Path) -> set[Path]:
    paths = (path for pattern in _PACKAGES for path in folder.glob(f"{pattern}/**/*") if path.is_file())
    relative = (path.relative_to(folder) for path in paths)
    return {path for path in relative if _INCIDENTAL.isdisjoint(path.parts)}
