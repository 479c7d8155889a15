"""How a daemon is found: by a file, readable by its user alone, that has its address and its secrets."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import gateway
from gateway.settings.home import Home

FORMAT = 1


class Record(NamedTuple):
    pid: int
    address: str
    """The path of a Unix socket, or on Windows the name of a pipe."""
    secret: str
    """What a relay says first, to show that it could read this file."""
    answer: str
    """What the daemon says back. Whoever takes over the address of a dead daemon cannot, and learns nothing."""
    format: int = FORMAT


class Place(NamedTuple):
    """Where the daemon of one home, one config and one release keeps its files."""

    home: Home
    config: Path | None
    release: str

    @classmethod
    def find(cls, home: Home, config: Path | None) -> Place:
        return cls(home, config, release())

    def file(self, suffix: str) -> Path:
        return self.home.daemons / f"{self._config_hash}-{self.release}{suffix}"

    def read(self) -> Record | None:
        try:
            record = Record(**json.loads(self.file(".json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        return record if record.format == FORMAT else None

    def of_every_release(self) -> list[Place]:
        """This one first. After an upgrade, the older daemon may still be serving its clients."""
        releases = [
            path.stem.partition("-")[2] for path in sorted(self.home.daemons.glob(f"{self._config_hash}-*.json"))
        ]
        return [self._replace(release=release) for release in dict.fromkeys([self.release, *releases])]

    @property
    def _config_hash(self) -> str:
        return _short_hash(os.path.normcase(os.path.normpath(self.config or self.home.user_config)))


def release() -> str:
    """Changes whenever the installed code does, also where its version number stays, as in a checkout."""
    folders, files = [gateway.__path__[0]], []
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if entry.name.endswith(".py"):
                        status = entry.stat()
                        files.append((entry.path, status.st_size, status.st_mtime_ns))
                    elif entry.name not in ("__pycache__", "_data") and entry.is_dir():
                        folders.append(entry.path)
        except OSError:  # An upgrade is under way.
            continue
    return _short_hash(repr((sys.prefix, sorted(files))))


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]
