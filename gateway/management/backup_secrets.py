"""Keeps the keychain's secrets out of backups and undo journals, where `<keychain:NAME>` stands for each."""

from __future__ import annotations

import glob
import hashlib
import json
import logging
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from gateway.errors import ConfigError
from gateway.files import edited, write_atomically
from gateway.management.journal import Edit, Journal, purposes
from gateway.management.stored_secrets import stored_names
from gateway.settings.home import Home
from gateway.settings.keychain import Keychain, KeychainError
from gateway.settings.secrets import SHORTEST, spellings, standing_alone
from gateway.settings.variables import map_texts
from gateway.text import decode

logger = logging.getLogger(__name__)

_MARK = re.compile(r"<keychain:([\w.@/-]+)>")


def scrub_backups(home: Home, undone: Iterable[Edit] = ()) -> None:
    """Hold the editing lock for this. `undone` are edits that no journal has any more, whose backups remain."""
    try:
        held = Keychain().read(stored_names(home))
    except KeychainError as error:
        logger.warning("Backups may hold keys, as the keychain cannot be used: %s.", error.cause)
        return
    if not (held := {name: value for name, value in held.items() if len(value) >= SHORTEST}):
        return
    edits, in_value = list(undone), _marking(held, re.escape)
    for purpose in purposes(home):
        journal = Journal.read(home, purpose)
        for edit in journal.edits:
            edit.earlier_values = [(keys, map_texts(value, in_value)) for keys, value in edit.earlier_values]
            if edit.backup and edit.backup.exists() and not edit.digest_before:
                edit.digest_before = hashlib.sha256(edit.backup.read_bytes()).hexdigest()
        if journal.edits:
            journal.write(home, purpose)
        edits += journal.edits
    in_file = _marking(held, lambda value: spellings(value).pattern)
    for backup in {backup for edit in edits for backup in _backups_of(edit)}:
        try:
            if (scrubbed := edited(backup, data := backup.read_bytes(), in_file)) != data:
                write_atomically(backup, scrubbed)
        except (ConfigError, OSError):
            logger.warning("%s cannot be edited, and may hold keys. Delete it once you no longer need it.", backup)


def with_secrets_restored(edits: list[Edit]) -> list[tuple[Edit, bytes | None]]:
    """Each edit as it was recorded, with its file as it was before, where that can be had byte for byte."""
    backups = [edit.backup.read_bytes() if edit.backup and edit.backup.exists() else None for edit in edits]
    needed = set(_MARK.findall(str([edit.earlier_values for edit in edits])))
    held = Keychain().read(needed.union(*(_MARK.findall(decode(data).text) for data in backups if data)))
    for name in sorted(needed - held.keys()):
        raise ConfigError(f"Nothing was undone: the keychain no longer has {name}. Run: gateway secrets set {name}")
    quoted = {name: json.dumps(value, ensure_ascii=False)[1:-1] for name, value in held.items()}

    def restored(edit: Edit, data: bytes | None) -> tuple[Edit, bytes | None]:
        values = [(keys, map_texts(value, _unmarking(held))) for keys, value in edit.earlier_values]
        if data and _MARK.search(decode(data).text):
            text, encoding, _ = decode(data)
            data = _unmarking(quoted)(text).encode(encoding, "replace")
            # It differs if a secret has changed since, or was escaped in another way.
            data = data if hashlib.sha256(data).hexdigest() == edit.digest_before else None
        return edit.model_copy(update={"earlier_values": values}), data

    return list(map(restored, edits, backups))


def _marking(held: Mapping[str, str], pattern_of: Callable[[str], str]) -> Callable[[str], str]:
    names = sorted(held, key=lambda name: -len(held[name]))
    patterns = (f"({standing_alone(pattern_of(held[name]), held[name])})" for name in names)
    anything = re.compile("|".join([r"<keychain:[^>\s]+>", *patterns]))  # A mark is left as it is.
    return lambda text: anything.sub(
        lambda found: f"<keychain:{names[found.lastindex - 1]}>" if found.lastindex else found[0], text
    )


def _unmarking(values: Mapping[str, str]) -> Callable[[str], str]:
    return lambda text: _MARK.sub(lambda found: values.get(found[1], found[0]), text)


def _backups_of(edit: Edit) -> Iterable[Path]:
    """Those of earlier edits too."""
    return (edit.backup or edit.path).parent.glob(f"{glob.escape(edit.path.name)}.gateway-*.bak")
