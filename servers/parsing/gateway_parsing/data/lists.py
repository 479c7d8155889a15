"""Bulleted, numbered and definition lists."""

from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode
from typing_extensions import TypedDict

from gateway_common.reading.nodes import HEADINGS, children, chrome, outermost
from gateway_common.reading.text import inline_text, one_line

_LISTS = ("ul", "ol", "dl")
_MAX_DEPTH = 20  # Deeper lists become their item's text.


class ItemList(TypedDict):
    title: str | None
    items: list[str | dict[str, Any]]
    nested: bool


def find_lists(tree: LexborHTMLParser, *, with_menus: bool) -> list[ItemList]:
    """In document order, except that those of menus and footers come last."""
    minor = chrome(tree)
    tops = {node.mem_id for node in outermost(tree.css(", ".join(_LISTS)))}
    content: list[ItemList] = []
    menus: list[ItemList] = []
    headings: dict[bool, str | None] = {True: None, False: None}
    for node in tree.css(", ".join(_LISTS + HEADINGS)):
        is_menu = node.mem_id in minor
        if node.tag in HEADINGS:
            headings[is_menu] = inline_text(node) or None
        elif node.mem_id in tops and (with_menus or not is_menu) and (items := _items(node, 1)):
            title = one_line(node.attrs.get("aria-label")) or headings[is_menu]
            nested = any(isinstance(item, dict) for item in items)
            (menus if is_menu else content).append(ItemList(title=title, items=items, nested=nested))
    return content + menus


def _items(node: LexborNode, depth: int) -> list[str | dict[str, Any]]:
    """An item is its text, or `{text, items}` if it holds a list."""
    items: list[tuple[str, list[Any]]] = []
    for prefix, entry in _definitions(node) if node.tag == "dl" else [("", each) for each in children(node)]:
        lists = outermost(entry.css(", ".join(_LISTS))) if depth < _MAX_DEPTH else []
        inner = [item for each in lists for item in _items(each, depth + 1)]
        if entry.tag in _LISTS and lists:  # Editors often put a sublist beside its item, not inside it.
            items = items or [("", [])]
            items[-1][1].extend(inner)
        elif entry.tag not in ("script", "style", "template"):
            own = inline_text(entry, {each.mem_id for each in lists})
            items.append((": ".join(filter(None, (prefix, own))), inner))
    return [{"text": text, "items": inner} if inner else text for text, inner in items if text or inner]


def _definitions(node: LexborNode) -> list[tuple[str, LexborNode]]:
    """Each `dd` with its terms. A `div` may group them."""
    parts = [part for child in children(node) for part in (children(child) if child.tag == "div" else [child])]
    pairs = []
    terms: list[LexborNode] = []
    is_defined = False
    for part in parts:
        if part.tag == "dt":
            terms, is_defined = [part] if is_defined else [*terms, part], False
        else:
            pairs.append((", ".join(inline_text(term).rstrip(":") for term in terms), part))
            is_defined = True
    return pairs if is_defined else pairs + [("", term) for term in terms]
