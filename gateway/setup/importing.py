"""Brings servers from clients' configs into the gateway's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.errors import ConfigError, UnknownName
from gateway.files import digest
from gateway.settings.clients import CLIENTS, Client, client_named, recognise
from gateway.settings.config import RESERVED_NAMES, ConfigSource
from gateway.settings.dialects import CLIENT_TIMEOUT_SECONDS, Dialect, Entry, Found, is_gateway
from gateway.settings.variables import Expansion, load_variables
from gateway.setup.editing import Editor, read_if_any
from gateway.setup.secret_store import SecretStore

_LAUNCH_KEYS = ("command", "args", "env", "url", "headers", "use", "package", "config")


@dataclass(frozen=True)
class Origin:
    path: Path
    client: Client | None = None


@dataclass(frozen=True)
class Item:
    """What becomes of one entry of a client's."""

    origin: Origin
    found: Found
    name: str | None = None
    """In the gateway's config. None if it is skipped."""
    entry: Entry | None = None
    """Only if it is new there."""
    remark: str = ""


def origins(wanted: str | None) -> list[Origin]:
    """A file, one client's files, or those of all clients."""
    client = client_named(wanted) if wanted else None
    if wanted and not client:
        if not (path := Path(wanted).expanduser().absolute()).is_file():
            raise UnknownName("client or file", wanted, CLIENTS, f"Give a file, or one of: {', '.join(CLIENTS)}.")
        return [Origin(path)]
    found: dict[Path, Origin] = {}
    for one in [client] if client else CLIENTS.values():
        in_project = [Path(one.project_file).absolute()] if one.project_file else []
        found |= {path: Origin(path, one) for path in (*in_project, *one.existing_user_files()) if path.is_file()}
    if not found:
        where = f"of {client.title} at {client.user_file()}" if client else "of any known client"
        raise ConfigError(f"There is no config {where}. Give the path of its file.")
    return list(found.values())


def own_section(source: ConfigSource) -> tuple[str, dict[str, Any]]:
    """The key under which the config in use has its servers, and those entries."""
    document = read_if_any(source.path)
    client = recognise(source.path, document)
    key = client.section if client else "mcpServers"
    return key, entries if isinstance(entries := document.get(key), dict) else {}


class Import:
    def __init__(self, source: ConfigSource) -> None:
        self.items: list[Item] = []
        self.secrets = SecretStore(source.env_file)
        self._source = source
        self._section, existing = own_section(source)
        self._expand = Expansion(load_variables(source.env_file))
        self._taken = {*RESERVED_NAMES, *existing}
        self._by_launch = {self._launch(entry): name for name, entry in existing.items() if isinstance(entry, dict)}

    @property
    def new(self) -> dict[str, Entry]:
        return {item.name: item.entry for item in self.items if item.name and item.entry}

    def read(self, origin: Origin) -> None:
        if origin.path.resolve() == self._source.path.resolve():
            return
        document = read_if_any(origin.path)
        origin = Origin(origin.path, origin.client or recognise(origin.path, document))
        self.items += self._plan(origin, Dialect(origin.path, document, origin.client).entries())

    def write(self, editor: Editor) -> None:
        if self.new:
            self.secrets.save()
            editor.change_config(self._source, {(self._section, name): entry for name, entry in self.new.items()})

    def _plan(self, origin: Origin, entries: Iterator[Found]) -> Iterator[Item]:
        for found in entries:
            if problem := _why_not(found):
                yield Item(origin, found, remark=problem)
                continue
            entry = _as_it_ran(found.entry, origin)
            if name := self._by_launch.get(launch := self._launch(entry)):
                yield Item(origin, found, name, remark=f"already there as {name}")
                continue
            name = self._by_launch[launch] = self._free_name(found.name, origin)
            self._taken.add(name)
            entry = self.secrets.without_secrets(name, entry)
            remarks = [f"renamed, as {found.name} is taken"] if name != found.name else []
            remarks += ["switched off"] if entry.get("disabled") or entry.get("enabled") is False else []
            yield Item(origin, found, name, entry, "; ".join(remarks))

    def _launch(self, entry: Mapping[str, Any]) -> str:
        """Equal for entries that run the same server. The folder counts only where the line depends on it."""
        words = [entry.get("command"), *(entry["args"] if isinstance(entry.get("args"), list) else ())]
        folder = Path(str(self._expand(entry.get("cwd", ""))))
        is_local = any(_is_in(folder, word) for word in words)
        return digest([self._expand(entry.get(key) or None) for key in _LAUNCH_KEYS], is_local and str(folder))

    def _free_name(self, name: str, origin: Origin) -> str:
        stem = f"{name}-{origin.client.name}" if origin.client else f"{name}-imported"
        candidates = (name, stem, *(f"{stem}-{number}" for number in range(2, len(self._taken) + 3)))
        return next(candidate for candidate in candidates if candidate not in self._taken and candidate.strip())


def _why_not(found: Found) -> str | None:
    if is_gateway(found.entry):
        return "it is the gateway itself"
    if not isinstance(found.entry, dict) or not any(
        found.entry.get(key) for key in ("command", "url", "use", "package")
    ):
        return found.problem or "it has neither a command nor a URL"
    return found.problem


def _as_it_ran(entry: Entry, origin: Origin) -> Entry:
    """With a client's patience, and in a folder where its relative paths hold."""
    timeout = entry.get("toolTimeout")
    entry = {**entry, "toolTimeout": max(timeout if isinstance(timeout, int | float) else 0, CLIENT_TIMEOUT_SECONDS)}
    folder = str(entry.get("cwd", ""))
    if entry.get("command") and not folder.startswith(("$", "~")):
        entry["cwd"] = str(origin.path.parent / folder)
    return entry


def _is_in(folder: Path, word: object) -> bool:
    try:
        return isinstance(word, str) and bool(word) and not Path(word).is_absolute() and (folder / word).exists()
    except (OSError, ValueError):
        return False
