"""A page's source, and the checks on the way to its tree."""

import re
from collections import Counter
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser

from gateway_common.errors import ToolError

MAX_DEPTH = 10_000  # The parser's time grows with the square of the depth.

_TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]*+)[^<>]*+(?<!/)>")
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"}
_CLOSED_BY_THE_NEXT = {"a", "dd", "dt", "li", "option", "p", "td", "th", "tr"}
_TABLE_PART = re.compile(r"\s*+(?:<!--.*?-->\s*+)*+<(?:caption|colgroup|t[dhr]|tbody|tfoot|thead)[\s>]", re.I | re.S)
_BINARY = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")


@dataclass(frozen=True)
class Page:
    html: str
    url: str | None = None

    def parse(self) -> LexborHTMLParser:
        """Build the tree that a browser would, except that rows and cells outside a table are kept."""
        html = self.html.removeprefix("\ufeff")
        if _is_binary(html):
            raise ToolError("not_html", "This is a binary file, such as a PDF or an image. Give an HTML page.")
        if _is_too_deep(html):
            raise ToolError("too_complex", f"Elements are nested over {MAX_DEPTH:,} deep. Send a part of the page.")
        return LexborHTMLParser(f"<table>{html}" if _TABLE_PART.match(html) else html)


def _is_binary(html: str) -> bool:
    start = html[:1024]
    return start.startswith("%PDF-") or len(_BINARY.findall(start)) > max(8, len(start) // 20)


def _is_too_deep(html: str) -> bool:
    """Estimate the depth from the tags alone. What this misses runs into the worker's time limit."""
    if html.count("<") - html.count("</") <= MAX_DEPTH:
        return False
    stack: list[str] = []
    open_tags: Counter[str] = Counter()
    for tag in _TAG.finditer(html):
        closing, name = tag[1], tag[2].lower()
        if open_tags[name] and (closing or name in _CLOSED_BY_THE_NEXT):
            while (closed := stack.pop()) != name:
                open_tags[closed] -= 1
            open_tags[name] -= 1
        if not closing and name not in _VOID:
            stack.append(name)
            open_tags[name] += 1
            if len(stack) > MAX_DEPTH:
                return True
    return False
