"""Edits people's config files: atomically, with a backup, and so that it can be undone."""

from __future__ import annotations

import contextlib
import copy
import glob
import hashlib
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from gateway.errors import ConfigError, UsageError
from gateway.files import edited, file_name, read_text, write_atomically
from gateway.management.backup_secrets import scrub_backups, with_secrets_restored
from gateway.management.journal import Edit, Journal, connect_journals
from gateway.management.jsonc import Verbatim, remove_member, set_member
from gateway.management.new_config import new_config
from gateway.settings.clients import CLIENTS, Location, project_of
from gateway.settings.documents import parse_document, read_document
from gateway.settings.home import Home
from gateway.settings.source import ConfigSource
from gateway.text import decode

Changes = Mapping[Location, Any]
"""New values by the keys that lead to them. None removes one."""

KEPT_BACKUPS = 10
KEPT_UNDOS = 20


def editing_lock(home: Home) -> BaseFileLock:
    return FileLock(home.data / "locks" / "editing.lock")


class Editor:
    """Use it with `with`. What one block changes is undone as one, under the name of its `purpose`.

    A block that raises takes its edits back. With `resumes`, it continues a block whose process was killed.
    """

    def __init__(self, home: Home, purpose: str, *, resumes: bool = False) -> None:
        self._home = home
        self._purpose = purpose
        self._backups = home.data / "undo" / "backups"
        self._lock = editing_lock(home)
        journal = Journal.read(home, purpose)
        self._resumed = journal.commands[-1] if resumes and journal.is_unfinished else []
        self.edits = self._resumed

    def __enter__(self) -> Editor:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if not (made := self.edits):
            return
        with self._lock:
            if error:
                self._reverse(self.edits[len(self._resumed) :])
            self._record(self._resumed if error else self.edits, is_finished=not error)
            self._scrub_backups(made)

    def change(self, path: Path, changes: Changes) -> None:
        with self._lock:
            if prepared := _prepare(path.resolve(), changes, self._backup_stem(path)):
                self._make(*prepared)

    def change_config(self, source: ConfigSource, changes: Changes, *, lists_bundled: bool = True) -> Path:
        """The built-in default is never touched: the user gets a copy first."""
        with self._lock:
            if source.is_default or not source.path.exists():
                path = source.chosen or source.home.user_config
                data = new_config(has_bundled=source.is_default, lists_bundled=lists_bundled)
                self._make(Edit(path=path.resolve(), backup=None, digest_after=_digest(data), earlier_values=[]), data)
        self.change(source.path, changes)
        return source.path

    def undo(self, made_at: float | None = None) -> list[Path]:
        """A file that was edited since keeps those edits. With `made_at`, only the command of that time is undone."""
        with self._changing_journal() as journal:
            if not journal.commands:
                raise UsageError("There is nothing to undo. Backups, if any, lie beside the files as *.bak.")
            if made_at not in (None, journal.commands[-1][0].made_at):
                raise UsageError(
                    "That is no longer the latest change, so nothing was undone. Look at what is there now."
                )
            edits, journal.is_unfinished = journal.commands.pop(), False
            self._check_nothing_relies_on(edits)
            self._reverse(edits)
        with self._lock:
            self._scrub_backups(edits)
        return list(dict.fromkeys(edit.path for edit in edits))

    def _make(self, edit: Edit, data: bytes) -> None:
        """Recorded first, so that it can be undone whenever the process is killed."""
        self._record([*self.edits, edit], is_finished=False)
        _replace(edit.path, data)

    def _record(self, edits: list[Edit], *, is_finished: bool) -> None:
        with self._changing_journal() as journal:
            others = [
                command for command in journal.commands if not self.edits or command[0].made_at != self.edits[0].made_at
            ]
            journal.commands = [*others, edits][-KEPT_UNDOS:] if edits else others
            journal.is_unfinished = bool(edits) and not is_finished
        self.edits = edits

    def _reverse(self, edits: list[Edit]) -> None:
        for edit, original in reversed(with_secrets_restored(edits)):
            _reverse(edit, original, self._backup_stem(edit.path))

    def _scrub_backups(self, edits: list[Edit]) -> None:
        """Only where clients' files are concerned, so that other edits never ask to unlock the keychain."""
        if self._purpose.partition("-")[0] in ("import", "connect", "disconnect"):
            scrub_backups(self._home, edits)

    def _backup_stem(self, path: Path) -> Path:
        """Backups lie beside their file, unless that is in a project, where they would get committed."""
        if any(project_of(path, client) for client in CLIENTS.values()):
            return self._backups / file_name(str(path.parent)) / path.name
        return path.resolve()

    def _check_nothing_relies_on(self, edits: list[Edit]) -> None:
        """A later command may have relied on entries that these edits added, which would then be configured nowhere."""
        if not any(value is None and keys[-1] != "gateway" for edit in edits for keys, value in edit.earlier_values):
            return
        for client, journal in connect_journals(self._home):
            if any(edit.made_at > edits[-1].made_at and len(edit.earlier_values) > 1 for edit in journal.edits):
                raise UsageError(f"A later --move may rely on this. First run: gateway connect {client.name} --undo")
            leaving = Journal.read(self._home, f"disconnect-{client.name}").edits
            if self._purpose == f"connect-{client.name}" and any(one.made_at > edits[-1].made_at for one in leaving):
                raise UsageError(f"It was disconnected since. First run: gateway disconnect {client.name} --undo")

    @contextlib.contextmanager
    def _changing_journal(self) -> Iterator[Journal]:
        with self._lock:
            journal = Journal.read(self._home, self._purpose)
            yield journal
            journal.write(self._home, self._purpose)


def read_if_any(path: Path) -> dict[str, Any]:
    """Clients create their file empty."""
    return read_document(path) if path.exists() and read_text(path).strip() else {}


def rewrite(path: Path, edit: Callable[[str], str]) -> None:
    """Edit a file's text, with no backup and no undo. Hold the editing lock for this."""
    if (written := edited(path, data := path.read_bytes(), edit)) != data:
        _replace(path.resolve(), written)


def document_of(changes: Changes) -> dict[str, Any]:
    """What a new file would hold after them."""
    document: dict[str, Any] = {}
    for location, value in changes.items():
        _put(document, location, value)
    return document


def _prepare(path: Path, changes: Changes, backup_stem: Path) -> tuple[Edit, bytes] | None:
    """Makes the backup, and gives the edit with the file's new content."""
    before = read_if_any(path)
    expected = copy.deepcopy(before)
    earlier = [(list(location), _put(expected, location, value)) for location, value in changes.items()]
    if expected == before and not any(isinstance(value, Verbatim) for value in changes.values()):
        return None
    data = path.read_bytes() if path.exists() else b""
    change = _changed_toml if path.suffix == ".toml" else _changed_json
    written = edited(path, data, lambda text: change(text, changes))
    if _pruned(parse_document(decode(written).text, path)) != _pruned(expected):
        raise ConfigError(
            f"{path} is laid out in a way that cannot be edited safely, so it is unchanged. Edit it by hand."
        )
    backup = _back_up(backup_stem, data) if path.exists() else None
    return Edit(path=path, backup=backup, digest_after=_digest(written), earlier_values=earlier), written


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _reverse(edit: Edit, original: bytes | None, backup_stem: Path) -> None:
    is_untouched = edit.path.exists() and _digest(edit.path.read_bytes()) == edit.digest_after
    if is_untouched and edit.backup is None:
        edit.path.unlink()
    elif is_untouched and original is not None:
        _replace(edit.path, original)
    elif prepared := _prepare(
        edit.path, {tuple(at): value for at, value in reversed(edit.earlier_values)}, backup_stem
    ):
        _replace(edit.path, prepared[1])


def _put(document: Any, location: Sequence[str], value: Any) -> Any:
    """Gives the value that stood there."""
    for key in location[:-1]:
        if not isinstance(document.get(key), dict):
            if value is None:
                return None
            document[key] = {}
        document = document[key]
    earlier = document.get(location[-1])
    document.pop(location[-1], None) if value is None else document.update({location[-1]: value})
    return earlier


def _pruned(document: Any) -> Any:
    """TOML drops a table with its last entry."""
    return {key: value for key, value in document.items() if value != {}}


def _changed_json(text: str, changes: Changes) -> str:
    text = text if text.strip() else "{}\n"
    for location, value in changes.items():
        text = remove_member(text, location) if value is None else set_member(text, location, value)
    return text


def _changed_toml(text: str, changes: Changes) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    for location, value in changes.items():
        _put(document, location, value)
    written = tomlkit.dumps(document)
    return written.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in text else written


def _back_up(path: Path, data: bytes) -> Path:
    backup = path.with_name(
        f"{path.name}.gateway-{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() // 1000 % 10**6:06}.bak"
    )
    write_atomically(backup, data)
    # The first one is the file as it was before the gateway.
    for outdated in sorted(path.parent.glob(f"{glob.escape(path.name)}.gateway-*.bak"))[1:-KEPT_BACKUPS]:
        outdated.unlink()
    return backup


def _replace(path: Path, data: bytes) -> None:
    status = path.stat() if path.exists() else None
    if status and not os.access(path, os.W_OK):
        raise ConfigError(f"{path} is read-only, so it is unchanged. Make it writable, or edit it by hand.")
    write_atomically(path, data)
    if status:
        path.chmod(status.st_mode)
