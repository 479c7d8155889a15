"""Plans how the gateway's servers are written back into a client's files."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from gateway.errors import ConfigError
from gateway.management.editing import Editor, document_of, read_if_any
from gateway.management.entries import Entries, is_switched_on, launch_text
from gateway.management.importing import free_name
from gateway.management.standalone import Standalone, with_plain_command
from gateway.management.stored_secrets import held_for
from gateway.settings.client_entries import Entry, as_dict, as_list, command_line, is_gateway, says_what_to_run
from gateway.settings.client_rules import SWITCHED_OFF
from gateway.settings.client_spelling import Spelling
from gateway.settings.clients import Client, Location, recognise, value_at
from gateway.settings.dialects import Dialect, Found
from gateway.settings.secrets import Secrets
from gateway.settings.source import ConfigSource
from gateway.settings.variables import Expansion, load_variables
from gateway.settings.workspace import Workspace

_LAUNCH_KEYS = ("command", "args", "env", "url", "headers")


@dataclass(frozen=True)
class Row:
    """What becomes of one entry of the gateway's."""

    action: Literal["add", "keep", "skip"]
    name: str
    project: Path | None
    file: Path | None = None
    remark: str = ""
    runs: str = ""
    notes: tuple[str, ...] = ()


class Export:
    """For pasting: all goes into one new document, which has this folder's servers if the client has no projects."""

    def __init__(
        self, source: ConfigSource, client: Client, path: Path, *, has_secrets: bool, flatten: bool = False
    ) -> None:
        self.changes: dict[Path, dict[Location, Any]] = {path: {}}
        self._source = source
        self._client = client
        self._path = path
        self._has_secrets = has_secrets
        self._flatten = flatten
        self._workspace = Workspace.here()
        document = read_if_any(source.path)
        self.has_more = any(document.get(key) for key in ("workflows", "profiles"))
        """Whether the config has parts that only the gateway understands."""
        self._held = held_for(document) if has_secrets else {}
        own = Dialect(source.path, document, recognise(source.path, document), self._workspace.folder)
        self._names: dict[tuple[Path | None, str], str] = {}
        found = sorted((one for one in own.entries() if not is_gateway(one.entry)), key=lambda one: bool(one.project))
        self.rows = [self._row(one) for one in found]

    @property
    def document(self) -> Entry:
        return document_of(self.changes[self._path]) or {self._client.section: {}}

    def _read(self, path: Path) -> Entry:
        return {}

    def _file_for(self, project: Path) -> Path:
        if project != Entries(self._source, self._workspace.folder).project:
            raise ConfigError("it belongs to another project. Run this in that folder, or with --global")
        return self._path

    def _row(self, found: Found) -> Row:
        try:
            if found.problem or not isinstance(found.entry, dict):
                raise ConfigError(found.problem or "its entry is no object")
            return self._plan(found) if says_what_to_run(found.entry) else self._plan_exception(found)
        except (ConfigError, ValueError, TypeError) as error:
            return Row("skip", found.name, found.project, remark=str(error))

    def _plan(self, found: Found) -> Row:
        project = None if self._flatten else found.project
        is_private = project is not None and self._client.name == "claude-code"
        path = self._file_for(project) if project and not is_private else self._path
        section = ("projects", str(project), "mcpServers") if is_private else self._client.section_in(self._read(path))
        if twin := self._twin(found, project):
            self._names[found.project, found.name] = twin.name
            is_off = is_switched_on(found.entry) and not is_switched_on(twin.entry)
            is_off = is_off and not self._switch(twin.name, path, project, is_on=True)
            return Row("keep", found.name, project, path, f"already there as {twin.name}{', switched off' * is_off}")
        spelling = Spelling(self._client, section)
        write = Standalone(self._source, self._client, path, spelling, self._held, has_secrets=self._has_secrets)
        entry, notes = write(found, is_scoped=project is not None)
        changes = self.changes.setdefault(path, {})
        taken = {*as_dict(value_at(self._read(path), section)), *(at[-1] for at in changes if at[:-1] == section)}
        name = self._names[found.project, found.name] = free_name(found.name, "gateway", taken)
        changes[*section, name] = entry
        self._switch(name, path, project, is_on=is_switched_on(found.entry))
        remarks = [f"renamed, as {found.name} is taken"] * (name != found.name) + ["switched off"] * (
            not is_switched_on(found.entry)
        )
        runs = Secrets.find(found.entry, {}).hide(launch_text(with_plain_command(found, self._source)))
        return Row("add", name, project, path, "; ".join(remarks), runs, tuple(notes))

    def _plan_exception(self, found: Found) -> Row:
        """An entry that only switches a global server off in one project."""
        if is_switched_on(found.entry) or not found.project:
            raise ConfigError("it has neither a command nor a URL")
        if self._client.name != "claude-code":
            raise ConfigError(f"it is switched off in this project alone, which {self._client.title} cannot express")
        self._switch(self._names.get((None, found.name), found.name), self._path, found.project, is_on=False)
        return Row("add", found.name, found.project, self._path, "switched off")

    def _switch(self, name: str, path: Path, project: Path | None, *, is_on: bool) -> bool:
        """For the clients that list what is off beside the entries. Gives whether that changed the list."""
        claude_code = ("projects", str(project), SWITCHED_OFF) if project else (SWITCHED_OFF,)
        if not (location := {"claude-code": claude_code, "gemini": ("mcp", "excluded")}.get(self._client.name)):
            return False
        changes = self.changes.setdefault(path, {})
        names = as_list(changes.get(location, value_at(self._read(path), location)))
        if is_changed := (name in names) == is_on:
            changes[location] = [other for other in names if other != name] if is_on else [*names, name]
        return is_changed

    def _twin(self, found: Found, project: Path | None) -> Found | None:
        """The client's entry of that scope which runs the same, such as one that a move left in a project's file."""
        expand = Expansion(load_variables(self._source.env_file, self._workspace), self._held)

        def launch(entry: Any) -> list[Any]:
            return [expand(as_dict(entry).get(key) or None) for key in _LAUNCH_KEYS]

        ours = [launch(found.entry), launch(with_plain_command(found, self._source))]
        twins = [one for one in self._theirs(project) if launch(one.entry) in ours and says_what_to_run(one.entry)]
        return min(twins, key=lambda one: one.name != found.name, default=None)

    def _theirs(self, project: Path | None) -> Iterator[Found]:
        for path in (self._path, *(self._client.files_in(project) if project else ())):
            found = Dialect(path, self._read(path), self._client, self._workspace.folder).entries()
            yield from (one for one in found if one.project == project)


class Disconnection(Export):
    """Into the client's own files, beside what is there, and in place of the gateway's entry."""

    def __init__(self, source: ConfigSource, client: Client, path: Path, *, flatten: bool) -> None:
        if path.resolve() == source.path.resolve():
            raise ConfigError(f"{path} is the gateway's own config. Give the client's file.")
        self._documents: dict[Path, Entry] = {}
        found = Dialect(path, self._read(path), client, path.parent).entries()
        self.entries = [one for one in found if is_gateway(one.entry)]
        """Those that start the gateway."""
        super().__init__(source, client, path, has_secrets=True, flatten=flatten)
        self.changes[path] |= {one.location: None for one in self.entries}

    @property
    def has_profile(self) -> bool:
        return any(word.startswith("--profile") for one in self.entries for word in command_line(one.entry))

    def write(self) -> list[Path]:
        """Gives the files that changed."""
        with Editor(self._source.home, f"disconnect-{self._client.name}", resumes=True) as editor:
            for path, changes in reversed(self.changes.items()):  # The gateway's entry goes last.
                editor.change(path, changes)
        return list(dict.fromkeys(edit.path for edit in editor.edits))

    def _read(self, path: Path) -> Entry:
        if path not in self._documents:
            self._documents[path] = read_if_any(path)
        return self._documents[path]

    def _file_for(self, project: Path) -> Path:
        client = self._client
        if not client.project_files:
            raise ConfigError(f"{client.title} has no servers for one project. --global writes it for all folders")
        if not project.is_dir():
            raise ConfigError("its project's folder does not exist")
        return next(iter(client.files_in(project)), project / min(client.project_files, key=len))
