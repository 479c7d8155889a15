"""XPath 1.0 over the same tree as CSS, so that both find the same elements with the same text."""

import copy
import functools
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lxml import etree  # type: ignore[import-untyped]
from selectolax.lexbor import LexborNode

from gateway_common.errors import ToolError
from gateway_common.reading.nodes import is_xml
from gateway_common.reading.page import Page
from gateway_common.reading.text import without_controls
from gateway_common.reading.xml import parse_xml

_STRING = re.compile(r""""[^"]*"|'[^']*'""")
_FROM_THE_TOP = re.compile(r"(?:^|[(|,])\s*/")
_ROW_AS_CHILD = re.compile(r"(?<![/\w@-])/?tr\b|[\w\])*.]/tr\b")
_PREFIX = re.compile(r"([a-zA-Z_][\w.-]*):(?!:)")
_CALL = re.compile(r"([a-zA-Z_][\w.:-]*)\s*\(")
_CALLABLE = """and boolean ceiling comment concat contains count div false floor id lang last local-name mod name
    namespace-uri node normalize-space not number or position processing-instruction round starts-with string
    string-length substring substring-after substring-before sum text translate true re:test re:match re:replace"""
_IGNORING_BAD_NAMES = suppress(ValueError)  # HTML allows names that lxml does not.
_EXTENSIONS = {"re": "http://exslt.org/regular-expressions"}


@dataclass(frozen=True)
class Text:
    """A match that is no element: a text, a comment, or the `attribute` of an `owner`."""

    text: str
    attribute: str | None = None
    owner: LexborNode | None = None


Match = LexborNode | Text
Found = list[Match] | str | float | bool


class XPath:
    """Evaluates expressions on one page, whose tree starts at `root`."""

    def __init__(self, page: Page, root: LexborNode) -> None:
        self._page = page
        self._root = root
        self._mirrors: dict[bool, _Mirror] = {}

    def evaluate(self, expression: str, scope: LexborNode) -> Found:
        """Within an item, a path from the top sees only that item, and a relative one may reach its neighbours."""
        bare = _STRING.sub("''", expression)
        alone = scope.mem_id != self._root.mem_id and bool(_FROM_THE_TOP.search(bare))
        # A feed need not use a prefix that others do, and an expression is checked on an empty page before it is saved.
        may_lack_prefix = is_xml(self._root) or not self._page.html
        unbound = dict.fromkeys(_PREFIX.findall(bare), "urn:unbound") if may_lack_prefix else {}
        try:
            found = self._mirror(scope, alone, with_tbody=True).evaluate(expression, scope, unbound)
            # A path written from the source lacks the `tbody` that a browser adds.
            if (not found or found != found) and "tbody" not in bare and _ROW_AS_CHILD.search(bare):
                return self._mirror(scope, alone, with_tbody=False).evaluate(expression, scope, unbound)
        except (etree.XPathError, ValueError, TypeError, re.error) as error:
            advice = "Write XPath 1.0, such as //a[@class='next']/@href."
            raise ToolError("invalid_xpath", f"{expression[:200]!r} cannot be evaluated: {error}. {advice}") from None
        return found

    def as_written(self, node: LexborNode) -> tuple[str, Mapping[str, str | None]]:
        """An element's name and attributes, in XML with their capitals."""
        if not is_xml(node):
            return node.tag or "", node.attributes
        element = self._mirror(self._root, False, with_tbody=True).elements[node.mem_id]
        return element.tag.rpartition("}")[2], element.attrib

    def _mirror(self, scope: LexborNode, alone: bool, *, with_tbody: bool) -> "_Mirror":
        if with_tbody not in self._mirrors and is_xml(self._root):
            top = self._root.css("body > *")[0]
            self._mirrors[with_tbody] = _Mirror.of_xml(parse_xml(self._page.source()), top)
        if alone and is_xml(scope):
            return _Mirror.of_xml(copy.deepcopy(self._mirrors[with_tbody].element_for(scope)), scope)
        if alone:
            return _Mirror.of_html(scope, with_tbody)
        if with_tbody not in self._mirrors:
            self._mirrors[with_tbody] = _Mirror.of_html(self._root, with_tbody)
        return self._mirrors[with_tbody]


class _Mirror:
    """A tree in lxml, which has XPath, and the way between its elements and the page's."""

    def __init__(self, nodes: dict[Any, LexborNode], prefixes: dict[str, str]) -> None:
        self._nodes = nodes
        self._prefixes = _EXTENSIONS | prefixes
        self.elements = {node.mem_id: element for element, node in nodes.items()}

    @classmethod
    def of_xml(cls, root: Any, top: LexborNode) -> "_Mirror":
        prefixes = {}
        for element in root.iter(etree.Element):
            prefixes.update({prefix: uri for prefix, uri in element.nsmap.items() if prefix})
            if element.prefix is None:  # So that `//loc` finds a sitemap's entries.
                element.tag = element.tag.rpartition("}")[2].rpartition(":")[2]
        return cls(dict(zip(root.iter(etree.Element), top.traverse(), strict=True)), prefixes)

    @classmethod
    def of_html(cls, top: LexborNode, with_tbody: bool) -> "_Mirror":
        """Copied node by node, since lxml's own parser would build a different tree."""
        make = etree.HTMLParser().makeelement
        root = _element(top, make)
        nodes = {root: top}
        pending = [(top, root)]
        while pending:
            node, element = pending.pop()
            last = None
            for child in _children(node, with_tbody):
                if child.is_element_node:
                    element.append(last := _element(child, make))
                    nodes[last] = child
                    pending.append((child, last))
                elif child.is_comment_node:
                    element.append(last := etree.Comment())
                    last.text = _for_xml(child.comment_content)
                elif last is None:
                    element.text = (element.text or "") + _for_xml(child.text_content)
                else:
                    last.tail = (last.tail or "") + _for_xml(child.text_content)
        return cls(nodes, {})

    def element_for(self, node: LexborNode) -> Any:
        """Its own, or the nearest that stands for it: a table for its `tbody`, and the root for the document."""
        while node.mem_id not in self.elements and node.parent is not None:
            node = node.parent
        return self.elements.get(node.mem_id, next(iter(self._nodes)))

    def evaluate(self, expression: str, scope: LexborNode, unbound: dict[str, str]) -> Found:
        found = _compiled(expression, tuple((unbound | self._prefixes).items()))(self.element_for(scope))
        if isinstance(found, list):
            return [self._match(each) for each in found]
        return str(found) if isinstance(found, str) else found

    def _match(self, found: Any) -> Match:
        if etree.iselement(found):
            return self._nodes[found] if found in self._nodes else Text(found.text or "")
        if name := getattr(found, "attrname", None):
            return Text(str(found), name, self._nodes.get(found.getparent()))
        return Text(str(found))


def _children(node: LexborNode, with_tbody: bool) -> list[LexborNode]:
    own = list(node.iter(include_text=True))
    if with_tbody or node.tag != "table":
        return own
    return [each for child in own for each in (child.iter(include_text=True) if child.tag == "tbody" else (child,))]


def _element(node: LexborNode, make: Any) -> Any:
    try:
        element = make(node.tag)
    except ValueError:
        element = make("unknown")
    for name, value in node.attributes.items():
        with _IGNORING_BAD_NAMES:
            element.set(name, _for_xml(value))
    return element


def _for_xml(text: str | None) -> str:
    return without_controls(text).replace("\v", " ").replace("\f", " ") if text else ""


@functools.lru_cache(maxsize=256)
def _compiled(expression: str, prefixes: tuple[tuple[str, str], ...]) -> Any:
    # libxml2 would notice an unknown function only on a page that leads it there.
    called = {name.rpartition("::")[2] for name in _CALL.findall(_STRING.sub("''", expression))}
    if unknown := called - set(_CALLABLE.split()):
        raise ValueError(f"there is no function {min(unknown)}()")
    return etree.XPath(expression, namespaces=dict(prefixes))
