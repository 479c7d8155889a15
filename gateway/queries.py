"""JMESPath, as references and workflows use it."""

from __future__ import annotations

import contextlib
import functools
import json
import math
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import jmespath
from jmespath import functions

from gateway.errors import nearest

MAX_CHARS = 2000
# `[@, @] | [@, @] | ...` doubles its input with every few characters.
MAX_GROWTH = 1000
MAX_REPLACED_CHARS = 64_000_000
# In these, only the first part reads from the top; each later one reads what came before it.
CHAINS = (
    "subexpression",
    "index_expression",
    "pipe",
    "projection",
    "filter_projection",
    "value_projection",
    "flatten",
)

Node = dict[str, Any]


class _Functions(functions.Functions):
    @functions.signature({"types": []})
    def _func_to_string(self, value: Any) -> str:
        """The library's own escapes every letter beyond ASCII."""
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))

    @functions.signature({"types": ["string", "number"]})
    def _func_urlencode(self, value: str | float) -> str:
        return quote(str(value), safe="")

    @functions.signature({"types": ["string"]}, {"types": ["string"]}, {"types": ["string"]})
    def _func_replace(self, text: str, old: str, new: str) -> str:
        if text.count(old) * len(new) > MAX_REPLACED_CHARS:
            raise ValueError("replace() would make too long a text")
        return text.replace(old, new)


OPTIONS = jmespath.Options(custom_functions=_Functions())


class Query:
    """Making one and using it both raise ValueError, with a message for whoever wrote it."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARS:
            raise ValueError(f"it is longer than {MAX_CHARS} characters")
        try:
            self._compiled = jmespath.compile(text)
            self.tree: Node = dict(self._compiled.parsed)
            _check_functions(self.tree)
            if _growth(self.tree) > MAX_GROWTH:
                raise ValueError("it copies its input too many times")
        except RecursionError:
            raise ValueError("it nests too deeply") from None

    def search(self, value: Any) -> Any:
        with explained():
            return self._compiled.search(value, OPTIONS)

    def paths(self) -> set[tuple[str, ...]]:
        """The names that it reads from the top, each with the name that follows it, if any."""
        return set(paths_of(self.tree))


@functools.lru_cache(maxsize=1024)
def query(text: str) -> Query:
    return Query(text)


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turns whatever evaluating an expression raises into a short ValueError."""
    try:
        yield
    except (ValueError, TypeError, RecursionError, OverflowError) as error:
        text = str(error)  # It may quote the whole value.
        raise ValueError(text if len(text) < 300 else f"{text[:150]} … {text[-150:]}") from None


def children_of(node: Node) -> list[Node]:
    return [child for child in node["children"] if isinstance(child, dict)]


def _check_functions(node: Node) -> None:
    """The library would notice an unknown one, or a wrong number of arguments, only when it gets there."""
    known: dict[str, Any] = _Functions.FUNCTION_TABLE
    if node["type"] == "function_expression":
        name, given = node["value"], len(node["children"])
        if name not in known:
            choices = ", ".join(dict.fromkeys([*nearest(name, known), *sorted(known)]))
            raise ValueError(f"there is no function {name[:50]}(); use one of {choices}")
        takes = known[name]["signature"]
        if given < len(takes) or (given > len(takes) and not takes[-1].get("variadic")):
            raise ValueError(f"{name}() takes {len(takes)} argument{'s' * (len(takes) > 1)}, not {given}")
    for child in children_of(node):
        _check_functions(child)


def _growth(node: Node) -> int:
    parts = [_growth(child) for child in children_of(node)]
    if node["type"] in CHAINS or node.get("value") in ("map", "join"):
        return math.prod(parts)
    return sum(parts) if node["type"].startswith("multi_select") else max(parts, default=1)


def paths_of(node: Node) -> Iterator[tuple[str, ...]]:
    children = children_of(node)
    if node["type"] == "field":
        yield (node["value"],)
    elif node["type"] == "subexpression" and children[0]["type"] == "field":
        yield from [(children[0]["value"], path[0]) for path in paths_of(children[1])] or paths_of(children[0])
    elif node["type"] != "expref":
        for child in children[:1] if node["type"] in CHAINS else children:
            yield from paths_of(child)
