"""The gateway's secrets in the keychain. A keychain cannot be listed on every system, so a file keeps their names."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from gateway.files import write_atomically
from gateway.settings.home import Home
from gateway.settings.keychain import Keychain, NoKeychain
from gateway.settings.references import KEYRING, Reference, keychain_names
from gateway.settings.variables import references_in


class _Index(BaseModel):
    format: Literal[1] = 1
    names: list[str] = []


def stored_names(home: Home) -> list[str]:
    try:
        return _Index.model_validate_json(_path(home).read_bytes()).names
    except (FileNotFoundError, ValidationError):
        return []


def store(home: Home, values: Mapping[str, str]) -> None:
    """Hold the editing lock for this, and for `remove`."""
    Keychain().write(values)
    _write_index(home, {*stored_names(home), *values})


def remove(home: Home, names: Iterable[str]) -> list[str]:
    """Gives those that the keychain held."""
    unwanted = set(names)
    removed = Keychain().remove(sorted(unwanted))
    _write_index(home, set(stored_names(home)) - unwanted)
    return removed


def held_for(document: Any) -> dict[Reference, str]:
    """The keychain's values for the references in a config. Raises KeychainError if it is locked."""
    try:
        held = Keychain().read(keychain_names(references_in(document)))
    except NoKeychain:
        return {}
    return {Reference(KEYRING, name): value for name, value in held.items()}


def name_for(value: str, stem: str, held_under: Callable[[str], str | None]) -> str:
    """`stem`, or that with a number: the first name that is free, or that has this very value already."""
    name, number = stem, 1
    while held_under(name) not in (None, value):
        name = f"{stem}_{(number := number + 1)}"
    return name


def _write_index(home: Home, names: set[str]) -> None:
    write_atomically(_path(home), _Index(names=sorted(names)).model_dump_json().encode())


def _path(home: Home) -> Path:
    return home.data / "secret-names.json"
