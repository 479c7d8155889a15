"""Reading and writing the files that people and other gateway processes share."""

import contextlib
import functools
import hashlib
import itertools
import json
import logging
import os
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from gateway.errors import ConfigError
from gateway.text import decode

logger = logging.getLogger(__name__)

Stamp = tuple[int, int] | None

RENAME_SECONDS = 5.0
# No write takes this long, so a temporary file of this age was left by a process that was killed.
ABANDONED_SECONDS = 600
_TEMPORARY_SUFFIX = ".gateway.tmp"


def read_text(path: Path) -> str:
    decoded = decode(path.read_bytes())
    if doubt := decoded.doubt:
        _warn_once(f"{path} {doubt}. If its letters come out wrong, save it as UTF-8.")
    return decoded.text


@functools.lru_cache(maxsize=256)
def _warn_once(message: str) -> None:
    logger.warning("%s", message)


def edited(path: Path, data: bytes, edit: Callable[[str], str]) -> bytes:
    """`data` after an edit of its text, in the same encoding. Nothing that rests on a guess is written back."""
    before = decode(data)
    text = edit(before.text)
    if before.doubt is None and before.encoding.startswith("utf"):
        return text.encode(before.encoding)
    added = "".join(Counter(text) - Counter(before.text))
    # What is added must be ASCII, and all else must turn back into the bytes that it was.
    if added.isascii() and before.text.encode(before.encoding, "replace") == data:
        return text.encode(before.encoding)
    problem = before.doubt or "is not UTF-8"
    raise ConfigError(f"{path} {problem}. An edit could spoil it, so it is unchanged. Save it as UTF-8 first.")


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace `path` in one step, readable by the user alone. What can be rebuilt need not be `durable`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _sweep_beside(path)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=_TEMPORARY_SUFFIX)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(descriptor)
        rename(Path(temporary), path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _sweep_beside(path: Path) -> None:
    """The folder may be a client's, with other programs' temporary files. Those of 0.1.0 had a plain `.tmp`."""
    now = time.time()
    for left in _temporary_files(path.parent, int(now / ABANDONED_SECONDS)):
        if left.name.endswith(_TEMPORARY_SUFFIX) or re.fullmatch(rf"\.{re.escape(path.name)}\.\w{{8}}\.tmp", left.name):
            with contextlib.suppress(OSError):
                if left.stat().st_mtime < now - ABANDONED_SECONDS:
                    left.unlink()


@functools.lru_cache(maxsize=256)
def _temporary_files(folder: Path, period: int) -> list[Path]:
    """Cached, so that a folder is listed once in each `period`, and not for every write."""
    return list(folder.glob(".*.tmp"))


def rename(source: Path, target: Path) -> None:
    """Windows refuses while either is open in another process, such as a virus scanner, so this may block a while."""
    give_up = time.monotonic() + RENAME_SECONDS
    while True:
        try:
            source.replace(target)
            return
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > give_up:
                raise
        time.sleep(0.05)


def append_to_log(path: Path, line: bytes, *, max_bytes: int, older_files: int) -> None:
    """A full log moves on to `PATH.1`, `PATH.2` and so on. A full disk fails nothing."""
    with contextlib.suppress(OSError):
        if not path.parent.is_dir():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with path.open("ab") as file:  # For each line, since other gateway processes write and rotate it too.
            file.write(line + b"\n")
            is_full = file.tell() > max_bytes
        if is_full:
            paths = [path, *(Path(f"{path}.{number + 1}") for number in range(older_files))]
            for newer, older in reversed(list(itertools.pairwise(paths))):
                with contextlib.suppress(FileNotFoundError):
                    newer.replace(older)


def stamp(path: Path) -> Stamp:
    """A value that changes when the file does."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size


def digest(*parts: object) -> str:
    """A stable hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def file_name(name: str) -> str:
    """A name that every file system accepts, distinct for distinct inputs even where case is ignored."""
    safe = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    return safe if safe == name else f"{safe}-{digest(name)[:8]}"
