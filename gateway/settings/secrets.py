"""Finds the secrets in a server's entry, to keep them out of messages, logs and stored files."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

_SECRET_NAME = re.compile(r"key|token|secret|passw|pass\b|pwd|auth|credential|cookie|signature|(?<![a-z])pat\b", re.I)
_URL_PASSWORD = re.compile(r"://(?:[^/:@\s]*:)?([^/?\s]+)@")
_NAMED_VALUE = re.compile(r"([\w-]{1,64})(?:=|: ?)(?:(?:Bearer|Basic) )?([^&;\s]+)")
_PATH_NAME = re.compile(r"file|path|dir|folder", re.I)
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
        found |= {value for value in variables.values() if len(value) >= _SHORTEST_UNNAMED and not _is_path(value)}
        kept = [value for value in found if len(value) >= _SHORTEST and value.lower() not in ("true", "false", "none")]
        return cls(tuple(sorted(kept, key=lambda value: (-len(value), value))))

    def hide(self, text: str) -> str:
        for value in self.values:
            text = text.replace(value, "***")
        return text


def without_scheme(credential: str) -> str:
    return re.sub(r"^(Bearer|Basic|Token) +", "", credential)


def _is_path(value: str) -> bool:
    """One base64 key in 64 starts with a slash, so a path must also start in a folder that exists."""
    path = PurePath(value)
    return path.is_absolute() and os.path.isdir(PurePath(*path.parts[:2]))  # noqa: PTH112 (never raises)


def _walk(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _walk(key, item)
    elif isinstance(value, list):
        for before, item in zip(["", *value], value, strict=False):
            yield from _walk(before if str(before).startswith("-") and "=" not in str(before) else name, item)
    elif isinstance(value, str):
        if value.lstrip().startswith("{"):
            with contextlib.suppress(ValueError, RecursionError):
                yield from list(_walk("", json.loads(value)))
        if looks_secret(name) and not _is_path(value) and not (_PATH_NAME.search(name) and os.sep in value):
            yield from (value, without_scheme(value), *value.splitlines())
        for password in _URL_PASSWORD.findall(value):
            yield from (password, unquote(password))
        yield from (text for key, text in _NAMED_VALUE.findall(value.rpartition("?")[2]) if looks_secret(key))
