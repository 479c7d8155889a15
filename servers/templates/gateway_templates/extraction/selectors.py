"""CSS and XPath over one tree: the one that a browser builds, so that recorded selectors match."""

import functools
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lxml import etree  # type: ignore[import-untyped, unused-ignore]
from selectolax.lexbor import LexborNode, SelectolaxError

from gateway_common.errors import ToolError
from gateway_templates.extraction.page import CONTROLS, Document

_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_UNKNOWN_TO_LEXBOR = re.compile(rf"{_QUOTED}|\\.|(?P<scope>:scope\b)|:contains\((?P<text>{_QUOTED})\)")
_SCOPE_MARK = "data-template-scope"
_XPATH_STRING = re.compile(r""""[^"]*"|'[^']*'""")
_FROM_THE_TOP = re.compile(r"(?:^|[(|,])\s*/")
_XPATH_CALL = re.compile(r"([a-zA-Z_][\w.:-]*)\s*\(")
_XPATH_NAMES = """and boolean ceiling comment concat contains count div false floor id lang last local-name mod name
    namespace-uri node normalize-space not number or position processing-instruction round starts-with string
    string-length substring substring-after substring-before sum text translate true"""


@dataclass(frozen=True)
class Value:
    """What an XPath gave in place of an element."""

    value: str | float | bool
    attribute: str | None = None


Match = LexborNode | Value


class Selectors:
    def __init__(self, document: Document) -> None:
        self._root = document.root

    def css(self, selector: str, scope: LexborNode) -> list[LexborNode]:
        """The matches in `scope`. An item is one of them only if nothing in it matches, or by `:scope`."""
        rewritten = _UNKNOWN_TO_LEXBOR.sub(_for_lexbor, re.sub(r"^\s*>", ":scope >", selector).strip())
        if marked := _SCOPE_MARK in rewritten:
            scope.attrs[_SCOPE_MARK] = ""
        try:
            found = {node.mem_id: node for node in scope.css(rewritten)}
        except SelectolaxError:
            advice = "Write one such as '.card > h2'. XPath goes in selector_xpath, and an attribute in attribute."
            raise ToolError("invalid_selector", f"{selector[:200]!r} is not a CSS selector. {advice}") from None
        finally:
            if marked:
                del scope.attrs[_SCOPE_MARK]
        if len(found) > 1 and not marked and scope.mem_id != self._root.mem_id:
            found.pop(scope.mem_id, None)
        return list(found.values())

    def xpath(self, expression: str, scope: LexborNode) -> list[Match]:
        """Within an item, a path from the top sees only that item, and a relative one may reach its neighbours."""
        alone = scope.mem_id != self._root.mem_id and _FROM_THE_TOP.search(_XPATH_STRING.sub("''", expression))
        try:
            return (_Mirror(scope) if alone else self._whole).evaluate(_compiled(expression), scope)
        except (etree.XPathError, ValueError) as error:
            advice = "Write one such as //h2[@class='name']."
            raise ToolError("invalid_selector", f"{expression[:200]!r} is not XPath 1.0: {error}. {advice}") from None

    @functools.cached_property
    def _whole(self) -> "_Mirror":
        return _Mirror(self._root)


def _for_lexbor(token: re.Match[str]) -> str:
    if token["text"]:
        return f":is(:lexbor-contains({token['text']}), :has(:lexbor-contains({token['text']})))"
    return f"[{_SCOPE_MARK}]" if token["scope"] else token[0]


@functools.lru_cache(maxsize=256)
def _compiled(expression: str) -> Any:
    # libxml2 would notice an unknown function only on a page that leads it there.
    called = {name.rpartition("::")[2] for name in _XPATH_CALL.findall(_XPATH_STRING.sub("''", expression))}
    if unknown := called - set(_XPATH_NAMES.split()):
        raise ValueError(f"there is no function {min(unknown)}()")
    return etree.XPath(expression)


class _Mirror:
    """A copy of a tree in lxml, which has XPath. Parsing the page again would give a different tree."""

    def __init__(self, root: LexborNode) -> None:
        self._make = etree.HTMLParser().makeelement
        self._nodes: dict[Any, LexborNode] = {}
        self._elements: dict[int, Any] = {}
        pending = [(root, self._copy(root))]
        while pending:
            node, element = pending.pop()
            last = None
            for child in node.iter(include_text=True):
                if child.is_element_node:
                    element.append(last := self._copy(child))
                    pending.append((child, last))
                elif child.is_text_node and last is None:
                    element.text = (element.text or "") + CONTROLS.sub("", child.text_content or "")
                elif child.is_text_node and last is not None:
                    last.tail = (last.tail or "") + CONTROLS.sub("", child.text_content or "")

    def evaluate(self, xpath: Any, scope: LexborNode) -> list[Match]:
        found = xpath(self._elements[scope.mem_id])
        if not isinstance(found, list):  # string() and number() of nothing give "" and NaN.
            return [] if found == "" or found != found else [Value(str(found) if isinstance(found, str) else found)]
        return [
            Value(str(each), getattr(each, "attrname", None)) if isinstance(each, str | tuple) else self._nodes[each]
            for each in found
        ]

    def _copy(self, node: LexborNode) -> Any:
        try:
            element = self._make(node.tag)
        except ValueError:
            element = self._make("unknown")
        for name, value in node.attributes.items():
            with suppress(ValueError):  # HTML allows names that lxml does not.
                element.set(name, CONTROLS.sub("", value or ""))
        self._nodes[element], self._elements[node.mem_id] = node, element
        return element
