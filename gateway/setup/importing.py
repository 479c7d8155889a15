"""Brings servers from clients' configs into the gateway's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.errors import ConfigError, UnknownName
from gateway.settings.clients import CLIENTS, Client, client_named, recognise
from gateway.settings.config import RESERVED_NAMES, ConfigSource
from gateway.settings.dialects import (
    CLIENT_TIMEOUT_SECONDS,
    Dialect,
    Entry,
    Found,
    Location,
    is_gateway,
    says_what_to_run,
)
from gateway.settings.variables import OPEN_PROJECT, Expansion, load_variables
from gateway.setup.editing import Editor, read_if_any
from gateway.setup.secret_store import SecretStore

_LAUNCH_KEYS = ("command", "args", "env", "url", "headers", "use", "package", "config", "includeTools", "excludeTools")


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
        self.secrets = SecretStore(source)
        self._source = source
        self._section, existing = own_section(source)
        self._expand = Expansion(load_variables(source.env_file))
        self._taken = {*RESERVED_NAMES, *existing}
        # With their secrets still in them, to compare.
        self._known = {name: entry for name, entry in existing.items() if isinstance(entry, dict)}
        self._amendments: dict[Location, Any] = {}

    @property
    def new(self) -> dict[str, Entry]:
        return {item.name: item.entry for item in self.items if item.name and item.entry}

    def read(self, origin: Origin) -> None:
        if origin.path.resolve() == self._source.path.resolve():
            return
        document = read_if_any(origin.path)
        origin = Origin(origin.path, origin.client or recognise(origin.path, document))
        for found in Dialect(origin.path, document, origin.client).entries():
            self.items.append(self._plan(origin, found))

    def write(self, editor: Editor) -> None:
        self.secrets.save()
        if changes := {(self._section, name): entry for name, entry in self.new.items()} | self._amendments:
            editor.change_config(self._source, changes)

    @property
    def has_changes(self) -> bool:
        return bool(self.new or self._amendments)

    def _plan(self, origin: Origin, found: Found) -> Item:
        if problem := _why_not(found):
            return Item(origin, found, remark=problem)
        entry = _as_it_ran(found.entry, origin)
        for name, other in self._known.items():
            if self._launch(other) == self._launch(entry) and self._share_folder(name, entry, found, origin):
                if name in self.new and is_switched_on(entry):
                    self._amend(name, enabled=None, disabled=None)
                return Item(origin, found, name, remark=f"already there as {name}")
        name = self._free_name(found.name, origin)
        self._known[name] = entry
        self._taken.add(name)
        remark = f"renamed, as {found.name} is taken" if name != found.name else ""
        return Item(origin, found, name, self.secrets.without_secrets(name, entry), remark)

    def _launch(self, entry: Mapping[str, Any]) -> list[Any]:
        return [self._expand(entry.get(key) or None) for key in _LAUNCH_KEYS]

    def _share_folder(self, name: str, entry: Entry, found: Found, origin: Origin) -> bool:
        """Whether the known entry can run where this one ran. If need be, it now runs in whichever project is open."""
        theirs, mine = self._known[name].get("cwd"), entry.get("cwd")
        if theirs == mine:
            return True
        folders = [Path(str(self._expand(folder))) for folder in (mine, theirs) if folder]
        words = [entry.get("command"), *(entry["args"] if isinstance(entry.get("args"), list) else ())]
        if found.names_folder or any(_is_in(folder, word) for folder in folders for word in words):
            return False
        if theirs == OPEN_PROJECT or not (origin.client and origin.client.runs_in_project):
            return True
        first = next((item.found for item in self.items if item.name == name and item.entry), None)
        if first.names_folder if first else theirs and not _is_a_clients_folder(folders[-1]):
            return False
        self._amend(name, cwd=OPEN_PROJECT)
        return True

    def _amend(self, name: str, **values: Any) -> None:
        self._known[name] = self._known[name] | values
        for key, value in values.items():
            if name not in self.new:
                self._amendments[self._section, name, key] = value
            elif value is None:
                self.new[name].pop(key, None)
            else:
                self.new[name][key] = value

    def _free_name(self, name: str, origin: Origin) -> str:
        stem = f"{name}-{origin.client.name}" if origin.client else f"{name}-imported"
        candidates = (name, stem, *(f"{stem}-{number}" for number in range(2, len(self._taken) + 3)))
        return next(candidate for candidate in candidates if candidate not in self._taken and candidate.strip())


def is_switched_on(entry: Entry) -> bool:
    return not entry.get("disabled") and entry.get("enabled") is not False


def _is_a_clients_folder(folder: Path) -> bool:
    """Then an earlier import, and no person, is likely to have chosen it."""
    return any(
        _is_in(folder, client.project_file) or folder in (path.parent for path in client.existing_user_files())
        for client in CLIENTS.values()
    )


def _why_not(found: Found) -> str | None:
    if is_gateway(found.entry):
        return "it is the gateway itself"
    if not says_what_to_run(found.entry):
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
