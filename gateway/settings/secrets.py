"""Finds the secrets in a server's entry, to keep them out of messages, logs and stored files."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from gateway.settings.references import REFERENCE, Reference

_SECRET_NAME = re.compile(r"key|token|secret|passw|pass\b|pwd|auth|credential|cookie|signature|(?<![a-z])pat\b", re.I)
_URL_PASSWORD = re.compile(r"://(?:[^/:@\s]*:)?([^/?\s]+)@")
_NAMED_VALUE = re.compile(r"([\w-]{1,64})(?:=|: ?)(?:(?:Bearer|Basic) )?([^&;\s]+)")
# A member of a JSON text, whose quotes may be escaped once more for a shell.
_QUOTED_VALUE = re.compile(r"""(\\{0,3}["'])([\w-]{1,64})\1\s*:\s*\1(.{1,4096}?)(?<!\\)\1""")
_HARMLESS_WORD = re.compile(r"tokeni[sz]|author(?!i[sz])|key(word|board)", re.I)
_DESCRIBES = re.compile(r"(mode|type|method|enabled)$", re.I)
_COUNTS = re.compile(r"tokens|keys|max|\b(min|count|port)\b|limit|size|length|budget|ttl|timeout|expir", re.I)
_PASSWORD_NAME = re.compile(r"(password|passwd|pass|pwd|secret)$", re.I)
_PLAIN_RUN = re.compile(r"[A-Za-z0-9]+")
_PATH_NAME = re.compile(r"file|path|dir|folder", re.I)
# Hiding anything shorter would garble ordinary text.
SHORTEST = 4
_SHORTEST_UNNAMED = 8
_REMEMBERED_READINGS = 64
# What each reference has given in this process. It outlives a reload of the config, as the servers that got it do.
_readings: dict[Reference, tuple[Secrets, ...]] = {}


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(_HARMLESS_WORD.sub("", name))) and not _DESCRIBES.search(name)


@dataclass(frozen=True, repr=False)
class Secrets:
    values: tuple[str, ...] = ()
    references: tuple[Reference, ...] = ()
    """Their values are hidden too, once they have been read."""

    @classmethod
    def find(cls, entry: Mapping[str, Any], variables: Mapping[str, str]) -> Secrets:
        """Whatever has a telling name or stands in a URL, and any long value that came from a variable."""
        found = {*_walk("", entry), *_walk("", variables)}
        found |= {value for value in variables.values() if len(value) >= _SHORTEST_UNNAMED and not _is_path(value)}
        kept = [value for value in found if len(value) >= SHORTEST and value.lower() not in ("true", "false", "none")]
        return cls(tuple(sorted(kept, key=lambda value: (-len(value), value))))

    def hide(self, text: str) -> str:
        """Also where a secret is escaped, as in JSON, a repr or a URL."""
        text = self.hide_read(text) if self.references else text
        for value, plain_part in self._plain_parts:
            if plain_part in text:
                text = text.replace(value, "***")
                text = text if plain_part == value else spellings(value).sub("***", text)
        return text

    @property
    def known(self) -> set[str]:
        """`values`, and what the references have given so far."""
        readings = (reading for reference in self.references for reading in _readings.get(reference, ()))
        return set(self.values).union(*(reading.values for reading in readings))

    def hide_read(self, text: str) -> str:
        """Only the values of references."""
        for reference in self.references:
            for reading in _readings.get(reference, ()):
                text = reading.hide(text)
        return text

    @functools.cached_property
    def _plain_parts(self) -> list[tuple[str, str]]:
        """No escaping changes letters and digits, so one search for the longest run of them rules most texts out."""
        return [(value, max(_PLAIN_RUN.findall(value), key=len, default="")) for value in self.values]


def note_read(reference: Reference, value: str) -> None:
    """From now on, all who have that reference hide this value."""
    reading = Secrets.find({"secret": value}, {"value": value})
    earlier = (one for one in _readings.get(reference, ()) if one != reading)
    _readings[reference] = (reading, *earlier)[:_REMEMBERED_READINGS]


@functools.lru_cache(maxsize=256)
def spellings(secret: str) -> re.Pattern[str]:
    """Matches it however it is escaped."""
    return re.compile("".join(one if _PLAIN_RUN.match(one) else _escapes(one) for one in secret))


def _escapes(character: str) -> str:
    """Each encoder has its own idea of which characters to escape, so any of them may be."""
    data = character.encode(errors="replace")
    units = character.encode("utf-16-be", errors="surrogatepass").hex(" ", 2).split()
    escaped = {
        character,
        "".join(f"\\u{unit}" for unit in units),
        "".join(f"\\x{byte:02x}" for byte in data),
        "".join(f"%{byte:02x}" for byte in data),
        json.dumps(character)[1:-1],
        repr(character)[1:-1],
        {" ": "+", "'": "\\'", "/": "\\/"}.get(character, character),
    }
    escaped |= {json.dumps(one)[1:-1] for one in escaped}  # A logged request is often JSON inside JSON.
    return f"(?i:{'|'.join(map(re.escape, sorted(escaped, key=len, reverse=True)))})"


def standing_alone(pattern: str, secret: str) -> str:
    """A short password may be an ordinary word elsewhere in its entry, as in postgres://me:postgres@host."""
    return rf'(?:^|(?<=[:=/ "\'])){pattern}(?=$|[@&;\s"\'\\])' if len(secret) < 16 else pattern


def without_scheme(credential: str) -> str:
    return re.sub(r"^(Bearer|Basic|Token) +", "", credential)


def _is_secret(name: str, value: str) -> bool:
    """`MAX_TOKENS=4096` is a quantity, but a password may be all digits."""
    is_quantity = value.isdecimal() and _COUNTS.search(name.replace("_", " ")) and not _PASSWORD_NAME.search(name)
    return looks_secret(name) and not is_quantity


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
            yield from _walk(str(before) if str(before).startswith("-") and "=" not in str(before) else name, item)
    elif isinstance(value, str):
        value = REFERENCE.sub("${secret}", value) if "${" in value else value  # No part of a reference is secret.
        if value.lstrip().startswith("{"):
            with contextlib.suppress(ValueError, RecursionError):
                yield from list(_walk("", json.loads(value)))
        if _is_secret(name, value) and not _is_path(value) and not (_PATH_NAME.search(name) and os.sep in value):
            yield from (value, without_scheme(value), *value.splitlines())
        for password in _URL_PASSWORD.findall(value):
            yield from (password, unquote(password))
        yield from (text for key, text in _NAMED_VALUE.findall(value.rpartition("?")[2]) if _is_secret(key, text))
        for _, key, text in _QUOTED_VALUE.findall(value):
            yield from _walk(key, text)
