"""Brings servers from clients' configs into the gateway's."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from gateway.errors import ConfigError
from gateway.management import losses
from gateway.management.editing import Editor, read_if_any
from gateway.management.entries import Entries, as_resolved, is_switched_on
from gateway.management.origins import Origin
from gateway.management.secret_store import SecretStore
from gateway.management.server_data import Copy, ServerData
from gateway.management.stored_secrets import held_for
from gateway.protocol.codec import as_object
from gateway.settings.ask import as_rules
from gateway.settings.client_entries import Entry, is_gateway, says_what_to_run
from gateway.settings.clients import CLIENT_TIMEOUT_SECONDS, CLIENTS, Client, Location, recognise
from gateway.settings.dialects import Dialect, Found
from gateway.settings.references import as_plain_text
from gateway.settings.server_entries import RESERVED_NAMES
from gateway.settings.source import ConfigSource
from gateway.settings.variables import OPEN_PROJECT, Expansion, load_variables, map_texts
from gateway.settings.workspace import Workspace

_LAUNCH_KEYS = ("command", "args", "env", "url", "headers", "use", "package", "config", "includeTools", "excludeTools")


class Target(NamedTuple):
    """An entry of the gateway's config."""

    project: Path | None
    name: str


@dataclass(frozen=True, eq=False)
class Item:
    """What becomes of one entry of a client's."""

    origin: Origin
    found: Found
    target: Target | None = None
    """None if it is skipped."""
    entry: Entry | None = None
    """Only if it is new in the gateway's config."""
    remark: str = ""
    notes: tuple[str, ...] = ()
    """What will be different behind the gateway."""

    @property
    def label(self) -> str:
        return f"{self.found.name} in {self.found.project}" if self.found.project else self.found.name


class Import:
    """Each server keeps its scope: a project's go under that project, unless `flatten` makes all of them global."""

    def __init__(self, source: ConfigSource, *, flatten: bool = False) -> None:
        workspace = Workspace.here()
        self.items: list[Item] = []
        self.new: dict[Target, Entry] = {}
        self.secrets = SecretStore(source)
        self._source = source
        self._folder = workspace.folder
        self._entries = Entries(source, workspace.folder)
        self._flatten = flatten or not self._entries.takes_projects
        self._variables = load_variables(source.env_file, workspace)
        self._expand = Expansion(self._variables, held_for(read_if_any(source.path)))
        self._copies: dict[Path, Copy] = {}
        self._read: list[Path] = []
        # By project, and with their secrets still in them, to compare.
        self._known: dict[Path | None, dict[str, Any]] = {}
        self._amendments: dict[Location, Any] = {}

    def read(self, origin: Origin) -> None:
        if origin.path.resolve() == self._source.path.resolve():
            return
        document = read_if_any(origin.path)
        self._read.append(origin.path)
        origin = Origin(origin.path, origin.client or recognise(origin.path, document))
        dialect = Dialect(origin.path, document, origin.client, self._folder)
        for found in dialect.entries():
            if origin.client:  # To a client, ${cmd:...} is text. Importing it must not make it a command.
                found = replace(found, entry=map_texts(found.entry, as_plain_text))
            problem = "a private server of that name takes its place" if dialect.is_hidden(found) else _why_not(found)
            self.items.append(Item(origin, found, remark=problem) if problem else self._carry(origin, found, dialect))
        for found in () if self._flatten else dialect.exceptions():
            self._plan_exception(origin, found)

    def require_servers(self) -> None:
        if self._read and not self.items:
            shape = '{"mcpServers": {"NAME": {"command": "..."}}}'
            raise ConfigError(
                f"There are no servers in {', '.join(map(str, self._read))}. They are written as {shape}."
            )

    def notes(self) -> list[str]:
        """What will be different for all the servers of a client."""
        by_client: dict[Client, dict[str, Entry]] = {}
        for item in self.items:
            if item.origin.client and item.target:
                by_client.setdefault(item.origin.client, {})[item.label] = item.found.entry
        notes = [
            note for client, entries in by_client.items() for note in losses.of_client(client, entries, os.environ)
        ]
        if self.new and self._source.is_default:
            notes.append('The bundled servers get "listed": false. Search still finds their tools, and calls work.')
        return notes

    def write(self, editor: Editor) -> None:
        self.secrets.save()
        for copy in self._copies.values():
            copy.make()
        if changes := {self._location(target): entry for target, entry in self.new.items()} | self._amendments:
            editor.change_config(self._source, changes, lists_bundled=False)

    @property
    def has_changes(self) -> bool:
        return bool(self.new or self._amendments or self._copies)

    def _location(self, target: Target) -> Location:
        return *self._entries.section(target.project), target.name

    def _known_in(self, project: Path | None) -> dict[str, Any]:
        return self._known.setdefault(project, dict(self._entries.under(project)))

    def _carry(self, origin: Origin, found: Found, dialect: Dialect) -> Item:
        """Plans the entry with its data, and notes what is left behind."""
        data = ServerData(as_resolved(found.entry, found.project or self._folder), found.entry, self._source.home)
        self._copies |= {copy.target: copy for copy in data.copies}
        if data.variables:
            found = replace(found, entry=found.entry | {"env": found.entry["env"] | data.variables})
        item = self._plan(origin, found)
        of_entry = losses.of_entry((item.target or found).name, found.entry, self._variables, self._source)
        return replace(item, notes=(*data.notes, *dialect.losses(found), *of_entry))

    def _plan(self, origin: Origin, found: Found) -> Item:
        project = None if self._flatten else found.project
        entry, known = _as_it_ran(found.entry, origin, project), self._known_in(project)
        for name, other in known.items():
            target = Target(project, name)
            if self._launch(other) == self._launch(entry) and self._share_folder(target, entry, found, origin):
                if target in self.new and is_switched_on(entry):
                    self._amend(target, enabled=None, disabled=None)
                if more := [rule for rule in as_rules(entry.get("ask")) if rule not in as_rules(other.get("ask"))]:
                    self._amend(target, ask=[*as_rules(other.get("ask")), *more])
                return Item(origin, found, target, remark=f"already there as {name}")
        suffix = origin.client.name if origin.client else "imported"
        target = Target(project, free_name(found.name, suffix, {*RESERVED_NAMES, *known}))
        known[target.name] = entry
        self.new[target] = self.secrets.without_secrets(target.name, entry)
        remark = f"renamed, as {found.name} is taken" if target.name != found.name else ""
        return Item(origin, found, target, self.new[target], remark)

    def _plan_exception(self, origin: Origin, found: Found) -> None:
        """A global server that is switched off in one project stays off there, under the name that it has now."""
        imported = (item.target for item in self.items if item.origin is origin and item.found.name == found.name)
        everywhere = next((target for target in imported if target and target.project is None), None)
        if everywhere and everywhere.name not in (known := self._known_in(found.project)):
            target = Target(found.project, everywhere.name)
            known[target.name] = self.new[target] = dict(found.entry)
            self.items.append(Item(origin, found, target, self.new[target]))

    def _launch(self, entry: Any) -> list[Any]:
        return [self._expand(as_object(entry).get(key) or None) for key in _LAUNCH_KEYS]

    def _share_folder(self, target: Target, entry: Entry, found: Found, origin: Origin) -> bool:
        """Whether the known entry can run where this one ran. If need be, it now runs in whichever project is open."""
        theirs, mine = self._known[target.project][target.name].get("cwd"), entry.get("cwd")
        if theirs == mine or target.project:
            return bool(theirs == mine)
        folders = [Path(str(self._expand(folder))) for folder in (mine, theirs) if folder]
        words = [entry.get("command"), *(entry["args"] if isinstance(entry.get("args"), list) else ())]
        if found.names_folder or any(is_in(folder, word) for folder in folders for word in words):
            return False
        if theirs == OPEN_PROJECT or not (origin.client and origin.client.runs_in_project):
            return True
        first = next((item.found for item in self.items if item.target == target and item.entry), None)
        if first.names_folder if first else theirs and not _is_a_clients_folder(folders[-1]):
            return False
        self._amend(target, cwd=OPEN_PROJECT)
        return True

    def _amend(self, target: Target, **values: Any) -> None:
        known = self._known[target.project]
        known[target.name] = known[target.name] | values
        for key, value in values.items():
            if target not in self.new:
                self._amendments[*self._location(target), key] = value
            elif value is None:
                self.new[target].pop(key, None)
            else:
                self.new[target][key] = value


def free_name(name: str, suffix: str, taken: set[str]) -> str:
    stem = f"{name}-{suffix}"
    candidates = (name, stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 3)))
    return next(candidate for candidate in candidates if candidate not in taken and candidate.strip())


def _is_a_clients_folder(folder: Path) -> bool:
    """Then an earlier import, and no person, is likely to have chosen it."""
    return any(
        client.files_in(folder) or folder in (path.parent for path in client.existing_user_files())
        for client in CLIENTS.values()
    )


def _why_not(found: Found) -> str | None:
    if is_gateway(found.entry):
        return "it is the gateway itself"
    if not says_what_to_run(found.entry):
        return found.problem or "it has neither a command nor a URL"
    return found.problem


def _as_it_ran(entry: Entry, origin: Origin, project: Path | None) -> Entry:
    """With a client's patience, and in a folder where its relative paths hold."""
    timeout = entry.get("toolTimeout")
    entry = {**entry, "toolTimeout": max(timeout if isinstance(timeout, int | float) else 0, CLIENT_TIMEOUT_SECONDS)}
    folder = str(entry.get("cwd", ""))
    if entry.get("command") and not folder.startswith(("$", "~")):
        entry["cwd"] = str(((not origin.client and project) or origin.path.parent) / folder)
    if project and entry.get("cwd") == str(project):  # A project's servers run there anyway.
        del entry["cwd"]
    return entry


def is_in(folder: Path, word: object) -> bool:
    """Whether the word is a relative path to something in that folder."""
    try:
        return isinstance(word, str) and bool(word) and not Path(word).is_absolute() and (folder / word).exists()
    except (OSError, ValueError):
        return False
