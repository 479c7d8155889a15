"""Finds what an npm server has stored inside the copy that `npx` ran, and brings it along."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gateway.files import write_atomically
from gateway.runtime.command import kept_files
from gateway.settings.client_entries import Entry, as_dict
from gateway.settings.home import Home
from gateway.settings.packages import Kind
from gateway.settings.specs import ServerSpec

# A package's own install scripts write files too.
_INSTALL_SECONDS = 300
_NAMED_FILES = 3


@dataclass(frozen=True)
class Copy:
    source: Path
    target: Path

    @property
    def is_done(self) -> bool:
        return self.target.exists() and _content(self.source) in (_content(self._receipt), _content(self.target))

    @property
    def is_safe(self) -> bool:
        """Whether the target holds nothing that was stored through the gateway."""
        return _content(self.target) in (b"", _content(self._receipt))

    def make(self) -> None:
        data = self.source.read_bytes()
        write_atomically(self.target, data)
        write_atomically(self._receipt, data)

    @property
    def _receipt(self) -> Path:
        return self.target.with_name(f"{self.target.name}.imported")


class ServerData:
    """The data of one entry: the `copies` to make, the `variables` that it then needs, and `notes` for the plan."""

    def __init__(self, spec: ServerSpec | None, entry: Entry, home: Home) -> None:
        self.copies: list[Copy] = []
        self.variables: dict[str, str] = {}
        self.notes: list[str] = []
        if not (spec and spec.package and spec.package.kind is Kind.NPM and entry.get("command")):
            return
        self._installs = list(_installs(spec.package.name)) if spec.package.name else []
        files = kept_files(spec, home)
        for variable, target in files.items():
            given = str(as_dict(entry.get("env")).get(variable) or "")
            if not given.startswith(("$", "~")) and not Path(given).is_absolute():
                self._bring(variable, target.with_name(Path(given).name) if Path(given).name else target, bool(given))
        if not files and (written := [str(path) for folder in self._installs for path in _written_since(folder)]):
            self.notes.append(
                f"it has written files into npx's copy, which stay there: {', '.join(written[:_NAMED_FILES])}"
            )

    def _bring(self, variable: str, target: Path, is_named: bool) -> None:
        """A relative path in the variable also leads into the install. Older releases may use another suffix."""
        found = [path for folder in self._installs for path in _files(folder) if path.stem == target.stem]
        found = [path for path in found if target.suffix.startswith(path.suffix) and path.stat().st_size]
        if not found:
            self.notes.append(
                f"npx's cache has no {target.name} to copy. If you keep one elsewhere, set {variable} to its path"
            )
            return
        newest, *older = sorted(found, key=lambda path: -path.stat().st_mtime)
        self.variables |= {variable: str(target)} if is_named else {}
        if (copy := Copy(newest, target)).is_done:
            return
        if copy.is_safe:
            self.copies.append(copy)
            self.notes.append(f"its data in {newest} is copied to {target}")
        else:
            self.notes.append(f"its data in {newest} does not move, as the gateway has other data in {target}")
        self.notes += [f"older data in {path} does not move" for path in older]


def _installs(package: str) -> Iterator[Path]:
    """In npx's cache, and the global one, which npx prefers."""
    named = [Path(value) for name, value in os.environ.items() if name.lower() == "npm_config_cache"]
    caches = [*named, Path.home() / ".npm", Path.home() / "AppData/Local/npm-cache"]
    folders = [folder for cache in caches for folder in cache.glob("_npx/*/node_modules")]
    folders += [Path(node).parent.parent / "lib/node_modules"] if (node := shutil.which("node")) else []
    folders += [Path.home() / "AppData/Roaming/npm/node_modules"]
    return (folder / package for folder in dict.fromkeys(folders) if (folder / package).is_dir())


def _files(package: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(package):
        inner[:] = [name for name in inner if name != "node_modules"]
        yield from (path for name in names if (path := Path(folder, name)).is_file())


def _written_since(package: Path) -> Iterator[Path]:
    with contextlib.suppress(OSError):
        installed = (package / "package.json").stat().st_ctime + _INSTALL_SECONDS
        yield from (path for path in _files(package) if path.stat().st_mtime > installed)


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""
