"""The record of edits to people's config files, from which they are undone."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from gateway.files import file_name, write_atomically
from gateway.settings.clients import CLIENTS, Client
from gateway.settings.home import Home


class Edit(BaseModel):
    path: Path
    backup: Path | None
    """None if the file was new."""
    digest_after: str
    digest_before: str | None = None
    """Of the backup, from before the keychain's secrets were taken out of it."""
    made_at: float = Field(default_factory=time.time)
    earlier_values: list[tuple[list[str], Any]]


class Journal(BaseModel):
    """The latest runs of one command, each with its edits."""

    format: Literal[1] = 1
    commands: list[list[Edit]] = []
    is_unfinished: bool = False
    """The last run is still going on, or was killed."""

    @classmethod
    def read(cls, home: Home, purpose: str) -> Journal:
        try:
            return cls.model_validate_json(_path(home, purpose).read_bytes())
        except (FileNotFoundError, ValidationError):
            return cls()

    def write(self, home: Home, purpose: str) -> None:
        write_atomically(_path(home, purpose), self.model_dump_json().encode())

    @property
    def edits(self) -> list[Edit]:
        return [edit for command in self.commands for edit in command]


def connect_journals(home: Home) -> Iterator[tuple[Client, Journal]]:
    return ((client, Journal.read(home, f"connect-{client.name}")) for client in CLIENTS.values())


def purposes(home: Home) -> list[str]:
    """Those that have a journal."""
    return [path.stem for path in (home.data / "undo").glob("*.json")]


def _path(home: Home, purpose: str) -> Path:
    return home.data / "undo" / f"{file_name(purpose)}.json"
