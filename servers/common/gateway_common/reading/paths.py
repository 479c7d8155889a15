"""Writes CSS selectors for elements."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.reading.nodes import ancestors, children

_PLAIN = re.compile(r"[A-Za-z_][\w-]*")
_STYLING = re.compile(
    r"\d|^(?:col|row|text|font|flex|grid|items|justify|bg|border|rounded|shadow|is|has|js|ng|css|sc|[a-z]{1,2})(?:-|$)"
    r"|[A-Z][a-z]?[A-Z]|[a-z][A-Z][a-z]?$|^(?:d|xs|sm|md|lg|xl)-|-(?:xs|sm|md|lg|xl)$"
    r"|^(?:active|block|bold|clearfix|even|first|hidden|inline|large|last|left|odd|relative|right|small|truncate)$"
    r"|^(?:absolute|antialiased|capitalize|fixed|group|grow|italic|lowercase|muted|peer|sticky|underline|uppercase)$"
    r"|^(?:align|aspect|cursor|float|leading|line|m(?:ax|in)-[wh]|object|overflow|pull|self|style|tracking|whitespace)-"
)
_MAX_STEPS = 40
# Matching :nth-of-type takes the square of the number of siblings. Past this, the whole path is written untried.
_MAX_SIBLINGS_TO_TRY = 2000


def classes_of(node: LexborNode) -> list[str]:
    """Those that need no escaping."""
    return [name for name in (node.attrs.get("class") or "").split() if _PLAIN.fullmatch(name)]


def is_meaningful(name: str) -> bool:
    """Whether a class seems to say what an element is, and is not generated or a matter of looks."""
    return not _STYLING.search(name)


def tag_of(node: LexborNode) -> str:
    return re.sub(r"[^\w-]", lambda odd: f"\\{ord(odd[0]):06x}", node.tag or "*")


def step_of(node: LexborNode, *, with_id: bool = True) -> str:
    """The element's tag, with what best tells it from others."""
    for attribute in ("itemprop", "property", "name") if node.tag == "meta" else ("itemprop",):
        if re.fullmatch(r"[\w:. -]+", value := node.attrs.get(attribute) or ""):
            return f'{tag_of(node)}[{attribute}="{value}"]'
    if with_id and node.id and _PLAIN.fullmatch(node.id) and not re.search(r"\d\d", node.id):
        return f"{tag_of(node)}#{node.id}"
    names = classes_of(node)
    return ".".join([tag_of(node), *(list(filter(is_meaningful, names)) or names)[:2]])


def position_of(node: LexborNode) -> str:
    siblings = children(node.parent) if node.parent else [node]
    alike = [each.mem_id for each in siblings if each.tag == node.tag]
    return f":nth-of-type({alike.index(node.mem_id) + 1})" if len(alike) > 1 else ""


def selector_of(tree: LexborHTMLParser, node: LexborNode, *, only: bool = False) -> str:
    """A short selector whose first match is `node`, or whose `only` match is."""

    def finds_it(selector: str) -> bool:
        matches = tree.css(selector)
        return bool(matches) and matches[0].mem_id == node.mem_id and not (only and len(matches) > 1)

    own, outer = step_of(node), list(ancestors(node))[:_MAX_STEPS]
    for selector in (own, *(f"{step_of(each)} {own}" for each in outer[:6])):
        if finds_it(selector):
            return selector
    may_try = all(len(children(each.parent)) <= _MAX_SIBLINGS_TO_TRY for each in (node, *outer) if each.parent)
    path = own + position_of(node)
    for each in outer:
        if may_try and finds_it(path):
            return path
        path = f"{step_of(each)}{position_of(each)} > {path}"
    return path if (may_try and finds_it(path)) or len(outer) == _MAX_STEPS else f"body > {path}"
