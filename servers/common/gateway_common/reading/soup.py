"""BeautifulSoup's trees, copied node by node so that every tool can read them.

Writing the soup out and parsing it again would not do: Lexbor would add a `tbody` and move misplaced elements.
A server that offers these parsers must depend on BeautifulSoup.
"""

import warnings

from bs4 import BeautifulSoup, Comment, ParserRejectedMarkup, Tag
from bs4.element import NavigableString, PreformattedString
from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.errors import ToolError

_FRAME = ("html", "head", "body")
_OF_THE_HEAD = ("base", "link", "meta", "noscript", "script", "style", "template", "title")


def parse_with_soup(html: str, parser: str) -> LexborHTMLParser:
    try:
        with warnings.catch_warnings(action="ignore"):  # Such as that the markup looks like a URL.
            soup = BeautifulSoup(html, parser, multi_valued_attributes=None)
    except ParserRejectedMarkup:
        raise ToolError("not_html", f"{parser} cannot read this markup. Set parser to lexbor.") from None
    tree = LexborHTMLParser("")
    frame = {name: tree.css(name)[0] for name in _FRAME}
    stack: list[tuple[Tag, LexborNode]] = [(soup, frame["body"])]
    while stack:
        original, copy = stack.pop()
        elements = []
        for child in original.children:
            if isinstance(child, Tag):
                # Without a <body> tag, lxml leaves elements of HTML5 in the head, where the tools would not look.
                is_misplaced = original.name == "head" and child.name not in _OF_THE_HEAD
                elements.append((child, _element(child, frame["body"] if is_misplaced else copy, tree, frame)))
            elif isinstance(child, Comment):
                _add_comment(child, copy)
            elif isinstance(child, NavigableString) and not isinstance(child, PreformattedString):
                copy.insert_child(str(child))
        # html.parser leaves content beside the body, where the tools would not look.
        stack += [(tag, frame["body"] if tag.name == "html" else node) for tag, node in reversed(elements)]
    return tree


def _element(tag: Tag, parent: LexborNode, tree: LexborHTMLParser, frame: dict[str, LexborNode]) -> LexborNode:
    if (node := frame.get(tag.name)) is None:
        node = tree.create_node(tag.name)
        parent.insert_child(node, move=True)
    for name, value in tag.attrs.items():
        node.attrs[name] = str(value)
    return node


def _add_comment(comment: Comment, parent: LexborNode) -> None:
    body = LexborHTMLParser(f"<body><!--{comment}-->").body  # There is no other way to make one.
    if body is not None and body.first_child is not None:
        parent.insert_child(body.first_child)
