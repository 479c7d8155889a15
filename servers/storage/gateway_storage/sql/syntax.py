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
        names: list[str | None] = []

        def rewrite(token: re.Match[str]) -> str:
            if token["placeholder"]:
                names.append(token["name"])
                return f"{self.placeholder}{len(names)}"
            return "%" if token[0] == "%%" else token[0]

        return self.token.sub(rewrite, sql), _values_for(names, params) if names else params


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
