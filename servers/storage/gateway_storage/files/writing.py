"""Changes a file wholly or not at all, and clears up after a write that was killed. Writers hold the file's lock."""

import errno
import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from gateway_common import files
from gateway_common.config import data_dir
from gateway_common.errors import ToolError
from gateway_storage.deadline import Deadline
from gateway_storage.locks import lock_name, locked_by_name

# The name begins with that of the writer's lock, by which a sweep tells whether the writer is still at work.
_PARTIAL = re.compile(r"\.([0-9a-f]{2})[0-9a-f]{30}\.partial")
_SWEEP_SECONDS = 1  # The root may be a whole home folder.


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, or a crash, finds the old content or the new."""
    if path.exists():
        _require_writable(path)
    files.write_atomically(path, content, tag=lock_name(path))


def append_in_place(path: Path, content: bytes) -> None:
    """The journal is written first, so that an append which stops halfway can be taken back."""
    _require_writable(path)
    journal = _journal(path)
    journal.parent.mkdir(exist_ok=True)
    try:
        _append(journal, b"\0".join([os.fsencode(path), b"%d" % path.stat().st_size, content]))
        _append(path, content)
    finally:
        undo_torn_append(path)


def undo_torn_append(path: Path) -> None:
    """Cuts only a part of the journal's own bytes from the very end, so an edit that was made since is safe."""
    journal = _journal(path)
    with suppress(FileNotFoundError, ValueError):  # Without a whole journal, the append never began.
        _, size, content = journal.read_bytes().split(b"\0", 2)
        if int(size) < path.stat().st_size < int(size) + len(content):
            with path.open("r+b") as file:
                file.seek(int(size))
                if content.startswith(file.read()):
                    file.truncate(int(size))
    journal.unlink(missing_ok=True)


def sweep(root: Path) -> None:
    """Take back torn appends, and remove the files that killed writes left under `root`."""
    for journal in (data_dir("storage") / "appends").glob("*"):
        with suppress(OSError, ToolError), journal.open("rb") as file:
            path = Path(os.fsdecode(file.readline().partition(b"\0")[0]))
            file.close()  # Windows cannot delete an open file.
            with locked_by_name(lock_name(path), Deadline(0)):
                undo_torn_append(path)
    deadline = Deadline(_SWEEP_SECONDS)
    for folder, _, names in os.walk(root):
        for found in filter(None, map(_PARTIAL.fullmatch, names)):
            with suppress(OSError, ToolError), locked_by_name(found[1], Deadline(0)):
                Path(folder, found[0]).unlink()
        if deadline.passed():
            break


def require_plain(path: Path) -> None:
    if not path.is_file():  # Opening a named pipe would wait for ever.
        raise ToolError("file_error", f"{path} is a folder or a device, not a file. Give the path of a file.")


def _require_writable(path: Path) -> None:
    require_plain(path)
    if not os.access(path, os.W_OK):  # A rename asks only the folder, and would replace a protected file.
        raise PermissionError(errno.EACCES, "It is read-only")


def _append(path: Path, content: bytes) -> None:
    with path.open("ab") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _journal(path: Path) -> Path:
    return data_dir("storage") / "appends" / hashlib.sha256(os.fsencode(path)).hexdigest()
