"""XML documents, and their copy as the kind of tree that every tool reads."""

import html
import re
from contextlib import suppress
from typing import Any

from lxml import etree  # type: ignore[import-untyped]
from selectolax.lexbor import LexborHTMLParser

from gateway_common.reading.nodes import XML_MARK
from gateway_common.reading.text import without_controls

_FIRST_TAG = re.compile(r"<!--.*?-->|<([A-Za-z_][\w:.-]*)", re.DOTALL)
_FEED_ROOTS = ("rss", "feed", "rdf:RDF", "urlset", "sitemapindex")
_NOT_XML_ENTITY = re.compile(r"<!\[CDATA\[.*?\]\]>|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)(\w+;)?", re.DOTALL)


def parse_xml(source: str, faults: list[str] | None = None) -> Any:
    """The root element in lxml, or None for what is better read as HTML. What was mended is added to `faults`."""
    name = next((tag[1] for tag in _FIRST_TAG.finditer(source) if tag[1]), "html")
    if name.lower() == "html":
        return None
    source = without_controls(source).strip()
    is_feed = name in _FEED_ROOTS
    if is_feed:  # Feeds are often put together as strings, with a bare & or HTML's entities.
        source = _NOT_XML_ENTITY.sub(_as_xml, source[source.find(f"<{name}") :])
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, recover=is_feed)
    with suppress(etree.XMLSyntaxError):
        root = etree.fromstring(source.encode(errors="replace"), parser)
        if faults is not None:
            faults += [error.message for error in parser.error_log.filter_from_fatals()]
        return root
    return None


def _as_xml(found: re.Match[str]) -> str:
    return found[0] if found[0].startswith("<") else html.escape(html.unescape(found[0]))


def as_tree(root: Any) -> LexborHTMLParser:
    """Copied node by node into the body, since an HTML parser would take `link` for an element without content."""
    tree = LexborHTMLParser(f"<html {XML_MARK}>")
    assert tree.body is not None
    copies = {None: tree.body}
    for event, element in etree.iterwalk(root, events=("start", "end", "comment", "pi")):
        parent = copies[element.getparent()] if element is root or element.getparent() is not None else tree.body
        if event == "start" and isinstance(element.tag, str):
            copies[element] = copy = tree.create_node(_written(element.tag, element.prefix))
            parent.insert_child(copy, move=True)
            for name, value in element.attrib.items():
                copy.attrs[_written(name, None)] = value
            if element.text:
                copy.insert_child(element.text)
        elif event != "start" and element is not root:
            parent.insert_child(element.tail or " ")  # Or the values of neighbours would run together.
    return tree


def _written(name: str, prefix: str | None) -> str:
    local = name.rpartition("}")[2]
    return f"{prefix}:{local}" if prefix else local
