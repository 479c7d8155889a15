"""Works out what to add to the end of a large CSV or JSON Lines file, from its two ends alone."""

import codecs
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

SAMPLE_BYTES = 128 * 1024
_CHUNK_BYTES = 1024 * 1024


def addition_to(path: Path, merge: Callable[[bytes], bytes]) -> bytes | None:
    """The bytes that `merge` would add to the whole file. None if it takes the whole file to tell.

    The file's first rows stand in for it: they have the heading, the dialect and, unless they are ASCII, the encoding.
    """
    with path.open("rb") as file:
        start = file.read(SAMPLE_BYTES)
        file.seek(-SAMPLE_BYTES, os.SEEK_END)
        end = file.read()
        newline = "\n".encode("utf-16-le") if start.startswith(codecs.BOM_UTF16_LE) else b"\n"
        is_open = not end.endswith(newline)
        if is_open and not _is_whole(end.rpartition(newline)[2], start):
            return None
        for head in _first_rows(start, newline):
            with suppress(ValueError):
                merged = merge(head)
                added = merged[len(head) :]
                if not merged.startswith(head):  # A new column has changed the heading.
                    return None
                if head.isascii() and not added.isascii() and not _goes_on_in_utf8(file):
                    return None
                line_end = b"\r\n" if head.endswith(b"\r\n") else newline
                return line_end + added if is_open else added
    return None


def _is_whole(last_line: bytes, start: bytes) -> bool:
    """Whether a last line that has no line end looks finished, where a copy may have been cut short."""
    return last_line.rstrip().endswith(b"}") if start.lstrip().startswith(b"{") else last_line.count(b'"') % 2 == 0


def _first_rows(start: bytes, newline: bytes) -> list[bytes]:
    """Two guesses at where a row ends: a cell may span lines, and a stray quote may upset the count of quotes."""
    lines = start.split(newline)[:-1]
    quotes, balanced, last = 0, 0, 0
    for count, line in enumerate(lines, 1):
        quotes += line.count(b'"')
        if line.strip(b"\r\0"):
            last = count
            balanced = balanced if quotes % 2 else count
    return [newline.join(lines[:count]) + newline for count in dict.fromkeys((balanced, last)) if count]


def _goes_on_in_utf8(file: BinaryIO) -> bool:
    """Reads up to the first character that is not ASCII, which is the only way to learn the encoding."""
    file.seek(0)
    chunk = next((each for each in iter(partial(file.read, _CHUNK_BYTES), b"") if not each.isascii()), b"")
    try:
        codecs.getincrementaldecoder("utf-8")().decode(chunk + file.read(4))
    except ValueError:
        return False
    return True
