"""Reading and writing the files that people and other gateway processes share."""

import codecs
import contextlib
import hashlib
import itertools
import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

Stamp = tuple[int, int] | None

RENAME_SECONDS = 5.0
FALLBACK_ENCODING = "cp1252"
_DECLARATION_BYTES = 64 * 1024
# Files with these labels often use the wider encoding, as browsers know.
_SUPERSETS = {
    "iso8859-1": "windows-1252",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "big5hkscs",
}


def read_text(path: Path) -> str:
    return decode(path.read_bytes())


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), errors="replace")


def encoding_of(data: bytes) -> str:
    """As editors save text: UTF-8 or UTF-16, marked or not, else the encoding that it declares, or Windows-1252."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in data[:2]:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    if _fits(data, "utf-8"):
        return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    declared = _declared_encoding(data)
    return declared if declared and _fits(data, declared) else FALLBACK_ENCODING


def _fits(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except (LookupError, UnicodeError):
        return False
    return True


def _declared_encoding(data: bytes) -> str | None:
    label = re.search(rb"""(?:charset|encoding)=["']?(?!utf-16)([\w-]+)""", data[:_DECLARATION_BYTES], re.I)
    try:
        name = codecs.lookup(label[1].decode()).name if label else None
    except LookupError:
        return None
    return name and _SUPERSETS.get(name, name)


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace `path` in one step, readable by the user alone. What can be rebuilt need not be `durable`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".tmp")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(descriptor)
        rename(Path(temporary), path)
    finally:
        Path(temporary).unlink(missing_ok=True)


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
