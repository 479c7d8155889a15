"""Finds the secrets in a server's entry, to keep them out of messages, logs and stored files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

_SECRET_NAME = re.compile(r"key|token|secret|passw|pass\b|pwd|auth|credential|cookie|signature|(?<![a-z])pat\b", re.I)
_URL_PASSWORD = re.compile(r"://(?:[^/:@\s]*:)?([^/@\s]+)@")
_NAMED_VALUE = re.compile(r"([\w-]{1,64})(?:=|: ?)(?:(?:Bearer|Basic) )?([^&\s]+)")
# Hiding anything shorter would garble ordinary text.
_SHORTEST = 4
_SHORTEST_UNNAMED = 8


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


@dataclass(frozen=True, repr=False)
class Secrets:
    values: tuple[str, ...] = ()

    @classmethod
    def find(cls, entry: Mapping[str, Any], variables: Mapping[str, str]) -> Secrets:
        """Whatever has a telling name or stands in a URL, and any long value that came from a variable."""
        found = {*_walk("", entry), *_walk("", variables)}
        found |= {value for value in variables.values() if len(value) >= _SHORTEST_UNNAMED}
        kept = [value for value in found if len(value) >= _SHORTEST and not _is_ordinary(value)]
        return cls(tuple(sorted(kept, key=lambda value: (-len(value), value))))

    def hide(self, text: str) -> str:
        for value in self.values:
            text = text.replace(value, "***")
        return text


def _is_ordinary(value: str) -> bool:
    return value.lower() in ("true", "false", "none") or (PurePath(value).is_absolute() and "=" not in value)


def _walk(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _walk(key, item)
    elif isinstance(value, list):
        for before, item in zip(["", *value], value, strict=False):
            yield from _walk(before if str(before).startswith("-") and "=" not in str(before) else name, item)
    elif isinstance(value, str):
        if looks_secret(name):
            yield from (value, re.sub(r"^(Bearer|Basic|Token) +", "", value), *value.splitlines())
        for password in _URL_PASSWORD.findall(value):
            yield from (password, unquote(password))
        yield from (text for key, text in _NAMED_VALUE.findall(value.rpartition("?")[2]) if looks_secret(key))
