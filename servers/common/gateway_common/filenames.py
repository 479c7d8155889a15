"""Finds the file that a person means by a path, and names the files that sites send."""

import itertools
import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from urllib.parse import urlsplit
from urllib.request import url2pathname

from gateway_common.errors import ToolError

UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f\x7f<>:"|?*\u202a-\u202e\u2066-\u2069]')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_MAX_NAME_BYTES = 200


def local_path(given: str) -> Path:
    """The real path of what was typed or pasted. Raises ValueError, OSError or RuntimeError if there can be none."""
    text = given.strip().strip("\"'")  # "Copy as path" adds quotes.
    local = url2pathname(urlsplit(text).path) if text.lower().startswith("file:") else text
    if local.replace("\\", "/").startswith("//"):  # On Windows, resolving one sends the user's login to the host.
        raise ValueError("it is on another machine")
    return as_stored(Path(local).expanduser()).resolve()


def allowed_file(given: str, allowed: Iterable[Path]) -> Path:
    """The real path of a file that is in, or is, one of `allowed`. Neither `..` nor a link leads out of them."""
    try:
        path = local_path(given)
        if not any(path.is_relative_to(folder.expanduser().resolve()) for folder in allowed):
            raise ToolError("invalid_path", f"{path} is outside allowed_dirs. Add its folder in this server's config.")
        if not path.is_file():
            raise ToolError("invalid_path", f"There is no file at {path}. Check the path.")
    except (OSError, ValueError, RuntimeError) as error:
        raise ToolError("invalid_path", f"The file cannot be read: {error}. Check the path.") from None
    return path


def safe_name(suggested: str) -> str:
    """A site's word is taken for a name, never for a folder or a hidden file."""
    name = UNSAFE_IN_NAMES.sub("_", PureWindowsPath(suggested).name).strip(". ") or "download"
    name = name.encode(errors="ignore")[-_MAX_NAME_BYTES:].decode(errors="ignore").lstrip(".")
    return f"_{name}" if _DEVICE.match(name) else name


def claim(wanted: Path) -> Path:
    """Create the first free one of `a.pdf`, `a-2.pdf` and so on, so that downloads at once cannot collide."""
    path = wanted
    for number in itertools.count(2):
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
        path = wanted.with_stem(f"{wanted.stem}-{number}")
    return path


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
