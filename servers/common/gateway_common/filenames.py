"""Finds a file whose name is stored in another Unicode form than it was typed in."""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path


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
