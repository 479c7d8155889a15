"""CSS selection."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from gateway_common.errors import ToolError

# Quoted strings are matched first, so that nothing inside one is rewritten.
_CONTAINS = re.compile(r"""("[^"]*"|'[^']*'|\\.)|:(?:-soup-)?contains\(""")


def select(scope: LexborHTMLParser | LexborNode, selector: str) -> list[LexborNode]:
    """The matches in document order. `:contains()` works as it does in jQuery and BeautifulSoup."""
    try:
        nodes = scope.css(_CONTAINS.sub(lambda match: match[1] or ":lexbor-contains(", selector.strip()))
    except SelectolaxError:
        advice = "Write one such as 'div.price > a[href]'; XPath, ::text and ::attr() are not CSS."
        raise ToolError("invalid_selector", f"{selector[:200]!r} is not a valid CSS selector. {advice}") from None
    # Lexbor gives an element once for each part of a selector list that it matches.
    return list({node.mem_id: node for node in nodes}.values())
