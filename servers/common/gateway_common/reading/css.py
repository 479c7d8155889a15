"""CSS selection."""

import itertools
import re

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from gateway_common.errors import ToolError
from gateway_common.reading.nodes import following

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
# Quoted strings are matched first, so that nothing inside one is rewritten.
_CONTAINS = re.compile(rf"{_STRING}|\\.|:(?:-soup-)?contains\(\s*({_STRING}|[^()\"'\\]+)\s*\)")
_SCOPE = re.compile(rf"{_STRING}|\\.|(^(?=[>+~])|:scope\b)")
_SIBLINGS = re.compile(r"(?::scope\s*)?([+~])")
_SCOPE_MARK = "data-gateway-scope"


def select(scope: LexborHTMLParser | LexborNode, selector: str) -> list[LexborNode]:
    """The matches in document order."""
    try:
        nodes = scope.css(_CONTAINS.sub(_for_lexbor, selector.strip()))
    except SelectolaxError:
        raise _invalid(selector) from None
    if "," not in selector:
        return nodes
    # Lexbor gives an element once for each part of a selector list that it matches.
    return list({node.mem_id: node for node in nodes}.values())


def select_from(scope: LexborNode, selector: str) -> list[LexborNode]:
    """Like `select`, for a selector that may start at `scope` itself: `> a`, `:scope > a`, or `+ dd` for a sibling."""
    selector = selector.strip()
    if not selector.startswith((">", "+", "~")) and ":scope" not in selector:
        return select(scope, selector)
    # Lexbor has no :scope, so a passing attribute stands in for it.
    marked = _SCOPE.sub(lambda match: match[0] if match[1] is None else f"[{_SCOPE_MARK}]", selector)
    scope.attrs[_SCOPE_MARK] = ""
    try:
        found = select(scope, marked)
        if not found and (combinator := _SIBLINGS.match(selector)):
            siblings = (node for node in following(scope) if node.is_element_node)
            near = itertools.islice(siblings, selector.count("+") if combinator[1] == "+" else None)
            found = next(filter(None, (select(sibling, marked) for sibling in near)), [])
        return found
    except ToolError:
        raise _invalid(selector) from None
    finally:
        del scope.attrs[_SCOPE_MARK]


def _invalid(selector: str) -> ToolError:
    advice = "Write one such as 'div.price > a[href]'; XPath, ::text and ::attr() are not CSS."
    return ToolError("invalid_selector", f"{selector[:200]!r} is not a CSS selector. {advice}")


def _for_lexbor(match: re.Match[str]) -> str:
    """Lexbor's `contains` sees only an element's own text, where that of jQuery sees its descendants' too."""
    if match[1] is None:
        return match[0]
    text = match[1] if match[1][0] in "\"'" else f'"{match[1].strip()}"'
    own = f":lexbor-contains({text})"
    return f":is({own}, :has({own}))"
