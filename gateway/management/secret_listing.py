"""Which secrets there are and who uses them, for `secrets list` and the doctor. No value leaves this module."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gateway.management.editing import read_if_any
from gateway.management.stored_secrets import stored_names
from gateway.settings.clients import recognise
from gateway.settings.dialects import Dialect
from gateway.settings.keychain import Keychain, NoKeychain
from gateway.settings.references import keychain_names
from gateway.settings.secrets import Secrets
from gateway.settings.source import ConfigSource
from gateway.settings.variables import Expansion, read_env_file


@dataclass(frozen=True)
class ListedSecret:
    name: str
    place: Literal["keychain", ".env", "missing"]
    servers: list[str]


def secrets_in_env_file(source: ConfigSource) -> list[str]:
    return [name for name, value in read_env_file(source.env_file).items() if Secrets.find({}, {name: value}).values]


def list_secrets(source: ConfigSource) -> list[ListedSecret]:
    """Of all projects. Raises KeychainError if the keychain is locked."""
    document, saved = read_if_any(source.path), read_env_file(source.env_file)
    in_keychain: dict[str, list[str]] = {name: [] for name in stored_names(source.home)}
    in_file: dict[str, list[str]] = {name: [] for name in secrets_in_env_file(source)}
    for found in Dialect(source.path, document, recognise(source.path, document), Path.cwd()).entries():
        expand = Expansion(saved)
        expand(found.entry)
        for name in keychain_names(expand.references):
            in_keychain.setdefault(name, []).append(found.name)
        for name in expand.used.keys() & in_file.keys():
            in_file[name].append(found.name)
    try:
        held = Keychain().read(in_keychain)
    except NoKeychain:
        held = {}
    listed = [ListedSecret(name, "keychain" if name in held else "missing", by) for name, by in in_keychain.items()]
    listed += [ListedSecret(name, ".env", by) for name, by in in_file.items()]
    return sorted(listed, key=lambda secret: secret.name)
