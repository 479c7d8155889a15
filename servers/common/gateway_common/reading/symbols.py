"""Values that a page draws instead of writing: a picture's alternative text, a checkbox, a tick or a cross."""

import itertools
import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from gateway_common.reading.nodes import ancestors, is_hidden

TICK, CROSS = "✓", "✗"
ICON_TAGS = frozenset({"i", "span", "svg", "em", "ion-icon", "mat-icon"})

_ICON_NAMES = ("class", "href", "xlink:href", "data-icon", "data-lucide", "data-feather", "data-testid", "name")
_TICK = re.compile(r"(?<![a-z])(?:check(?:mark|circle|icon)?|tick|yes|ok|done)(?![a-z]|-?(?:box|out|in)\b)", re.I)
_CROSS = re.compile(
    r"(?<![a-z])(?:cross|times|x-?mark|(?:close|cancel)(?:icon)?)(?![a-z])"
    r"|\b(?:bi|ti|ph|icon|feather|lucide|octicon|glyphicon|fa)-(?:x|no|remove)\b|(?:^|[ /])(?:x|no)(?:$|[ .])",
    re.IGNORECASE,
)
_MAX_ELEMENTS = 12  # A larger part without text is a gallery or a form, and stands for no one value.


def drawn_value(scope: LexborNode) -> str:
    """What an element without text stands for."""
    nodes = list(itertools.islice(scope.traverse(), _MAX_ELEMENTS + 1))
    if len(nodes) > _MAX_ELEMENTS:
        return ""
    values = []
    done: set[int] = set()  # Hidden elements and those that gave a value, with all that is inside them.
    for node in nodes:
        if not node.is_element_node or node.mem_id in done:
            continue
        is_inner = node is not nodes[0]
        value = None if is_inner and is_hidden(node) else _value_of(node)
        if value != "":
            values.append(value or "")
            done.update(inner.mem_id for inner in (node.traverse() if node.first_child else ()))
    return " ".join(" ".join(values).split())


def is_cross(node: LexborNode) -> bool:
    """Whether this icon denies the words beside it, as in a list of what a plan lacks."""
    if node.text(strip=True):
        return False
    for outer in itertools.islice(ancestors(node), 3):
        if outer.tag in ("a", "button") or (outer.tag in ICON_TAGS and _mark_of(outer)):
            break
        if outer.tag in ("li", "td", "dd"):
            own = [node, node.first_child] if node.tag == "svg" and node.first_child else [node]
            return CROSS in map(_mark_of, own) and has_words(outer)
    return False


def has_words(node: LexborNode) -> bool:
    """Whether it has text other than the names of its icons."""
    text = node.text(strip=True)
    return bool(text) and text != "".join(_icon_titles(node))


def _icon_titles(node: LexborNode) -> Iterator[str]:
    return (each.text(strip=True) for each in itertools.islice(node.traverse(), _MAX_ELEMENTS) if each.tag == "title")


def _value_of(node: LexborNode) -> str:
    tag, attributes = node.tag, node.attributes
    if tag == "input":
        is_box = (attributes.get("type") or "").lower() in ("checkbox", "radio")
        return str("checked" in attributes).lower() if is_box else ""
    if state := attributes.get("aria-checked"):
        return state
    if tag == "img":
        return attributes.get("alt") or attributes.get("title") or _mark_of(node)
    if tag not in ICON_TAGS and tag != "use":
        return ""
    title = node.css_first("title") if tag == "svg" else None
    return attributes.get("aria-label") or attributes.get("title") or (title.text() if title else _mark_of(node))


def _mark_of(node: LexborNode) -> str:
    attributes = node.attributes if node.is_element_node else {}
    if node.tag == "img":  # A photograph's file may be called anything, so only a short name counts.
        name = (attributes.get("src") or "").partition("?")[0].rpartition("/")[2]
        names = name if len(name) <= 20 else ""
    else:
        names = " ".join(filter(None, map(attributes.get, _ICON_NAMES)))
    return CROSS if _CROSS.search(names) else TICK if _TICK.search(names) else ""
