"""Reading and writing the files that people and other gateway processes share."""

import codecs
import contextlib
import hashlib
import json
import os
import re
import tempfile
from pathlib import Path

Stamp = tuple[int, int] | None


def read_text(path: Path) -> str:
    return decode(path.read_bytes())


def decode(data: bytes) -> str:
    """Text as editors save it: UTF-8 or UTF-16, marked or not, else the encoding that it declares, or Windows-1252."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    if b"\0" in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        declared = re.search(rb"""(?:charset|encoding)=["']?(?!iso-8859-1\b|utf-16)([\w-]+)""", data[:2048], re.I)
    with contextlib.suppress(LookupError, UnicodeError):
        return data.decode(declared[1].decode() if declared else "cp1252")
    return data.decode("cp1252", errors="replace")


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
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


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
