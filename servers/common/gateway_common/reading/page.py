"""A page's source, and the checks on the way to its tree."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from selectolax.lexbor import LexborHTMLParser

from gateway_common.errors import ToolError
from gateway_common.text import is_binary

Parser = Literal["lexbor", "lxml", "html.parser", "html5lib"]

MAX_DEPTH = 10_000  # The parser's time grows with the square of the depth.

_TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]*+)[^<>]*+(?<!/)>")
VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"}
_NEVER_CLOSED = re.compile(rf"<(?:[^a-zA-Z/]|(?:{'|'.join(sorted(VOID))})\b)")
_WINDOW = 8192
_CLOSED_BY_THE_NEXT = {"a", "dd", "dt", "li", "option", "p", "td", "th", "tr"}
_TABLE_PART = re.compile(r"\s*+(?:<!--.*?-->\s*+)*+<(?:caption|colgroup|t[dhr]|tbody|tfoot|thead)[\s>]", re.I | re.S)
_FRAME = re.compile(r"<(?:!doctype|html|head|body)[\s>]", re.IGNORECASE)
_XML = re.compile(r"\s*+(?:<!--.*?-->\s*+)*+<(?:\?xml|(?:rss|feed|urlset|sitemapindex|rdf:RDF)[\s>])", re.DOTALL)


@dataclass(frozen=True)
class Page:
    html: str
    url: str | None = None
    parser: Parser = "lexbor"
    warnings: tuple[str, ...] = ()
    """Why a fetched page may not be the one that was wanted."""

    def source(self) -> str:
        """The markup, once it is known to be safe to parse."""
        html = self.html.removeprefix("\ufeff")
        if _is_binary(html):
            advice = "Give an HTML page, or use extract_document for a document."
            raise ToolError("not_html", f"This is a binary file, such as a PDF or an image. {advice}")
        if _may_be_too_deep(html) and _is_too_deep(html):
            raise ToolError("too_complex", f"Elements are nested over {MAX_DEPTH:,} deep. Send a part of the page.")
        return html

    def parse(self) -> LexborHTMLParser:
        """Build the parser's tree. Lexbor's is a browser's, except that rows and cells outside a table are kept.

        XML is read as XML, where `link` and `title` are elements like any other.
        """
        html = self.source()
        if may_be_xml(html):
            from gateway_common.reading.xml import as_tree, parse_xml

            if (root := parse_xml(html)) is not None:
                return as_tree(root)
        if self.parser != "lexbor":
            from gateway_common.reading.soup import parse_with_soup

            return parse_with_soup(html, self.parser)
        return LexborHTMLParser(f"<table>{html}" if _TABLE_PART.match(html) else html)


def is_document(html: str) -> bool:
    """Whether this is a whole page and not a fragment."""
    return bool(_FRAME.search(html))


def may_be_xml(text: str) -> bool:
    return bool(_XML.match(text))


def _is_binary(html: str) -> bool:
    start = html[:1024]
    return is_binary(start.encode(errors="replace"), forgiven=max(8, len(start) // 20))


def _may_be_too_deep(html: str) -> bool:
    """Count opening against closing tags, since matching them up takes longer than parsing does."""
    if html.count("<") <= MAX_DEPTH:
        return False
    depth = 0
    for start in range(0, len(html), _WINDOW):
        window = html[start : start + _WINDOW]
        depth = max(0, depth + window.count("<") - 2 * window.count("</"))
        if depth > MAX_DEPTH // 2:  # Only now is it worth a third pass.
            depth -= len(_NEVER_CLOSED.findall(window))
        if depth > MAX_DEPTH:
            return True
    return False


def _is_too_deep(html: str) -> bool:
    """Estimate the depth from the tags alone. What this misses runs into the worker's time limit."""
    stack: list[str] = []
    open_tags: Counter[str] = Counter()
    for tag in _TAG.finditer(html):
        closing, name = tag[1], tag[2].lower()
        if open_tags[name] and (closing or name in _CLOSED_BY_THE_NEXT):
            while (closed := stack.pop()) != name:
                open_tags[closed] -= 1
            open_tags[name] -= 1
        if not closing and name not in VOID:
            stack.append(name)
            open_tags[name] += 1
            if len(stack) > MAX_DEPTH:
                return True
    return False
