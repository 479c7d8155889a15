"""The little that must be known of SQL's text: where its quotes, comments and placeholders are."""

import itertools
import re
from dataclasses import dataclass
from typing import Any

from gateway_common.errors import ToolError

Params = list[Any] | dict[str, Any]

_COMMENT = r"(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))"
_QUOTED = r"""'[^']*'?|"[^"]*"?"""
_CODE = r"(?P<word>\w[\w$]*)|(?P<placeholder>%(?:\((?P<name>\w+)\))?s\b)|%%|[;(]"
_OPEN_IN = re.compile(r"\bin\s*(?P<bracket>\(\s*)?\Z", re.I)
_LOOK_BEHIND = 100


@dataclass(frozen=True)
class Syntax:
    token: re.Pattern[str]
    placeholder: str
    """What stands before a parameter's number."""

    def words(self, sql: str) -> list[str]:
        """The keywords and bare names, in lower case."""
        return [token["word"].lower() for token in self.token.finditer(sql) if token["word"]]

    def functions(self, sql: str) -> list[str]:
        """Each name that a bracket follows."""
        tokens = [token[0] for token in self.token.finditer(sql) if not token["comment"]]
        return [name.strip('"').lower() for name, following in itertools.pairwise(tokens) if following == "("]

    def statements(self, sql: str) -> list[str]:
        """Cut after each semicolon, and drop the parts that hold only comments."""
        ends = [token.end() for token in self.token.finditer(sql) if token[0] == ";"]
        parts = (sql[start:end] for start, end in itertools.pairwise([0, *ends, len(sql)]))
        return [part for part in parts if self.words(part)]

    def bind(self, sql: str, params: Params) -> tuple[str, Params]:
        """Turn `%s` and `%(name)s` into the database's own placeholders, which may also be used directly."""
        names = [token["name"] for token in self.token.finditer(sql) if token["placeholder"]]
        given = iter(_values_for(names, params) if names else ())
        values: list[Any] = []

        def mark(value: Any) -> str:
            values.append(value)
            return f"{self.placeholder}{len(values)}"

        def rewrite(token: re.Match[str]) -> str:
            if not token["placeholder"]:
                return "%" if token[0] == "%%" else token[0]
            value, start = next(given), token.start()
            if isinstance(value, list) and (opened := _OPEN_IN.search(sql, max(0, start - _LOOK_BEHIND), start)):
                marks = ", ".join(map(mark, value))  # As one value it would be JSON text, and match nothing.
                return marks if opened["bracket"] else f"({marks})"
            return mark(value)

        return self.token.sub(rewrite, sql), values if names else params


def _values_for(names: list[str | None], params: Params) -> list[Any]:
    if isinstance(params, dict) and all(name in params for name in names):
        return [params[name] for name in names if name]
    if isinstance(params, list) and len(params) == len(names) and not any(names):
        return params
    problem = f"params, with {len(params)} values, does not fit the {len(names)} placeholders in the SQL."
    raise ToolError("invalid_arguments", f"{problem} Give a list for %s, or an object for %(name)s.")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


SQLITE = Syntax(re.compile(rf"{_COMMENT}|{_QUOTED}|`[^`]*`?|\[[^\]]*\]?|{_CODE}", re.S), "?")
POSTGRES = Syntax(
    re.compile(
        rf"{_COMMENT}|[eE]'(?:[^'\\]|\\.|'')*+'?|(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)|{_QUOTED}|{_CODE}", re.S
    ),
    "$",
)
