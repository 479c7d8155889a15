"""Edits people's config files: atomically, with a backup, and so that it can be undone."""

from __future__ import annotations

import contextlib
import copy
import glob
import hashlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from filelock import BaseFileLock, FileLock
from pydantic import BaseModel, Field, ValidationError

from gateway.errors import ConfigError, UsageError
from gateway.files import decode, encoding_of, file_name, read_text, write_atomically
from gateway.management.jsonc import remove_member, set_member
from gateway.settings.clients import CLIENTS, Location, project_of
from gateway.settings.config import ConfigSource
from gateway.settings.documents import parse_document, read_document
from gateway.settings.home import CONFIG_NAME, Home, shipped

Changes = Mapping[Location, Any]
"""New values by the keys that lead to them. None removes one."""

KEPT_BACKUPS = 10
KEPT_UNDOS = 20


class Edit(BaseModel):
    path: Path
    backup: Path | None
    """None if the file was new."""
    digest_after: str
    made_at: float = Field(default_factory=time.time)
    earlier_values: list[tuple[list[str], Any]]


class _Journal(BaseModel):
    format: Literal[1] = 1
    commands: list[list[Edit]] = []


def editing_lock(home: Home) -> BaseFileLock:
    return FileLock(home.data / "locks" / "editing.lock")


class Editor:
    """Use it with `with`. What one block changes is undone as one, under the name of its `purpose`."""

    def __init__(self, home: Home, purpose: str) -> None:
        self.edits: list[Edit] = []
        self._journal = home.data / "undo" / f"{file_name(purpose)}.json"
        self._backups = home.data / "undo" / "backups"
        self._lock = editing_lock(home)

    def __enter__(self) -> Editor:
        return self

    def __exit__(self, *_: object) -> None:
        if self.edits:
            with self._changing_journal() as journal:
                journal.commands = [*journal.commands, self.edits][-KEPT_UNDOS:]

    def change(self, path: Path, changes: Changes) -> None:
        with self._lock:
            if edit := _apply(path.resolve(), changes, self._backup_stem(path)):
                self.edits.append(edit)

    def change_config(self, source: ConfigSource, changes: Changes) -> Path:
        """The built-in default is never touched: the user gets a copy first."""
        with self._lock:
            if source.is_default:
                write_atomically(source.home.user_config, shipped(CONFIG_NAME).read_bytes())
        self.change(source.path, changes)
        return source.path

    def undo(self) -> list[Path]:
        """A file that was edited since keeps those edits."""
        with self._changing_journal() as journal:
            if not journal.commands:
                raise UsageError("There is nothing to undo. Backups, if any, lie beside the files as *.bak.")
            edits = journal.commands.pop()
            self._check_no_later_move(edits)
            for edit in reversed(edits):
                _reverse(edit, self._backup_stem(edit.path))
        return list(dict.fromkeys(edit.path for edit in edits))

    def _backup_stem(self, path: Path) -> Path:
        """Backups lie beside their file, unless that is in a project, where they would get committed."""
        if any(project_of(path, client) for client in CLIENTS.values()):
            return self._backups / file_name(str(path.parent)) / path.name
        return path.resolve()

    def _check_no_later_move(self, edits: list[Edit]) -> None:
        """A move may have relied on entries that these edits added, which would then be configured nowhere."""
        has_added = any(
            value is None and keys[-1] != "gateway" for edit in edits for keys, value in edit.earlier_values
        )
        for path in self._journal.parent.glob("connect-*.json") if has_added else ():
            later = (
                edit for command in _read_journal(path).commands for edit in command if edit.made_at > edits[-1].made_at
            )
            if any(len(edit.earlier_values) > 1 for edit in later):
                client = path.stem.removeprefix("connect-")
                raise UsageError(f"A later --move may rely on this. First run: gateway connect {client} --undo")

    @contextlib.contextmanager
    def _changing_journal(self) -> Iterator[_Journal]:
        with self._lock:
            journal = _read_journal(self._journal)
            yield journal
            write_atomically(self._journal, journal.model_dump_json().encode())


def _read_journal(path: Path) -> _Journal:
    try:
        return _Journal.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return _Journal()


def read_if_any(path: Path) -> dict[str, Any]:
    """Clients create their file empty."""
    return read_document(path) if path.exists() and read_text(path).strip() else {}


def _apply(path: Path, changes: Changes, backup_stem: Path) -> Edit | None:
    before = read_if_any(path)
    expected = copy.deepcopy(before)
    earlier = [(list(location), _put(expected, location, value)) for location, value in changes.items()]
    if expected == before:
        return None
    data = path.read_bytes() if path.exists() else b""
    text = (_changed_toml if path.suffix == ".toml" else _changed_json)(decode(data), changes)
    if _pruned(parse_document(text, path)) != _pruned(expected):
        raise ConfigError(
            f"{path} is laid out in a way that cannot be edited safely, so it is unchanged. Edit it by hand."
        )
    backup = _back_up(backup_stem, data) if path.exists() else None
    try:
        written = text.encode(encoding_of(data))
    except UnicodeEncodeError:
        written = text.encode()
    _replace(path, written)
    return Edit(path=path, backup=backup, digest_after=hashlib.sha256(written).hexdigest(), earlier_values=earlier)


def _reverse(edit: Edit, backup_stem: Path) -> None:
    is_untouched = edit.path.exists() and hashlib.sha256(edit.path.read_bytes()).hexdigest() == edit.digest_after
    if is_untouched and edit.backup is None:
        edit.path.unlink()
    elif is_untouched and edit.backup and edit.backup.exists():
        _replace(edit.path, edit.backup.read_bytes())
    else:
        _apply(edit.path, {tuple(location): value for location, value in reversed(edit.earlier_values)}, backup_stem)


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
