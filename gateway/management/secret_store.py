"""Moves the secrets of new entries into the `.env` beside the config."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any

from gateway.errors import ConfigError
from gateway.files import edited, write_atomically
from gateway.management.editing import editing_lock, read_if_any
from gateway.settings.client_entries import Entry
from gateway.settings.clients import recognise
from gateway.settings.config import ConfigSource
from gateway.settings.dialects import variable_name
from gateway.settings.secrets import Secrets, without_scheme
from gateway.settings.variables import map_texts, read_env_file

# Keys that show what they are, whatever their variable is called.
_KNOWN_KEY = re.compile(r"\b(?:gh[pousr]_|github_pat_|glpat-|sk-|sk_live_|xox[abp]-|hf_|ntn_|AKIA|AIza|eyJ)[\w.-]{16,}")


class SecretStore:
    def __init__(self, source: ConfigSource) -> None:
        self.added: dict[str, str] = {}
        self._source = source
        self._file = source.env_file
        self._saved = read_env_file(self._file)

    def without_secrets(self, server: str, entry: Entry) -> Entry:
        if recognise(self._source.path, read_if_any(self._source.path)):
            return entry  # The config is a client's own file, and that client reads no .env.
        found = {*Secrets.find(entry, {}).values, *_KNOWN_KEY.findall(str(entry))}
        secrets = sorted(
            {without_scheme(one) for one in found if "${" not in one.replace("$${", "")}, key=len, reverse=True
        )

        def hide(label: str, text: str) -> str:
            for secret in (one for one in secrets if one in text):
                # A short password may be an ordinary word elsewhere in the entry, as in postgres://me:postgres@host.
                is_short, pattern = len(secret) < 16, re.escape(secret)
                pattern = rf'(?:^|(?<=[:=/ "\'])){pattern}(?=$|[@&;\s"\'\\])' if is_short else pattern
                if re.search(pattern, text):
                    text = re.sub(pattern, f"${{{self._variable(server, label, secret)}}}", text)
            return text

        return {key: _hidden(key, value, hide) for key, value in entry.items()}

    def save(self) -> None:
        if not self.added:
            return
        with editing_lock(self._source.home):
            saved = read_env_file(self._file)
            if any(saved.get(name, value) != value for name, value in self.added.items()):
                raise ConfigError(f"{self._file} has just been changed by something else. Run this again.")
            data = self._file.read_bytes() if self._file.exists() else b""
            lines = [f"{name}={_quoted(value)}\n" for name, value in self.added.items() if name not in saved]

            def add(text: str) -> str:
                return "".join([text, "" if text[-1:] in ("", "\n") else "\n", *lines])

            write_atomically(self._file.resolve(), edited(self._file, data, add))

    def _variable(self, server: str, label: str, secret: str) -> str:
        """With the server's name, since a variable of the environment would win over the file's."""
        value, stem = secret.replace("$${", "${"), variable_name(label)
        stem = stem if stem.startswith(f"{variable_name(server)}_") else variable_name(server, label)
        name, number = stem, 1
        while {**self._saved, **self.added, **os.environ}.get(name, value) != value:
            name = f"{stem}_{(number := number + 1)}"
        if name not in self._saved:
            self.added[name] = value
        return name


def _hidden(key: str, value: Any, hide: Callable[[str, str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _hidden(name, item, hide) for name, item in value.items()}
    label = "secret" if key in ("args", "url") else key
    return value if key in ("command", "cwd", "use") else map_texts(value, lambda text: hide(label, text))


def _quoted(value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\r", "\\r").replace("\n", "\\n")
    return value if re.fullmatch(r"[\w./+:@-]+", value) else f'"{escaped}"'
