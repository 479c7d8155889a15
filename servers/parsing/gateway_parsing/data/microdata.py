"""Microdata items, in the shape that extruct gives them."""

from collections.abc import Iterator
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.reading.budget import Budget
from gateway_common.reading.links import absolute
from gateway_common.reading.nodes import children
from gateway_common.reading.text import block_text, without_controls

_URL_ATTRIBUTES = {
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    **dict.fromkeys(("a", "area", "link"), "href"),
    "object": "data",
}
_VALUE_ATTRIBUTES = {"data": "value", "meter": "value", "time": "datetime"}
_MAX_ITEM_DEPTH = 16
_PROPERTY_COST = 100  # In characters: items that refer to each other multiply.


def value_of(node: LexborNode, base: str | None) -> str:
    """The value of a property that is not an item. Like search engines, this accepts `content` on any tag."""
    tag = node.tag or ""
    if (name := _URL_ATTRIBUTES.get(tag)) and name in node.attrs:
        return absolute(node.attrs.get(name) or "", base)
    for name in (_VALUE_ATTRIBUTES.get(tag), "content"):
        if name and (written := node.attrs.get(name)):
            return without_controls(written)
    return block_text(node, paragraphs=True)


class Microdata:
    def __init__(self, tree: LexborHTMLParser, base: str | None) -> None:
        self._tree = tree
        self._base = base
        self._budget = Budget("Send a part of the page.")
        self._ids = {node.id: node for node in reversed(tree.css("[id]"))} if tree.css_first("[itemref]") else {}
        self._seen: set[int] = set()

    def items(self) -> list[dict[str, Any]]:
        """The top-level items, and those whose `itemprop` belongs to no item."""
        scopes = self._tree.css("[itemscope]")
        found = {node.mem_id: self._item(node, ()) for node in scopes if not node.attrs.get("itemprop")}
        for node in scopes:
            if node.mem_id not in self._seen:
                found[node.mem_id] = self._item(node, ())
        return [found[node.mem_id] for node in scopes if node.mem_id in found]

    def _item(self, scope: LexborNode, outer: tuple[int, ...]) -> dict[str, Any]:
        self._seen.add(scope.mem_id)
        item: dict[str, Any] = {}
        if types := without_controls(scope.attrs.get("itemtype") or "").split():
            item["type"] = _one_or_all(types)
            if identifier := scope.attrs.get("itemid"):
                item["id"] = without_controls(identifier).strip()
        values: dict[str, list[Any]] = {}
        path = (*outer, scope.mem_id)
        for node in self._properties(scope):
            for name in without_controls(node.attrs.get("itemprop") or "").split():
                if node.mem_id not in path and (len(path) < _MAX_ITEM_DEPTH or "itemscope" not in node.attrs):
                    values.setdefault(name, []).append(self._value(node, name, path))
        if values:
            item["properties"] = {name: _one_or_all(each) for name, each in values.items()}
        else:
            item["value"] = self._text(scope)
        return item

    def _value(self, node: LexborNode, name: str, path: tuple[int, ...]) -> Any:
        self._budget.spend(_PROPERTY_COST)
        if "itemscope" in node.attrs:
            return self._item(node, path)
        if name.endswith(("-input", "-output")) and node.tag == "input":  # A parameter of a schema.org action.
            required = {"valueRequired": True} if "required" in node.attrs else {}
            return {**required, "valueName": node.attrs.get("name")}
        return self._text(node)

    def _text(self, node: LexborNode) -> str:
        text = value_of(node, self._base)
        self._budget.spend(len(text))
        return text

    def _properties(self, scope: LexborNode) -> Iterator[LexborNode]:
        referred = [self._ids[name] for name in (scope.attrs.get("itemref") or "").split() if name in self._ids]
        stack = [*children(scope), *referred][::-1]
        visited = set()
        while stack:
            node = stack.pop()
            if node.mem_id not in visited:
                visited.add(node.mem_id)
                if "itemprop" in node.attrs:
                    yield node
                if "itemscope" not in node.attrs:
                    stack += reversed(children(node))


def _one_or_all(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values
