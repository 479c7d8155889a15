"""Finds or changes one member of a JSON text, and leaves its comments, its layout and all else as they are."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import json5

_TOKEN = re.compile(
    r"""(?P<skip>\s+|//[^\n]*|/\*.*?\*/)|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[{}\[\]:,]|[^\s{}\[\]:,/]+""", re.DOTALL
)


class Verbatim(dict[str, Any]):
    """An object that is written as its `text` has it, comments included."""

    def __init__(self, value: dict[str, Any], text: str) -> None:
        super().__init__(value)
        self.text = text


@dataclass
class _Member:
    """Of an object, or of a list, whose keys are its positions."""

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
        return _append(text, opening, members, closing, f"{json.dumps(key, ensure_ascii=False)}: ", value)
    if isinstance(value, list) and text[member.value_start] == "[":
        return _with_items(text, member.value_start, value)
    return text[: member.value_start] + _written(value, text, _indent_at(text, member.start)) + text[member.end :]


def remove_member(text: str, path: Sequence[str]) -> str:
    while found := _find(text, path):  # A repeated key would bring an older value back.
        text = _cut(text, *found)
    return text


def member_text(text: str, path: Sequence[str]) -> str | None:
    """The value as it is written there, moved to the left margin."""
    if (found := _find(text, path)) is None:
        return None
    member = found[1]
    written = text[member.value_start : member.end].replace("\r\n", "\n")
    return written.replace(f"\n{_indent_at(text, member.start)}", "\n")


def outline(text: str) -> Iterator[tuple[tuple[str, ...], int, str]]:
    """The keys that lead to each value, its line, and the value if it is a string. The outer ones come first."""
    containers: list[tuple[tuple[str, ...], int]] = [((), _next_token(text, 0).start())]
    for path, opening in containers:
        line, counted = 1, 0
        for member in _members(text, opening)[0]:
            line, counted = line + text.count("\n", counted, member.start), member.start
            first = text[member.value_start]
            yield (*path, member.key), line, _key(text[member.value_start : member.end]) if first in "\"'" else ""
            if first in "{[":
                containers.append(((*path, member.key), member.value_start))


def _find(text: str, path: Sequence[str]) -> tuple[list[_Member], _Member] | None:
    """All members of the innermost object, and the one that `path` leads to."""
    opening, found = _next_token(text, 0).start(), None
    for key in path:
        members = _members(text, opening)[0] if text[opening] == "{" else []
        if (member := next((member for member in reversed(members) if member.key == key), None)) is None:
            return None
        opening, found = member.value_start, (members, member)
    return found


def _with_items(text: str, opening: int, items: list[Any]) -> str:
    """Items that stay are left in place, and so are the comments between them."""
    kept = 0
    while kept < len(members := _members(text, opening)[0]):
        member = members[kept]
        if items[kept : kept + 1] == [json5.loads(text[member.value_start : member.end])]:
            kept += 1
        else:
            text = _cut(text, members, member)
    for item in items[kept:]:
        text = _append(text, opening, *_members(text, opening), "", item)
    return text


def _cut(text: str, members: list[_Member], member: _Member) -> str:
    before, after = text[: member.start], text[member.end :]
    if member.comma is not None:
        after = text[member.end : member.comma] + text[member.comma + 1 :]
    elif len(members) > 1 and (comma := members[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    if (line_end := re.match(r"[ \t]*\r?\n", after)) and before.rstrip(" \t").endswith("\n"):
        before, after = before.rstrip(" \t"), after[line_end.end() :]
    return before + after


def map_strings(text: str, change: Callable[[str], str]) -> str:
    """`change` gets each string as it is written, with its quotes and escapes."""
    return _TOKEN.sub(lambda token: change(token[0]) if token[0][0] in "\"'" else token[0], text)


def _append(text: str, opening: int, members: list[_Member], closing: int, label: str, value: Any) -> str:
    """`label` is the key with its colon, or empty in a list."""
    newline, outer = _newline(text), _indent_at(text, opening)
    is_on_own_line = members and "\n" in text[opening : members[-1].start]
    indent = _indent_at(text, members[-1].start) if is_on_own_line else outer + _unit(text)
    head = text[:closing].rstrip()
    has_trailing_comma = bool(members) and members[-1].comma is not None
    if members and not has_trailing_comma:
        head = f"{head[: members[-1].end]},{head[members[-1].end :]}"
    member = f"{label}{_written(value, text, indent)}{',' * has_trailing_comma}"
    if not label and "\n" not in text[opening:closing]:
        return f"{head}{' ' * bool(members)}{member}{text[closing:]}"
    return f"{head}{newline}{indent}{member}{newline}{outer}{text[closing:]}"


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """Those of the object or list that opens there, and where it closes."""
    members: list[_Member] = []
    token, is_list = _next_token(text, opening + 1), text[opening] == "["
    while token[0] not in ("}", "]"):
        name, value = token, token if is_list else _next_token(text, _next_token(text, token.end()).end())
        key, end = str(len(members)) if is_list else _key(name[0]), _end_of(text, value)
        token = _next_token(text, end)
        members.append(_Member(key, name.start(), value.start(), end, token.start() if token[0] == "," else None))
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
    written = value.text if isinstance(value, Verbatim) else json.dumps(value, indent=_unit(text), ensure_ascii=False)
    return written.replace("\n", _newline(text) + indent)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _unit(text: str) -> str:
    return match[1] if (match := re.search(r"""^([ \t]+)["']""", text, re.MULTILINE)) else "  "


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
