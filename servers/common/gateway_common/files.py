"""Writes files wholly or not at all, and clears up after writers that were killed."""

import functools
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gateway_common.renaming import rename

# A writer that is still at work touches its file more often than this.
ABANDONED_SECONDS = 3600
_OWN_PARTIAL = re.compile(r"\.[0-9a-f]{32}\.partial")


def write_atomically(path: Path, content: bytes, *, private: bool = False, tag: str = "") -> None:
    """A reader, or a crash, finds the old content or the new. The arguments are those of `partial_file`."""
    with partial_file(path.parent, private=private, tag=tag) as partial:
        if not private:
            with suppress(FileNotFoundError):
                shutil.copymode(path, partial)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        rename(partial, path)


@contextmanager
def partial_file(folder: Path, *, private: bool = False, tag: str = "") -> Iterator[Path]:
    """A new file to fill and rename. If it is still there at the end, it is removed.

    A `private` file is for the user alone, in a folder that no other program writes to. `tag`, of hexadecimal digits,
    begins its name.
    """
    folder.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
    _sweep(folder, private, int(time.time() / ABANDONED_SECONDS))
    partial = folder / f".{tag}{uuid.uuid4().hex[len(tag) :]}.partial"
    try:
        partial.touch(0o600 if private else 0o666, exist_ok=False)
        yield partial
    finally:
        with suppress(OSError):
            partial.unlink()


@functools.lru_cache(maxsize=256)
def _sweep(folder: Path, is_private: bool, period: int) -> None:
    """Cached, so that a folder is listed once in each `period`, and not for every write."""
    for path in folder.glob("*.partial"):
        with suppress(OSError):
            is_own = is_private or _OWN_PARTIAL.fullmatch(path.name)
            if is_own and path.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                path.unlink()
