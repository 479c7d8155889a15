"""Small questions about a node and its place in the page."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

XML_MARK = "data-gateway-xml"
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
TEST_ATTRIBUTES = ("data-testid", "data-test", "data-qa", "data-cy", "data-role", "data-field")
NAMING_ATTRIBUTES = ("class", "id", "itemprop", *TEST_ATTRIBUTES)

_CHROME = """nav, footer, aside, body > header, body > * > header:not(main > *, article > *), [role=navigation],
    [role=banner], [role=contentinfo], [role=menu], [role=menubar], [role=dialog], #header, #footer, #nav, #menu,
    #sidebar, .footer, .navbar, .nav, .menu, .sidebar, .breadcrumb, .breadcrumbs, .pagination, .dropdown-menu"""
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_NOT_SHOWN = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_MODULE_CLASS = re.compile(r"\b([A-Za-z-]+)_([A-Za-z][A-Za-z-]*)__(?![a-z]{5})[\w-]{5}(?![\w-])")
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")


def children(node: LexborNode) -> list[LexborNode]:
    return [child for child in node.iter() if child.is_element_node]


def ancestors(node: LexborNode, *, to_root: bool = False) -> Iterator[LexborNode]:
    """From the parent outwards. By default without `body` and `html`, whose classes describe the whole page."""
    parent = node.parent
    while parent is not None and parent.is_element_node and (to_root or parent.tag not in ("body", "html")):
        yield parent
        parent = parent.parent


def following(node: LexborNode) -> Iterator[LexborNode]:
    """The later siblings, text nodes included."""
    sibling = node.next
    while sibling is not None:
        yield sibling
        sibling = sibling.next


def name_words(name: str) -> list[str]:
    """`product` and `price` from `productPrice`, `product-price` or `Product price:`."""
    return [word.lower() for word in _NAME_WORD.findall(name)]


def unhashed(classes: str) -> str:
    """`Card__brand` from `Card_brand__x7Kq2`, as CSS modules write a class."""
    return _MODULE_CLASS.sub(r"\1__\2", classes) if "__" in classes else classes


def written_names(node: LexborNode) -> str:
    """An element's class, id and test attributes, with spaces between."""
    attributes = node.attributes
    return unhashed(" ".join(attributes.get(name) or "" for name in NAMING_ATTRIBUTES))


def naming_words(node: LexborNode) -> list[str]:
    return name_words(written_names(node))


def is_hidden(node: LexborNode) -> bool:
    """Whether its own `hidden` or `style` hides it. Style sheets are not applied."""
    if not node.is_element_node:
        return False
    attributes = node.attrs
    if "hidden" in attributes:
        return attributes["hidden"] != "until-found"
    return "style" in attributes and bool(_NOT_SHOWN.search(attributes["style"] or ""))


def is_permalink(link: LexborNode) -> bool:
    """Whether this is the sign beside a heading that links to it."""
    return "#" in (link.attrs.get("href") or "") and link.text(strip=True) in ("¶", "#", "§", "🔗", "\u200b", "\uf0c1")


def is_xml(node: LexborNode) -> bool:
    """Whether it is part of an XML document, such as a feed."""
    root = node.parser.root
    return root is not None and XML_MARK in root.attrs


def undisplayed(tree: LexborHTMLParser) -> set[int]:
    """The elements that their own `style` hides."""
    styled = tree.css("[style*='none' i]")
    return {node.mem_id for node in styled if _NOT_DISPLAYED.search(node.attrs.get("style") or "")}


def chrome(tree: LexborHTMLParser) -> set[int]:
    """The elements of the menus, footers and sidebars that surround a page's content."""
    content = {outer.mem_id for node in tree.css("main, [role=main]") for outer in (node, *ancestors(node))}
    inside: set[int] = set()
    for region in tree.css(_CHROME):
        if region.mem_id not in inside and region.mem_id not in content and region.tag not in ("body", "html"):
            inside.update(node.mem_id for node in region.traverse())
    return inside


def outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    """Leave out each match that lies inside another, whose text would otherwise come twice."""
    covered = {node.mem_id: True for node in nodes}

    def is_covered(node: LexborNode | None) -> bool:
        path = []
        while node is not None and node.mem_id not in covered:
            path.append(node.mem_id)
            node = node.parent
        answer = node is not None and covered[node.mem_id]
        covered.update(dict.fromkeys(path, answer))
        return answer

    return [node for node in nodes if not is_covered(node.parent)]
