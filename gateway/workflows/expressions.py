"""Values with `{{ JMESPath }}` in them. All functions raise ValueError for an expression that cannot be used."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gateway.errors import CallError, Code
from gateway.protocol.codec import MAX_MESSAGE_BYTES, MAX_NESTING, Json
from gateway.results.contents import as_text

if TYPE_CHECKING:
    from gateway.workflows.outer_names import ScopedQuery

_CLOSING = re.compile(r"(?=\}\})")
_MAX_CLOSINGS_TRIED = 20
_MAX_PROBLEM_CHARS = 600  # The list of all functions fits.
# In characters, with each number, list or object counted as many, since those take far longer to write out.
MAX_VALUE_WEIGHT = 256_000_000
_ITEM_WEIGHT = 128
LITERALS = "write a literal as `5`, `true`, `null` or 'text'"


@functools.lru_cache(maxsize=1024)
def _pieces(text: str) -> list[str | tuple[str, ScopedQuery]]:
    """Literal texts and expressions. An expression ends at the first `}}` at which it is whole."""
    pieces: list[str | tuple[str, ScopedQuery]] = []
    while (start := text.find("{{")) >= 0:
        source, expression = _leading_expression(text[start + 2 :])
        pieces += [text[:start], (source.strip(), expression)]
        text = text[start + len(source) + 4 :]
    return [piece for piece in (*pieces, text) if piece]


def _leading_expression(text: str) -> tuple[str, ScopedQuery]:
    from gateway.queries import Query
    from gateway.workflows.outer_names import ScopedQuery

    problems = []
    for closing, _ in zip(_CLOSING.finditer(text), range(_MAX_CLOSINGS_TRIED), strict=False):
        try:
            return text[: closing.start()], ScopedQuery(Query(text[: closing.start()].strip()))
        except ValueError as error:
            problems.append(" ".join(str(error).split())[:_MAX_PROBLEM_CHARS])
    problem = problems[0] if problems else "it is not closed"
    advice = f"; {LITERALS}" if "(NUMBER)" in problem else ""
    raise ValueError(f"'{{{{{text[:60]}' is no JMESPath in {{{{ }}}}: {problem}{advice}")


def braced(expression: str) -> str:
    """Where only an expression makes sense, its braces may be left out."""
    return expression.strip() if expression.lstrip().startswith("{{") else f"{{{{ {expression} }}}}"


def is_one_expression(text: str) -> bool:
    """Anything else renders as text."""
    pieces = _pieces(text)
    return len(pieces) == 1 and isinstance(pieces[0], tuple)


def render(template: Any, scope: Json) -> Any:
    """What an expression gives is data, and is never rendered in turn."""
    if isinstance(template, dict):
        return {key: render(item, scope) for key, item in template.items()}
    if isinstance(template, list):
        return [render(item, scope) for item in template]
    if not isinstance(template, str) or "{{" not in template:
        return template
    pieces = _pieces(template)
    if len(pieces) == 1 and isinstance(pieces[0], tuple):
        return pieces[0][1].search(scope, weight_of)
    texts = [piece if isinstance(piece, str) else _as_text(*piece, scope) for piece in pieces]
    if sum(map(len, texts)) > MAX_MESSAGE_BYTES:
        raise ValueError(f"the text would be longer than {MAX_MESSAGE_BYTES >> 20} MB")
    return "".join(texts)


def _as_text(source: str, expression: ScopedQuery, scope: Json) -> str:
    if (value := expression.search(scope, weight_of)) is None:
        raise ValueError(f"{source!r} is null, so it cannot stand in a text; write {source} || '' to allow that")
    return as_text(value)


def bounded(value: Any) -> Any:
    require_room(weight_of(value))
    return value


def require_room(weight: int) -> None:
    if weight > MAX_VALUE_WEIGHT:
        raise CallError(Code.TOO_LARGE, "Its value would be too large. Keep less of each result, or split the work.")


def weight_of(value: Any, depth: int = 0) -> int:
    """A value that holds itself twice costs nothing to make, and doubles what it takes to write out."""
    return _weight(value, depth, {})


def _weight(part: Any, depth: int, known: dict[int, int]) -> int:
    if not isinstance(part, dict | list):
        return len(part) if isinstance(part, str) else _ITEM_WEIGHT
    if depth > MAX_NESTING:
        raise ValueError(f"its value would nest deeper than {MAX_NESTING} levels")
    if id(part) not in known:
        inner = part.values() if isinstance(part, dict) else part
        known[id(part)] = _ITEM_WEIGHT + sum(_weight(item, depth + 1, known) for item in inner)
    return known[id(part)]


def holds(condition: str | bool, scope: Json) -> bool:
    """As in JMESPath, zero is true, and an empty text, list or object is false."""
    value = render(braced(condition), scope) if isinstance(condition, str) else condition
    return value is not None and value is not False and value not in ("", [], {})


def paths_in(template: Any) -> Iterator[tuple[str, ...]]:
    if isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from paths_in(item)
    elif isinstance(template, str):
        for piece in _pieces(template):
            if isinstance(piece, tuple):
                yield from sorted(piece[1].paths())
