"""The steps that turn what was read into a region's value."""

import functools
import html
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import regex

from gateway_common.errors import ToolError
from gateway_common.reading.text import SEPARATORS
from gateway_common.templates import coercions

Function = Callable[[str], Any]

_REGEX_SECONDS = 2
_MARKUP = regex.compile(
    r"""<!--.*?-->|<(script|style)\b.*?</\1\s*>|</?(?P<tag>[a-z][^\s/<>]*+)(?:=\s*"[^"]*"|=\s*'[^']*'|[^<>])*+>""",
    regex.I | regex.S,
)
_BEFORE_FIRST_SLASH = regex.compile(r"((?:\\.|[^\\/])*+)/(.*)", regex.S)
_REFERENCE = regex.compile(r"(?|[$\\](\d+)|\$\{(\w+)\}|\$([a-zA-Z_]\w*)|\$(\$))")
_USAGE = (
    "Use Trim, Lowercase, Uppercase, RemoveWhitespace, NormalizeWhitespace, StripHtml, DecodeHtml, ParseJson, "
    "ParseNumber, ParsePrice, Regex:PATTERN/REPLACEMENT, RegexExtract:PATTERN/GROUP, Filter:PATTERN or "
    "Coerce:string|number|boolean|date."
)


class FilteredOut(ValueError):
    """The value is not wanted, which is no fault while another remains."""


@dataclass(frozen=True)
class Transformation:
    written: str
    function: Function

    @property
    def reads_price(self) -> bool:
        return self.function is coercions.to_amount

    def __call__(self, value: Any) -> Any:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        try:
            return self.function(text)
        except FilteredOut:
            raise
        except ValueError as error:
            raise ValueError(f"{self.written} failed on {text[:80]!r}: {error}.") from None


@functools.lru_cache(maxsize=1024)
def parse_transformation(written: str) -> Transformation:
    name, colon, argument = written.lstrip().partition(":")
    name = name.strip().replace("_", "").lower()
    try:
        if colon and name in _WITH_PATTERN:
            return Transformation(written, _WITH_PATTERN[name](argument))
        if function := _PLAIN.get(f"{name}{colon}{argument.strip().lower()}"):
            return Transformation(written, function)
        problem = "it is unknown"
    except (ValueError, regex.error) as error:
        problem = str(error)
    raise ToolError("invalid_transformation", f"{written[:200]!r} cannot be used: {problem}. {_USAGE}")


def _strip_html(text: str) -> str:
    """Entities stay, for DecodeHtml to decode once."""
    gaps = _MARKUP.sub(lambda m: " " if (m["tag"] or "").lower() in SEPARATORS else "", text, timeout=_REGEX_SECONDS)
    return " ".join(gaps.split())


def _replacing(argument: str) -> Function:
    if not (parts := _BEFORE_FIRST_SLASH.fullmatch(argument)):
        raise ValueError("a slash must stand between the pattern and its replacement")
    pattern = regex.compile(parts[1])
    pieces = _REFERENCE.split(parts[2])  # Text and references, in turn.
    groups = {name: _group(pattern, name) for name in pieces[1::2] if name != "$"}

    def replacement(match: regex.Match[str]) -> str:
        return "".join(match[groups[p]] or "" if index % 2 and p in groups else p for index, p in enumerate(pieces))

    return lambda text: pattern.sub(replacement, text, timeout=_REGEX_SECONDS)


def _extracting(argument: str) -> Function:
    source, slash, name = argument.rpartition("/")
    pattern = regex.compile(source if slash else argument)
    group = _group(pattern, name.strip()) if slash else min(1, pattern.groups)

    def extract(text: str) -> str:
        match = pattern.search(text, timeout=_REGEX_SECONDS)
        if match is None or match[group] is None:
            raise ValueError("the pattern does not match")
        return match[group]

    return extract


def _filtering(argument: str) -> Function:
    pattern = regex.compile(argument)

    def keep(text: str) -> str:
        if not pattern.search(text, timeout=_REGEX_SECONDS):
            raise FilteredOut
        return text

    return keep


def _group(pattern: regex.Pattern[str], name: str) -> int:
    number = int(name) if name.isdecimal() else pattern.groupindex.get(name)
    if number is None or number > pattern.groups:
        raise ValueError(f"the pattern has no group {name!r}")
    return number


_PLAIN: dict[str, Function] = {
    "trim": str.strip,
    "lowercase": str.lower,
    "uppercase": str.upper,
    "removewhitespace": lambda text: "".join(text.split()),
    "normalizewhitespace": lambda text: " ".join(text.split()),
    "striphtml": _strip_html,
    "decodehtml": html.unescape,
    "parsejson": coercions.from_json,
    "parsenumber": coercions.first_number,
    "parseprice": coercions.to_amount,
    "parseprice:currency": coercions.to_currency,
    "coerce:string": str,
    "coerce:number": coercions.to_number,
    "coerce:boolean": coercions.to_boolean,
    "coerce:date": coercions.to_date,
    "coerce:date/dmy": functools.partial(coercions.to_date, order="DMY"),
    "coerce:date/mdy": functools.partial(coercions.to_date, order="MDY"),
}
_WITH_PATTERN = {"regex": _replacing, "regexextract": _extracting, "filter": _filtering}
