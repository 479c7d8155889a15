"""A page's tree, and what can be read from its elements."""

import re
from contextlib import suppress

from ada_url import check_url, join_url
from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.errors import ToolError
from gateway_common.reading.page import Page

BLOCK_TAGS = re.compile(
    r"address|article|aside|blockquote|[bh]r|(?:fig)?caption|d[dlt]|details|div|fieldset|figure|footer|form|h[1-6]"
    r"|header|legend|li|main|nav|[ou]l|option|p|pre|section|summary|table|t[dhr]"
)
CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufeff\ufffe\uffff]")

_UNREAD = {"head", "script", "style", "template", "noscript", "iframe"}
_READ_AS_WRITTEN = {"pre", "script", "style", "textarea"}
_LINK = re.compile(r"(?:data-(?:lazy-)?)?(?:href|src|url)|xlink:href|(?:form)?action|cite|poster")
_IN_SRCSET = re.compile(r"([^\s,](?:\S*[^\s,])?)([^,]*)")
_LOOSE_ROW = re.compile(r"\s*<(?:t[dhr]|tbody|thead)[\s>]", re.I)
_NESTING_TAG = re.compile(r"<(/?)(?:div|span|section|article|table|ul|ol|b|i|font|em|strong|blockquote)[\s>]", re.I)
_CENTS_CLASS = re.compile(r"(?<![a-z])(?:cents?|decimals?|fraction)(?![a-z])", re.I)
_MAX_DEPTH = 10_000


class Document:
    def __init__(self, page: Page) -> None:
        html = page.html.removeprefix("\ufeff")
        _check(html, page.url)
        # A browser drops rows that stand outside a table.
        self.tree = LexborHTMLParser(f"<table>{html}" if _LOOSE_ROW.match(html) else html)
        assert self.tree.root
        self.root = self.tree.root
        self._base = page.url
        if (base := self.tree.css_first("base[href]")) is not None:
            declared = self._absolute(base.attributes["href"] or "")
            self._base = declared if declared.startswith(("http://", "https://")) else page.url

    def attribute(self, name: str, value: str | None) -> str:
        """The value, absolute if the attribute is one that holds links."""
        if not value or value.isspace():  # As with an image that loads late. It would become the page's own address.
            return value or ""
        if name.endswith("srcset"):
            return _IN_SRCSET.sub(lambda candidate: self._absolute(candidate[1]) + candidate[2], value)
        return self._absolute(value) if _LINK.fullmatch(name) else value

    def inner_html(self, element: LexborNode) -> str:
        copy = element.clone()  # Later selectors must still see the links as they were written.
        for inner in copy.traverse():
            for name, value in inner.attributes.items() if inner.is_element_node else ():
                if value and (resolved := self.attribute(name, value)) != value:
                    inner.attrs[name] = resolved
        return copy.inner_html or ""

    def _absolute(self, link: str) -> str:
        with suppress(ValueError):
            return join_url(self._base, link) if self._base else link
        return link


def text_of(element: LexborNode, *, is_price: bool = False) -> str:
    """What a reader sees, on one line. In a price, raised cents as in `$19<sup>99</sup>` get their point."""
    if element.tag in _READ_AS_WRITTEN:
        return element.text()
    pieces: list[str] = []
    pending: list[LexborNode | None] = [element]  # None ends a block.
    while pending:
        node = pending.pop()
        if node is None or node.is_text_node:
            pieces.append(" " if node is None else node.text_content or "")
        elif is_price and _are_cents(node) and (whole := "".join(pieces).rstrip())[-1:].isdecimal():
            pieces = [whole, ".", node.text().strip()]
        elif node.is_element_node and (node is element or node.tag not in _UNREAD):
            edge = [None] if BLOCK_TAGS.fullmatch(node.tag or "") else []
            pending += [*edge, *reversed(list(node.iter(include_text=True))), *edge]
    return one_line("".join(pieces))


def _are_cents(node: LexborNode) -> bool:
    is_marked = node.is_element_node and (node.tag == "sup" or _CENTS_CLASS.search(node.attributes.get("class") or ""))
    return bool(is_marked and re.fullmatch(r"\d\d", node.text().strip()))


def one_line(text: str) -> str:
    return " ".join(CONTROLS.sub("", text).split())


def _check(html: str, url: str | None) -> None:
    if url and not (check_url(url) and "://" in url):
        raise ToolError("invalid_url", "url must be absolute, as in https://example.com/page.")
    if html.startswith("%PDF-") or len(CONTROLS.findall(html[:1000])) > 50:
        raise ToolError("not_html", "The page is a binary file. Give an HTML page.")
    depth = 0
    for closing in _NESTING_TAG.findall(html) if html.count("<") > _MAX_DEPTH else ():
        depth += -1 if closing else 1
        if depth > _MAX_DEPTH:  # The parser would take minutes.
            raise ToolError("too_complex", f"The page nests over {_MAX_DEPTH:,} elements deep. Send a part of it.")
