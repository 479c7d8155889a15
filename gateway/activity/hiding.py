"""Takes the secrets out of a call's arguments and result, before they are stored."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from gateway.activity.excerpts import OVERHANG, Excerpt, Overhanging
from gateway.protocol.codec import Json
from gateway.settings.config import Config
from gateway.settings.secrets import Secrets, without_scheme

HIDDEN = "***"

# Stricter than for a config: among a tool's arguments, `key` and `pageToken` are everyday names.
_NAME = (
    r"(?:pass(?:word|wd|phrase)|secret|(?<!page)(?<!page_)(?<!next)(?<!next_)token"
    r"|(?:api|access|private|secret|auth)[_-]?key|authorization|cookies?|credentials?)"
)
_SECRET_NAME = re.compile(rf"{_NAME}\W{{0,3}}$", re.I)
_NAME_HINTS = ("pass", "secret", "token", "key", "authorization", "cookie", "credential")
# As in {"selector": "#password", "value": "..."}.
_LABELS = ("name", "key", "selector", "element", "label")
_LABELLED = ("value", "text")
_ASSIGNED = rf"""{_NAME}\\{{0,3}}["']?[ \t]{{0,3}}[:=][ \t]{{0,3}}"""
# Each pattern's first group is kept. It runs only on a text that holds one of its hints, since it is far slower.
_PATTERNS = [
    (hints, re.compile(pattern))
    for hints, pattern in (
        (("private key-",), r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[^-]+"),
        (("://",), r"(://[^/:@\s]{0,200}:)[^/?\s]{1,200}(?=@)"),
        (("bearer ",), r"(Bearer )[\w.~+/=-]{8,}"),
        (_NAME_HINTS, rf"""(?i)((?:{_ASSIGNED}|password )(\\{{0,3}}["']))(?!\2).+?(?=(?<!\\)\2|$)"""),
        (("cookie:",), r"(?i)(cookie: ?)[^\n\"']+"),
        (_NAME_HINTS, rf"""(?i)({_ASSIGNED}(?:(?:Bearer|Basic|Token) )?+)(?!null|true|false)[^\s"'\\&;,{{\[]+"""),
        (
            ("sk-", "sk_live", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "akia", "aiza", "gw_", "eyj"),
            r"\b()(?:(?:sk-|sk_live_|gh[pos]_|github_pat_|glpat-|xox[abp]-|AKIA|AIza|gw_)[\w-]{16,}"
            r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
        ),
    )
]
_ANY_HINT = tuple({hint for hints, _ in _PATTERNS for hint in hints})
_SHORTEST = 4
_SHORTEST_VARIABLE = 8


def secrets_of(config: Config) -> Secrets:
    """Of all servers and variables, since a model may hand one server's key to another."""
    values = {value for spec in config.servers.values() for value in spec.secrets.known}
    named = (value for name, value in config.variables.items() if _SECRET_NAME.search(name))
    return _longest_first(values | {value for value in named if len(value) >= _SHORTEST_VARIABLE})


def without_secrets(arguments: Excerpt, result: Excerpt, known: Secrets) -> Json:
    """The fields of an entry. What has a telling name among the arguments is also hidden where it comes back."""
    if passed := {value for value in _named_secrets(arguments.value) if len(value) >= _SHORTEST}:
        known = _longest_first({*known.values, *passed})
    fields = {"arguments": _hide(arguments.value, known), "result": _hide(result.value, known)}
    marks = {
        "arguments_cut": arguments.is_cut,
        "arguments_hidden": fields["arguments"] != arguments.value and HIDDEN in repr(fields["arguments"]),
        "result_cut": result.is_cut,
    }
    return fields | {mark: True for mark, holds in marks.items() if holds}


def _longest_first(values: set[str]) -> Secrets:
    return Secrets(tuple(sorted(values, key=len, reverse=True)))


def _is_secret_member(key: str, members: Json) -> bool:
    if members[key] in (None, "") or isinstance(members[key], bool):
        return False
    labels = [members.get(label) for label in _LABELS] if key in _LABELLED else [key]
    return any(isinstance(label, str) and _SECRET_NAME.search(label[-40:]) for label in labels)


def _named_secrets(value: Any, *, is_secret: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _named_secrets(item, is_secret=is_secret or _is_secret_member(key, value))
    elif isinstance(value, list):
        for item in value:
            yield from _named_secrets(item, is_secret=is_secret)
    elif is_secret and isinstance(value, str):
        yield without_scheme(value)


def _hide(value: Any, known: Secrets) -> Any:
    if isinstance(value, dict):
        return {
            _hide(key, known): HIDDEN if _is_secret_member(key, value) else _hide(item, known)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_hide(item, known) for item in value]
    if not isinstance(value, str):
        return value
    text = known.hide(str(value))
    lowered = text.lower()
    if found := {hint for hint in _ANY_HINT if hint in lowered}:
        for hints, pattern in _PATTERNS:
            text = text if found.isdisjoint(hints) else pattern.sub(rf"\1{HIDDEN}", text)
    return f"{text[:-OVERHANG]}…" if isinstance(value, Overhanging) else text
