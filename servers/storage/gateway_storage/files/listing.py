"""What a folder holds."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from gateway_common.filenames import composed
from gateway_storage.deadline import Deadline
from gateway_storage.files.root import Root


class Entry(TypedDict):
    name: str
    path: str
    type: Literal["file", "directory", "link"]
    size: NotRequired[int]
    modified: NotRequired[str]


def describe(root: Root, path: Path) -> Entry:
    """A link counts as what it leads to. One that is broken or leads outside shows only its name."""
    shown = os.fsencode(path.relative_to(root.folder).as_posix()).decode(errors="replace")
    entry = Entry(name=shown.rpartition("/")[2], path=shown, type="link")
    if (real := root.follow(path)) and real.exists():
        facts = real.stat()
        entry["type"] = "directory" if real.is_dir() else "file"
        entry["modified"] = datetime.fromtimestamp(facts.st_mtime, UTC).isoformat(timespec="seconds")
        if entry["type"] == "file":
            entry["size"] = facts.st_size
    return entry


def search(root: Root, start: Path, pattern: str, deadline: Deadline) -> Iterator[Entry]:
    """The files that match a glob. Linked folders are not entered."""
    pattern = composed(pattern)
    wanted = [part for part in pattern.split("/") if part not in ("", ".")] if "/" in pattern else ["**", pattern]
    os.scandir(start).close()  # os.walk would hide that it is missing.
    for folder, subfolders, names in os.walk(start):
        deadline.check()
        subfolders.sort()
        for path in (Path(folder, name) for name in sorted(names)):
            parts = [composed(part) for part in path.relative_to(start).parts]
            if _matches(parts, wanted) and (entry := describe(root, path))["type"] == "file":
                yield entry


def _matches(parts: Sequence[str], wanted: Sequence[str]) -> bool:
    reached = {0}  # How many of the parts the pattern so far can cover.
    for glob in wanted:
        if glob == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {count + 1 for count in reached if count < len(parts) and fnmatch(parts[count], glob)}
        if not reached:
            return False
    return len(parts) in reached
