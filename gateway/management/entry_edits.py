"""Edits of server entries for people who may be editing at the same time, such as in two panels."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from gateway.errors import ConfigError, UsageError
from gateway.files import read_text
from gateway.management.drafts import parse_object
from gateway.management.editing import Editor
from gateway.management.entries import PURPOSE, Entries
from gateway.management.journal import Journal
from gateway.management.jsonc import Verbatim, member_text, set_member
from gateway.management.secret_store import SecretStore
from gateway.settings.client_entries import Entry, says_what_to_run
from gateway.settings.clients import Location
from gateway.settings.references import SECRET_KEYS
from gateway.settings.secrets import looks_secret
from gateway.settings.server_entries import check_entry
from gateway.settings.source import ConfigSource
from gateway.settings.variables import VARIABLE, map_texts


class ChangedMeanwhile(UsageError):
    def __init__(self, name: str, current: str) -> None:
        super().__init__(f"The entry of {name} was changed while you edited it, so nothing was saved.")
        self.current = current


@dataclass(frozen=True)
class Change:
    """One that can be undone."""

    made_at: float
    servers: list[str]


@dataclass(frozen=True)
class EntryEdits:
    """Of the entries that stand under `project`, or with None of the global ones."""

    source: ConfigSource
    project: Path | None = None

    def add(self, texts: Mapping[str, str], values: Mapping[str, str]) -> None:
        """All or none. `values` are for the variables in the entries."""
        secrets = SecretStore(self.source)
        new = {name: _filled(name, parse_object(text), values, secrets) for name, text in texts.items()}
        with self._entries() as entries:
            entries.add_all(new, self.project, secrets)

    def text(self, name: str) -> str:
        """The entry as it is written, with its comments."""
        with self._entries(name) as entries:
            return self._text(*entries.locate(name))

    def replace(self, name: str, text: str, *, before: str) -> None:
        """`before` is the text that the edit began with."""
        entry = parse_object(text)
        with self._entries(name) as entries:
            location, earlier = entries.locate(name)
            if (current := self._text(location, earlier)) != before:
                raise ChangedMeanwhile(name, current)
            if text.strip() != current:
                self._write(entries, location, entry, text, SecretStore(self.source))

    def fill(self, name: str, values: Mapping[str, str]) -> None:
        """Put values in the place of the entry's variables."""
        with self._entries(name) as entries:
            (location, earlier), secrets = entries.locate(name), SecretStore(self.source)
            if (entry := _filled(name, earlier, values, secrets)) == earlier:
                raise UsageError("Nothing was filled in, so nothing was saved.")
            self._write(entries, location, entry, self._text(location, earlier), secrets)

    def change_keys(self, name: str, change: Callable[[Entry], Entry]) -> None:
        """`change` gets the entry as it is written now, and gives new values for some of its keys."""
        with self._entries(name) as entries:
            location, entry = entries.locate(name)
            entries.edit({(*location, key): value for key, value in change(entry).items()})

    def switch(self, name: str, *, on: bool) -> None:
        with self._entries(name) as entries:
            (entries.enable if on else entries.disable)([name])

    def remove(self, name: str) -> None:
        with self._entries(name) as entries:
            entries.remove([name])

    def last_change(self) -> Change | None:
        if not (commands := Journal.read(self.source.home, PURPOSE).commands):
            return None
        locations = [keys for edit in commands[-1] for keys, _ in edit.earlier_values]
        names = [keys[3] if keys[0] == "projects" else keys[:2][-1] for keys in locations]
        return Change(commands[-1][0].made_at, list(dict.fromkeys(names)))

    def undo(self, made_at: float) -> None:
        Editor(self.source.home, PURPOSE).undo(made_at)

    @contextlib.contextmanager
    def _entries(self, name: str | None = None) -> Iterator[Entries]:
        """No other such block runs meanwhile. `name` must stand right here, and not only among the global entries."""
        with FileLock(self.source.home.data / "locks" / "entries.lock"):
            entries = Entries(self.source, self.source.folder)
            entries.project = self.project
            if name is not None and name not in entries.under(self.project):
                raise UsageError(f"{name} is no longer in the config, so nothing was changed.")
            yield entries

    def _text(self, location: Location, entry: Entry) -> str:
        path = self.source.path
        written = None if path.suffix == ".toml" else member_text(read_text(path), location)
        return written or json.dumps(entry, indent=2, ensure_ascii=False)

    def _write(self, entries: Entries, location: Location, entry: Entry, text: str, secrets: SecretStore) -> None:
        """`text` gives the comments and the layout. New secrets are moved out of it."""
        name, earlier = location[-1], entries.locate(location[-1])[1]
        if says_what_to_run(entry) or not self.project:  # In a project, an entry may only switch a global one off.
            try:
                check_entry(name, entry, self.source)
            except ConfigError as error:
                raise ConfigError(str(error).replace("was not added", "was not saved", 1)) from None
        entry |= secrets.without_secrets(name, {key: one for key, one in entry.items() if one != earlier.get(key)})
        text = text.strip()
        if member_text(f'{{"": {text}\n}}', [""]) != text.replace("\r\n", "\n"):
            raise UsageError("Move the comment that stands outside the entry's braces to inside them.")
        for keys, value in _differences(parse_object(text), entry):
            text = set_member(text, keys, value)
        secrets.save()
        entries.edit({location: entry if self.source.path.suffix == ".toml" else Verbatim(entry, text)})


def _filled(server: str, entry: Entry, values: Mapping[str, str], secrets: SecretStore) -> Entry:
    """A variable that is named like a secret gets a reference to its value, and any other the value itself."""

    def text_for(key: str, match: re.Match[str]) -> str:
        if not (value := values.get(match[1], "").strip()):
            return match[0]
        if looks_secret(match[1]) and key in SECRET_KEYS and not secrets.is_for_a_client:
            return secrets.reference(server, match[1], value)
        return value.replace("${", "$${")

    return {key: map_texts(one, partial(VARIABLE.sub, partial(text_for, key))) for key, one in entry.items()}


def _differences(old: Any, new: Any, keys: Location = ()) -> Iterator[tuple[Location, Any]]:
    """Between two objects that have the same keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in new.items():
            yield from _differences(old.get(key), value, (*keys, key))
    elif old != new:
        yield keys, new
