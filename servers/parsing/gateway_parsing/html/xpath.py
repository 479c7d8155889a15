"""XPath 1.0 over HTML or XML."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lxml import etree  # type: ignore[import-untyped]

from gateway_common.errors import ToolError
from gateway_common.reading.budget import Budget
from gateway_common.reading.page import Page
from gateway_common.reading.text import SEPARATORS, UNREAD, one_line, without_controls
from gateway_parsing.html.elements import Element, flat_element

Found = list[Element | str] | str | bool | int | float | None

_XML = re.compile(r"\s*<(?:\?xml|rss|feed|urlset|sitemapindex)\b")
_EXTENSIONS = {"re": "http://exslt.org/regular-expressions"}


def query(page: Page, xpath: str, limit: int | None) -> Found:
    for root, prefixes in _readings(page):
        try:
            found = root.getroottree().xpath(xpath, namespaces=_EXTENSIONS | prefixes, smart_strings=False)
        except (etree.XPathError, ValueError, TypeError, re.error) as error:
            advice = "Write XPath 1.0, such as //a[@class='next']/@href; for CSS, use find_all."
            raise ToolError("invalid_xpath", f"{xpath[:200]!r} cannot be evaluated: {error}. {advice}") from None
        if found != []:
            return _matches(found[:limit]) if isinstance(found, list) else _scalar(found)
    return []


def _readings(page: Page) -> Iterator[tuple[Any, dict[str, str]]]:
    """A path copied from a browser names a `tbody` that one written from the source does not, so try both trees."""
    source = without_controls(page.source())
    if _XML.match(source) and (root := _parse_xml(source)) is not None:
        yield root, _free_default_namespace(root)
        return
    for html in (without_controls(page.parse().html or ""), source):
        parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
        root = etree.fromstring(html.encode(errors="replace"), parser)
        if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
            raise ToolError("too_complex", "Elements are nested too deeply for XPath. Use find_all.")
        if root is not None:
            yield root, {}


def _parse_xml(source: str) -> Any:
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True)
    with suppress(etree.XMLSyntaxError):
        root = etree.fromstring(source.strip().encode(errors="replace"), parser)
        return None if etree.QName(root).localname == "html" else root
    return None


def _free_default_namespace(root: Any) -> dict[str, str]:
    """Let `//loc` find a sitemap's entries, and give the document's own prefixes."""
    prefixes = {}
    for element in root.iter(etree.Element):
        prefixes.update({prefix: uri for prefix, uri in element.nsmap.items() if prefix})
        if element.prefix is None:
            element.tag = etree.QName(element).localname
    return prefixes


def _scalar(value: str | bool | float) -> str | bool | int | float | None:
    if isinstance(value, float):
        return None if not math.isfinite(value) else int(value) if value.is_integer() else value
    return value


def _matches(nodes: list[Any]) -> list[Element | str]:
    budget = Budget()
    matches: list[Element | str] = []
    for node in nodes:
        if etree.iselement(node) and isinstance(node.tag, str):
            text = _text_of(node)
            matches.append(flat_element(node.tag.rpartition("}")[2], text, node.attrib))
        else:
            text = (node.text or "") if etree.iselement(node) else str(node)
            matches.append(text)
        budget.spend(len(text))
    return matches


def _text_of(root: Any) -> str:
    """By the rules of `find_all`."""
    if root.tag in ("pre", "script", "style", "textarea"):
        return "".join(root.itertext()).strip("\n" if root.tag == "pre" else None)
    pieces = []
    walk = etree.iterwalk(root, events=("start", "end", "comment", "pi"))
    for event, node in walk:
        pieces.append(SEPARATORS.get(node.tag, ""))
        if event != "start":
            pieces.append("" if node is root else node.tail or "")
        elif node.tag in UNREAD and node is not root and root.getroottree().getroot().tag == "html":
            walk.skip_subtree()
        else:
            pieces.append(node.text or "")
    return one_line("".join(pieces))
