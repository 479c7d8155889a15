"""`${keyring:NAME}` and `${cmd:COMMAND}`: secrets that an entry names, and that are read when its server starts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

KEYRING, COMMAND = "keyring", "cmd"
# The keys of an entry that are not needed before its server is installed or started.
SECRET_KEYS = ("env", "args", "headers", "url", "config", "oauth", "package", "with")
SECRET_NAME = re.compile(r"\w[\w.@/-]{0,199}", re.ASCII)
NAME_RULE = "a secret's name has only letters, digits and _ . @ / -"

# A command may hold braces of its own, as awk and jq do: in pairs, and up to three deep.
_BODY = r"(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+"
REFERENCE = re.compile(rf"(?<!\$)\$\{{(?P<kind>{KEYRING}|{COMMAND}):(?P<body>{_BODY})(?P<end>\}})?")


class Reference(NamedTuple):
    kind: str
    body: str
    """The secret's name, or the command."""

    def __str__(self) -> str:
        return f"${{{self.kind}:{self.body}}}"


def mistake_in(match: re.Match[str]) -> str | None:
    """Of a match of `REFERENCE`."""
    if not match["end"]:
        return f"a ${{{match['kind']}: is never closed. Braces inside it must come in pairs"
    if match["kind"] == KEYRING:
        return None if SECRET_NAME.fullmatch(match["body"]) else f"{match[0]} is wrong: {NAME_RULE}"
    return None if match["body"].strip() else f"{match[0]} has no command"


def as_plain_text(text: str) -> str:
    """With whatever looks like a reference escaped."""
    return re.sub(rf"(?={REFERENCE.pattern})", "$", text)


def keychain_names(references: Iterable[Reference]) -> list[str]:
    return list(dict.fromkeys(one.body for one in references if one.kind == KEYRING))


def named_in_commands(references: Iterable[Reference], variables: Mapping[str, str]) -> dict[str, str]:
    """The variables that these commands mention, and so may well read."""
    words = (word for one in references if one.kind == COMMAND for word in re.findall(r"\w+", one.body))
    return {word: variables[word] for word in words if word in variables}
