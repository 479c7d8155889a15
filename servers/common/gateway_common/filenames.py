"""Finds the file that a person means by a path."""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname


def local_path(given: str) -> Path:
    """The real path of what was typed or pasted. Raises ValueError, OSError or RuntimeError if there can be none."""
    text = given.strip().strip("\"'")  # "Copy as path" adds quotes.
    local = url2pathname(urlsplit(text).path) if text.lower().startswith("file:") else text
    if local.replace("\\", "/").startswith("//"):  # On Windows, resolving one sends the user's login to the host.
        raise ValueError("it is on another machine")
    return as_stored(Path(local).expanduser()).resolve()


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def as_stored(path: Path) -> Path:
    """The path as the disk spells it. Files from a Mac often have `é` as `e` and an accent, which nobody types."""
    if str(path).isascii() or os.path.lexists(path) or path == path.parent:
        return path
    folder, name = as_stored(path.parent), composed(path.name)
    if not os.path.lexists(folder / path.name):
        with suppress(OSError):
            return next((each for each in sorted(folder.iterdir()) if composed(each.name) == name), folder / path.name)
    return folder / path.name
