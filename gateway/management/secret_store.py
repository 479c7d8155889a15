"""Takes the secrets out of new entries: into the keychain where one works, else into the `.env` beside the config."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable
from typing import Any

from gateway.errors import ConfigError
from gateway.files import edited, write_atomically
from gateway.management import stored_secrets
from gateway.management.editing import editing_lock, read_if_any
from gateway.settings.client_entries import Entry
from gateway.settings.clients import recognise
from gateway.settings.dialects import variable_name
from gateway.settings.keychain import Keychain, KeychainError, NoKeychain, fits
from gateway.settings.references import KEYRING, REFERENCE, SECRET_KEYS, Reference
from gateway.settings.secrets import Secrets, standing_alone, without_scheme
from gateway.settings.source import ConfigSource
from gateway.settings.variables import map_texts, read_env_file

# Keys that show what they are, whatever their variable is called.
_KNOWN_KEY = re.compile(r"\b(?:gh[pousr]_|github_pat_|glpat-|sk-|sk_live_|xox[abp]-|hf_|ntn_|AKIA|AIza|eyJ)[\w.-]{16,}")


def store_secret(source: ConfigSource, server: str, label: str, value: str) -> str:
    """Store one value wherever is best, and give the `${...}` text that stands for it in that server's entry.

    `label` is what the entry calls it, such as `API_KEY`. This blocks, for as long as a prompt to unlock is open.
    """
    store, literal = SecretStore(source), value.replace("${", "$${")
    text = literal if store.is_for_a_client else store.reference(server, label, value)
    store.save()
    return text


class SecretStore:
    """Nothing is stored until `save`."""

    def __init__(self, source: ConfigSource) -> None:
        self._source = source
        self._file = source.env_file
        self._saved = read_env_file(self._file)
        self._for_file: dict[str, str] = {}
        self._for_keychain: dict[str, str] = {}
        self._keychain = Keychain()

    @property
    def is_for_a_client(self) -> bool:
        """Whether the config is a client's own file. That client reads neither `.env` nor the keychain."""
        return recognise(self._source.path, read_if_any(self._source.path)) is not None

    @property
    def whereabouts(self) -> str | None:
        """Where the secrets go, to follow "are in". None if there are none."""
        places = ["the system's keychain"] if self._for_keychain else []
        if self._for_file:
            problem = self._keychain_problem
            why = f" (the keychain cannot be used: {problem.cause})" if problem else ""
            places.append(f"{self._file}, which only you can read{'' if isinstance(problem, NoKeychain) else why}")
        return " and ".join(places) or None

    def without_secrets(self, server: str, entry: Entry) -> Entry:
        if self.is_for_a_client:
            return entry
        found = {*Secrets.find(entry, {}).values, *_KNOWN_KEY.findall(str(entry))}
        secrets = sorted(
            {without_scheme(one) for one in found if "${" not in one.replace("$${", "")}, key=len, reverse=True
        )

        def hide(label: str, text: str, *, takes_references: bool) -> str:
            for secret in (one for one in secrets if one in text):

                def replace(match: re.Match[str], value: str = secret.replace("$${", "${")) -> str:
                    if match["kind"]:  # A reference stays whole.
                        return match[0]
                    return (self.reference if takes_references else self._variable)(server, label, value)

                text = re.sub(f"{REFERENCE.pattern}|{standing_alone(re.escape(secret), secret)}", replace, text)
            return text

        return {
            key: _hidden(key, value, functools.partial(hide, takes_references=key in SECRET_KEYS))
            for key, value in entry.items()
        }

    def reference(self, server: str, label: str, value: str) -> str:
        """The text that will stand for the value."""
        if self._keychain_problem or not fits(value):
            return self._variable(server, label, value)

        def held_under(name: str) -> str | None:
            return self._for_keychain.get(name) or self._keychain.read([name]).get(name)

        name = stored_secrets.name_for(value, _stem(server, label), held_under)
        self._for_keychain[name] = value
        return str(Reference(KEYRING, name))

    def save(self) -> None:
        if not self.whereabouts:
            return
        with editing_lock(self._source.home):
            saved = read_env_file(self._file)
            _check_unchanged(str(self._file), saved, self._for_file)
            if self._for_keychain:
                _check_unchanged("The keychain", self._keychain.read(self._for_keychain), self._for_keychain)
                stored_secrets.store(self._source.home, self._for_keychain)
            lines = [f"{name}={_quoted(value)}\n" for name, value in self._for_file.items() if name not in saved]

            def add(text: str) -> str:
                return "".join([text, "" if text[-1:] in ("", "\n") else "\n", *lines])

            if lines:
                data = self._file.read_bytes() if self._file.exists() else b""
                write_atomically(self._file.resolve(), edited(self._file, data, add))

    @functools.cached_property
    def _keychain_problem(self) -> KeychainError | None:
        return self._keychain.problem()

    def _variable(self, server: str, label: str, value: str) -> str:
        name = stored_secrets.name_for(value, _stem(server, label), {**self._saved, **self._for_file, **os.environ}.get)
        if name not in self._saved:
            self._for_file[name] = value
        return f"${{{name}}}"


def _stem(server: str, label: str) -> str:
    """With the server's name, since a variable of the environment would win over the file's."""
    stem = variable_name(label)
    return stem if stem.startswith(f"{variable_name(server)}_") else variable_name(server, label)


def _check_unchanged(place: str, held: dict[str, str], planned: dict[str, str]) -> None:
    if any(held.get(name, value) != value for name, value in planned.items()):
        raise ConfigError(f"{place} has just been changed by something else. Run this again.")


def _hidden(key: str, value: Any, hide: Callable[[str, str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _hidden(name, item, hide) for name, item in value.items()}
    label = "secret" if key in ("args", "url") else key
    return value if key in ("command", "cwd", "use") else map_texts(value, lambda text: hide(label, text))


def _quoted(value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\r", "\\r").replace("\n", "\\n")
    return value if re.fullmatch(r"[\w./+:@-]+", value) else f'"{escaped}"'
