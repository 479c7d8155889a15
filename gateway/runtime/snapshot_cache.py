"""What the gateway remembers of a server, so that it can be listed and searched while it is not running."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from gateway.files import digest, file_name, stamp, write_atomically
from gateway.install.installer import Installer
from gateway.protocol.codec import dumps_text, loads
from gateway.protocol.eras import Era
from gateway.runtime.snapshot import Snapshot
from gateway.settings.home import shipped
from gateway.settings.models import Scope
from gateway.settings.specs import ServerSpec

logger = logging.getLogger(__name__)

_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb", ".php", ".pl", ".jar", ".dll", ".go")


class _Record(BaseModel):
    format: Literal[1] = 1
    code_version: str
    snapshot: Snapshot | None = None
    speaks: dict[Era, bool] = Field(default_factory=dict)
    last_error: str | None = None
    is_slow: bool = False
    place: str = ""
    """Where it was listed, as far as that can matter to it."""
    asks_for_roots: bool = False
    asks_for_roots_at_start: bool | None = None


class SnapshotCache:
    """Kept in one file for each entry. A damaged or stale file reads as empty, and secrets stand as placeholders."""

    def __init__(self, spec: ServerSpec, folder: Path, installer: Installer, on_change: Callable[[], None]) -> None:
        self._spec = spec
        self._installer = installer
        self._on_change = on_change
        self._path = folder / f"{file_name(spec.name)}.{spec.launch_digest[:16]}.json"
        quoted = [dumps_text(secret)[1:-1] for secret in spec.secrets.values]
        self._placeholders = {secret: chr(0xF0000 + number) for number, secret in enumerate(quoted)}
        self.scripts = [_path_in(spec.folder, script) for script in _scripts(spec)]
        """The files that the entry names, whose change makes the snapshot stale."""
        self._saved = ""
        self._stamp = stamp(self._path)
        self._outdated: Snapshot | None = None
        self._record = self._for_here(self._load(self._version_on_disk()))

    @property
    def snapshot(self) -> Snapshot | None:
        name = self._spec.snapshot_name
        return self._record.snapshot or self._outdated or (shipped_snapshot(name) if name else None)

    @property
    def is_stale(self) -> bool:
        """Whether only starting the child can tell what it offers."""
        return self._record.snapshot is None and (self._outdated is not None or self.snapshot is None)

    @property
    def was_listed(self) -> bool:
        """Whether the snapshot is from the child itself, and not the shipped one."""
        return bool(self._record.snapshot or self._outdated)

    @property
    def code_version(self) -> str:
        return self._record.code_version

    @property
    def speaks(self) -> dict[Era, bool]:
        return self._record.speaks

    @property
    def last_error(self) -> str | None:
        return self._spec.problem or self._record.last_error

    @property
    def is_slow(self) -> bool:
        """Listing has waited for it in vain once, and will not again."""
        return self._record.is_slow

    @property
    def asks_for_roots(self) -> bool:
        return self._record.asks_for_roots

    @property
    def asks_for_roots_at_start(self) -> bool | None:
        """None until it has run for a client that has roots, and for one whose question may just have come late."""
        record = self._record
        return record.asks_for_roots_at_start or (None if record.asks_for_roots else record.asks_for_roots_at_start)

    def input_schema(self, tool: str) -> object:
        tools = self.snapshot.tools if self.snapshot else []
        return next((one.get("inputSchema") for one in tools if one["name"] == tool), None)

    def reload(self) -> None:
        """Take in a changed package or script, and what another gateway has learnt."""
        version, current = self._version_on_disk(), stamp(self._path)
        is_same_code = version == self._record.code_version
        if is_same_code and current == self._stamp:
            return
        stored, self._stamp = self._load(version), current
        # What another client's own instance lists need not hold for this one's.
        is_shared = self._spec.scope is Scope.USER and stored.place == self._place(stored)
        if is_same_code and self._record.snapshot and not is_shared:
            self._take_in_roots(stored)
            return
        before = self.snapshot
        # Until the new code has been listed, the old tools are a better guess than none.
        self._outdated = self._record.snapshot or self._outdated
        self._record = self._for_here(stored)
        if self.snapshot != before:
            self._on_change()

    def learn(self, snapshot: Snapshot) -> None:
        before, was_listed = self.snapshot, self.was_listed
        self._record.snapshot = before if snapshot == before else snapshot
        self._record.is_slow, self._record.last_error = False, None
        self._save()
        if self.snapshot is not before or not was_listed:
            self._on_change()

    def note_error(self, message: str) -> None:
        self._record.last_error = message
        self._save()

    def note_roots(self, *, asks: bool, at_start: bool) -> None:
        record = self._record
        record.asks_for_roots |= asks
        record.asks_for_roots_at_start = at_start or bool(record.asks_for_roots_at_start)
        self._save()

    def note_slow(self) -> None:
        self._record.is_slow = True
        self._save()

    def _place(self, record: _Record) -> str:
        goes_by_client = record.asks_for_roots or self._spec.scope is Scope.PROJECT
        return f"{self._spec.folder}|{self._spec.workspace.folder if goes_by_client else ''}"

    def _for_here(self, record: _Record) -> _Record:
        """Of what was listed in another project only the tools are taken, since the rest may name that one's files."""
        if record.place not in ("", self._place(record)):
            record.last_error, listed = None, record.snapshot
            if listed and (listed.resources or listed.templates or listed.prompts or listed.instructions):
                record.snapshot, self._outdated = None, Snapshot(tools=listed.tools)
        return record

    def _take_in_roots(self, stored: _Record) -> None:
        """That it asks for roots holds for all clients, whichever of them found it out."""
        self._record.asks_for_roots |= stored.asks_for_roots
        self._record.asks_for_roots_at_start = stored.asks_for_roots_at_start or self._record.asks_for_roots_at_start

    def _load(self, version: str) -> _Record:
        with contextlib.suppress(OSError, ValueError):
            text = self._saved = self._path.read_bytes().decode()
            for secret, placeholder in self._placeholders.items():
                text = text.replace(placeholder, secret)
            if (record := _Record.model_validate(loads(text))).code_version == version:
                return record
        return _Record(code_version=version)

    def _save(self) -> None:
        if stamp(self._path) != self._stamp:
            self._take_in_roots(self._load(self._record.code_version))
        self._record.place = self._place(self._record)
        text = dumps_text(self._record.model_dump())
        if self._spec.secrets.hide_read(text) != text:  # No placeholder will do: loading reads no secret to put back.
            text = dumps_text(self._record.model_dump() | {"snapshot": None})
        for secret, placeholder in self._placeholders.items():
            text = text.replace(secret, placeholder)
        try:
            if text != self._saved or stamp(self._path) != self._stamp:
                write_atomically(self._path, text.encode(), durable=False)
                self._saved, self._stamp = text, stamp(self._path)
        except OSError as error:
            logger.warning("Cannot save the snapshot of %r: %s", self._spec.name, error)

    def _version_on_disk(self) -> str:
        """Changes with the installed package, and with any script that the entry names."""
        install = self._installer.find(self._spec.package)
        scripts = [stamp(script) for script in self.scripts]
        return digest(install and (install.version, install.revision), scripts)[:16]


_path_in = functools.lru_cache(maxsize=1024)(Path.joinpath)  # Many entries name the same interpreter.


def _scripts(spec: ServerSpec) -> Iterator[str]:
    _, program, args = spec.launch
    if program and ("/" in program or os.sep in program):
        yield program
    for before, argument in zip(["", *args], args, strict=False):
        if before == "-m":
            yield f"{argument.replace('.', '/')}.py"
        elif argument.endswith(_SCRIPT_SUFFIXES):
            yield argument


@functools.cache
def shipped_snapshot(manifest: str) -> Snapshot | None:
    path = shipped("registry", "snapshots", f"{manifest}.json")
    return Snapshot.model_validate(loads(path.read_bytes())) if path.exists() else None
