"""The server entries in the config file: where each stands, and adding, removing and switching them."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gateway.errors import ConfigError, UnknownName, UsageError
from gateway.management.editing import Changes, Editor, read_if_any
from gateway.management.secret_store import SecretStore
from gateway.protocol.codec import as_object
from gateway.settings.client_entries import Entry, says_what_to_run
from gateway.settings.clients import Location, recognise
from gateway.settings.dialects import project_folder
from gateway.settings.models import ServerEntry, Settings
from gateway.settings.server_entries import RESERVED_NAMES, check_entry
from gateway.settings.source import ConfigSource
from gateway.settings.specs import ServerSpec, resolve
from gateway.settings.workspace import Workspace, is_same_folder, project_holding

PURPOSE = "servers"
"""The name under which these edits are undone."""


class Entries:
    """The config as it is written now, or as `document` has it, for someone who works in `folder`."""

    def __init__(self, source: ConfigSource, folder: Path, document: Mapping[str, Any] | None = None) -> None:
        self._source = source
        self._document = read_if_any(source.path) if document is None else dict(document)
        self._client = recognise(source.path, self._document)
        self.takes_projects = self._client is None or self._client.name == "claude-code"
        keys = as_object(self._document.get("projects")) if self.takes_projects else {}
        self._projects = {project_folder(key, source.path): key for key in keys}
        self.project = project_holding(folder, self._projects)
        """The configured project that holds `folder`."""

    def section(self, project: Path | None) -> Location:
        """The keys that lead to the entries of a project, or with None to the global ones."""
        if project is None:
            return self._client.section_in(self._document) if self._client else ("mcpServers",)
        if not self.takes_projects:
            raise UsageError(f"{self._source.path} is a client's own file, and has no projects. Use the gateway's.")
        known = (key for folder, key in self._projects.items() if is_same_folder(folder, project))
        return "projects", next(known, str(project)), "mcpServers"

    def under(self, project: Path | None) -> dict[str, Any]:
        section = self._document
        for key in self.section(project):
            section = as_object(section.get(key))
        return section

    def add(self, name: str, entry: Entry, project: Path | None) -> Entry:
        """Gives the entry as it was written, with its secrets moved out."""
        return self.add_all({name: entry}, project, SecretStore(self._source))[name]

    def add_all(self, entries: Mapping[str, Entry], project: Path | None, secrets: SecretStore) -> dict[str, Entry]:
        """As one edit, so that either all are added or none."""
        if project and not project.is_dir():
            raise UsageError(f"The project folder {project} does not exist. Check the path.")
        for name, entry in entries.items():
            if name in (*self.under(project), *RESERVED_NAMES):
                advice = f"Choose another, or run `gateway servers remove {name}` first."
                raise UsageError(f"The name {name!r} is taken. {advice}")
            check_entry(name, entry, self._source)
        written = {name: secrets.without_secrets(name, entry) for name, entry in entries.items()}
        secrets.save()
        self.edit({(*self.section(project), name): entry for name, entry in written.items()})
        return written

    def remove(self, names: Sequence[str]) -> None:
        self.edit({self.locate(name)[0]: None for name in names})

    def enable(self, names: Sequence[str]) -> None:
        changes: dict[Location, Any] = {}
        for location, entry in map(self.locate, names):
            if location[0] == "projects" and not says_what_to_run(entry):  # It only switches a global one off here.
                changes[location] = None
                location = (*self.section(None), location[-1])
            changes |= {(*location, key): None for key in ("enabled", "disabled")}
        self.edit(changes)

    def disable(self, names: Sequence[str]) -> None:
        flags = {
            location: "disabled" if "disabled" in entry else "enabled" for location, entry in map(self.locate, names)
        }
        self.edit({(*location, flag): flag == "disabled" for location, flag in flags.items()})

    def locate(self, name: str) -> tuple[Location, Entry]:
        """The entry that goes by this name here. The project's wins over a global one."""
        for project in (self.project, None):
            if name in (entries := self.under(project)):
                return (*self.section(project), name), as_object(entries[name])
        if elsewhere := next((folder for folder in self._projects if name in self.under(folder)), None):
            raise UsageError(f"{name} belongs to the project {elsewhere}. Run this command in that folder.")
        known = [*self.under(self.project), *self.under(None)]
        raise UnknownName("server", name, known, "`gateway servers list` shows them.")

    def edit(self, changes: Changes) -> None:
        with Editor(self._source.home, PURPOSE) as editor:
            editor.change_config(self._source, changes)


def is_switched_on(entry: Entry) -> bool:
    return not entry.get("disabled") and entry.get("enabled") is not False


def as_resolved(entry: Entry, folder: Path) -> ServerSpec | None:
    """The package and manifest of a local entry, whose variables need not be set. None if it has a mistake."""
    keys = {key: entry[key] for key in ("command", "args", "use", "package", "extras", "with") if key in entry}
    try:
        return resolve(ServerSpec("", Settings(), folder, Workspace.here(), entry=ServerEntry.model_validate(keys)), {})
    except (ConfigError, OSError, ValueError):
        return None


def launch_text(entry: Entry) -> str:
    """What the entry runs or reaches, as one line for a person."""
    first = next((entry[key] for key in ("url", "command", "use", "package") if entry.get(key)), "")
    args = entry.get("args")
    words = map(str, [first, *(args if isinstance(args, list) else ())] if first else ())
    return " ".join(word if "${" in word else shlex.quote(word) for word in words)
