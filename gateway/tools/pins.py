"""With `pinTools`: the tools as they were approved, and how they differ now."""

from __future__ import annotations

import difflib
import json
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import BaseModel

from gateway.files import file_name, read_text, write_atomically
from gateway.protocol.codec import Json
from gateway.runtime.server import Server
from gateway.settings.variables import map_texts

logger = logging.getLogger(__name__)

# What a model reads, and what the gateway's own rules go by.
_PINNED = ("title", "description", "inputSchema", "outputSchema", "annotations")


class _File(BaseModel):
    format: Literal[1] = 1
    tools: dict[str, Json]


class Pins:
    """A server is approved as it is first seen. Bundled ones change only with the gateway, and are not pinned."""

    # First approvals that could not be written. All registries share them, as they would the files.
    _unsaved: ClassVar[dict[Path, _File]] = {}

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def differences(self, server: Server) -> dict[str, str]:
        """For each new or changed tool, by its own name."""
        if not _is_pinned(server):
            return {}
        self.approve_newcomers([server])
        approved = self._approved(server)
        changed = {name: now for name, now in _current(server).items() if now != approved.get(name)}
        return {name: _difference(name, approved.get(name), now) for name, now in changed.items()}

    def approve_newcomers(self, servers: Iterable[Server]) -> None:
        for server in servers:
            if _is_pinned(server) and not (path := self._path(server)).exists():
                first = self._unsaved.get(path) or _File(tools=_current(server))
                try:
                    self._save(path, first)
                except OSError as error:
                    if path not in self._unsaved:
                        logger.warning("Cannot write %s: %s. It is kept in memory meanwhile.", path, error.strerror)
                    self._unsaved[path] = first

    def approve(self, server: Server) -> None:
        self._save(self._path(server), _File(tools=_current(server)))

    def _save(self, path: Path, approved: _File) -> None:
        write_atomically(path, json.dumps(approved.model_dump(), indent=1).encode())
        self._unsaved.pop(path, None)

    def _approved(self, server: Server) -> dict[str, Json]:
        path = self._path(server)
        try:
            return _File.model_validate(json.loads(read_text(path))).tools
        except (OSError, ValueError):
            return self._unsaved[path].tools if path in self._unsaved else {}

    def _path(self, server: Server) -> Path:
        return self._folder / f"{file_name(server.spec.qualified_name)}.json"


def _is_pinned(server: Server) -> bool:
    return server.spec.settings.pin_tools and not server.spec.is_bundled and server.snapshots.was_listed


def _current(server: Server) -> dict[str, Json]:
    tools = server.snapshots.snapshot.tools if server.snapshots.snapshot else []
    return {
        tool["name"]: {key: map_texts(tool[key], server.spec.secrets.hide) for key in _PINNED if key in tool}
        for tool in tools
    }


def _difference(name: str, before: Json | None, now: Json) -> str:
    def lines(definition: Json) -> list[str]:
        """Characters that cannot be seen are spelt out, since that is where an instruction would hide."""
        text = json.dumps(definition, indent=2, sort_keys=True, ensure_ascii=False)
        return ["".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in text.split("\n")]

    old = [] if before is None else lines(before)
    return "\n".join(difflib.unified_diff(old, lines(now), f"{name}, as approved", f"{name}, now", lineterm=""))
