"""Checks a call's arguments against its tool's schema, after converting those that have one plain reading."""

from __future__ import annotations

import copy
import math
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from gateway.protocol.codec import Json, dumps_text, loads

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError

MAX_PROBLEMS = 5
# The validator holds the interpreter's lock, so a thread would not free the event loop. Its input is bounded instead.
MAX_CHECKED_CHARS = 50_000
_CHARS_PER_VALUE = 10
_MAX_BACKTRACKS = 1000
_MAX_PROBLEM_CHARS = 300
# JSON text may hold more JSON text, and each round uncovers one layer.
_MAX_ROUNDS = 4
_BACKTRACKS = re.compile(r"\(\?<?[=!]|\\[1-9kbB]")
_TYPES: dict[type, set[str]] = {
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    list: {"array"},
    dict: {"object"},
}

Path = tuple[str | int, ...]
Changes = dict[Path, Any]
"""The new value at each place. None removes the key."""


class Checker:
    """A schema that cannot be used accepts everything, and no `$ref` is ever fetched.

    Of a large argument only the type is checked, unless `is_last_check` says that no server will look at the rest.
    """

    def __init__(self, schema: Json, *, is_last_check: bool = False) -> None:
        import jsonschema_rs

        self._checks_all = is_last_check and not _BACKTRACKS.search(dumps_text(schema))
        patterns = jsonschema_rs.FancyRegexOptions(backtrack_limit=_MAX_BACKTRACKS)
        try:
            self._validator = jsonschema_rs.validator_for(
                schema, offline=True, validate_formats=False, mask="the value", pattern_options=patterns
            )
        except (ValueError, TypeError, jsonschema_rs.ReferencingError):
            self._validator = jsonschema_rs.validator_for(True)

    def __call__(self, arguments: Json) -> tuple[Json, list[str]]:
        """The arguments as they were meant, and what is still wrong with them."""
        try:
            if not (errors := self._errors(arguments)):
                return arguments, []
            for _ in range(_MAX_ROUNDS):
                if not errors or not (changes := _merged(_changes_for(error, arguments) for error in errors)):
                    break
                arguments = _changed(arguments, changes)
                errors = self._errors(arguments)
        except ValueError:  # Half an emoji, say: the tool may still take it.
            errors = []
        return arguments, [_described(error) for error in errors[:MAX_PROBLEMS]]

    def _errors(self, arguments: Json) -> list[ValidationError]:
        if _size(arguments) <= MAX_CHECKED_CHARS:
            return [] if self._validator.is_valid(arguments) else list(self._certain_errors(arguments))
        outline, emptied = _outline(arguments)
        errors = [error for error in self._certain_errors(outline) if _holds_when_full(error, emptied)]
        return self._first_error(arguments) if self._checks_all and not errors else errors

    def _certain_errors(self, arguments: Json) -> Iterator[ValidationError]:
        return (error for error in self._validator.iter_errors(arguments) if not _is_undecided(error))

    def _first_error(self, arguments: Json) -> list[ValidationError]:
        """Without backtracking, this takes less time than reading the message did."""
        import jsonschema_rs

        try:
            self._validator.validate(arguments)
        except jsonschema_rs.ValidationError as error:
            return [error]
        return []


def _size(value: Any, room: int = MAX_CHECKED_CHARS) -> int:
    """Roughly the length of its JSON text. Counting stops once that is past `room`."""
    kind = type(value)
    if kind is not dict and kind is not list:
        return len(value) if kind is str else 0
    size = len(value) * _CHARS_PER_VALUE
    for item in value.values() if kind is dict else value:
        if size > room:
            break
        size += len(item) if type(item) is str else _size(item, room - size)
    return size


def _outline(arguments: Json) -> tuple[Json, set[str]]:
    """The arguments with an empty value of the same type for each that does not fit, and the names of those."""
    if len(arguments) * _CHARS_PER_VALUE > MAX_CHECKED_CHARS:
        raise ValueError("too many arguments to check")
    room, emptied = MAX_CHECKED_CHARS, set()
    for size, name in sorted((_size(value), name) for name, value in arguments.items()):
        if (room := room - size) < 0:
            emptied.add(name)
    return {name: type(value)() if name in emptied else value for name, value in arguments.items()}, emptied


def _holds_when_full(error: ValidationError, emptied: set[str]) -> bool:
    path = error.instance_path
    if path and str(path[0]) not in emptied:
        return True
    if branches := _branches(error):
        return all(any(_holds_when_full(inner, emptied) for inner in branch) for branch in branches)
    return error.kind.name in (("type",) if path else ("required", "additionalProperties"))


def _branches(error: ValidationError) -> list[list[ValidationError]]:
    """For an `anyOf` or `oneOf` that nothing fits, what is wrong under each alternative."""
    branches: list[list[ValidationError]] = getattr(error.kind, "context", [])
    return branches if all(branches) else []


def _is_undecided(error: ValidationError) -> bool:
    """Whether the value may be valid after all, since a pattern was given up on."""
    gave_up = type(error.kind).__name__ == "BacktrackLimitExceeded"
    return gave_up or any(all(map(_is_undecided, branch)) for branch in _branches(error))


def _changes_for(error: ValidationError, arguments: Json) -> Changes:
    """What would mend this error, if there is one plain way."""
    path, parent, value = _locate(arguments, error.instance_path)
    if value is None:
        return {path: None} if isinstance(parent, dict) else {}
    if branches := _branches(error):
        each = ([_changes_for(inner, arguments) for inner in branch if not _is_undecided(inner)] for branch in branches)
        ways = sorted((_merged(changes) for changes in each if all(changes)), key=len)
        is_plain = ways and all(way == ways[0] for way in ways if len(way) == len(ways[0]))
        return ways[0] if is_plain else {}
    if error.kind.name == "additionalProperties":
        return {(*path, name): None for name in getattr(error.kind, "unexpected", ()) if value[name] is None}
    meant = _spelt_by(value) if isinstance(value, str) else None
    return {path: meant} if meant is not None and _is_wanted(meant, error.kind) else {}


def _spelt_by(text: str) -> Any:
    """The number, boolean, list or object of which this is the JSON text."""
    try:
        value = loads(text)
    except ValueError:
        return None
    if isinstance(value, float):
        return None if not math.isfinite(value) else int(value) if value.is_integer() and abs(value) < 2**53 else value
    return value if type(value) in _TYPES else None


def _is_wanted(value: Any, kind: Any) -> bool:
    if kind.name == "type":
        return not _TYPES[type(value)].isdisjoint(kind.types)
    choices = kind.options if kind.name == "enum" else [kind.expected_value] if kind.name == "const" else []
    return any(choice == value and isinstance(choice, bool) == isinstance(value, bool) for choice in choices)


def _locate(arguments: Json, steps: Iterable[str | int]) -> tuple[Path, Any, Any]:
    """The path, parent and value of a place. The validator gives a key that is made of digits as a number."""
    path: list[str | int] = []
    parent: Any = None
    value: Any = arguments
    for step in steps:
        path.append(str(step) if isinstance(value, dict) else int(step))
        parent, value = value, value.get(path[-1], ...) if isinstance(value, dict) else value[path[-1]]
        if value is ...:
            raise ValueError("the validator names a place that does not exist")
    return tuple(path), parent, value


def _merged(changes: Iterable[Changes]) -> Changes:
    return {path: value for each in changes for path, value in each.items()}


def _changed(arguments: Json, changes: Changes) -> Json:
    """A copy, since a workflow may use the same values again."""
    copies: dict[Path, Any] = {(): dict(arguments)}
    for path, value in changes.items():
        for depth in range(1, len(path)):
            if path[:depth] not in copies:
                parent, step = copies[path[: depth - 1]], path[depth - 1]
                copies[path[:depth]] = parent[step] = copy.copy(parent[step])
        if value is None:
            del copies[path[:-1]][path[-1]]
        else:
            copies[path[:-1]][path[-1]] = value
    changed: Json = copies[()]
    return changed


def _described(error: ValidationError) -> str:
    path = ".".join(map(str, error.instance_path))
    return (f"'{path}': {error.message}" if path else error.message)[:_MAX_PROBLEM_CHARS]
