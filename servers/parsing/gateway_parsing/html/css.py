"""CSS selection."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from gateway_common.errors import ToolError

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
# Quoted strings are matched first, so that nothing inside one is rewritten.
_CONTAINS = re.compile(rf"{_STRING}|\\.|:(?:-soup-)?contains\(\s*({_STRING}|[\w-]+)\s*\)")


def select(scope: LexborHTMLParser | LexborNode, selector: str) -> list[LexborNode]:
    """The matches in document order."""
    try:
        nodes = scope.css(_CONTAINS.sub(_for_lexbor, selector.strip()))
    except SelectolaxError:
        advice = "Write one such as 'div.price > a[href]'; XPath, ::text and ::attr() are not CSS."
        raise ToolError("invalid_selector", f"{selector[:200]!r} is not a valid CSS selector. {advice}") from None
    # Lexbor gives an element once for each part of a selector list that it matches.
    return list({node.mem_id: node for node in nodes}.values())


def _for_lexbor(match: re.Match[str]) -> str:
    """Lexbor's `contains` sees only an element's own text, where that of jQuery sees its descendants' too."""
    if match[1] is None:
        return match[0]
    own = f":lexbor-contains({match[1]})"
    return f":is({own}, :has({own}))"
