"""Changes one member of a JSON text, and leaves its comments, its layout and all else as they are."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import json5

_TOKEN = re.compile(
    r"""(?P<skip>\s+|//[^\n]*|/\*.*?\*/)|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[{}\[\]:,]|[^\s{}\[\]:,/]+""", re.DOTALL
)


@dataclass
class _Member:
    key: str
    start: int
    value_start: int
    end: int
    comma: int | None


def set_member(text: str, path: Sequence[str], value: Any) -> str:
    """`text` must be a valid object. Missing objects on the way are made."""
    opening = _next_token(text, 0).start()
    for depth, key in enumerate(path):
        members, closing = _members(text, opening)
        member = next((member for member in reversed(members) if member.key == key), None)
        if member is None or depth == len(path) - 1 or text[member.value_start] != "{":
            break
        opening = member.value_start
    for inner in reversed(path[depth + 1 :]):
        value = {inner: value}
    if member is None:
        return _append(text, opening, members, closing, key, value)
    return text[: member.value_start] + _written(value, text, _indent_at(text, member.start)) + text[member.end :]


def remove_member(text: str, path: Sequence[str]) -> str:
    opening = _next_token(text, 0).start()
    for key in path:
        members = _members(text, opening)[0] if text[opening] == "{" else []
        if (member := next((member for member in reversed(members) if member.key == key), None)) is None:
            return text
        opening = member.value_start
    if member is None:
        return text
    before, after = text[: member.start], text[member.end :]
    if member.comma is not None:
        after = text[member.end : member.comma] + text[member.comma + 1 :]
    elif len(members) > 1 and (comma := members[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    if (line_end := re.match(r"[ \t]*\r?\n", after)) and before.rstrip(" \t").endswith("\n"):
        before, after = before.rstrip(" \t"), after[line_end.end() :]
    return remove_member(before + after, path)  # A repeated key would bring an older value back.


def map_strings(text: str, change: Callable[[str], str]) -> str:
    """`change` gets each string as it is written, with its quotes and escapes."""
    return _TOKEN.sub(lambda token: change(token[0]) if token[0][0] in "\"'" else token[0], text)


def _append(text: str, opening: int, members: list[_Member], closing: int, key: str, value: Any) -> str:
    newline, outer = _newline(text), _indent_at(text, opening)
    is_on_own_line = members and "\n" in text[opening : members[-1].start]
    indent = _indent_at(text, members[-1].start) if is_on_own_line else outer + _unit(text)
    head = text[:closing].rstrip()
    has_trailing_comma = bool(members) and members[-1].comma is not None
    if members and not has_trailing_comma:
        head = f"{head[: members[-1].end]},{head[members[-1].end :]}"
    member = f"{json.dumps(key, ensure_ascii=False)}: {_written(value, text, indent)}{',' * has_trailing_comma}"
    return f"{head}{newline}{indent}{member}{newline}{outer}{text[closing:]}"


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """Those of the object that opens there, and where it closes."""
    members = []
    token = _next_token(text, opening + 1)
    while token[0] != "}":
        name, value = token, _next_token(text, _next_token(text, token.end()).end())
        end = _end_of(text, value)
        token = _next_token(text, end)
        members.append(
            _Member(_key(name[0]), name.start(), value.start(), end, token.start() if token[0] == "," else None)
        )
        token = _next_token(text, token.end()) if token[0] == "," else token
    return members, token.start()


def _key(token: str) -> str:
    if token[0] not in "\"'":
        return token
    return str(json5.loads(token)) if "\\" in token else token[1:-1]


def _end_of(text: str, token: re.Match[str]) -> int:
    depth = 0
    while depth := depth + (token[0] in ("{", "[")) - (token[0] in ("}", "]")):
        token = _next_token(text, token.end())
    return token.end()


def _next_token(text: str, position: int) -> re.Match[str]:
    return next(token for token in _TOKEN.finditer(text, position) if not token["skip"])


def _written(value: Any, text: str, indent: str) -> str:
    return json.dumps(value, indent=_unit(text), ensure_ascii=False).replace("\n", _newline(text) + indent)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _unit(text: str) -> str:
    return match[1] if (match := re.search(r"""^([ \t]+)["']""", text, re.MULTILINE)) else "  "


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
