"""Moves the secrets in `.env` into the keychain.

The keychain is written first, then the config, and `.env` last. So wherever a run is killed, every server still finds
its values, and the next run completes the move.
"""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream

from gateway.errors import UsageError
from gateway.files import read_text
from gateway.management import stored_secrets
from gateway.management.backup_secrets import scrub_backups
from gateway.management.editing import Editor, editing_lock, read_if_any, rewrite
from gateway.management.entries import as_resolved
from gateway.management.jsonc import map_strings
from gateway.settings.client_entries import Entry, as_dict
from gateway.settings.clients import Location, recognise
from gateway.settings.dialects import Dialect
from gateway.settings.keychain import Keychain, fits
from gateway.settings.packages import Kind
from gateway.settings.references import KEYRING, SECRET_KEYS, SECRET_NAME, Reference, named_in_commands
from gateway.settings.secrets import Secrets
from gateway.settings.source import ConfigSource
from gateway.settings.variables import VARIABLE, read_env_file, references_in
from gateway.settings.workspace import variable_key


@dataclass
class SecretMove:
    """The plan. Making it changes nothing."""

    source: ConfigSource
    moved: dict[str, str] = field(default_factory=dict)
    """The keychain's name for each variable."""
    kept: dict[str, str] = field(default_factory=dict)
    """What stays in `.env`, each with the reason."""

    def __post_init__(self) -> None:
        path, keychain = self.source.path, Keychain()
        document = read_if_any(path)
        if client := recognise(path, document):
            raise UsageError(f"{path} is in the form of {client.title}, which reads no keychain. Import it first.")
        if problem := keychain.problem():
            raise problem
        self._saved = read_env_file(self.source.env_file)
        found = Dialect(path, document, None, Path.cwd()).entries()
        entries = {one.location: one.entry for one in found if isinstance(one.entry, dict)}
        self._unnamed = {location: self._passed_unnamed(entry) for location, entry in entries.items()}
        used = _variables_in(document).union(*self._unnamed.values())
        obstacles, references = dict(self._obstacles(document, entries)), references_in(document)
        held = keychain.read(self._saved)

        def held_under(name: str) -> str | None:
            taken = {new: self._saved[variable] for variable, new in self.moved.items()}
            return taken.get(name) or (held if name in self._saved else keychain.read([name])).get(name)

        for variable, value in self._saved.items():
            if reason := obstacles.get(variable) or _why_not(variable, value):
                self.kept[variable] = reason
                continue
            name = stored_secrets.name_for(value, variable, held_under)
            # The second is a run that was killed after it had changed the config.
            if variable in used or (Reference(KEYRING, name) in references and held_under(name) == value):
                self.moved[variable] = name
            else:
                self.kept[variable] = "the config does not use it"

    def make(self) -> None:
        source = self.source
        if not self.moved:
            return
        with editing_lock(source.home):
            stored_secrets.store(source.home, {name: self._saved[variable] for variable, name in self.moved.items()})
        named = {
            (*location, "env", variable): self._reference(variable)
            for location, variables in self._unnamed.items()
            for variable in variables
            if variable in self.moved
        }
        if named:
            with Editor(source.home, "secrets") as editor:
                editor.change_config(source, named)
        with editing_lock(source.home):
            if not source.is_default:
                rewrite(source.path, lambda text: map_strings(text, self._with_references))
            rewrite(source.env_file, self._without_moved)
            if not read_text(source.env_file).strip() and not source.env_file.is_symlink():
                source.env_file.unlink()
            scrub_backups(source.home)

    def _passed_unnamed(self, entry: Entry) -> list[str]:
        """An entry with `use`, or a bundled server's, gets its server's own variables without naming them."""
        spec = as_resolved(entry, self.source.folder)
        if not (spec and spec.manifest and (entry.get("use") or spec.is_bundled)):
            return []
        return [name for name in spec.manifest.passed_on(self._saved) if as_dict(entry.get("env")).get(name) is None]

    def _obstacles(self, document: Entry, entries: Mapping[Location, Entry]) -> Iterator[tuple[str, str]]:
        """The variables that are used where a reference would not do the same."""
        for key in document.keys() - {"mcpServers", "projects"}:
            yield from ((name, f"{key} uses it, and takes no reference") for name in _variables_in(document[key]))
        for name in named_in_commands(references_in(document), self._saved):
            yield name, "a secret's command uses it"
        for (*_, server), entry in entries.items():
            for key in entry.keys() - SECRET_KEYS:
                yield from ((name, f"{server} uses it in {key!r}") for name in _variables_in(entry[key]))
            spec = as_resolved(entry, self.source.folder)
            if spec and spec.package and spec.package.kind is not Kind.LAUNCHER:
                yield from ((name, f"it is part of {server}'s package") for name in _variables_in(str(spec.package)))
            own = as_dict(entry.get("env"))
            for name in _variables_in(entry.get("args")) & own.keys():
                if own[name] != f"${{{name}}}":
                    yield name, f"{server} sets it in its 'env' too, and uses it in 'args'"

    def _reference(self, variable: str) -> str:
        return str(Reference(KEYRING, self.moved[variable]))

    def _with_references(self, text: str) -> str:
        def reference(match: re.Match[str]) -> str:
            same = (one for one in self.moved if match[1] and variable_key(one) == variable_key(match[1]))
            return self._reference(variable) if (variable := next(same, None)) else match[0]

        return VARIABLE.sub(reference, text)

    def _without_moved(self, text: str) -> str:
        """A line that has been changed since the plan was made stays."""
        now = read_env_file(self.source.env_file)
        gone = {variable for variable in self.moved if now.get(variable) == self._saved[variable]}
        return "".join(one.original.string for one in parse_stream(io.StringIO(text)) if one.key not in gone)


def _why_not(variable: str, value: str) -> str | None:
    if not Secrets.find({}, {variable: value}).values or not SECRET_NAME.fullmatch(variable):
        return "it does not look like a secret"
    if os.environ.get(variable, value) != value:
        return "your environment gives it another value, which wins"
    return None if fits(value) else "it is too long for the keychain"


def _variables_in(value: Any) -> set[str]:
    return {match[1] for match in VARIABLE.finditer(str(value)) if match[1]}
