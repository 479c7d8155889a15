"""The calls that wait for a person's yes, and the answers. They are files, so that any process can give the answer."""

from __future__ import annotations

import contextlib
import os
import secrets
import time
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from gateway.errors import CallError, Code, UnknownName
from gateway.files import rename, write_atomically
from gateway.protocol.codec import Json, dumps, loads

MAX_KEPT = 200
MAX_BYTES = 8_000_000
WAITING_SECONDS = 24 * 3600
ANSWER_SECONDS = 3600


class Verdict(StrEnum):
    WAITING = "waiting"
    ALLOWED = "allowed"
    DENIED = "denied"


class Approval(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: Literal[1] = 1
    id: str = Field(default_factory=lambda: secrets.token_hex(4))
    key: str
    """The same for the same call: its caller, its server as configured, its tool and its arguments."""
    server: str
    tool: str
    arguments: Json
    client: str
    project: str | None
    caller: str
    time: float = Field(default_factory=lambda: time.time())

    def shown(self) -> Json:
        return self.model_dump(exclude={"format", "key"})


class Approvals:
    """Each is a file `ID-KEY.VERDICT`. Renaming answers it and removing uses it up, which only one process can do."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.observers: list[Callable[[], None]] = []
        """Told when `pending` may have changed."""
        self.on_answer: Callable[[Approval, bool], None] = lambda approval, is_allowed: None

    def pending(self) -> list[Approval]:
        """Oldest first."""
        return sorted(self._read_all(f"*.{Verdict.WAITING}"), key=lambda approval: approval.time)

    def allow(self, approval_id: str) -> Approval:
        """The same call then goes through once. One that was denied may be allowed after all."""
        return self._answer(approval_id, Verdict.ALLOWED)

    def deny(self, approval_id: str) -> Approval:
        return self._answer(approval_id, Verdict.DENIED)

    def add(self, approval: Approval, verdict: Verdict = Verdict.WAITING) -> None:
        if len(data := dumps(approval.model_dump())) > MAX_BYTES:
            text = f"{approval.tool} needs a person's yes, and its arguments are too large to show"
            raise CallError(
                Code.TOO_LARGE, f"{text} (over {MAX_BYTES // 10**6} MB). Send less, or take it out of 'ask'."
            )
        kept = sorted(self._paths("*"), key=lambda path: path.suffix != f".{Verdict.DENIED}")
        if len(kept) >= MAX_KEPT:
            if kept[0].suffix != f".{Verdict.DENIED}":
                raise CallError(Code.BUSY, f"{MAX_KEPT} calls wait for approval. See `gateway approvals list`.")
            kept[0].unlink(missing_ok=True)
        write_atomically(self._path(approval, verdict), data, durable=False)
        self.changed()

    def find(self, key: str, verdict: Verdict) -> Approval | None:
        return next(self._read_all(f"*-{key}.{verdict}"), None)

    def verdict_of(self, approval: Approval) -> Verdict | None:
        """None once it is used up or has expired."""
        return next((verdict for verdict in Verdict if self._path(approval, verdict).exists()), None)

    def take(self, approval: Approval, verdict: Verdict) -> bool:
        """Remove it. False if another call was quicker, or if it has another verdict by now."""
        try:
            self._path(approval, verdict).unlink()
        except OSError:
            return False
        self.changed()
        return True

    def sweep(self) -> None:
        """Remove those that have expired. Their arguments may hold secrets."""
        self._paths("*")

    def changed(self) -> None:
        for observer in list(self.observers):
            observer()

    def _answer(self, approval_id: str, verdict: Verdict) -> Approval:
        for path in self._paths("*"):
            if path.name.partition("-")[0] == approval_id.strip().lower() and (approval := _read(path)):
                with contextlib.suppress(FileNotFoundError):
                    os.utime(path)
                    rename(path, self._path(approval, verdict))
                    self.on_answer(approval, verdict is Verdict.ALLOWED)
                    self.changed()
                    return approval
        advice = "It may have been answered, or have expired. `gateway approvals list` shows those that wait."
        raise UnknownName("approval", approval_id, [], advice)

    def _path(self, approval: Approval, verdict: Verdict) -> Path:
        return self.folder / f"{approval.id}-{approval.key}.{verdict}"

    def _read_all(self, pattern: str) -> Iterator[Approval]:
        return filter(None, map(_read, self._paths(pattern)))

    def _paths(self, pattern: str) -> list[Path]:
        """Those that have expired are removed on the way."""
        live = []
        for path in self.folder.glob(pattern):
            with contextlib.suppress(OSError, ValueError):
                lifetime = WAITING_SECONDS if Verdict(path.suffix[1:]) is Verdict.WAITING else ANSWER_SECONDS
                live.append(path) if time.time() < path.stat().st_mtime + lifetime else path.unlink()
        return live


def _read(path: Path) -> Approval | None:
    try:
        return Approval.model_validate(loads(path.read_bytes()))
    except (OSError, ValueError):
        return None
